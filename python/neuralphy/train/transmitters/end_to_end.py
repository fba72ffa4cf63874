"""Training a single-carrier transmitter through a link of which there is no model."""

import logging
import math

import numpy as np
import torch
from torch import nn

from neuralphy.arrays import Seed
from neuralphy.channels.amplifier import AmplifierModel
from neuralphy.coding import CODES, LDPC_CODES, code_rate
from neuralphy.errors import InputError, finite, integer, one_of
from neuralphy.models.cascade import Branch, Cascade, NeuralBranch
from neuralphy.modem import qam
from neuralphy.modem.base import bits_for
from neuralphy.modem.search.limits import checked_peak
from neuralphy.progress import Progress, silent
from neuralphy.single_carrier.predistortion import CascadePredistorter, TrainedTransmitter
from neuralphy.single_carrier.pulse import Pulse
from neuralphy.train.descent import within
from neuralphy.train.modems.task import training
from neuralphy.train.transmitters import starts
from neuralphy.train.transmitters.optimisation import Goal, Optimiser
from neuralphy.train.transmitters.probing import Link, checked_link
from neuralphy.train.transmitters.simulation import Design, Simulation
from neuralphy.train.transmitters.survey import Survey

MOST_SAMPLES = 2_000_000
STEPS = 2000

_log = logging.getLogger(__name__)
_MOST_POINTS = 1024
_MOST_SAMPLES_PER_SYMBOL = 16
# One packet's spectrum differs from the mean by about this much.
_SPECTRUM_MARGIN_DB = 0.3
_SLIGHT_SURPRISE = 1.05
_JUDGED_SYMBOLS = 1 << 15


def transmitter(
    link: Link,
    m: int = 64,
    code: str = "ldpc-2/3",
    out_of_band_db: float = -27.0,
    peak: float = 1.0,
    seed: Seed = 0,
    *,
    samples_per_symbol: int = 4,
    rolloff: float = 0.25,
    samples: int = MOST_SAMPLES,
    steps: int = STEPS,
    progress: Progress = silent,
) -> TrainedTransmitter:
    """The `m` points, the predistorter and the level with which `code` needs the least SNR.

    `link(x)` returns as many complex samples as it is given, with noise and an unknown delay,
    gain, phase and carrier offset. It is called up to four times, with at most `samples` in all,
    and no I or Q beyond `peak`. At most `out_of_band_db` of its output will lie beyond the band
    of the pulse, ±(1 + rolloff) / (2·samples_per_symbol) cycles a sample.

    As the modem of a single-carrier format, the result makes `Transmitter`'s samples the link's
    input as they stand. Its `quality` gives SNRs as the saturated power over the noise in a sample.
    """
    pulse = Pulse(samples_per_symbol, rolloff)
    study = TransmitterTraining(link, m, code, out_of_band_db, peak, seed, pulse, samples)
    return study.learn(steps, progress)


