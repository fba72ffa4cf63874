"""A channel estimator's error, and a whole link's packet loss.

In both, the stages of `channel` act on the time samples at unit mean power, so "gain(-6), rapp"
is an amplifier backed off by 6 dB. Multipath follows. The SNR is the mean received power, over
many fades, against the noise.
"""

import hashlib

import numpy as np
from scipy import fft

from neuralphy.arrays import Array
from neuralphy.channels import AWGN, Chain, ChannelLike
from neuralphy.channels.base import phasor
from neuralphy.channels.multipath import ENSEMBLE_E, Multipath
from neuralphy.channels.responses import Channels, Responses
from neuralphy.errors import InputError, finite
from neuralphy.evaluate.impairments import before_noise, describe, transmit
from neuralphy.evaluate.trial import Trial
from neuralphy.models import ModelLike, resolve
from neuralphy.ofdm import FrameFormat, Receiver, Transmitter
from neuralphy.ofdm.estimators import EstimatorLike, LeastSquares
from neuralphy.ofdm.estimators.base import Estimator
from neuralphy.ofdm.estimators.quality import observe

_BATCH_SAMPLES = 1 << 17
_IDLE_SAMPLES = 500


class EstimatorTrial(Trial):
    """The NMSE of an estimator that is told n0, over an ensemble or over measured responses.

    Every frame counts as an error, so a point stops after that many frames, in whole batches.
    Of measured responses, the last tenth is used, which training leaves out.
    """

    unit = "frames"
    default_limit = 10**6

    def __init__(
        self, estimator: ModelLike, multipath: Channels = ENSEMBLE_E, channel: ChannelLike = "awgn"
    ) -> None:
        self.estimator: Estimator = resolve(estimator, "estimator")
        self.chain = before_noise(channel)
        self.name, self.metrics = self.estimator.name, ("nmse",)
        grid = self.estimator.grid
        self.batch = _BATCH_SAMPLES // grid.fft_len
        self._responses = Responses(multipath, grid.fft_len, grid.carrier_index)
        self.setting = describe(self.chain, _in_words(multipath))

    def run(
        self, snr_db: float, count: int, rng: np.random.Generator
    ) -> tuple[int, dict[str, Array]]:
        grid, n0 = self.estimator.grid, 10 ** (-snr_db / 10)
        truth = seen = self._responses.testing(count, rng)
        if self.chain.stages:
            distortion = self._distortion(count, rng)
            # A gain that the whole frame shares is part of the response.
            truth, seen = truth * distortion.mean(axis=1, keepdims=True), truth * distortion
        estimates = self.estimator.estimate(observe(seen, grid, n0, rng), n0)
        return count, {"nmse": np.mean(np.abs(estimates[:, grid.carrier_index] - truth) ** 2, 1)}

    def _distortion(self, count: int, rng: np.random.Generator) -> Array:
        """Received over sent on each carrier, for OFDM symbols of random QPSK."""
        grid = self.estimator.grid
        cells = phasor(np.pi / 2 * (rng.integers(4, size=(count, len(grid.carriers))) + 0.5))
        samples = fft.ifft(fft.ifftshift(grid.spread(cells), 1))
        received = _at_unit_power(self.chain, samples, rng) * _rms(samples)
        return fft.fftshift(fft.fft(received), 1)[:, grid.carrier_index] / cells

    def identity(self) -> object:
        return self.estimator.fingerprint().hex(), self.setting

    def theory(self, metric: str, snr_db: Array) -> Array | None:
        grid = self.estimator.grid
        untouched = isinstance(self.estimator, LeastSquares) and grid.pilots == grid.carriers
        return 0.0 - snr_db if untouched and not self.chain.stages else None


class LinkTrial(Trial):
    """The share of random packets that do not cross the whole OFDM link intact.

    The receiver must find, synchronise and decode each burst. Bursts are 500 idle samples apart,
    each with its own multipath and carrier phase. `carrier_offset` is in cycles a sample. The SNR
    is over the whole band, during the burst.
    """

    unit = "packets"
    default_limit = 10**4

    def __init__(
        self,
        format: FrameFormat,
        multipath: Multipath | None = None,
        channel: ChannelLike = "awgn",
        estimator: EstimatorLike = "auto",
        packet_bytes: int = 96,
        carrier_offset: float = 0.002,
    ) -> None:
        if not isinstance(multipath, Multipath | None):
            raise InputError("a link needs delay profiles; measured responses serve estimators")
        self.format, self.multipath, self.chain = format, multipath, before_noise(channel)
        self.estimator = Receiver(format, estimator).estimator
        self.packet_bytes = format.checked_size(packet_bytes)
        self.carrier_offset = finite("carrier_offset", carrier_offset)
        self.name = "ofdm" if format.is_stock else f"ofdm:{format.modem.name}:{format.code}"
        self.metrics = ("loss",)
        self.batch = max(1, _BATCH_SAMPLES // (format.samples(packet_bytes) + _IDLE_SAMPLES))
        self.setting = describe(self.chain, _in_words(multipath) if multipath else "")

    def run(
        self, snr_db: float, count: int, rng: np.random.Generator
    ) -> tuple[int, dict[str, Array]]:
        payloads = [rng.bytes(self.packet_bytes) for _ in range(count)]
        bursts = np.array(Transmitter(self.format).bursts(payloads))
        slots = np.pad(_at_unit_power(self.chain, bursts, rng), ((0, 0), (_IDLE_SAMPLES // 2,) * 2))
        if self.multipath:
            size = fft.next_fast_len(slots.shape[1])
            responses = fft.ifftshift(self.multipath.responses(size, count, rng), 1)
            slots = fft.ifft(fft.fft(slots, size) * responses)
        slots *= phasor(rng.uniform(0, 2 * np.pi, (count, 1))).astype(np.complex64)
        slots *= phasor(2 * np.pi * self.carrier_offset * np.arange(slots.shape[1])).astype("c8")
        receiver = Receiver(self.format, self.estimator)
        packets = receiver.process(AWGN(10 ** (-snr_db / 10))(slots.reshape(-1), rng))
        arrived = {(packet.number, packet.payload) for packet in packets + receiver.flush()}
        lost = len(set(enumerate(payloads)) - arrived)
        return lost, {"loss": np.ones(lost)}

    def identity(self) -> object:
        # A burst depends on every setting of the format.
        burst = Transmitter(self.format).burst(bytes(self.packet_bytes))
        models = self.format.modem.fingerprint() + self.estimator.fingerprint()
        digest = hashlib.sha256(burst.tobytes() + models).hexdigest()
        return digest, self.setting, self.carrier_offset


def _at_unit_power(chain: Chain, units: Array, rng: np.random.Generator) -> Array:
    """Through the chain, with a mean power of 1 on each side of it, fading aside."""
    received, fades = transmit(chain, units / _rms(units), rng, by_sample=True)
    return received * (_rms(fades) / _rms(received))


def _rms(samples: Array) -> float:
    return float(np.sqrt(np.mean(np.abs(samples) ** 2)))


def _in_words(multipath: Channels) -> str:
    if not isinstance(multipath, Multipath):
        digest = hashlib.sha256(np.asarray(multipath).tobytes()).hexdigest()
        return f"measured responses {digest[:12]}"
    return "{} at {:g} MHz, spread {:g} to {:g} ns, {:g} to {:g} samples late".format(
        "/".join(multipath.profiles),
        multipath.sample_rate / 1e6,
        *multipath.spread_ns,
        *multipath.offset,
    )
