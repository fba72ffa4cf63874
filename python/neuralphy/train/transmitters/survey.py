"""What is known of a link, from the probes that have been sent through it. This needs no torch."""

import math

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.channels.noise import complex_normal
from neuralphy.errors import InputError, integer
from neuralphy.models.cascade import Branch, Cascade
from neuralphy.modem import Modem
from neuralphy.single_carrier.predistortion import TrainedTransmitter
from neuralphy.single_carrier.pulse import Pulse
from neuralphy.train.amplifiers.identification import MARGIN, identify, nmse_db
from neuralphy.train.amplifiers.wiener_hammerstein import WienerHammerstein
from neuralphy.train.transmitters.probing import Link
from neuralphy.train.transmitters.sounding import Capture, Response, check_noise, exploring_probe

FEWEST_SAMPLES = 200_000

_PERIOD = 8192
_EXPLORING, _REFINING, _CHECKING = 0.25, 0.41, 0.17
_INPUT_MEMORY = 8
_DITHER = 0.05
_WORST_MODEL_DB = -15.0


class Survey:
    """Spends a budget of samples on up to four probes, and keeps a model of the amplifier.

    `model` takes samples in units of the peak, and its saturated output is 1. `classical` is the
    Wiener-Hammerstein model of the same. `snr_db` is the saturated power over the link's noise.
    """

    model: Cascade
    classical: WienerHammerstein
    snr_db: float

    def __init__(
        self, link: Link, peak: float, samples: int, pulse: Pulse, rng: np.random.Generator
    ) -> None:
        self._link, self._peak, self._pulse, self._rng = link, peak, pulse, rng
        self._budget = integer("samples", samples, FEWEST_SAMPLES, 20_000_000)
        self._captures: list[Capture] = []
        self.samples_sent = 0

    def explore(self) -> None:
        """Make the first model, from noise at all levels and twice the signal's bandwidth."""
        band = min(2 * self._pulse.band_edge, 0.4)
        capture = self._send(exploring_probe(_PERIOD, band, self._rng), _EXPLORING)
        response = capture.response(capture.sent)
        check_noise(response)
        self._captures = [capture]
        self._fit([response])

    def refine(self, modem: TrainedTransmitter) -> None:
        """Fit the model again, having sent `modem`'s own signal with a little noise added."""
        signal = self._signal(modem)
        dither = _DITHER * signal.std() * complex_normal(self._rng, signal.shape)
        self._captures.append(self._send(signal + dither, _REFINING))
        self._fit([c.response(_periodic(self.model, c.sent)) for c in self._captures])

    def check(self, modem: TrainedTransmitter) -> float:
        """How many times more of `modem`'s signal the link surely spills than the model does."""
        capture = self._send(self._signal(modem), _CHECKING)
        expected = _periodic(self.model, capture.sent)
        response = capture.response(expected)
        noise, power = response.noise / response.periods, np.mean(np.abs(expected) ** 2)
        error = np.mean(np.abs(response.samples - expected) ** 2) - noise
        if error > power * 10 ** (_WORST_MODEL_DB / 10):
            raise InputError(
                "the link changed while it was measured, or is not like an amplifier: its model "
                f"is wrong by {nmse_db(expected, response.samples):.0f} dB"
            )
        beyond = np.abs(fft.fftfreq(_PERIOD)) > self._pulse.band_edge
        measured, modelled = (
            np.mean(np.abs(fft.fft(y, norm="ortho")[beyond]) ** 2)
            for y in (response.samples, expected)
        )
        doubt = math.sqrt(noise * (noise + 2 * modelled) / beyond.sum())
        return max(float((measured - noise - doubt) / modelled), 1.0)

    def shaped(self, modem: Modem) -> Array:
        """As many random symbols as fill a probe's period, shaped, with the pulses' tails."""
        count = _PERIOD // self._pulse.samples_per_symbol
        return self._pulse.shape(modem.modulate(self._rng.integers(modem.m, size=count)))

    def _signal(self, modem: TrainedTransmitter) -> Array:
        shaped = self.shaped(modem)
        # The tails wrap around, so that the period joins itself without a step.
        period = np.pad(shaped, (0, -len(shaped) % _PERIOD)).reshape(-1, _PERIOD).sum(axis=0)
        return _periodic(modem.predistorter.cascade, period) / self._peak

    def _send(self, period: Array, share: float) -> Capture:
        repeats = int(share * self._budget / _PERIOD)
        self.samples_sent += repeats * _PERIOD
        return Capture.of(self._link, period, repeats, self._peak)

    def _fit(self, responses: list[Response]) -> None:
        x = np.concatenate([np.pad(capture.sent, MARGIN, "wrap") for capture in self._captures])
        y = np.concatenate([np.pad(response.samples, MARGIN) for response in responses])
        used = np.tile(np.pad(np.ones(_PERIOD, bool), MARGIN), len(responses))
        found = identify(x, y, used, _INPUT_MEMORY)
        saturated = _saturated_amplitude(found.cascade, self._pulse)
        self.classical = found.classical
        self.model = Cascade([*found.cascade.sections, [Branch([1 / saturated])]])
        self.snr_db = 10 * math.log10(saturated**2 / max(responses[-1].noise, 1e-15))


def _periodic(cascade: Cascade, period: Array) -> Array:
    margin = cascade.period * cascade.memory
    return cascade(np.pad(period, margin, "wrap"))[margin : margin + len(period)]


def _saturated_amplitude(model: Cascade, pulse: Pulse) -> float:
    """The largest RMS output for a carrier within the peak that sweeps across the symbol rate."""
    frequencies = np.linspace(-0.5, 0.5, 1024) / pulse.samples_per_symbol
    outputs = model(np.geomspace(0.01, 1, 48)[:, None] * phasors(frequencies.cumsum()))
    return float(np.sqrt(np.mean(np.abs(outputs[:, MARGIN:-MARGIN]) ** 2, axis=1).max()))
