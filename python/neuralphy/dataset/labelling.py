"""Working out what each frame was sent with: by its CRC, or by the test pattern."""

import dataclasses
import math
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from neuralphy.arrays import Array, from_bits, to_bits
from neuralphy.link import Format, Frame, Mode
from neuralphy.link.maths import TINY
from neuralphy.link.pattern import pattern_payload

_MOST_HELD = 64
_SEARCHED_BYTES = 48
_LONGEST_GAP = 64  # Numbers that fall back by any other step are a transmitter that began again.
# In standard deviations of chance agreement: among all signals, and between two likely frames.
_CERTAIN, _PREFERRED = 5.0, 2.0


@dataclasses.dataclass(slots=True, eq=False)
class LabelledFrame:
    """A frame, and as much as is known of what was sent."""

    frame: Frame
    number: int
    payload: bytes | None = None
    labels: Array | None = None
    """A label for each row of `frame.llrs`. They are the header's if the header failed."""
    is_pattern: bool = False
    missed: int = 0
    """How many pattern frames were lost without trace since the one before."""


class Labeller:
    """Labels one receiver's frames, and gives them back in order.

    A delivered frame is labelled by what it decoded to. A failed frame is labelled if its LLRs
    clearly agree with the test pattern of its number and size. Any other is held until the next
    pattern frame, and then compared with the frames that are missing between the two.
    """

    def __init__(self, format: Format) -> None:
        self._format = format
        self._held: deque[LabelledFrame] = deque()
        self._last: LabelledFrame | None = None
        self._is_steady = True
        # Wi-Fi's number is in the payload, so a failed frame may give a wrong one.
        first, second = format.header(format.mode, np.array([8, 8]), np.array([0, 1]))
        self._header_has_number = bool((first != second).any())

    def add(self, frames: Iterable[Frame]) -> list[LabelledFrame]:
        """The frames whose labels are now settled."""
        settled = []
        for frame in frames:
            labelled = self._alone(frame)
            if labelled.is_pattern:
                self._fill_gap_before(labelled)
                settled += [*self.flush(), labelled]
            elif self._held or (self._last and labelled.payload is None):
                self._held.append(labelled)
                if len(self._held) > _MOST_HELD:
                    settled.append(self._held.popleft())
            else:
                settled.append(labelled)
        return settled

    def flush(self) -> list[LabelledFrame]:
        """The frames that are held, as they stand."""
        held, self._held = self._held, deque()
        return list(held)

    def _alone(self, frame: Frame) -> LabelledFrame:
        if frame.status == "delivered":
            is_pattern = frame.payload == pattern_payload(frame.number, len(frame.payload))
            return LabelledFrame(frame, frame.number, frame.payload, frame.labels, is_pattern)
        labelled = LabelledFrame(frame, frame.number)
        if _was_decoded(frame) and frame.number >= 0:
            self._match_payload(labelled, frame.number, _CERTAIN)
        if _was_decoded(frame) and not (labelled.is_pattern or self._header_has_number):
            self._match_payload(labelled, self._likeliest_number(frame), _CERTAIN)
        return labelled

    def _fill_gap_before(self, after: LabelledFrame) -> None:
        before, self._last = self._last, after
        if before is None:
            return
        period = self._format.codec.numbers
        gap = (after.number - before.number - 1) % period
        if after.number <= before.number and gap > _LONGEST_GAP:
            gap = 0
        missing = [(before.number + 1 + step) % period for step in range(gap)]
        is_alike = _mode_and_size(before.frame) == _mode_and_size(after.frame)
        for held in self._held if gap <= _LONGEST_GAP else ():
            if not missing:
                break
            if _was_decoded(held.frame) and held.number in missing:
                least = -math.inf if self._header_has_number else _PREFERRED
                self._match_payload(held, held.number, least)
            elif _header_failed(held.frame) and is_alike and self._is_steady:
                self._match_header(held, missing, *_mode_and_size(after.frame))
            if held.is_pattern:
                held.missed = missing.index(held.number)
                missing = missing[held.missed + 1 :]
        after.missed, self._is_steady = len(missing), is_alike

    def _match_payload(self, labelled: LabelledFrame, number: int, least: float) -> None:
        """Label it as the pattern frame `number` if the evidence for that passes `least`."""
        frame = labelled.frame
        payload = pattern_payload(number, len(frame.payload))
        labels, evidence = self._compared(frame, [payload], [number])
        if evidence[0] > least:
            labelled.number, labelled.payload = number, payload
            labelled.labels, labelled.is_pattern = labels[0], True

    def _likeliest_number(self, frame: Frame) -> int:
        """By the start of the frame, which in a convolutional code does not depend on the rest."""
        numbers, size = range(self._format.codec.numbers), len(frame.payload)
        starts = [pattern_payload(number, size)[:_SEARCHED_BYTES] for number in numbers]
        return int(self._compared(frame, starts, numbers)[1].argmax())

    def _compared(
        self, frame: Frame, payloads: list[bytes], numbers: Sequence[int]
    ) -> tuple[Array, Array]:
        """The labels of each payload, and the evidence that the frame begins with them."""
        assert frame.llrs is not None
        # A payload of zeros shows the bits that any frame would have, such as its padding.
        both = payloads + [bytes(len(payloads[0]))] * len(payloads)
        bits = self._format.codec.pack(frame.mode, both, np.tile(numbers, 2))
        labels, blanks = np.split(frame.mode.labels(bits), 2)
        return labels, _evidence(frame.llrs[: labels.shape[1]], labels, blanks)

    def _match_header(
        self, labelled: LabelledFrame, numbers: Sequence[int], mode: Mode, size: int
    ) -> None:
        frame, format = labelled.frame, self._format
        assert frame.llrs is not None
        cells, width = format.header_cells(mode), format.header_modem.bits_per_symbol
        sizes = np.full(len(numbers), size)
        bits = format.codec.encode_headers(mode, sizes, np.array(numbers), cells * width)
        # The receiver gave up on the longest header that it tried, which may not be this one's.
        labels = from_bits(bits.reshape(len(numbers), cells, width))[:, : len(frame.llrs)]
        llrs = frame.llrs[:cells]
        evidence = _evidence(llrs, labels, ~labels)
        best = int(evidence.argmax())
        rivals = np.delete(labels, best, axis=0)
        if evidence[best] > _CERTAIN and (_evidence(llrs, labels[best], rivals) > _PREFERRED).all():
            labelled.frame = _cut(frame, cells)
            labelled.number, labelled.payload = numbers[best], pattern_payload(numbers[best], size)
            labelled.labels, labelled.is_pattern = labels[best], True


