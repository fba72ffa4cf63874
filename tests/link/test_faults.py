"""At high SNR, no packet is lost, repeated or invented."""

import numpy as np
import pytest

from neuralphy.modem import Constellation
from neuralphy.ofdm import Counters, FrameFormat, Receiver
from support.data import shared_file
from support.packets import noisy, payloads, received, resampled, shifted, tone, traffic, wide

FORMATS = {
    "stock": FrameFormat(bps_payload=2),
    "coded": FrameFormat(modem="qam-64", code="3/4"),
    "uncoded": FrameFormat(modem="qam-64"),
}
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
each_format = pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)


def wandering(samples, step):
    phases = np.cumsum(np.random.default_rng(1).normal(0, step, len(samples)))
    return samples * np.exp(1j * phases)


IMPAIRMENTS = {
    "dc": lambda x: x + (0.1 + 0.1j),
    "huge dc": lambda x: shifted(x, 0.002) + 30j,
    "dc on a data carrier": lambda x: shifted(x, 3 / 64) + 1,
    "offset of 1 carrier": lambda x: shifted(x, 1 / 64),
    "offset of -2.5 carriers": lambda x: shifted(x, -2.5 / 64),
    "offset of 8.3 carriers": lambda x: shifted(x, 8.3 / 64),
    "tone out of band": lambda x: x + 10 * tone(0.45, len(x)),
    "weak tone": lambda x: x + 0.1 * tone(0.1, len(x)),
    "unbalanced mixer": lambda x: shifted(x, 0.004) + 0.1j * shifted(x, 0.004).conj(),
    "phase noise": lambda x: wandering(x, 0.005),
    "peaky channel": lambda x: (
        np.convolve(x, 0.5 * np.exp(0.3j * np.arange(5))) + np.pad(x, (0, 4))
    ),
    "late strong echo": lambda x: np.convolve(x, [1] + [0] * 11 + [2]),
}


@each_format
@pytest.mark.parametrize("idle", [0, 300])
@pytest.mark.parametrize("impair", IMPAIRMENTS.values(), ids=IMPAIRMENTS)
def test_impairments(format, idle, impair):
    packets = payloads(20)
    assert received(format, noisy(impair(traffic(format, packets, idle)), 35)) == packets


@pytest.mark.parametrize("name", ["stock", "coded"])
@pytest.mark.parametrize("size", [1, 10])
def test_a_strong_tone_in_the_band_hides_no_frame(name, size):
    packets = payloads(20, 96)
    samples = traffic(FORMATS[name], packets, idle=300)
    samples = samples + size * tone(0.11, len(samples)) + 0.5
    assert received(FORMATS[name], noisy(samples, 30)) == packets


@each_format
@pytest.mark.parametrize(("size", "carrier"), [(1, -16.26), (30, 0.27), (30, -2.75)])
def test_a_tone_is_measured_in_the_quiet_before_a_frame(format, size, carrier):
    packets = payloads(10, 96)
    samples = shifted(traffic(format, packets, idle=500), 0.002)
    samples += size * tone(carrier / 64, len(samples))
    assert received(format, noisy(samples, 33)) == packets


def test_a_sighting_half_a_symbol_early_does_not_displace_the_true_one():
    format, packets = FORMATS["stock"], payloads(10, 96)
    samples = shifted(traffic(format, packets, idle=500), 0.002)
    receiver = Receiver(format)
    pieces = np.array_split(noisy(samples + 1.5 * tone(-0.2169, len(samples)), 30), 700)
    assert [packet.payload for piece in pieces for packet in receiver.process(piece)] == packets
    assert receiver.counters.found - receiver.counters.failed == 10


def test_a_tone_too_weak_to_show_in_the_preamble():
    format, packets = FrameFormat(bps_payload=3), payloads(20, 96)
    samples = traffic(format, packets, idle=500)
    assert received(format, noisy(samples + 0.2 * tone(-0.2565, len(samples)), 33)) == packets


@each_format
@pytest.mark.parametrize("fill", [None, 0x00, 0x33, 0x55, 0xFF])
def test_frames_back_to_back_with_no_noise(format, fill):
    packets = payloads(40) if fill is None else [bytes([fill]) * n for n in range(50, 90)]
    receiver = Receiver(format)
    assert [packet.payload for packet in receiver.process(traffic(format, packets))] == packets
    assert receiver.counters == Counters(found=40, delivered=40)


@each_format
@pytest.mark.parametrize("gain", [1e-9, 1e-4, 3e3, 1e8])
def test_any_gain(format, gain):
    packets = payloads(10)
    assert received(format, noisy(traffic(format, packets, idle=100), 35) * gain) == packets


