import numpy as np
import pytest

import neuralphy
from neuralphy import channels, train
from neuralphy.errors import InputError
from neuralphy.link import Receiver, Transmitter
from neuralphy.single_carrier import FrameFormat
from neuralphy.train.transmitters.end_to_end import TransmitterTraining
from neuralphy.train.transmitters.sounding import Capture, exploring_probe
from support import commands
from support.usrp import cabled

FEW = 200_000
PAYLOADS = [np.random.default_rng(k).bytes(1500) for k in range(12)]


def amplified(modem, amplifier):
    bursts = np.array(Transmitter(FrameFormat(modem)).bursts(PAYLOADS))
    return bursts, channels.parse(amplifier)(np.pad(bursts, ((0, 0), (250, 250))).ravel(), 0)


def delivered(modem, amplifier, snr_db):
    air = channels.parse(f"carrier_offset(0.0005), awgn({10 ** (-snr_db / 10)})")
    packets = Receiver(FrameFormat(modem)).process(air(amplified(modem, amplifier)[1], 0))
    return len({packet.payload for packet in packets} & set(PAYLOADS))


def out_of_band_db(y):
    density = np.abs(np.fft.fft(y)) ** 2
    return 10 * np.log10(density[np.abs(np.fft.fftfreq(len(y))) > 5 / 32].sum() / density.sum())


def test_a_transmitter_learned_through_a_black_box_beats_predistorted_qam():
    amplifier = "taps([1, 0.1j]), power_amplifier(drive=6, smoothness=3, twist=0.6)"
    rest = "carrier_offset(-0.03), awgn(0.01), rotation(70), gain(-50)"
    air, sent = channels.parse(f"{amplifier}, {rest}").link(), []

    def link(x):
        sent.append(x)
        return np.pad(air(x), (999, 0))[: len(x)]

    training = TransmitterTraining(link, peak=0.3, samples=FEW)
    modem = neuralphy.models.resolve(training.learn(steps=400).to_bytes(), "modem")
    bursts, y = amplified(modem, amplifier)
    assert sum(map(len, sent)) == modem.quality["samples_sent"] <= FEW
    assert all(float(np.abs(x.view("f4")).max()) <= 0.3 for x in [*sent, bursts])
    assert -28 < out_of_band_db(y) <= -27
    assert modem.quality["link_snr_db"] == pytest.approx(20, abs=0.3)
    assert delivered(modem, amplifier, 10.35) >= 11
    assert delivered(training.predistorted_qam(), amplifier, 10.35) <= 3


def test_the_shipped_transmitter_meets_link_p():
    bursts, y = amplified("tx-64-amplifier", "power_amplifier")
    assert bursts.shape[1] <= 13_200
    assert out_of_band_db(y) <= -27
    assert delivered("tx-64-amplifier", "power_amplifier", 10.2) == len(PAYLOADS)
    assert delivered("tx-64-amplifier", "power_amplifier, echo(11, -10)", 11) == len(PAYLOADS)


@pytest.mark.parametrize(
    "faults",
    [
        "gain(150), carrier_offset(0.4)",
        "echo(9000, 100), dc(1e5)",
        "clock_error(40), carrier_offset(1e-4)",
        "phase_walk(0.001)",
    ],
)
def test_sounding_sees_through_what_is_not_the_amplifier(faults):
    probe = exploring_probe(8192, 0.3, np.random.default_rng(0))
    link = channels.parse(f"power_amplifier, awgn(0.001), {faults}").link()
    capture = Capture.of(link, probe, 16, 1.0)
    expected = channels.PowerAmplifier()(capture.sent, 0)
    error = capture.response(expected).samples - expected
    assert 10 * np.log10(error.var() / expected.var()) < -22


@pytest.mark.parametrize(
    ("link", "message"),
    [
        (np.zeros_like, "dead"),
        (lambda x: channels.AWGN(1)(0 * x, 0), "dead"),
        (channels.parse("power_amplifier, awgn(4)").link(), "too noisy .* SNR is -1[01] dB"),
        (channels.parse("power_amplifier, awgn(1000)").link(), "so noisy"),
        (lambda x: x[:-1], "length"),
        (np.abs, "complex"),
        (lambda x: x * np.nan, "NaN"),
        ("rapp", "must be a function"),
    ],
)
def test_a_link_that_cannot_serve_is_refused_with_the_cause(link, message):
    with pytest.raises(InputError, match=message):
        train.transmitter(link, samples=FEW)


@pytest.mark.parametrize(
    "settings",
    [
        {"m": 48},
        {"code": "turbo"},
        {"out_of_band_db": 27},
        {"peak": 0},
        {"peak": 1e40},
        {"steps": 0},
    ],
)
def test_bad_settings_are_refused_before_anything_is_sent(settings):
    with pytest.raises(InputError):
        train.transmitter(lambda x: pytest.fail("a probe was sent"), **settings)


def test_a_limit_that_the_link_cannot_meet_is_refused():
    with pytest.raises(InputError, match="no level keeps the power out of band within -60 dB"):
        train.transmitter(lambda x: x, 4, out_of_band_db=-60, samples=FEW, steps=1)


def test_the_command_trains_through_a_radios_loop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sinks = cabled(monkeypatch, channels.parse("power_amplifier, gain(-6)").link())
    loop = "train", "transmitter", "--to", "usrp", "--from", "usrp", "--frequency", 9e8
    assert "--peak" in commands.neuralphy(*loop).err
    assert "give one link" in commands.neuralphy(*loop, "--channel", "rapp").err
    assert not sinks
    quick = "--samples", FEW, "--steps", 200, "--save-rivals"
    result = commands.neuralphy(*loop, "--peak", 0.9, *quick)
    assert result.code == 0, result.err
    assert max(np.abs(burst.view("f4")).max() for burst in sinks[0].bursts) <= 0.9
    assert delivered("transmitter.safetensors", "power_amplifier", 10.6) >= 11
    assert delivered("qam-backed-off.safetensors", "power_amplifier", 11.5) == 0
    assert (tmp_path / "transmitter.png").exists()
