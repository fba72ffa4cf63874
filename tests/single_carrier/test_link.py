"""The single-carrier link, from bytes to bytes."""

import numpy as np
import pytest

import neuralphy
from neuralphy import blocks, channels
from neuralphy.coding import CODES
from neuralphy.errors import InputError
from neuralphy.link import Receiver, Transmitter
from neuralphy.modem import Constellation
from neuralphy.single_carrier import FrameFormat
from neuralphy.single_carrier.layout import LAYOUTS
from support.flowgraphs import through
from support.packets import noisy, payloads, received, shifted, tagged_stream, traffic, untagged

LINK_P = FrameFormat("qam-64", "ldpc-2/3")


def on_air(format, packets, es_n0_db, stages="gain(0)", idle=300):
    samples = channels.parse(stages)(np.pad(traffic(format, packets, idle), (0, 200)), 0)
    return noisy(samples, es_n0_db - 10 * np.log10(format.samples_per_symbol))


@pytest.mark.parametrize("code", CODES)
def test_every_code_carries_packets_of_any_size_back_to_back(code):
    format, packets = FrameFormat("qam-16", code), [b"1", *payloads(5, (2, 400)), b"2"]
    bursts = Transmitter(format).bursts(packets)
    found = Receiver(format).process(np.concatenate(bursts))
    assert [packet.payload for packet in found] == packets
    lengths = [format.samples(len(packet)) for packet in packets]
    assert [len(burst) for burst in bursts] == [packet.length for packet in found] == lengths
    assert [packet.start for packet in found] == np.cumsum([0, *lengths[:-1]]).tolist()


@pytest.mark.parametrize(
    "modem", ["bpsk", "8psk", "gs-256", "qam-1024", "ae-7-4", "ae-64-amplifier"]
)
def test_every_modem_works(modem):
    format, packets = FrameFormat(modem, "ldpc-3/4"), payloads(3)
    assert received(format, on_air(format, packets, 35, "carrier_offset(0.003)")) == packets


def test_a_modems_own_decoder_is_used():
    class Counting(Constellation):
        symbols = 0

        def _llr(self, y, n0, out):
            self.symbols += len(y)
            super()._llr(y, n0, out)

    format = FrameFormat(Counting(neuralphy.load("qam-16").points))
    assert received(format, Transmitter(format).burst(bytes(96))) == [bytes(96)]
    assert format.modem.symbols == 400


@pytest.mark.parametrize(("rate", "rolloff"), [(2, 0.05), (2, 1), (3, 0.1), (5, 0.5), (64, 0.35)])
def test_other_pulses(rate, rolloff):
    format, packets = FrameFormat("qam-64", "ldpc-2/3", rate, rolloff), payloads(2, 400)
    faults = f"clock_error(100), carrier_offset({0.1 / rate})"
    assert received(format, on_air(format, packets, 15, faults)) == packets


@pytest.mark.parametrize(
    "fault",
    [
        "carrier_offset(0.0005)",
        "carrier_offset(-0.05)",
        "clock_error(100)",
        "clock_error(-300)",
        "phase_walk(0.002)",
        "carrier_offset(0.002), dc(5, 2)",
        "dc(0.2), carrier_offset(0.0005)",
        "echo(11, -10, 0)",
        "echo(11, -10, 120), carrier_offset(0.01), clock_error(100)",
        "taps([0.3, 0, 0, 0, 0, 0, 0, 0, 0, 1])",
    ],
)
def test_a_fault_costs_under_half_a_decibel(fault):
    packets = payloads(6, 1500)  # With perfect synchronisation a tenth is lost at 13.5 dB.
    assert received(LINK_P, on_air(LINK_P, packets, 14, fault)) == packets


@pytest.mark.parametrize(
    ("stage", "fault", "es_n0_db"),
    [
        ("equaliser", "echo(11, -10)", 16),
        ("clock", "clock_error(200)", 16),
        ("phase", "phase_walk(0.005)", 17),
        ("dc", "carrier_offset(0.002), dc(0.5)", 16),
        ("feedback", "echo(11, -4)", 14.4),
    ],
)
def test_each_stage_rescues_frames(stage, fault, es_n0_db):
    samples = on_air(LINK_P, payloads(4, 1500), es_n0_db, fault)
    assert len(received(LINK_P, samples, without=stage)) <= 1
    assert len(received(LINK_P, samples)) == 4


def test_rejection_nulls_an_interferer():
    format = FrameFormat("qam-16", "ldpc-1/2")
    x = 5 * np.pad(Transmitter(format).bursts(payloads(4, 200)), ((0, 0), (300, 300))).ravel()
    interferer = noisy(np.zeros_like(x), -10, 2)
    y = np.array([noisy(x + interferer, 20, 0), noisy(x - 1j * interferer, 20, 1)])
    assert len(received(format, y, antennas=2)) == 4
    assert len(received(format, y, antennas=2, without="rejection")) == 0


