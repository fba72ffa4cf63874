"""The two ends of the learning link, with no scheduler and no sockets."""

import dataclasses

import numpy as np
import pytest
import torch

from neuralphy import channels
from neuralphy.errors import InputError
from neuralphy.modem import Constellation, qam
from neuralphy.single_carrier import Pulse
from neuralphy.train.live import receiver as messages
from neuralphy.train.live.feedback import Offer
from neuralphy.train.live.link_model import LinkModel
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
        self.propose(rng.permutation(self.start.points))


@pytest.mark.parametrize(("m", "n", "chunk"), [(16, 2, 997), (16, 7, 10**6), (13, 3, 10**6)])
def test_frames_arrive_through_an_echo_at_any_gain_and_carrier_offset(m, n, chunk):
    rng = np.random.default_rng(n)
    modem = qam(m) if n == 2 else Constellation(rng.uniform(-1, 1, (m, n)))
    tx, rx = LiveTransmitter(modem, 1.5), Listener(modem, 1.5)
    sent = [rng.integers(m, size=size) for size in (1, 4096, 7, 500)]
    x = np.concatenate([np.zeros(9001), *map(tx.frame, sent)])
    y = channels.parse("echo(11, -10), carrier_offset(0.04), awgn(0.03), gain(-70)")(x, rng)
    found = [frame for at in range(0, len(y), chunk) for frame in rx.take(y[at : at + chunk])]
    assert np.abs(x).max() <= 1.5
    assert [frame.labels.tolist() for frame in found] == [labels.tolist() for labels in sent]
    assert rx.counters["failed"] == rx.counters["lost"] == 0


@pytest.mark.parametrize("code", ["none", "ldpc-5/6"])
def test_a_frame_that_fails_comes_out_with_llrs_that_say_how_doubtful_it_is(code):
    labels, rx = np.arange(4000) % 16, Listener()
    samples = LiveTransmitter("qam-16", 2, code).frame(labels)
    [frame] = rx.take(channels.parse("awgn(0.6)")(samples, 0))
    wrong = np.mean(
        frame.bits.ravel() != np.unpackbits(labels.astype(np.uint8)[:, None], 1)[:, 4:].ravel()
    )
    assert rx.counters["failed"] == 1
    assert np.mean(1 / (1 + np.exp(abs(frame.llrs())))) == pytest.approx(wrong, rel=0.4)


@pytest.mark.parametrize("seed", range(2))
def test_no_mishap_makes_a_frame_decode_with_the_wrong_points(seed):
    rng, flying, mismatched = np.random.default_rng(seed), [], 0
    tx, rx = LiveTransmitter("qam-16", 2), Listener()
    for _ in range(60):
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
            assert all((frame.labels == LABELS).all() for frame in found)
            assert rx.announcement.since == tx.since
            mismatched += not found
            flying += rx.replies[-1:]
        # Any of the last twenty replies may come now: late, again, or never.
        if flying and rng.random() < 0.7:
            tx.hear(flying[-rng.integers(1, min(20, len(flying)) + 1)])
    rx.take(tx.frame(LABELS))
    tx.hear(rx.replies[-1])
    assert rx.take(tx.frame(LABELS))[0].lesson.choice is rx.wanted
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
    spoiled[-99] = np.nan
    found = rx.take(np.concatenate([whole, cut[1000:]])) + rx.take(spoiled)
    assert [(frame.number, bool(frame.lesson)) for frame in found] == [(0, True), (2, False)]
    assert found[1].labels.tolist() == LABELS.tolist()
    assert (rx.counters["lost"], rx.problem) == (1, messages.NOT_FINITE)
    rx.take(np.zeros(300_000))
    assert rx.problem == messages.NO_FRAMES
    assert rx.take(tx.frame(LABELS))
    assert rx.problem is None


def test_the_link_model_predicts_other_points_through_the_amplifier():
    rng, pulse, amplifier = np.random.default_rng(0), Pulse(), channels.parse("gain(4), saleh")
    sent, other = (0.3 * qam(m).modulate(rng.integers(m, size=4000)) for m in (16, 64))

    def arriving(symbols):
        return pulse.matched(amplifier(pulse.shape(symbols), 0))

    gain = np.vdot(sent, arriving(sent)) / np.vdot(sent, sent)
    model = LinkModel(pulse, [sent], [channels.AWGN(1e-4)(arriving(sent) / gain, rng)])
    error = model(torch.from_numpy(0.7 * other)).numpy() - arriving(0.7 * other) / gain
    assert model.n0 == pytest.approx(1e-4, rel=0.1)
    assert np.mean(abs(error[9:-9]) ** 2) < 1e-5


def test_teaching_backs_an_overdriven_amplifier_off_until_frames_pass():
    link = channels.parse("gain(14), rapp, echo(11, -10), rotation(50), awgn(0.01)").link()
    tx, rx = LiveTransmitter("qam-64", 2, "ldpc-5/6"), Listener("qam-64")
    teacher, labels, failed = Teacher(rx), np.arange(500) % 64, []
    for _ in range(3):
        found = [frame for _ in range(8) for frame in rx.take(link(tx.frame(labels)))]
        failed.append(sum(frame.frame.status == "failed" for frame in found))
        rx.follow([frame.lesson for frame in found])
        teacher.learn([frame.lesson for frame in found])
        rx.take(link(tx.frame(labels)))
        assert tx.hear(rx.replies[-1])
    assert (failed[0], failed[-1]) == (8, 0)
    assert rx.first_quality["gmi"] + 1 < rx.learned().quality["gmi"]
