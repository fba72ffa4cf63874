"""A modem's error rates and GMI."""

from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array, to_bits
from neuralphy.channels import ChannelLike, Fading, Rayleigh, before_noise
from neuralphy.errors import InputError
from neuralphy.evaluate.setting import fingerprints
from neuralphy.evaluate.symbol_channel import SymbolChannel
from neuralphy.evaluate.trial import Trial
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Constellation, Modem

_BATCH_SAMPLES = 1 << 15


class ModemTrial(Trial):
    """Random symbols through `channel` and white noise, into the modem's own decoder.

    metrics: any of "ber", "ser" and "gmi". The default is the first two, or "ser" alone where M
        is no power of two.
    equalise: see `SymbolChannel`, which also defines the SNR.
    """

    unit = "symbols"
    default_limit = 10**7

    def __init__(
        self,
        modem: ModelLike,
        channel: ChannelLike = "awgn",
        metrics: Sequence[str] | str | None = None,
        equalise: bool | None = None,
    ) -> None:
        self.modem: Modem = resolve(modem, "modem")
        self.channel = SymbolChannel(self.modem, before_noise(channel), equalise)
        if any(isinstance(stage, Fading) for stage in self.channel.chain.stages):
            # Symbols that share a fade are not independent, so the intervals would be too narrow.
            raise InputError("flat_fading needs a code or a link; without one, write rayleigh")
        self.name, self.setting = self.modem.name, self.channel.setting
        offered = ("ber", "ser", "gmi") if self.modem.has_bits else ("ser",)
        self.metrics = self._choose(offered[:2] if metrics is None else metrics, offered)
        self.bits = self.modem.bits_per_symbol if self.modem.has_bits else 1
        self.batch = _BATCH_SAMPLES // self.modem.samples_per_symbol
        self.ebn0_over_snr = self.channel.energy_over_n0 / float(np.log2(self.modem.m))

    def run(
        self, snr_db: float, count: int, rng: np.random.Generator
    ) -> tuple[int, dict[str, Array]]:
        modem = self.modem
        labels = rng.integers(modem.m, size=count, dtype=np.uint16)
        received, noise = self.channel.receive(labels[None], snr_db, rng)
        flips = modem.decide(received) ^ labels
        flips = flips.compress(flips != 0)
        losses = {"ser": np.ones(len(flips))}
        if "ber" in self.metrics:
            losses["ber"] = _SET_BITS.take(flips) / self.bits
        if "gmi" in self.metrics:
            from neuralphy.modem.metrics import bits_lost

            losses["gmi"] = bits_lost(modem.llr(received, noise), labels) / self.bits
        return len(flips), losses

    def identity(self) -> object:
        return fingerprints(self.modem, *self.channel.chain.stages), self.setting

    def theory(self, metric: str, snr_db: Array) -> Array | None:
        from neuralphy.evaluate import theory

        is_plain = isinstance(self.modem, Constellation)
        curve = theory.in_white_noise(self.modem, metric) if is_plain else None
        kinds = [type(stage) for stage in self.channel.chain.stages]
        if curve and not kinds:
            return curve(snr_db)
        if curve and self.channel.equalise and kinds == [Rayleigh]:
            return theory.over_rayleigh(curve, snr_db)
        return None


_SET_BITS = to_bits(np.arange(1 << 16, dtype=np.uint16), 16).sum(axis=1, dtype=np.uint8)
