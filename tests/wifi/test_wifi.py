"""The 802.11a/g/p frame, against the standard's figures and real captures."""

import io
import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuralphy import channels, wifi
from neuralphy.errors import InputError
from neuralphy.link import Counters, Receiver, Transmitter
from neuralphy.ofdm.layout import OCCUPIED_CARRIERS
from support.data import shared_file
from support.packets import noisy, payloads, received, resampled, shifted

FORMAT = wifi.FrameFormat()
DATA = np.array(OCCUPIED_CARRIERS[0]) + 32
BEACON = bytes.fromhex("8000 0000 ffffffffffff 020000000001 020000000001 0000") + bytes(12)


def psdus(count, sizes=(10, 200)):
    return [wifi.with_fcs(frame) for frame in payloads(count, sizes)]


def burst(psdu, rate, number=0):
    """On the standard's scale, where the inverse FFT is divided by 64."""
    transmitter = Transmitter(wifi.FrameFormat(rate))
    transmitter.number = number
    return transmitter.burst(psdu) * (52**0.5 / 0.2 / 64)


def cells_of(samples):
    return np.fft.fftshift(np.fft.fft(samples.reshape(-1, 80)[:, 16:]), axes=1)


def every_rate(packets, gap=100):
    frames = [burst(packet, wifi.RATES[i % 8], i) for i, packet in enumerate(packets)]
    return np.concatenate([np.pad(frame, (0, gap)) for frame in frames]) * 64 / 52**0.5


@pytest.fixture(scope="module")
def captures():
    samples = np.fromfile(shared_file("wifi_frames.sigmf-data"), "<i2").astype("f4").view("c8")
    notes = json.loads(shared_file("wifi_frames.sigmf-meta").read_text())["annotations"]
    return samples, [(note["core:sample_start"], note["core:sample_count"]) for note in notes]


def test_the_preamble_and_signal_field_are_those_of_the_standards_example():
    samples = burst(bytes(100), 36)
    short = [0.046 + 0.046j, -0.132 + 0.002j, -0.013 - 0.079j, 0.143 - 0.013j, 0.092]
    long = [-0.156, 0.012 - 0.098j, 0.092 - 0.106j, -0.092 - 0.115j, -0.003 - 0.054j]
    np.testing.assert_allclose(samples[:5], short, atol=1e-3)
    np.testing.assert_allclose(samples[160:165], long, atol=1e-3)
    np.testing.assert_allclose(samples[16:160], samples[:144], atol=1e-6)
    np.testing.assert_allclose(samples[224:320], samples[160:256], atol=1e-6)
    signal = cells_of(samples)[4, DATA].real > 0
    assert "".join(map(str, signal * 1)) == "100101001101000000010100100000110010010010010100"
    assert len(samples) == 880