@pytest.mark.parametrize("antennas", [1, 2, 8])
def test_decisions_follow_echoes_that_move(antennas):
    format, fading = FrameFormat("qam-16", "ldpc-1/2"), channels.parse("multipath(doppler=4e-5)")
    bursts = np.pad(Transmitter(format).bursts(payloads(12, 750)), ((0, 0), (50, 50)))
    snr_db = 18 - 20 * np.log10(antennas)
    y = [noisy(5 * fading.bursts(bursts, seed).ravel(), snr_db, seed) for seed in range(antennas)]
    fixed, followed = (
        len(received(format, np.array(y), antennas=antennas, without=stages))
        for stages in ("decisions", ())
    )
    assert followed >= max(fixed + 2, 9)


@pytest.mark.parametrize(
    ("modem", "code", "es_n0_db"),
    [("bpsk", "ldpc-1/5", -7.3), ("qpsk", "ldpc-1/3", -1.7), ("qam-16", "ldpc-1/2", 5.3)],
)
def test_the_head_outlasts_the_weakest_payload_of_its_layout(modem, code, es_n0_db):
    format = FrameFormat(modem, code)
    receiver = Receiver(format, without=["feedback", "priors"])
    receiver.process(on_air(format, payloads(30, 4), es_n0_db, "carrier_offset(0.03)"))
    assert [frame.number for frame in receiver.frames] == list(range(30))


def test_the_longest_packet_survives_a_clock_error():
    format, packets = FrameFormat("qam-64", "ldpc-3/4"), payloads(1, 65_535)
    faults = "clock_error(-100), carrier_offset(0.002), phase_walk(0.0005)"
    assert received(format, on_air(format, packets, 17, faults)) == packets


@pytest.mark.parametrize("piece", [37, 1000, 20_000])
def test_a_packet_comes_with_its_last_sample_however_the_stream_is_cut(piece):
    modes, transmitter = (
        [("qam-64", "1/2"), ("qpsk", "ldpc-1/2"), ("qpsk", "ldpc-1/5")],
        Transmitter(LINK_P),
    )
    packets = [b"a", b"b", b"c", bytes(1300)]
    bursts = transmitter.bursts(
        packets, [transmitter.mode_for(*mode) for mode in [*modes, modes[1]]]
    )
    samples = noisy(shifted(np.concatenate(bursts), -0.04), 30)
    receiver, arrivals = Receiver(LINK_P, modems=["qpsk"]), {}
    for start in range(0, len(samples), piece):
        arrivals |= {p.payload: start for p in receiver.process(samples[start : start + piece])}
    assert list(arrivals) == packets
    assert all(np.array(list(arrivals.values())) < np.cumsum([len(burst) for burst in bursts]))
    assert receiver.counters.found == 4


@pytest.mark.parametrize("gain", [1e-9, 1e9])
def test_any_gain_and_neighbours_of_any_strength(gain):
    packets = payloads(6)
    assert received(LINK_P, gain * traffic(LINK_P, packets, idle=100, gains=(1, 0.001))) == packets


def test_figures_are_measured():
    [packet] = Receiver(LINK_P).process(
        on_air(LINK_P, [bytes(1500)], 26, "echo(8, -12), carrier_offset(0.0123)")
    )
    expected = 1 + 10 ** (-12 / 20) * np.exp(-2j * np.pi * 2 * np.arange(-32, 32) / 64)
    np.testing.assert_allclose(abs(packet.channel), abs(expected), atol=0.06)
    assert packet.carrier_offset == pytest.approx(0.0123, abs=2e-6)
    assert packet.snr_db == pytest.approx(20.3, abs=1)
    assert packet.evm == pytest.approx(10 ** (-25.7 / 20), rel=0.1)


def test_a_frame_carries_what_was_received_before_equalising():
    samples = on_air(LINK_P, [bytes(100), bytes(90)], 20, "rotation(90)")
    for packet in Receiver(LINK_P, keep_symbols=True).process(7 * samples):
        sent = packet.known.copy()
        sent[packet.places] = LINK_P.modem.modulate(packet.labels)
        assert np.count_nonzero(sent) == len(sent) == packet.length / 4 - 16
        assert np.mean(abs(packet.cells[0] - 1j * sent) ** 2) == pytest.approx(0.01, rel=0.3)
        assert packet.cell_n0 == pytest.approx(0.01, rel=0.3)


