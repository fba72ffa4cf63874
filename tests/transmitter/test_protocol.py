"""The two ends of the learning link, with no scheduler and no sockets."""

import dataclasses

import numpy as np
import pytest

from neuralphy import channels
from neuralphy.errors import InputError
from neuralphy.modem import Constellation, qam
from neuralphy.modem.metrics import gmi_from_llrs
from neuralphy.train.live import receiver as messages
from neuralphy.train.live.feedback import Offer
from neuralphy.train.live.receiver import LiveReceiver
from neuralphy.train.live.teacher import Teacher
from neuralphy.train.live.transmitter import LiveTransmitter

LABELS = np.arange(100) % 16


class Listener(LiveReceiver):
    def __init__(self, modem="qam-16", peak=2.0):
        self.replies, self.said = [], []
        super().__init__(modem, peak, self.replies.append, self.said.append)

    def take(self, samples):
        return list(self.process(samples.astype(np.complex64)))

    def offer_shuffled(self, rng):
        points = rng.permutation(self.start.points)
        self.propose(points, Constellation(points))


def decided(delivery):
    return delivery.choice.demapper.decide(delivery.payload)


@pytest.mark.parametrize("chunk", [97, 10**6])
@pytest.mark.parametrize("n", [2, 7])
def test_frames_are_found_at_any_gain_and_carrier_offset(chunk, n):
    rng = np.random.default_rng(n)
    modem = qam(16) if n == 2 else Constellation(rng.uniform(-1, 1, (16, n)))
    tx, rx = LiveTransmitter(modem, 2), Listener(modem)
    sent = [rng.integers(16, size=size) for size in (1, 4096, 7, 500)]
    x = np.concatenate([np.zeros(9001), *map(tx.frame, sent)])
    y = channels.parse("awgn(0.003), gain(-70)")(x * np.exp(0.7j * np.arange(len(x))), rng)
    found = [frame for at in range(0, len(y), chunk) for frame in rx.take(y[at : at + chunk])]
    found[0].choice.demapper.learn(found[0].known, found[0].labels)
    assert np.abs(x).max() <= 2
    assert [decided(frame).tolist() for frame in found] == [labels.tolist() for labels in sent]


@pytest.mark.parametrize("seed", range(3))
def test_no_mishap_makes_a_frame_decode_with_the_wrong_points(seed):
    rng, flying, mismatched = np.random.default_rng(seed), [], 0
    tx, rx = LiveTransmitter("qam-16", 2), Listener()
    for _ in range(150):
        mishap = rng.random()
        if mishap < 0.04:
            tx = LiveTransmitter("qam-16", 2)
        elif mishap < 0.09:
            rx = Listener()
        elif mishap < 0.4:
            rx.offer_shuffled(rng)
        samples, before = tx.frame(LABELS), rx.counters["mismatched"]
        if rng.random() < 0.9:
            found = rx.take(samples)
            assert len(found) + rx.counters["mismatched"] - before == 1
            assert all((decided(frame) == LABELS).all() for frame in found)
            assert found[0].header.since == tx.since if found else rx.problem
            mismatched += not found
            flying += rx.replies[-1:]
        # Any of the last twenty replies may come now: late, again, or never.
        if flying and rng.random() < 0.7:
            tx.hear(flying[-rng.integers(1, min(20, len(flying)) + 1)])
    rx.take(tx.frame(LABELS))
    tx.hear(rx.replies[-1])
    assert rx.take(tx.frame(LABELS))[0].choice is rx.wanted
    assert mismatched


def test_old_feedback_changes_nothing():
    tx, rx = LiveTransmitter("qam-16", 2), Listener()
    rx.take(tx.frame(LABELS))
    rx.offer_shuffled(np.random.default_rng(0))
    rx.take(tx.frame(LABELS))
    first, second = rx.replies
    assert [tx.hear(reply) for reply in (second, second, first)] == [True, False, False]
    restarted = LiveTransmitter("qam-16", 2)
    rx.take(np.concatenate([restarted.frame(LABELS), restarted.frame(LABELS)]))
    assert not restarted.hear(second)
    assert rx.counters["restarts"] == 1


def test_unsuitable_feedback_is_refused():
    tx = LiveTransmitter("qam-16", 2)
    tx.frame(LABELS)
    points = tx.modem.points
    good = Offer(tx.session, 0, -points, 2.0)
    data = good.to_bytes()
    changes = [
        ({"points": 2 * points}, "above the peak"),
        ({"points": points * np.nan}, "NaN"),
        ({"points": 0 * points}, "duplicates"),
        ({"points": points[:4]}, r"\(4, 2\)"),
        ({"peak": 9.0}, "peak 9"),
    ]
    bad = [(dataclasses.replace(good, **change).to_bytes(), cause) for change, cause in changes]
    bad += [
        (b"", "not an offer"),
        (data[:-5], "truncated"),
        (data[:-1] + bytes([~data[-1] & 255]), "damaged"),
    ]
    for feedback, cause in bad:
        with pytest.raises(InputError, match=cause):
            tx.hear(feedback)
    assert tx.modem.points is points
    assert tx.hear(data)


def test_ends_that_are_set_differently_say_so():
    rx = Listener(peak=3.0)
    assert not rx.take(LiveTransmitter("qam-16", 2).frame(LABELS))
    assert rx.said == [messages.UNKNOWN_POINTS]
    with pytest.raises(InputError, match="above the peak"):
        LiveTransmitter("qam-16", 1)


def test_gaps_nan_and_silence_are_reported():
    tx, rx = LiveTransmitter("qam-16", 2), Listener()
    whole, cut, spoiled = (tx.frame(LABELS) for _ in range(3))
    spoiled[-1] = np.nan
    found = rx.take(np.concatenate([whole, np.delete(cut, slice(500, 600)), spoiled]))
    assert [frame.header.number for frame in found] == [0, 2]
    assert np.sum(decided(found[1]) != LABELS) == 1
    assert (rx.counters["lost"], rx.problem) == (1, messages.NOT_FINITE)
    rx.take(np.zeros(200_000))
    assert rx.problem == messages.NO_FRAMES
    assert rx.take(tx.frame(LABELS))
    assert rx.problem is None


def test_teaching_gives_a_modem_that_suits_the_link_as_it_stands():
    link = channels.parse("gain(9), channel_a(0.02), gain(20), rotation(50)").link()
    tx, rx = LiveTransmitter("qam-16", 2), Listener()

    def listen():
        found = [frame for _ in range(16) for frame in rx.take(link(tx.frame(LABELS)))]
        for frame in found:
            frame.choice.demapper.learn(frame.known, frame.labels)
        modem, labels = rx.learned(), np.arange(8000) % 16
        return found, gmi_from_llrs(modem.llr(link(modem.modulate(labels)), modem.n0), labels)

    found, before = listen()
    Teacher(rx).learn(found)
    rx.take(link(tx.frame(LABELS)))
    assert tx.hear(rx.replies[-1])
    assert before < 3.4 < 3.8 < listen()[1]
