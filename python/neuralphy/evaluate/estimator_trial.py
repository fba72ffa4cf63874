"""A channel estimator's error."""

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.channels import ChannelLike, before_noise
from neuralphy.channels.multipath import ENSEMBLE_E, Multipath
from neuralphy.channels.responses import Channels, Responses
from neuralphy.errors import InputError
from neuralphy.evaluate.setting import describe, output_power, rms
from neuralphy.evaluate.trial import Trial
from neuralphy.models import ModelLike, resolve
from neuralphy.ofdm.estimators import LeastSquares
from neuralphy.ofdm.estimators.base import Estimator
from neuralphy.ofdm.estimators.quality import observe

_BATCH_SAMPLES = 1 << 17


class EstimatorTrial(Trial):
    """The NMSE of an estimator that is told n0, over an ensemble or over measured responses.

    The stages of `channel` act on the time samples at unit mean power, so "gain(-6), rapp" is an
    amplifier backed off by 6 dB. The SNR is the mean power on a carrier over the noise.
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
        if self.chain.memory:
            raise InputError(
                "an estimator's delays come from a profile or from responses, not from the "
                f"channel's stages: {self.chain}"
            )
        if isinstance(multipath, Multipath) and max(map(abs, multipath.offset)) >= grid.fft_len:
            raise InputError(f"the offset must be less than the FFT size, {grid.fft_len} samples")
        self.batch = _BATCH_SAMPLES // grid.fft_len
        self._responses = Responses(multipath, grid.fft_len, grid.carrier_index)
        self.setting = describe(self.chain, multipath)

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
        cells = phasors((rng.integers(4, size=(count, len(grid.carriers))) + 0.5) / 4)
        samples = fft.ifft(fft.ifftshift(grid.spread(cells), 1))
        sent = samples / rms(samples)
        scale = rms(samples) / output_power(self.chain, sent) ** 0.5
        received = self.chain.bursts(sent, rng) * scale
        return fft.fftshift(fft.fft(received), 1)[:, grid.carrier_index] / cells

    def identity(self) -> object:
        return self.estimator.fingerprint().hex(), self.setting

    def theory(self, metric: str, snr_db: Array) -> Array | None:
        grid = self.estimator.grid
        untouched = isinstance(self.estimator, LeastSquares) and grid.pilots == grid.carriers
        return 0.0 - snr_db if untouched and not self.chain.stages else None