def _evidence(llrs: Array, labels: Array, rivals: Array) -> Array:
    """By how many standard deviations `llrs` (n, bits) favour `labels` (..., n) over `rivals`.

    It is Σ s·t / sqrt(Σ t²) over the bits in which the two differ, where s = ±1 is a label's bit
    and t = tanh(LLR/2). By chance it passes z with a probability below exp(-z²/2).
    """
    width, soft = llrs.shape[1], np.tanh(np.nan_to_num(llrs).ravel() / 2)
    signs = to_bits(labels, width).astype(np.float32) - to_bits(rivals, width)
    signs = signs.reshape(len(signs), len(soft))
    return signs @ soft / np.sqrt(np.abs(signs) @ soft**2 + TINY)


def _was_decoded(frame: Frame) -> bool:
    return frame.status in ("failed", "dropped") and bool(frame.payload)


def _header_failed(frame: Frame) -> bool:
    return frame.status == "failed" and frame.mode is None and frame.llrs is not None


def _mode_and_size(frame: Frame) -> tuple[Mode, int]:
    return frame.mode, len(frame.payload)


def _cut(frame: Frame, cells: int) -> Frame:
    fields = {name: getattr(frame, name) for name in ("symbols", "noise", "llrs", "places")}
    shorter = {name: value[:cells] for name, value in fields.items() if value is not None}
    return dataclasses.replace(frame, **shorter)
