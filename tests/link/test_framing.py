import binascii
import struct
import zlib

import numpy as np
import pytest
from gnuradio import digital
from hypothesis import given
from hypothesis import strategies as st

import neuralphy
from neuralphy.coding import CODES, Convolutional
from neuralphy.coding.crc import crc32_checks
from neuralphy.coding.scrambling import lfsr_bits
from neuralphy.errors import InputError
from neuralphy.link import packet_codec
from neuralphy.modem import Constellation
from neuralphy.ofdm import FrameFormat, Receiver, Transmitter
from neuralphy.ofdm.layout import OCCUPIED_CARRIERS
from support.packets import noisy, payloads, received, traffic


def convolved(data):
    """802.11a's code, (133, 171) in octal, from its definition."""
    taps = [[1, 0, 1, 1, 0, 1, 1], [1, 1, 1, 1, 0, 0, 1]]
    return np.column_stack([np.convolve(data, row) % 2 for row in taps]).reshape(-1)


@pytest.mark.parametrize(
    ("rate", "kept"), [("1/2", [1]), ("2/3", [1, 1, 1, 0]), ("3/4", [1, 1, 1, 0, 0, 1])]
)
@given(n=st.integers(5, 60).map(lambda size: 8 * size))
def test_the_codes_are_those_of_802_11a_and_decode_again(rate, kept, n):
    data = np.random.default_rng(n).integers(2, size=(1, n), dtype=np.uint8)
    expected = convolved(data[0])[np.resize(kept, 2 * n + 12).astype(bool)]
    assert np.array_equal(Convolutional(rate, span=1).encode(data)[0], expected)
    code = Convolutional(rate, span=96)
    assert code.coded_bits(n) == len(expected)
    llrs = code.encode(data) * np.float32(8) - 4
    assert np.array_equal(code.decode(llrs, n), data)


def test_the_coded_error_rate_keeps_falling_as_the_snr_rises():
    rng = np.random.default_rng(0)
    data = rng.integers(2, size=(40, 1000), dtype=np.uint8)
    code = Convolutional("1/2", 48)
    sent = code.encode(data) * 2.0 - 1
    noise = rng.standard_normal(sent.shape)

    def error_rate(eb_n0_db):
        variance = 10 ** (-eb_n0_db / 10)
        llrs = 2 * (sent + noise * variance**0.5) / variance
        return np.mean(code.decode(llrs, 1000) != data)

    rates = [error_rate(db) for db in (1, 2, 3, 5, 10, 20, 60)]
    assert rates == sorted(rates, reverse=True)
    assert 2e-3 < rates[1] < 1e-2, "an unquantised Viterbi decoder has 6e-3 at 2 dB"
    assert rates[3] == 0


def test_a_notch_at_high_snr_does_not_hurt_a_coded_frame():
    format, packets = FrameFormat(modem="qam-64", code="3/4"), payloads(30)
    samples = np.convolve(traffic(format, packets), [1, 0, 0, 0, 0, 0, 0.7])
    assert received(format, noisy(samples, 35)) == packets


def test_the_scramblers_are_gnuradios_lfsr():
    register = digital.lfsr(0x0003, 0x4A80, 14)
    sequence = lfsr_bits(0x0003, 0x4A80, 14, 32767)
    assert sequence[:500].tolist() == [register.next_bit() for _ in range(500)]
    assert sequence.sum() == 2**14, "only a maximal sequence has this many ones"


@given(data=st.binary(min_size=1, max_size=70), place=st.integers(0, 10**6))
def test_each_bit_changes_the_crc_as_its_check_says(data, place):
    block = bytearray(data + zlib.crc32(data).to_bytes(4, "little"))
    byte, bit = divmod(place % (8 * len(block)), 8)
    block[byte] ^= 1 << bit
    syndrome = zlib.crc32(block[:-4]) ^ int.from_bytes(block[-4:], "little")
    assert crc32_checks(len(block))[byte, bit] == syndrome


