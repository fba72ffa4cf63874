"""A modem's symbols through a channel and white noise, with no waveform between them."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels import AWGN, Chain, Fading, Rayleigh
from neuralphy.errors import InputError
from neuralphy.evaluate.setting import describe
from neuralphy.modem import Constellation, Modem

_PROBE_SAMPLES = 1 << 15


class SymbolChannel:
    """With `equalise` the receiver divides by the channel's mean complex gain and by each fade, and
    counts what distortion is left as noise. By default that of a plain constellation does, as in
    the textbooks; a learned decoder takes the samples as they come. But one sample says nothing of
    its fade, so under fading a decoder of single samples that is meant for carriers is equalised.

    The SNR is the modem's mean energy over the noise. If the channel has an amplifier it is that
    amplifier's saturated power over the noise, so that every modem meets the same noise.
    """

    def __init__(self, modem: Modem, chain: Chain, equalise: bool | None) -> None:
        if any(isinstance(stage, Fading) and stage.memory for stage in chain.stages):
            raise InputError("multipath needs a link's equaliser; write ofdm:MODEM for the modem")
        self.modem, self.chain = modem, chain
        if equalise is None:
            fades = any(isinstance(stage, Rayleigh | Fading) for stage in chain.stages)
            needs_fades = fades and modem.for_carriers and modem.samples_per_symbol == 1
            equalise = isinstance(modem, Constellation) or needs_fades
        self.equalise = equalise and bool(chain.stages)
        self.setting = describe(chain) + ("; equalised" if self.equalise else "")
        saturated = chain.saturated_power
        self._signal = saturated or modem.n0_at(0)
        self.energy_over_n0 = modem.samples_per_symbol if saturated else modem.n / 2
        """A symbol's energy over the noise, at an SNR of 0 dB."""
        self._delay, self._gain, self._distortion = 0, 1 + 0j, 0.0
        if chain.stages:
            self._measure()

    def _measure(self) -> None:
        """Find the delay, the least-squares gain for these points, and the power that is left."""
        modem, rng = self.modem, np.random.default_rng(0)
        count = max(_PROBE_SAMPLES // modem.samples_per_symbol, modem.m)
        sent = modem.modulate(rng.permutation(count) % modem.m).reshape(1, count, -1)
        received, fades = self._through_chain(sent, rng)
        faded = (sent * fades[:, :count]).astype(complex).reshape(-1)
        received = received.reshape(-1)
        if self.chain.memory:
            spectrum = np.fft.fft(received) * np.fft.fft(faded, len(received)).conj()
            self._delay = int(np.abs(np.fft.ifft(spectrum)[: self.chain.memory + 1]).argmax())
        aligned = received[self._delay : self._delay + len(faded)]
        self._gain = complex(np.vdot(faded, aligned) / np.vdot(faded, faded))
        self._distortion = float(np.mean(np.abs(aligned - self._gain * faded) ** 2))

    def _through_chain(self, x: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """The output for (blocks, symbols, samples a symbol), and its fades (blocks, symbols, 1).

        Both have further symbols for the channel's tail. Flat fading is drawn anew for each block.
        """
        if self.chain.memory:
            x = np.pad(x, ((0, 0), (0, -(-self.chain.memory // x.shape[2])), (0, 0)))
        fades = np.ones((*x.shape[:2], 1), np.complex64)
        for stage in self.chain.stages:
            if isinstance(stage, Rayleigh):
                fade = stage(np.ones((fades.size, 1), np.complex64), rng).reshape(fades.shape)
            elif isinstance(stage, Fading):
                ones = np.ones((len(x), x[0].size), np.complex64)
                fade = stage.bursts(ones, rng).reshape(x.shape)[..., :1]
            else:
                x = stage(x.reshape(-1, x.shape[2]), rng).reshape(x.shape)
                continue
            x, fades = x * fade, fades * fade
        return x, fades

    def receive(
        self, labels: Array, snr_db: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """For labels (blocks, symbols): the decoder's samples, a symbol a row, and their n0."""
        n0, step = self._signal * 10 ** (-snr_db / 10), self.modem.samples_per_symbol
        received = self.modem.modulate(labels)
        if not self.chain.stages:
            return AWGN(n0)(received.reshape(-1, step), rng), np.array(n0)
        blocks, symbols = labels.shape
        received, fades = self._through_chain(received.reshape(blocks, symbols, step), rng)
        aligned = received.reshape(blocks, -1)[:, self._delay : self._delay + symbols * step]
        received = AWGN(n0)(aligned.reshape(-1, step), rng)
        if not self.equalise:
            return received, np.array(n0)
        gains = self._gain * fades[:, :symbols].reshape(-1, 1)
        return received * (1 / gains), (n0 + self._distortion) / np.maximum(abs(gains) ** 2, 1e-30)
