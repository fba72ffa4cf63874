"""A modem's block and bit error rates behind a code."""

from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels import ChannelLike, before_noise, with_doppler
from neuralphy.coding import CODES, code_for, code_rate
from neuralphy.coding.ldpc.code import MIN_K, longest_block
from neuralphy.errors import integer, one_of
from neuralphy.evaluate.setting import doppler_a_sample, fingerprints
from neuralphy.evaluate.symbol_channel import SymbolChannel
from neuralphy.evaluate.trial import Trial
from neuralphy.link.codec import Mode
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Modem

_BATCH_BITS = 1 << 17


class CodedTrial(Trial):
    """Random blocks through a code, a modem, `channel` and white noise, and back, once.

    code: one of `coding.CODES`, with the bit order that the link uses.
    metrics: "bler", "ber" or both, of the information bits.
    equalise: see `SymbolChannel`, which also defines the SNR.
    block_bits: k. The default is the longest LDPC block: 8,448, or 3,840 below rate 1/3.
    doppler: that of the channel's `flat_fading`, in cycles in 80 samples.

    >>> round(CodedTrial("qpsk", "ldpc-1/2").shannon_db, 6)
    0.0
    """

    unit = "blocks"
    default_limit = 2000

    def __init__(
        self,
        modem: ModelLike,
        code: str = "ldpc-1/2",
        channel: ChannelLike = "awgn",
        metrics: Sequence[str] | str | None = None,
        equalise: bool | None = None,
        block_bits: int | None = None,
        doppler: float | None = None,
    ) -> None:
        self.modem: Modem = resolve(modem, "modem")
        longest = longest_block(code_rate(one_of("code", code, CODES)))
        self.k = (
            longest if block_bits is None else integer("block_bits", block_bits, MIN_K, longest)
        )
        span = self.modem.bits_per_symbol * self.k
        self.mode = Mode(self.modem, code, code_for(code, self.modem, span))
        chain = with_doppler(before_noise(channel), doppler_a_sample(doppler))
        self.channel = SymbolChannel(self.modem, chain, equalise)
        self.name = f"{self.modem.name} {code}"
        self.setting = f"{self.channel.setting}; k = {self.k}"
        self.metrics = self._choose(metrics or ("bler", "ber"), ("bler", "ber"))
        self.batch = _BATCH_BITS // self.k
        self._n = int(self.mode.code.coded_bits(self.k))
        bits_a_symbol = self.k / -(-self._n // self.modem.bits_per_symbol)
        self.ebn0_over_snr = self.channel.energy_over_n0 / bits_a_symbol
        self.shannon_db = float(10 * np.log10(2 ** (1 / self.ebn0_over_snr) - 1))

    def run(
        self, snr_db: float, count: int, rng: np.random.Generator
    ) -> tuple[int, dict[str, Array]]:
        bits = np.unpackbits(rng.integers(256, size=(count, -(-self.k // 8)), dtype=np.uint8), 1)
        bits = bits[:, : self.k]
        llrs = self.modem.llr(*self.channel.receive(self.mode.labels(bits), snr_db, rng))
        decoded = self.mode.code.decode(llrs.reshape(count, -1)[:, : self._n], self.k)
        wrong = np.count_nonzero(decoded != bits, axis=1)
        return int(np.count_nonzero(wrong)), {"bler": wrong > 0, "ber": wrong / self.k}

    def identity(self) -> object:
        return (
            fingerprints(self.modem, *self.channel.chain.stages),
            self.mode.code_name,
            self.setting,
        )
