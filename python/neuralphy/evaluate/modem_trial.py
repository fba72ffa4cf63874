"""A modem's error rates and GMI."""

from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array, to_bits
from neuralphy.channels import AWGN, ChannelLike, Rapp, Rayleigh, Saleh
from neuralphy.evaluate.impairments import before_noise, describe, transmit
from neuralphy.evaluate.trial import Trial
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Constellation, Modem

_BATCH_SAMPLES = 1 << 15


class ModemTrial(Trial):
    """Random symbols through `channel` and white noise, into the modem's own decoder.

    metrics: any of "ber", "ser" and "gmi". The default is the first two, or "ser" alone where M
        is no power of two.
    equalise: whether the receiver divides by the channel's mean complex gain and by each Rayleigh
        fade, and counts what distortion is left as noise. By default that of a plain constellation
        does, as in the textbooks; a learned decoder takes the samples as they come.

    The SNR is the modem's mean energy over the noise. If the channel has an amplifier it is that
    amplifier's saturated power over the noise, so that every modem meets the same noise.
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
        self.chain = before_noise(channel)
        self.name = self.modem.name
        offered = ("ber", "ser", "gmi") if self.modem.has_bits else ("ser",)
        self.metrics = self._choose(offered[:2] if metrics is None else metrics, offered)
        self.bits = self.modem.bits_per_symbol if self.modem.has_bits else 1
        self.batch = _BATCH_SAMPLES // self.modem.samples_per_symbol
        self._plain = isinstance(self.modem, Constellation)
        self.equalise = bool(self.chain.stages) and (self._plain if equalise is None else equalise)
        self.setting = describe(self.chain) + ("; equalised" if self.equalise else "")
        self._gain, self._distortion = self._linear_fit() if self.equalise else (1 + 0j, 0.0)
        amplifiers = [stage for stage in self.chain.stages if isinstance(stage, Rapp | Saleh)]
        self._signal = _saturated_power(amplifiers[-1]) if amplifiers else self.modem.n0_at(0)

    def _linear_fit(self) -> tuple[complex, float]:
        """The least-squares gain of the channel for these points, and the power of what is left."""
        labels = np.resize(np.arange(self.modem.m), max(self.batch, self.modem.m))
        sent = self.modem.modulate(labels).reshape(len(labels), -1)
        received, fades = transmit(self.chain, sent, np.random.default_rng(0))
        faded = (sent * fades).astype(complex)
        gain = np.vdot(faded, received) / np.vdot(faded, faded)
        return complex(gain), float(np.mean(np.abs(received - gain * faded) ** 2))

    def run(
        self, snr_db: float, count: int, rng: np.random.Generator
    ) -> tuple[int, dict[str, Array]]:
        modem, n0 = self.modem, self._signal * 10 ** (-snr_db / 10)
        labels = rng.integers(modem.m, size=count, dtype=np.uint16)
        received, fades = transmit(self.chain, modem.modulate(labels).reshape(count, -1), rng)
        received = AWGN(n0)(received, rng)
        noise = np.array(n0)
        if self.equalise:
            gains = self._gain * fades
            received *= 1 / gains
            noise = (n0 + self._distortion) / np.maximum(np.abs(gains) ** 2, 1e-30)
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
        return self.modem.fingerprint().hex(), self.setting

    def theory(self, metric: str, snr_db: Array) -> Array | None:
        from neuralphy.evaluate import theory

        curve = theory.in_white_noise(self.modem, metric) if self._plain else None
        if curve and not self.chain.stages:
            return curve(snr_db)
        if curve and self.equalise and [type(stage) for stage in self.chain.stages] == [Rayleigh]:
            return theory.over_rayleigh(curve, snr_db)
        return None


_SET_BITS = to_bits(np.arange(1 << 16, dtype=np.uint16), 16).sum(axis=1, dtype=np.uint8)


def _saturated_power(amplifier: Rapp | Saleh) -> float:
    if isinstance(amplifier, Rapp):
        return amplifier.saturation**2
    return amplifier.alpha_a**2 / (4 * amplifier.beta_a)
