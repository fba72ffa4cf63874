"""The sending end of the learning link."""

import secrets

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.models import ModelLike
from neuralphy.train.live import frames
from neuralphy.train.live.feedback import Offer, identity, sendable, starting_modem


class LiveTransmitter:
    """Frames labels with the points in use, and changes those when the receiver offers others.

    Each header names the points and the frame `since` which they are in use, so the receiver
    changes at that same frame, or knows that it cannot follow.
    """

    def __init__(self, modem: ModelLike, peak: float) -> None:
        self.modem = sendable(starting_modem(modem, peak).points, peak)
        self.peak = float(peak)
        # Not from a seed: a restart with the same settings must still look like a restart.
        self.session = secrets.randbits(32)
        self.sent = 0
        self.since = 0
        self.last_heard = -1
        self._points_id = identity(self.modem.points, self.peak)

    def frame(self, labels: Array) -> Array:
        """The samples of the next frame, for at most `frames.MAX_PAYLOAD` labels."""
        modem = self.modem
        number, since = self.sent % frames.FRAME_NUMBERS, self.since % frames.FRAME_NUMBERS
        known, probes = frames.training_part(number, modem.m)
        body = np.concatenate([modem.modulate(known), self.peak * probes, modem.modulate(labels)])
        header = frames.Header(
            self.session, number, self._points_id, since, modem.samples_per_symbol, len(labels)
        )
        self.sent += 1
        return frames.build(header, body, self.peak)

    def hear(self, feedback: bytes) -> bool:
        """Take in feedback, and say whether the points change from the next frame on.

        Feedback that is repeated, overtaken, or meant for an earlier run changes nothing.
        Feedback that is damaged or does not fit this transmitter raises `InputError`.
        """
        offer = Offer.from_bytes(feedback)
        answered = self.sent - 1 - (self.sent - 1 - offer.number) % frames.FRAME_NUMBERS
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
