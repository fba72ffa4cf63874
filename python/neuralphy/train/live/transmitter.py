"""The sending end of the learning link."""

import secrets

import numpy as np

from neuralphy.arrays import Array, to_bits
from neuralphy.errors import InputError
from neuralphy.link import Transmitter
from neuralphy.models import ModelLike, resolve
from neuralphy.single_carrier import FrameFormat
from neuralphy.train.live import protocol
from neuralphy.train.live.feedback import Offer, identity, sendable, starting_modem
from neuralphy.train.live.protocol import FRAME_NUMBERS, Announcement, Part
from neuralphy.train.transmitters.probing import clipped

_LEVEL = 2.0**-7  # So low that no burst is turned down. The points then set the real level.


class LiveTransmitter:
    """Frames labels with the points in use, and changes those when the receiver offers others.

    Each frame announces the points and the frame `since` which they are in use, so the receiver
    changes at that same frame, or knows that it cannot follow. The points are sent at their own
    scale, and what the pulses overshoot beyond `peak` is clipped.
    """

    def __init__(
        self,
        modem: ModelLike,
        peak: float,
        code: str = protocol.DEFAULT_CODE,
        samples_per_symbol: int = 4,
        rolloff: float = 0.25,
    ) -> None:
        self._labelled = resolve(modem, "modem")
        self.modem = sendable(starting_modem(self._labelled, peak).points, peak)
        self.peak = float(peak)
        format = FrameFormat(self.modem, code, samples_per_symbol, rolloff)
        self._link = Transmitter(format, level=_LEVEL)
        self._width = protocol.label_bits(self._labelled)
        self.most_labels = min(protocol.MAX_PAYLOAD, 8 * format.max_bytes // self._width)
        # Not from a seed: a restart with the same settings must still look like a restart.
        self.session = secrets.randbits(32)
        self.sent = 0
        self.since = 0
        self.last_heard = -1
        self._points_id = identity(self.modem.points, self.peak)

    def frame(self, labels: Array) -> Array:
        """The samples of the next frame, for 1 to `most_labels` labels."""
        modem, link = self.modem, self._link
        data = np.packbits(to_bits(self._labelled.checked_labels(labels), self._width))
        number, since = self.sent % FRAME_NUMBERS, self.since % FRAME_NUMBERS
        announcement = Announcement(self.session, number, self._points_id, since, len(labels))
        link.number = announcement.packet_number(Part.ANNOUNCEMENT)
        bursts = link.bursts(
            [announcement.to_bytes(), announcement.lesson(modem), data.tobytes()],
            [
                link.mode_for(protocol.ANNOUNCEMENT_MODEM, protocol.ROBUST_CODE),
                link.mode_for(modem, protocol.ROBUST_CODE),
                link.mode_for(modem),
            ],
        )
        self.sent += 1
        level = (modem.energy / modem.samples_per_symbol) ** 0.5
        return clipped(np.concatenate(bursts) * (level / _LEVEL / self.peak)) * self.peak

    def hear(self, feedback: bytes) -> bool:
        """Take in feedback, and say whether the points change from the next frame on.

        Feedback that is repeated, overtaken, or meant for an earlier run changes nothing.
        Feedback that is damaged or does not fit this transmitter raises `InputError`.
        """
        offer = Offer.from_bytes(feedback)
        answered = self.sent - 1 - (self.sent - 1 - offer.number) % FRAME_NUMBERS
        if offer.session != self.session or answered <= self.last_heard:
            return False
        if (offer.points.shape, offer.peak) != (self.modem.points.shape, self.peak):
            raise InputError(
                f"the receiver is set to (M, N) = {offer.points.shape} and peak {offer.peak:g}, "
                f"the transmitter to {self.modem.points.shape} and {self.peak:g}"
            )
        points_id = identity(offer.points, self.peak)
        changed = points_id != self._points_id
        if changed:
            self.modem = sendable(offer.points, self.peak)
            self._points_id, self.since = points_id, self.sent
        self.last_heard = answered
        return changed
