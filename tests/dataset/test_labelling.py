"""True bits, against what the same bursts decode to with no noise."""

import hashlib
import zlib

import numpy as np
import pytest

from neuralphy import ofdm
from neuralphy.channels.noise import complex_normal
from neuralphy.dataset import Score
from neuralphy.link import Transmitter
from neuralphy.link.pattern import pattern_payload
from support.pattern import FORMATS, frames_in, labelled_in, on_air, pattern

CLEAN, NOISY = 50, 9


def score_of(labelled):
    score = Score()
    score.add(labelled)
    return score


def test_the_pattern_is_the_one_that_the_manual_defines():
    body = bytearray(hashlib.shake_128(b"neuralphy 4095 300").digest(296))
    body[0] |= 3
    assert pattern_payload(4095, 300) == body + zlib.crc32(body).to_bytes(4, "little")


@pytest.mark.parametrize("antennas", [1, 8])
@pytest.mark.parametrize("name", FORMATS)
def test_failed_frames_have_their_true_bits(name, antennas):
    format = FORMATS[name]()
    bursts = pattern(format, [60, 200, 61, 130, 200, 77], first=4093)
    truth = frames_in(format, on_air(bursts, CLEAN))
    snr_db = (6 if name == "stock" else NOISY) - 6 * (antennas > 1)
    labelled = labelled_in(format, on_air(bursts, snr_db, antennas))

    assert [each.frame.status for each in labelled] == ["failed"] * 6
    for each, sent in zip(labelled, truth, strict=True):
        assert (each.number, each.payload) == (sent.number, sent.payload)
        np.testing.assert_array_equal(each.labels, sent.labels)
    assert (score_of(labelled).sent, score_of(labelled).bler) == (6, 1)


def test_the_modem_and_the_code_may_change_with_each_frame():
    format = FORMATS["ofdm"]()
    choose = Transmitter(format).mode_for
    modes = [choose("qam-64", "none"), choose("ae-7-4", "3/4"), choose("qam-256", "ldpc-2/3")] * 2
    bursts, others = pattern(format, [90] * 6, modes=modes), ["ae-7-4", "qam-256"]
    truth = frames_in(format, on_air(bursts, CLEAN), modems=others)
    labelled = labelled_in(format, on_air(bursts, NOISY), modems=others)
    assert [each.frame.status for each in labelled] == ["failed", "delivered", "failed"] * 2
    for each, sent in zip(labelled, truth, strict=True):
        assert each.is_pattern
        np.testing.assert_array_equal(each.labels, sent.labels)


@pytest.mark.parametrize("name", FORMATS)
def test_other_payloads_are_never_taken_for_the_pattern(name):
    format, rng = FORMATS[name](), np.random.default_rng(0)
    # A short Wi-Fi frame is mostly padding, which any payload shares with the pattern.
    payloads = [bytes(200), *(rng.bytes(size) for size in [5, 6, 26, 200] * 5)]
    labelled = labelled_in(format, on_air(Transmitter(format, level=0.2).bursts(payloads), 8))
    assert sum(each.frame.status == "failed" for each in labelled) > 10
    assert not any(each.is_pattern for each in labelled)
    assert all((each.labels is None) == (each.frame.status != "delivered") for each in labelled)


def test_a_frame_too_short_to_be_recognised_alone_is_labelled_by_its_neighbours():
    format = ofdm.FrameFormat(modem="qam-64")
    bursts = pattern(format, [1] * 5)
    assert not labelled_in(format, on_air(bursts[2:3], 6))[0].is_pattern
    labelled = labelled_in(format, on_air(bursts, [CLEAN, 6, 6, 6, CLEAN]))
    assert [each.frame.status for each in labelled[1:4]] == ["failed"] * 3
    assert [each.payload for each in labelled] == [pattern_payload(n, 1) for n in range(5)]


def test_wifi_frames_whose_seeds_are_decoded_wrongly_are_labelled():
    format = FORMATS["wifi"]()
    labelled = labelled_in(format, on_air(pattern(format, [300] * 20), 7))
    assert sum(each.frame.number != each.number for each in labelled) > 5
    assert [each.payload for each in labelled] == [pattern_payload(n, 300) for n in range(20)]


def with_jammed_headers(format, bursts, rows):
    """Noise on the header's symbols alone, of about the strength at which half of them fail."""
    frame_map, rng = format.frame_map(format.mode), np.random.default_rng(1)
    header = slice(80 * len(frame_map.preamble.words), 80 * frame_map.head_symbols)
    for row in rows:
        bursts[row][header] += 0.37 * complex_normal(rng, bursts[row][header].shape)
    return on_air(bursts, 30)


def test_frames_whose_header_failed_are_counted_and_mostly_numbered():
    format = ofdm.FrameFormat(modem="qam-16", code="ldpc-1/2")
    bursts = pattern(format, [50] * 61)
    samples = with_jammed_headers(format, bursts, [row for row in range(61) if row % 4])
    labelled = labelled_in(format, samples)
    lost = [each for each in labelled if each.frame.mode is None]
    numbered = [each for each in lost if each.is_pattern]
    assert len(numbered) > 0.7 * len(lost) > 10
    for each in numbered:
        assert each.number == each.frame.start // (samples.shape[1] // 61)
        assert each.payload == pattern_payload(each.number, 50)
        header = format.header(format.mode, np.array([50]), np.array([each.number]))[0]
        np.testing.assert_array_equal(format.header_modem.modulate(each.labels).ravel(), header)
    score = score_of(labelled)
    assert (score.sent, score.sent - score.delivered, score.bit_errors) == (61, len(lost), 0)


def test_a_failed_header_is_not_guessed_while_the_sizes_change():
    format = ofdm.FrameFormat(modem="qam-16", code="ldpc-1/2")
    bursts = pattern(format, [40, 50, 60] * 10 + [40, 50])
    labelled = labelled_in(format, with_jammed_headers(format, bursts, range(2, 30, 3)))
    lost = [each for each in labelled if each.frame.mode is None]
    assert lost
    assert not any(each.is_pattern for each in lost)
    assert score_of(labelled).bler == len(lost) / 32


@pytest.mark.parametrize(("name", "first"), [("ofdm", 4090), ("wifi", 120)])
def test_frames_that_are_never_found_count_but_a_new_start_does_not(name, first):
    format = FORMATS[name]()
    bursts = pattern(format, [40] * 50, first)
    again = pattern(format, [40] * 3)
    score = score_of(labelled_in(format, on_air([*bursts[:4], *bursts[14:], *again], CLEAN)))
    assert (score.sent, score.delivered) == (53, 43)


def test_the_rates_are_those_of_theory():
    format, snr_db = ofdm.FrameFormat(modem="qpsk", code="ldpc-5/6"), 2.0
    labelled = labelled_in(format, on_air(pattern(format, [1000] * 8), snr_db))
    score, es_n0 = score_of(labelled), 10 ** (snr_db / 10) * 64 / 52
    llrs = 2 * es_n0 + 2 * es_n0**0.5 * np.random.default_rng(0).standard_normal(10**5)
    assert score.raw_ber == pytest.approx(np.mean(llrs < 0), rel=0.08)
    assert score.gmi == pytest.approx(2 - 2 * np.log2(1 + np.exp(-llrs)).mean(), abs=0.04)
    sent, decoded = (
        np.unpackbits(np.frombuffer(b"".join(payloads), np.uint8))
        for payloads in zip(*((x.payload, x.frame.payload) for x in labelled), strict=True)
    )
    assert score.ber == np.mean(sent != decoded) > 0.01