class TransmitterTraining:
    """`transmitter`, with the model of the amplifier and the classical rivals within reach.

    Call `learn` first. The rivals are then fitted to the same samples, and send no more.
    """

    def __init__(
        self,
        link: Link,
        m: int = 64,
        code: str = "ldpc-2/3",
        out_of_band_db: float = -27.0,
        peak: float = 1.0,
        seed: Seed = 0,
        pulse: Pulse | None = None,
        samples: int = MOST_SAMPLES,
    ) -> None:
        self._m, self._code = integer("M", m, 2, _MOST_POINTS), one_of("code", code, CODES)
        self._peak, self.pulse = checked_peak(peak), pulse or Pulse()
        integer("samples_per_symbol", self.pulse.samples_per_symbol, 2, _MOST_SAMPLES_PER_SYMBOL)
        if not -60 <= finite("out_of_band_db", out_of_band_db) < 0:
            raise InputError(f"out_of_band_db must be from -60 to below 0, not {out_of_band_db:g}")
        self._limit_db = out_of_band_db
        limit = 10 ** ((out_of_band_db - _SPECTRUM_MARGIN_DB) / 10)
        self._goal = Goal(bits_for(self._m) * _share_made_up(code), limit)
        self._rng = np.random.default_rng(seed)
        self._survey = Survey(checked_link(link), self._peak, samples, self.pulse, self._rng)

    def learn(self, steps: int = STEPS, progress: Progress = silent) -> TrainedTransmitter:
        """Explore the link; train; measure it again with that signal; train on; and check."""
        steps, survey = integer("steps", steps, 1, 10**6), self._survey
        survey.explore()
        progress(0.1)
        start = starts.with_peak_canceller(self._classical(), self.pulse)
        design = Design(starts.starting_points(self._m), start)
        optimiser = Optimiser(design, self._goal, self._rng)
        self._train(optimiser, self._rates(design), steps // 4 + 1, within(progress, 0.1, 0.3))
        survey.refine(self._modem(design))
        self._train(optimiser, self._rates(design), steps - steps // 4, within(progress, 0.4, 0.9))
        modem = self._finished(optimiser, self._surprise(optimiser))
        modem.quality |= {"link_snr_db": survey.snr_db, "samples_sent": survey.samples_sent}
        if (short := modem.quality["needed_snr_db"] - survey.snr_db) > 1:
            _log.warning("the link has %.1f dB less SNR than %s needs", short, modem.name)
        progress(1.0)
        return modem

    @property
    def amplifier(self) -> AmplifierModel:
        """The link without its noise, delay and offsets, and with a saturated output of 1."""
        cascade = Cascade([[Branch([1 / self._peak])], *self._survey.model.sections])
        return AmplifierModel(cascade, self._peak, 1.0)

    def rivals(self) -> dict[str, TrainedTransmitter]:
        """The two classical transmitters, by what they are."""
        return {
            f"{self._m}-QAM at its best back-off": self.backed_off_qam(),
            f"{self._m}-QAM with a classical predistorter": self.predistorted_qam(),
        }

    def backed_off_qam(self) -> TrainedTransmitter:
        """QAM with no predistortion, at its best level."""
        return self._rival("backed-off", starts.back_off(self._survey.classical), 200)

    def predistorted_qam(self) -> TrainedTransmitter:
        """QAM at its best level, behind a limiter and the inverse of the amplifier's model."""
        return self._rival("predistorted", self._classical(), 200)

    def qam_with_learned_predistorter(self, steps: int = STEPS) -> TrainedTransmitter:
        """QAM, with all but the points learned."""
        start = starts.with_peak_canceller(self._classical(), self.pulse)
        return self._rival("peak-shaped", start, steps, learned=True)

    def _rival(
        self, name: str, start: Cascade, steps: int, learned: bool = False
    ) -> TrainedTransmitter:
        design = Design(qam(self._m).points, start)
        optimiser = Optimiser(design, self._goal, self._rng)
        self._train(optimiser, self._rates(design)[: 4 if learned else 2], steps, silent)
        modem = self._finished(optimiser, 1.0)
        modem.name = f"{name}-qam-{self._m}"
        return modem

    def _classical(self) -> Cascade:
        shaped = self._survey.shaped(qam(self._m))
        return starts.classical_predistorter(self._survey.classical, shaped)

    def _simulation(self) -> Simulation:
        return Simulation(self.pulse, self._survey.model, self._survey.classical.after)

    def _rates(self, design: Design) -> list[tuple[nn.Module, float]]:
        return [
            (design.level, 0.01),
            (design.equaliser, 2e-3),
            (design.predistorter.filters, 1e-3),
            (design.predistorter.curves, 3e-3),
            (design.points, 0.06 / math.sqrt(self._m)),
        ]

    def _train(
        self,
        optimiser: Optimiser,
        rates: list[tuple[nn.Module, float]],
        steps: int,
        progress: Progress,
    ) -> None:
        link = self._simulation()
        with training():
            optimiser.back_off(link, 4096, 1.5 * self._goal.out_of_band)
            optimiser.train(link, rates, steps, progress)

    def _surprise(self, optimiser: Optimiser) -> float:
        """How many times its model's share the link spills, at the level that meets the limit.

        What a model misses falls more slowly with the level than clipping does. So a real surprise
        is measured again at a lower level, and the two are extrapolated in decibels.
        """
        first = self._survey.check(self._modem(optimiser.design))
        if first < _SLIGHT_SURPRISE:
            return first
        with training():
            optimiser.back_off(self._simulation(), _JUDGED_SYMBOLS, self._goal.out_of_band / first)
        growth = max(self._survey.check(self._modem(optimiser.design)) / first, 1.0)
        slope = max(1 - math.log(growth) / math.log(first), 0.3)
        return first * growth ** (1 / slope)

    def _finished(self, optimiser: Optimiser, surprise: float) -> TrainedTransmitter:
        """The modem, within the limit on a link that spills `surprise` times its model's share."""
        link = self._simulation()
        with training():
            spilt = optimiser.back_off(link, 2 * _JUDGED_SYMBOLS, self._goal.out_of_band / surprise)
            needed_db = -10 * math.log10(optimiser.bearable_noise(link, _JUDGED_SYMBOLS))
        spilt_db = 10 * math.log10(spilt * surprise)
        if spilt_db > self._limit_db:
            raise InputError(
                f"no level keeps the power out of band within {self._limit_db:g} dB: "
                f"the pulse and the link give {spilt_db:.1f} dB at best"
            )
        if needed_db > 60:
            raise InputError(
                f"the link distorts too much for {self._m} points with the code {self._code}; "
                "choose fewer points or a stronger code"
            )
        modem = self._modem(optimiser.design)
        modem.quality = {"needed_snr_db": needed_db, "out_of_band_db": spilt_db}
        return modem

    @torch.no_grad()
    def _modem(self, design: Design) -> TrainedTransmitter:
        sections = design.predistorter.export().sections
        sections[0] = _times(sections[0], design.level[0].exp().item())
        sections[-1] = _times(sections[-1], self._peak)
        return TrainedTransmitter(
            design.constellation().numpy(),
            CascadePredistorter(Cascade(sections), self._peak),
            self.pulse.samples_per_symbol,
            self.pulse.rolloff,
            self._code,
        )


def _times(section: list[Branch | NeuralBranch], gain: float) -> list[Branch | NeuralBranch]:
    """A section of one branch, with a gain folded into its filter so that it costs no time."""
    (branch,) = section
    assert isinstance(branch, Branch)
    return [Branch(gain * branch.taps, branch.curve, branch.lag)]


def _share_made_up(code: str) -> float:
    """The share of a symbol's bits that GMI may lack while `code` delivers 90% of long packets.

    These rules are fitted to where the codes fail in white noise. They need only be near.
    """
    redundancy = 1 - float(code_rate(code))
    return 0.915 * redundancy if code in LDPC_CODES else max(redundancy**1.8, 0.002)
