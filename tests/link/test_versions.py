"""The frames of each version are as docs/frame-format.md says, and recordings of them decode."""

import binascii
import struct
import zlib
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import neuralphy
from neuralphy import single_carrier
from neuralphy.coding import Convolutional, SegmentedLDPC
from neuralphy.link import Receiver, Transmitter
from neuralphy.ofdm import FrameFormat
from neuralphy.ofdm.layout import OCCUPIED_CARRIERS, PILOT_SYMBOLS
from support.packets import noisy, payloads, shifted, traffic

WAVEFORMS = {"ofdm": FrameFormat, "single-carrier": single_carrier.FrameFormat}
USED = np.array([k for k in range(-26, 27) if k]) + 32


def recordings():
    for path in sorted(Path(__file__).parent.glob("version-*-frames.npz")):
        with np.load(path) as file:
            for name, samples in file.items():
                modem, code, *waveform = name.replace("_", "/").split()
                format = WAVEFORMS[waveform[0] if waveform else "ofdm"], modem, code
                yield pytest.param(path.name[8], *format, samples, id=f"{path.name[:9]} {name}")


@pytest.mark.parametrize(("version", "waveform", "modem", "code", "samples"), list(recordings()))
def test_recordings_decode_and_are_what_we_still_send(version, waveform, modem, code, samples):
    text = f"A frame of version {version}.".encode()
    packets = Receiver(waveform(modem=modem)).process(samples)
    assert [(p.number, p.payload) for p in packets] == [(4095, text), (0, text[:3])]
    transmitter = Transmitter(waveform(modem=modem, code=code))
    transmitter.number = 4095
    again = np.concatenate(transmitter.bursts([text, text[:3]]))
    np.testing.assert_allclose(again, samples, atol=1e-5)


@pytest.mark.parametrize(
    ("rate", "number", "preamble", "header"),
    [("5/6", 9, 3, 3), ("1/2", 6, 3, 6), ("1/5", 4, 12, 18)],
)
def test_version_2_is_as_its_page_describes(rate, number, preamble, header):
    modem, payload = neuralphy.load("qam-16"), b"gr-neuralphy" * 20
    rows = Transmitter(FrameFormat(modem=modem, code=f"ldpc-{rate}")).burst(payload).reshape(-1, 80)
    cells = np.fft.fftshift(np.fft.fft(rows[:, 16:]), axes=1) / (64 * 0.2 / 52**0.5)

    sequence = [0x4A80 >> bit & 1 for bit in range(15)]
    while len(sequence) < 9000:
        sequence.append(sequence[-15] ^ sequence[-14])
    if preamble == 12:
        words = 2 * np.reshape(sequence[8192:][: 5 * 52], (5, 52)) - 1
        np.testing.assert_allclose(cells[:12, USED], words[[0] * 8 + [1, 2, 3, 4]], atol=1e-4)

    signature = zlib.crc32(struct.pack("<2I32f", 16, 2, *modem.points.reshape(-1)))
    word = f"{2:03b}{number:04b}{signature % 2**15:015b}{len(payload):016b}{0:012b}"
    word += f"{binascii.crc_hqx(int(word, 2).to_bytes(7, 'big'), 0xFFFF):016b}"
    once = Convolutional("1/2", 144).encode(np.array([list(map(int, word))], np.uint8))[0]
    sent = cells[preamble : preamble + header, np.array(OCCUPIED_CARRIERS[0]) + 32].reshape(-1)
    expected = np.tile(once, header // 3) ^ sequence[: len(sent)]
    np.testing.assert_allclose(sent, 2.0 * expected - 1, atol=1e-4)

    data = []
    for symbol, row in list(enumerate(cells[preamble:, USED]))[header:]:
        is_pilot = np.arange(52) % 13 == (6 + 5 * symbol) % 13
        np.testing.assert_allclose(row[is_pilot], PILOT_SYMBOLS[symbol], atol=1e-4)
        data.extend(row[~is_pilot])
    block = payload + struct.pack("<I", zlib.crc32(payload, signature))
    plain = np.unpackbits(np.frombuffer(block, np.uint8))
    plain ^= np.array(sequence[: len(plain)], np.uint8)
    coded = SegmentedLDPC(Fraction(rate), modem).encode(plain[None])[0]
    symbols = modem.modulate(np.pad(coded, (0, -len(coded) % 4)).reshape(-1, 4) @ [8, 4, 2, 1])
    np.testing.assert_allclose(data, np.pad(symbols, (0, len(data) - len(symbols))), atol=1e-4)


@pytest.mark.parametrize(
    ("modem", "code", "snr_db"),
    [("qpsk", "ldpc-1/5", -5.2), ("qpsk", "ldpc-1/3", -2.6), ("qpsk", "ldpc-1/2", -0.2)],
)
def test_headers_are_read_where_the_longest_payloads_just_decode(modem, code, snr_db):
    format, rng = FrameFormat(modem=modem, code=code), np.random.default_rng(0)
    bursts = traffic(format, payloads(100, 8), idle=300).reshape(100, -1)
    samples = np.concatenate([shifted(burst, rng.uniform(-0.13, 0.13)) for burst in bursts])
    receiver = Receiver(FrameFormat(modem=modem), without="feedback")
    receiver.process(noisy(samples, snr_db))
    assert len({frame.number for frame in receiver.frames} - {-1}) >= 98


@pytest.mark.parametrize(
    ("modem", "code", "snr_db", "longest"),
    [
        ("qpsk", "ldpc-1/2", 0.2, 21_000),
        ("gs-64", "ldpc-1/2", 9.2, 7400),
        ("gs-256", "ldpc-2/3", 16.6, 4480),
    ],
)
def test_link_c(modem, code, snr_db, longest):
    format = FrameFormat(modem=modem, code=code)
    samples = noisy(shifted(traffic(format, payloads(30, 1500), idle=500), 0.002), snr_db)
    assert len(Receiver(format).process(samples)) >= 27
    assert format.samples(1500) <= longest