@each_format
@pytest.mark.parametrize("idle", [0, 50])
def test_neighbours_30_db_apart(format, idle):
    packets = payloads(30)
    samples = np.convolve(traffic(format, packets, idle, gains=(1, 31.7)), [1, 0.3j, 0.2])
    assert received(format, noisy(samples + 0.5, 35)) == packets


@each_format
@pytest.mark.parametrize("junk", [np.nan, np.inf, complex(0, -np.inf), 3e38])
def test_junk_between_frames(format, junk):
    packets = payloads(10)
    clean = traffic(format, packets, idle=33)
    samples = noisy(clean, 35)
    samples[clean == 0] = junk
    assert received(format, samples) == packets


@each_format
@pytest.mark.parametrize("ppm", [40, -100])
def test_a_sample_clock_that_is_off(format, ppm):
    packets = [*payloads(1, 4091), *payloads(3, (100, 2000))]
    assert received(format, noisy(resampled(traffic(format, packets), ppm), 35)) == packets


def test_a_clock_that_slips_by_more_than_the_prefix_within_a_frame():
    format, packets = FrameFormat(modem="bpsk", code="1/2"), payloads(1, 10_000)
    samples = noisy(resampled(traffic(format, packets), -80), 3)
    (packet,) = Receiver(format).process(samples)
    assert [packet.payload] == packets
    assert packet.length == pytest.approx(len(samples), abs=1)
    assert format.samples(10_000) - packet.length > 16


def test_a_channel_that_changes_within_a_frame():
    format, packets = FORMATS["stock"], payloads(5, 1000)
    clean = traffic(format, packets)
    samples = shifted(clean, 5e-5) + 0.5 * shifted(np.roll(clean, 3), -5e-5)
    assert received(format, noisy(samples, 30)) == packets


def scattered(m, n):
    return Constellation(np.random.default_rng(0).standard_normal((m, n)))


@pytest.mark.parametrize(
    "arguments",
    [{"bps_payload": bits} for bits in (1, 2, 3)]
    + [
        {"modem": modem, "code": code}
        for modem, code in [
            ("bpsk", "2/3"),
            ("8psk", None),
            ("qam-32", "3/4"),
            ("qam-1024", "1/2"),
            ("gs-64", "2/3"),
            ("ae-7-4", "1/2"),
            ("ae-64-amplifier", None),
            (scattered(4, 1), None),
            (scattered(8, 3), "3/4"),
            (scattered(32, 10), None),
        ]
    ],
    ids=lambda arguments: "-".join(getattr(v, "name", str(v)) for v in arguments.values()),
)
def test_every_length_with_every_modem(arguments):
    format, rng = FrameFormat(**arguments), np.random.default_rng(0)
    packets = [rng.bytes(size) for size in range(1, 100)]
    assert received(format, noisy(traffic(format, packets), 50)) == packets


@pytest.mark.parametrize(
    "arguments",
    [
        wide(32),
        wide(96, 7),
        wide(256),
        wide(1024, 32),
        {"pilot_carriers": [[]], "pilot_symbols": [[]]},
    ],
    ids=["32", "96", "256", "1024", "no pilots"],
)
@pytest.mark.parametrize("own", [{}, {"modem": "qam-16", "code": "1/2"}], ids=["stock", "own"])
def test_other_carriers(arguments, own):
    format, packets = FrameFormat(**arguments, **own), payloads(10, (1, 1000))
    samples = shifted(traffic(format, packets), 3.3 / format.layout.fft_len)
    assert received(format, noisy(samples, 25)) == packets


@each_format
@pytest.mark.parametrize(
    "signal",
    [
        lambda n: np.zeros(n, complex),
        lambda n: np.ones(n, complex),
        lambda n: tone(1 / 64, n),
        lambda n: noisy(np.zeros(n), 0),
        lambda n: noisy(tone(0.1, n) + 1, 10),
        lambda n: noisy(tone(0.1, n) + tone(-0.23, n), 10),
    ],
    ids=["silence", "dc", "tone", "noise", "tone and dc", "two tones"],
)
def test_what_is_no_frame_yields_none(format, signal):
    receiver = Receiver(format)
    assert receiver.process(signal(100_000)) + receiver.flush() == []
    assert receiver.counters == Counters()


@each_format
def test_wifi_yields_no_packet(format):
    samples = np.fromfile(shared_file("wifi_usrp.sigmf-data"), "<i2").astype("f4").view("c8")
    assert received(format, samples) == []