@pytest.mark.parametrize("arguments", [{}, {"modem": "bpsk"}])
def test_chase_decoding_corrects_uncertain_bits_and_no_others(arguments):
    format, numbers = FrameFormat(**arguments), np.array([5, 5])
    sent = format.codec.pack(format.mode, [b"twenty bytes of text"] * 2, numbers)
    llrs = sent * np.float32(10) - 5
    llrs[:, :100:20] *= 0.3
    llrs[0, [3, 77, 190]] *= -0.1
    llrs[1, [3, 77, 190]] *= -2
    decided = (llrs > 0).astype(np.uint8)
    assert not format.codec.unpack(format.mode, decided, 20, numbers)[1].any()
    read, passed, _ = format.codec.unpack(format.mode, decided, 20, numbers, llrs)
    assert passed.tolist() == [True, False]
    assert read[0] == b"twenty bytes of text"


def interleaved(coded, span):
    out = []
    for start in range(0, len(coded), span):
        part = coded[start : start + span]
        step = round(len(part) * (3 - 5**0.5) / 2)
        while np.gcd(step, len(part)) != 1:
            step += 1
        out.extend(part[np.argsort(np.arange(len(part)) * step % len(part))])
    return np.array(out)


def test_our_frame_is_as_its_page_describes():
    modem, payload, number = neuralphy.load("qam-16"), b"gr-neuralphy" * 4, 77
    format = FrameFormat(modem=modem, code="3/4")
    transmitter = Transmitter(format)
    transmitter.number = number
    rows = transmitter.burst(payload).reshape(-1, 80)
    cells = np.fft.fftshift(np.fft.fft(rows[:, 16:]), axes=1) / (64 * 0.2 / 52**0.5)
    data = cells[3:, np.array(OCCUPIED_CARRIERS[0]) + 32].reshape(-1)

    sequence = [0x4A80 >> bit & 1 for bit in range(15)]
    while len(sequence) < 2000:
        sequence.append(sequence[-15] ^ sequence[-14])
    signature = zlib.crc32(struct.pack("<2I32f", 16, 2, *modem.points.reshape(-1)))
    word = f"{1:03b}{3:04b}{signature % 2**15:015b}{len(payload):016b}{number:012b}"
    word += f"{binascii.crc_hqx(int(word, 2).to_bytes(7, 'big'), 0xFFFF):016b}"
    header = interleaved(convolved(list(map(int, word))), 144) ^ sequence[:144]
    block = payload + struct.pack("<I", zlib.crc32(payload, signature ^ number))
    plain = np.unpackbits(np.frombuffer(block, np.uint8))
    coded = convolved(plain ^ sequence[8 * number :][: len(plain)])
    sent = interleaved(coded[np.resize([1, 1, 1, 0, 0, 1], len(coded)) == 1], 48 * 4)
    labels = np.pad(sent, (0, -len(sent) % 4)).reshape(-1, 4) @ [8, 4, 2, 1]
    expected = np.concatenate([2 * header - 1, modem.modulate(labels)])

    np.testing.assert_allclose(data, np.pad(expected, (0, len(data) - len(expected))), atol=1e-4)
    np.testing.assert_allclose(cells[[0, 2]], format.layout.sync_words, atol=1e-4)
    np.testing.assert_allclose(rows[:2].reshape(-1)[32:], -rows[:2].reshape(-1)[:-32], atol=1e-6)


@pytest.mark.parametrize("fill", [0x00, 0xFF, 0x55])
@pytest.mark.parametrize("modem", ["bpsk", "qam-256"])
def test_any_payload_stays_within_full_scale(modem, fill):
    bursts = Transmitter(FrameFormat(modem=modem)).bursts([bytes([fill]) * 1000] * 20)
    samples = np.concatenate(bursts)
    assert np.abs(samples.view(np.float32)).max() <= 1
    assert np.sqrt(np.mean(np.abs(samples) ** 2)) == pytest.approx(0.2, rel=0.05)


def test_a_payload_that_undoes_the_scrambler_is_turned_down_and_still_arrives():
    format = FrameFormat(modem="bpsk")
    payload = np.packbits(lfsr_bits(0x0003, 0x4A80, 14, 800)).tobytes()
    burst = Transmitter(format).burst(payload)
    assert np.abs(burst.view(np.float32)).max() == 1
    assert received(format, burst) == [payload]