def by_definition(psdu, rate, seed):
    """The DATA field's cells, a bit at a time."""
    per_carrier = {6: 1, 9: 1, 12: 2, 18: 2, 24: 4, 36: 4, 48: 6, 54: 6}[rate]
    coded, data = 48 * per_carrier, 4 * rate
    bits = [0] * 16 + [byte >> place & 1 for byte in psdu for place in range(8)]
    end = len(bits)
    bits += [0] * (6 + -(end + 6) % data)
    for i in range(len(bits)):
        feedback = (seed >> 6 ^ seed >> 3) & 1
        seed, bits[i] = (seed << 1 | feedback) & 127, bits[i] ^ feedback
    bits[end : end + 6] = [0] * 6
    taps = [[1, 0, 1, 1, 0, 1, 1], [1, 1, 1, 1, 0, 0, 1]]
    both = np.column_stack([np.convolve(bits, row)[: len(bits)] % 2 for row in taps]).ravel()
    kept = {6: [1], 8: [1, 1, 1, 0], 9: [1, 1, 1, 0, 0, 1]}[12 * data // coded]
    rows = both[np.resize(kept, len(both)) == 1].reshape(-1, coded)
    s, sent = max(per_carrier // 2, 1), np.zeros_like(rows)
    for j in range(coded):
        i = s * (j // s) + (j + 16 * j // coded) % s
        sent[:, j] = rows[:, 16 * i - (coded - 1) * (16 * i // coded)]
    levels = {1: [-1, 1], 2: [-3, -1, 3, 1], 3: [-7, -5, -1, -3, 7, 5, 1, 3]}[s]
    axes = np.take(levels, sent.reshape(-1, s) @ (1 << np.arange(s)[::-1]))
    points = axes if per_carrier == 1 else axes[::2] + 1j * axes[1::2]
    return points.reshape(-1, 48) / {1: 1, 2: 2, 4: 10, 6: 42}[per_carrier] ** 0.5


@given(rate=st.sampled_from(wifi.RATES), psdu=st.binary(min_size=1), seed=st.integers(1, 127))
def test_the_data_field_is_as_the_standard_defines_it(rate, psdu, seed):
    cells = cells_of(burst(psdu, rate, seed - 1))[5:, DATA]
    np.testing.assert_allclose(cells, by_definition(psdu, rate, seed), atol=1e-4)


def test_every_real_frame_is_heard_and_made_again_matches_its_recording(captures):
    samples, frames = captures
    receiver = Receiver(FORMAT, keep_symbols=True)
    packets = receiver.process(samples)
    assert receiver.counters == Counters(found=130, delivered=130)
    assert [packet.start for packet in packets] == pytest.approx([f[0] for f in frames], abs=6)
    for packet in packets:
        again = cells_of(burst(packet.payload, wifi.rate_of(packet.mode), packet.number))
        errors = np.abs(packet.cells - packet.response * again) ** 2
        assert errors.sum() < 0.01 * np.sum(np.abs(packet.cells) ** 2)


def quantised(x, bits, peak):
    steps = 2 ** (bits - 1)
    return np.clip(
        np.rint(x.astype("c8").view("f4") * steps / float(peak)), -steps, steps - 1
    ).view("c8")


RADIOS = {
    "dc": lambda x, u: shifted(x, 0.024 * u - 0.012) + 3.55 * np.exp(7j * u),
    "8 bits": lambda x, u: quantised(x, 8, 4 + 20 * u),
    "8 bits and dc": lambda x, u: quantised(x + 3.55 * np.exp(7j * u), 8, 8),
    "clipping": lambda x, u: quantised(x, 12, 1.7 + u),
    "amplifier": lambda x, u: channels.parse(f"rapp(2, {2 + u})")(x, 0),
    "40 ppm": lambda x, u: shifted(resampled(x, 80 * u - 40), (80 * u - 40) * 5.8e3 / 5e6),
    "echoes": lambda x, u: np.convolve(x, [0.5, *[0] * int(10 * u), 1j]),
}


@pytest.mark.parametrize("radio", RADIOS.values(), ids=RADIOS)
def test_what_real_radios_do_costs_no_frame(radio):
    packets = [*psdus(16), *psdus(2, (1000, 1500))]
    for share in np.linspace(0, 1, 6):
        samples = radio(noisy(every_rate(packets), 35), share)
        assert received(FORMAT, np.pad(samples, (0, 100), "edge")) == packets


@pytest.mark.parametrize(("samples", "gain"), [(40, 10), (70, 10), (100, 10), (100, 3), (60, 0)])
def test_a_gain_control_may_settle_during_the_short_training(samples, gain):
    packets, frames = psdus(16), []
    for number, packet in enumerate(packets):
        frame = burst(packet, wifi.RATES[number % 8]) * 64 / 52**0.5
        frame[:samples] = quantised(frame[:samples] * gain, 12, 4) / 512
        frames.append(np.pad(frame, 200))
    assert received(FORMAT, noisy(np.concatenate(frames), 30)) == packets


@pytest.mark.parametrize("dc", [0, 3.55j])
def test_a_capture_may_begin_just_before_a_frame(dc):
    (packet,) = psdus(1)
    samples = noisy(np.pad(burst(packet, 48) * 64 / 52**0.5, 200), 30) + dc
    for first in range(0, 217, 4):
        assert received(FORMAT, samples[first:]) == [packet], first


def test_the_longest_frame_survives_40_ppm():
    packets = psdus(8, 4091)
    assert received(FORMAT, noisy(resampled(every_rate(packets), 40), 30)) == packets


def test_a_frame_with_a_wrong_fcs_is_not_delivered():
    receiver = Receiver(FORMAT)
    assert receiver.process(burst(psdus(1)[0][:-1] + b"?", 12)) == []
    assert receiver.counters == Counters(found=1, failed=1)


@pytest.mark.parametrize("name", ["802.11n", "802.11ac", "802.11ax"])
def test_later_standards_are_foreign(name):
    cells = cells_of(burst(bytes(60), 6))
    if name == "802.11ax":
        cells[5, DATA] = cells[4, DATA]
    else:
        cells[5 + (name == "802.11ac") : 7, DATA] *= 1j
    bodies = np.fft.ifft(np.fft.ifftshift(cells, axes=1))
    receiver = Receiver(FORMAT)
    assert receiver.process(noisy(np.hstack([bodies[:, -16:], bodies]).ravel() * 9, 10)) == []
    assert receiver.counters == Counters(found=1, foreign=1)
    assert name in receiver.frames[0].reason


def test_narrow_channels_have_their_own_rates():
    assert wifi.FrameFormat(4.5, 10e6).mode is wifi.FrameFormat(9).mode
    with pytest.raises(InputError, match=r"at 5 MHz are 1\.5, 2\.25, 3, "):
        wifi.FrameFormat(54, 5e6)
    with pytest.raises(InputError, match="20e6, 10e6 or 5e6"):
        wifi.FrameFormat(bandwidth=20)


def test_a_network_name_cannot_reach_the_terminal_unescaped():
    line = wifi.summary(wifi.with_fcs(BEACON + b"\0\x06a\x1b[2J\xff"))
    assert line == r"Beacon 02:00:00:00:00:01 > ff:ff:ff:ff:ff:ff 'a\x1b[2J\ufffd'"


@given(psdu=st.binary(max_size=60))
def test_any_bytes_have_a_printable_summary(psdu):
    assert wifi.summary(psdu).isprintable()


def capture_file():
    psdu, file = wifi.with_fcs(BEACON + b"\0\x04home"), io.BytesIO()
    samples = noisy(np.pad(burst(psdu, 24) * 64 / 52**0.5, (2000, 0)), 25)
    wifi.PcapWriter(file, 5.18e9).write(*Receiver(FORMAT, sample_rate=20e6).process(samples))
    return psdu, file.getvalue()


def test_a_pcap_record_is_a_radiotap_header_and_the_psdu():
    psdu, file = capture_file()
    assert struct.unpack_from("<I", file, 20) == (127,)
    assert struct.unpack_from("<4I", file, 24) == (0, 100_000, *[16 + len(psdu)] * 2)
    assert struct.unpack_from("<2xHI2B2H", file, 40) == (16, 0x300E, 0x10, 48, 5180, 0x140)
    assert file[56:] == psdu


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_wireshark_reads_the_pcap():
    fields = "wlan.fcs.status", "radiotap.datarate", "radiotap.channel.freq", "wlan.sa"
    command = ["tshark", "-n", "-r", "-", "-o", "wlan.check_checksum:TRUE", "-T", "fields"]
    command += [f"-e{field}" for field in fields]
    done = subprocess.run(command, input=capture_file()[1], capture_output=True, timeout=60)
    assert done.stdout.split() == [b"1", b"24", b"5180", b"02:00:00:00:00:01"]
