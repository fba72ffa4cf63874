"""Fitting both of the receiver's networks to frames that were received."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from neuralphy.arrays import Array
from neuralphy.information import PlaneLog
from neuralphy.link import Packet
from neuralphy.ofdm.estimators import Estimator, MixtureEstimator
from neuralphy.ofdm.estimators.choice import shipped_spectra
from neuralphy.ofdm.grid import Grid
from neuralphy.ofdm.layout import Layout
from neuralphy.progress import Progress
from neuralphy.train.descent import within
from neuralphy.train.estimators.data import Syllabus, checked_steps
from neuralphy.train.estimators.lessons import Recorded, Simulated, checked_doppler
from neuralphy.train.estimators.mixture import estimator
from neuralphy.train.estimators.spectra import Lesson, fit_spectra

_USUAL_DOPPLER = 0.05


def refined(
    packets: Sequence[Packet],
    responses: Array,
    layout: Layout,
    grid: Grid,
    doppler: float,
    steps: int | None,
    seed: int,
    progress: Progress,
    planes: PlaneLog | None,
) -> Estimator:
    """An estimator for the `responses` of `packets`, which carry their cells.

    If some were received as moving, or `doppler` is given, the shipped network for moving channels
    is refined on them too. Every second lesson is simulated, so that it forgets no other channel.
    """
    moves = checked_doppler(doppler) or any(map(_moves, packets))
    split = 0.7 if moves else 1
    model = estimator(
        grid, responses, layout.cp_len, steps, seed, within(progress, 0, split), planes
    )
    if moves:
        assert isinstance(model, MixtureEstimator)
        rng, syllabus = np.random.default_rng(seed), Syllabus(grid, responses, layout.cp_len)
        sources: Iterator[Callable[[], Lesson]] = itertools.cycle(
            [
                Recorded([_decoded(packet) for packet in packets], layout, rng),
                Simulated(syllabus, layout.cp_len, doppler or _USUAL_DOPPLER, rng),
            ]
        )
        count, later = -(-checked_steps(steps, grid) // 3), within(progress, split, 1)
        model.spectra = fit_spectra(lambda: next(sources)(), count, seed, later, shipped_spectra())
    return model


def _moves(packet: Packet) -> bool:
    assert packet.response is not None
    return not np.array_equal(packet.response[:, 0], packet.response[:, -1])


def _decoded(packet: Packet) -> tuple[Array, Array, float]:
    """A packet's cells, what was sent in them, and their noise power."""
    assert packet.cells is not None
    assert packet.known is not None
    assert packet.labels is not None
    assert packet.places is not None
    sent = packet.known.copy()
    sent.flat[packet.places] = packet.mode.cells(packet.labels[None])[0]
    return packet.cells, sent, packet.cell_n0