@pytest.mark.parametrize(
    ("theirs", "named"),
    [("qam-16", "qam-16"), (Constellation(neuralphy.load("qam-64").points[::-1]), "another modem")],
)
def test_a_receiver_with_another_modem_says_so_and_delivers_nothing(theirs, named):
    receiver = Receiver(FrameFormat(modem="qam-64"))
    assert receiver.process(traffic(FrameFormat(modem=theirs), payloads(5))) == []
    reason = f"it was sent with {named}, but this receiver holds qam-64"
    assert {(frame.status, frame.reason) for frame in receiver.frames} == {("foreign", reason)}
    assert len(receiver.notices) == 1
    assert (receiver.counters.found, receiver.counters.foreign) == (5, 5)


def test_a_later_version_is_refused_by_name(monkeypatch):
    format = FrameFormat(modem="qpsk")
    with monkeypatch.context() as patch:
        patch.setattr(packet_codec, "frame_version", lambda code: 3)
        samples = traffic(format, payloads(1))
    receiver = Receiver(format)
    assert receiver.process(samples) == []
    assert "version 3" in receiver.frames[0].reason


def test_an_unknown_code_is_refused_by_name(monkeypatch):
    format = FrameFormat(modem="qpsk")
    with monkeypatch.context() as patch:
        patch.setattr(packet_codec, "CODES", (*"abcdefghijkl", "none"))
        samples = traffic(format, payloads(1))
    receiver = Receiver(format)
    assert receiver.process(samples) == []
    assert "code number 12" in receiver.frames[0].reason


def test_the_receiver_follows_the_code_in_the_header():
    packets = payloads(len(CODES))
    formats = [FrameFormat(modem="qpsk", code=code) for code in CODES]
    samples = np.concatenate([traffic(f, [p]) for f, p in zip(formats, packets, strict=True)])
    assert received(formats[0], samples) == packets


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fft_len": 63}, "even"),
        ({"cp_len": 0}, "cp_len"),
        ({"fft_len": 32}, "twice"),
        ({"bps_payload": 4}, "without a modem, bps_payload"),
        ({"code": "7/8"}, "1/2, 2/3, 3/4"),
        ({"modem": "nothing"}, "unknown model"),
        ({"modem": Constellation([0, 1, 1j])}, "power of two"),
        ({"occupied_carriers": (1, 2, 3)}, "list of lists"),
        ({"occupied_carriers": ((1, 2),)}, "at least 3 bits"),
        ({"occupied_carriers": (range(1, 20),)}, "both occupied and a pilot"),
        ({"pilot_symbols": ((1, 1),)}, "4 pilot_carriers, but 2"),
        ({"sync_word1": [1] * 64}, "every second carrier"),
        ({"sync_word2": [1] * 10}, "sync_word2"),
        ({"sync_word2": [np.nan] * 64}, "finite"),
    ],
)
def test_a_bad_format_is_refused_with_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        FrameFormat(**arguments)


@pytest.mark.parametrize(
    ("payload", "message"),
    [(b"", "0 bytes"), (bytes(4092), "1 to 4,091"), ("text", "not str"), (np.ones(3), "uint8")],
    ids=["empty", "long", "text", "floats"],
)
def test_a_bad_packet_is_refused_with_its_cause(payload, message):
    with pytest.raises(InputError, match=message):
        Transmitter(FrameFormat()).burst(payload)


def test_numbers_wrap_and_batches_match_single_bursts():
    format, packets = FrameFormat(modem="8psk", code="2/3"), payloads(12)
    together, singly = Transmitter(format, rolloff=4), Transmitter(format, rolloff=4)
    together.number = singly.number = 4090
    bursts = together.bursts(packets)
    for burst, packet in zip(bursts, packets, strict=True):
        np.testing.assert_allclose(burst, singly.burst(packet), atol=1e-6)
    numbers = [packet.number for packet in Receiver(format).process(np.concatenate(bursts))]
    assert numbers == [*range(4090, 4096), *range(6)]