def test_noise_silence_tones_and_nan_hold_no_frame():
    junk = [
        noisy(np.zeros(400_000), 0),
        np.zeros(9000),
        np.ones(9000),
        shifted(np.ones(9000), 0.03),
    ]
    junk += [np.full(99, np.nan), 1e4 * np.eye(1, 5000)[0]]
    receiver = Receiver(LINK_P)
    found = receiver.process(np.concatenate([*junk, traffic(LINK_P, [b"after"])]))
    assert [packet.payload for packet in found] == [b"after"]
    assert receiver.counters.found == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_damage_spoils_only_its_own_frames(seed):
    rng = np.random.default_rng(seed)
    modem = rng.choice(["bpsk", "qam-16", "gs-256", "ae-7-4"])
    format, antennas = FrameFormat(str(modem), str(rng.choice(CODES))), int(rng.choice([1, 1, 3]))
    bursts = Transmitter(format).bursts([*payloads(6, (1, 120), seed), b"whole"])
    for burst in bursts[:-1]:
        start = rng.integers(len(burst))
        part = burst[start : start + int(10 ** rng.uniform(0, 4))]
        part[:] = [0, np.nan, 50, 1e4 * part, 1e-4 * part, -part, part[::-1]][rng.integers(7)]
    samples = np.concatenate([np.pad(burst, (0, 2000)) for burst in bursts])
    samples = np.tile(samples * 10 ** rng.uniform(-12, 7), (antennas, 1))
    receiver = Receiver(format, antennas=antennas, keep_symbols=True)
    assert receiver.process(samples)[-1].payload == b"whole"
    assert all(np.isfinite(frame.symbols).all() for frame in receiver.frames)


def clipped(samples):
    return samples.real.clip(-0.3, 0.3) + 1j * samples.imag.clip(-0.3, 0.3)


@pytest.mark.parametrize(
    "spoil",
    [np.zeros_like, clipped, lambda y: noisy(y, -30, 9), lambda y: 1e6 * noisy(0 * y, 0, 9)],
)
def test_a_bad_antenna_does_no_harm(spoil):
    packets = payloads(4, 1500)
    clean = traffic(LINK_P, packets, 300)
    samples = np.array([spoil(noisy(1j * clean, 8, 1)), noisy(clean, 8)], np.complex64)
    assert received(LINK_P, samples, antennas=2) == packets


@pytest.mark.parametrize("antennas", [2, 8])
def test_antennas_add_up_and_reject_an_interferer(antennas):
    packets, turns = payloads(3, 1500), np.arange(antennas)[:, None] / antennas
    clean = traffic(LINK_P, packets, 300) * np.exp(2j * np.pi * turns)
    samples = [noisy(row, 8.2 - 10 * np.log10(antennas), seed) for seed, row in enumerate(clean)]
    interferer = noisy(np.zeros(clean.shape[1]), -20, 99)
    assert received(LINK_P, np.array(samples) + interferer, antennas=antennas) == packets


def test_link_p_fits_and_the_head_raises_neither_peak_nor_spectrum():
    assert LINK_P.samples(1500) <= 13_200
    bursts = np.array(Transmitter(LINK_P, level=0.1).bursts(payloads(20, 1500)))
    assert np.sqrt(np.mean(abs(bursts[:, 1000:-100]) ** 2)) == pytest.approx(0.1, rel=0.01)
    head = 4 * LAYOUTS[0].head_length
    assert (abs(bursts[:, :head]).max(axis=1) < abs(bursts[:, head:]).max(axis=1)).all()
    spectrum = np.sum(abs(np.fft.fft(bursts)) ** 2, axis=0)
    assert spectrum[abs(np.fft.fftfreq(len(spectrum))) > 5 / 32].sum() < 1e-4 * spectrum.sum()


def test_a_header_that_does_not_suit_its_chirps_only_fails():
    format = FrameFormat("qpsk", "ldpc-1/2")
    header = format.header(format.mode, np.array([10]), np.array([0]))[:, :72]
    symbols = LAYOUTS[0].frames(header, np.ones((1, 900), np.complex64), np.array([900]))
    receiver = Receiver(format)
    receiver.process(format.pulse.shape(symbols[0]))
    assert [(frame.status, frame.number) for frame in receiver.frames] == [("failed", 0)]


def test_settings_of_ofdm_are_refused():
    with pytest.raises(InputError, match="FrameFormat"):
        Transmitter(LINK_P, rolloff=4)
    with pytest.raises(InputError, match="for OFDM"):
        Receiver(LINK_P, estimator="lmmse")


def test_the_blocks_carry_a_finite_stream():
    packets = payloads(20, (1, 600))
    data, tags = tagged_stream(packets)
    receiver = blocks.single_carrier_rx("gs-64", samples_per_symbol=3)
    out = through(
        data,
        blocks.single_carrier_tx("gs-64", "ldpc-2/3", 3, burst_tags=False),
        blocks.channel("echo(7, -10), carrier_offset(0.01), awgn(0.001)"),
        receiver,
        dtype=np.uint8,
        tags=tags,
    )
    assert untagged(*out) == packets
    assert receiver.counters.delivered == receiver.counters.found == 20
