"""Reading the payload as still or as moving, and the other way if that fails."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.history import History
from neuralphy.link.waveform import Reception
from neuralphy.ofdm.frame_map import FrameMap
from neuralphy.ofdm.reception.chain import Chain, constellation, drifted, has_enough_pilots
from neuralphy.ofdm.reception.channel import change, least_squares
from neuralphy.ofdm.reception.decisions import soft_symbols
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.moving import MovingPayload, read_moving
from neuralphy.ofdm.reception.parts import Parts
from neuralphy.ofdm.reception.still import StillPayload, fit_still
from neuralphy.ofdm.reception.tracking import clock_of

_CLOCK_SYMBOLS = 200  # Over fewer, fading moves the mean delay further than a clock does.
_UNSETTLED = 1.5  # Times the power of the symbols that follow.
_SURELY_MOVING = 8  # A still fit that leaves this many times the noise is not worth a reading.


def follow(
    chain: Chain, history: History, frames: Frames, frame_map: FrameMap, known: Array
) -> None:
    """Refine the offset and the clock of `frames` on their first symbols, and see if they move."""
    cells = chain.cells(history, frames)
    drift = chain.drift(frames, frame_map, cells, known)
    moved = drifted(frames, drift)
    fit = chain.fit_known(cells * drift.correction, known)
    frames.moving = frames.moving | chain.is_moving(frames, fit, known)
    # On a fading channel, the tracker's straight lines mean nothing.
    frames.offset = np.where(frames.moving, frames.offset, moved.offset)
    frames.clock = np.where(frames.moving, frames.clock, moved.clock)
    rows = np.flatnonzero(frames.moving & (frames.symbols >= _CLOCK_SYMBOLS))
    if len(rows) and "clock" in chain.stages and has_enough_pilots(frame_map):
        found = chain.time_frequency.estimate(cells[rows], known[rows], None, frames.symbols[rows])
        frames.clock[rows] += clock_of(found.channel, found.noise, chain.layout)


class Payload(Parts):
    """The first reading of a batch.

    A frame is read as moving if a still channel does not fit its pilots. One with few pilots, and
    too short to have been followed, is first read as still, which is quicker.
    `stale` marks the frames whose channel was measured under another estimate of a tone.
    """

    ALTERNATIVES = 3

    def __init__(
        self,
        chain: Chain,
        history: History,
        frames: Frames,
        frame_map: FrameMap,
        known: Array,
        stale: Array,
    ) -> None:
        self._chain, self._history, self._frame_map = chain, history, frame_map
        self._frames, self._known, moving = frames, known, frames.moving.copy()
        parts: list[tuple[Array, Reception]] = []
        if len(rows := np.flatnonzero(~frames.moving)):
            fitted, cells = self._fit_still(rows, stale[rows])
            moving[rows] = fitted.moving
            parts += self._read_still(rows, fitted, cells, ~fitted.moving)
        if len(rows := np.flatnonzero(moving)):
            parts.append((rows, self._read_moving(rows)))
        super().__init__(parts)

    def alternative(self, number: int, rows: Array) -> tuple[Array, Reception] | None:
        """With the other guess at the channel's motion; at a tone; and at a gain control."""
        return (self._other_motion, self._other_tone, self._after_settling)[number](rows)

    def _other_motion(self, rows: Array) -> tuple[Array, Reception] | None:
        """Pilots can miss a slow change, and interference can look like a change."""
        if "doppler" not in self._chain.stages:
            return None
        parts: list[tuple[Array, Reception]] = []
        for chosen, own, part in self._among(rows):
            members = rows[chosen]
            if isinstance(part, StillPayload):
                if len(members := members[self._shows_change(part, own, self._frames.n0[members])]):
                    parts.append((members, self._read_moving(members)))
            elif isinstance(part, MovingPayload):
                fitted, cells = self._fit_still(members, self._frames.has_tone[members])
                near = np.all(fitted.n0 < _SURELY_MOVING * part.frames.n0[own], axis=1)
                parts += self._read_still(members, fitted, cells, near)
        if not parts:
            return None
        rows = np.sort(np.concatenate([members for members, _ in parts]))
        return rows, Parts([(np.searchsorted(rows, members), part) for members, part in parts])

    def _shows_change(self, still: StillPayload, rows: Array, n0: Array) -> Array:
        """Whether a still channel fails to fit the cells, as the demapper alone decides them."""
        chain, (frames, cells, known) = self._chain, still.taken(rows)
        if frames.mode[0].modem.samples_per_symbol > 1:
            return change(chain.fit_known(cells, known), known, frames.symbols, n0) > 0
        points = constellation(frames.mode[0])
        mean, variance = soft_symbols(points, still.symbols[rows], still.noise[rows])
        within = np.arange(mean.shape[1]) < frames.cells[:, None]
        sent, doubt = still.beliefs(known, mean * within, variance * within)
        fit = least_squares(cells, sent, frames.symbols, chain.layout.used, doubt)
        return change(fit, sent, frames.symbols, n0) > 0

    def _other_tone(self, rows: Array) -> tuple[Array, Reception] | None:
        """The preamble is short: it can miss a weak tone, or take a peak of the channel for one."""
        if not (tones := self._chain.tones):
            return None
        frames = self._frames[rows]
        rows = rows[frames.has_tone | tones.shows(self._history, frames)]
        if not len(rows):
            return None
        frames, known = self._taken(rows)
        frames = frames.replaced(has_tone=~frames.has_tone, moving=np.zeros(len(rows), bool))
        stale = np.ones(len(rows), bool)
        return rows, Payload(self._chain, self._history, frames, self._frame_map, known, stale)

    def _after_settling(self, rows: Array) -> tuple[Array, Reception] | None:
        """Leave out the first symbols, if a radio's gain control was still turning them down."""
        if not (count := self._frame_map.preamble.settling_words):
            return None
        frames = self._frames[rows]
        head = self._history.rows(frames.start, 2 * count * self._chain.layout.symbol_len)
        first, then = np.moveaxis(head.reshape(*head.shape[:2], 2, -1).var(axis=3), 2, 0)
        if not len(rows := rows[np.any(first > _UNSETTLED * then, axis=1)]):
            return None
        frames, known = self._taken(rows)
        known, stale = known.copy(), np.ones(len(rows), bool)
        known[:, :count] = 0
        return rows, Payload(self._chain, self._history, frames, self._frame_map, known, stale)

    def _fit_still(self, rows: Array, stale: Array) -> tuple[Frames, Array]:
        frames, known = self._taken(rows)
        return fit_still(self._chain, self._history, frames, self._frame_map, known, stale)

    def _read_still(
        self, rows: Array, fitted: Frames, cells: Array, wanted: Array
    ) -> list[tuple[Array, Reception]]:
        """The part for those of the fitted rows that are `wanted`, if there are any."""
        if not wanted.any():
            return []
        if not wanted.all():
            rows, fitted = rows[wanted], fitted[wanted]
            cells = cells[wanted, :, : fitted.symbols.max()]
        known = self._taken(rows)[1]
        return [
            (rows, StillPayload(self._chain, self._history, self._frame_map, fitted, cells, known))
        ]

    def _read_moving(self, rows: Array) -> MovingPayload:
        frames, known = self._taken(rows)
        cells = self._chain.cells(self._history, frames)
        return read_moving(self._chain, frames, self._frame_map, cells, known)

    def _taken(self, rows: Array) -> tuple[Frames, Array]:
        if len(rows) == len(self._frames):
            return self._frames, self._known
        frames = self._frames[rows]
        return frames, self._known[rows, : frames.symbols.max()]
