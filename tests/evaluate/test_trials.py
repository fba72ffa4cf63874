import numpy as np
import pytest
from scipy import stats
from scipy.special import erfc

from neuralphy.channels.multipath import ENSEMBLE_E, Multipath
from neuralphy.errors import InputError
from neuralphy.evaluate import EstimatorTrial, LinkTrial, ModemTrial, sweep
from neuralphy.evaluate.results import estimate
from neuralphy.modem import Constellation, GaussianModem, qam
from neuralphy.ofdm import FrameFormat
from neuralphy.ofdm.estimators import estimator_for
from neuralphy.ofdm.grid import COMB16_64, PREAMBLE_64


def q(x):
    return erfc(x / np.sqrt(2)) / 2


def textbook(name, metric, snr_db):
    snr = 10 ** (snr_db / 10)
    if name == "qpsk":
        bit = axis = q(np.sqrt(snr))
    else:
        a = np.sqrt(snr / 5)
        bit, axis = (3 * q(a) + 2 * q(3 * a) - q(5 * a)) / 4, 1.5 * q(a)
    return bit if metric == "ber" else axis * (2 - axis)


def near_theory(point):
    """Within twice the 95% interval, which a correct result leaves once in 10,000 tries."""
    return abs(point.value - point.theory) < point.high - point.low


@pytest.mark.parametrize("name", ["qpsk", "qam-16"])
def test_the_intervals_hold_the_textbook_rates_19_times_in_20(name):
    points = sweep(ModemTrial(name), np.linspace(-5, 11, 200), jobs=1)
    for point in points:
        assert point.theory == pytest.approx(textbook(name, point.metric, point.snr_db), rel=1e-4)
    for metric in "ber", "ser":
        assert 0.9 <= np.mean([p.low < p.theory < p.high for p in points if p.metric == metric]) < 1


@pytest.mark.parametrize("channel", ["awgn", "rayleigh"])
@pytest.mark.parametrize("name", ["bpsk", "8psk", "qam-32"])
def test_every_metric_agrees_with_its_theory(name, channel):
    trial = ModemTrial(name, channel, ["ber", "ser", "gmi"])
    assert all(map(near_theory, sweep(trial, [0, 7], errors=2000, jobs=1)))


def test_rayleigh_theory_is_the_textbook_formula():
    snr_db = np.array([-10.0, 10.0, 40.0])
    snr = 10 ** (snr_db / 10)
    exact = (1 - np.sqrt(snr / (1 + snr))) / 2
    np.testing.assert_allclose(ModemTrial("bpsk", "rayleigh").theory("ber", snr_db), exact, 1e-3)


def test_unknown_fading_leaves_psk_guessing_and_has_no_theory():
    [point] = sweep(ModemTrial("bpsk", "rayleigh", "ber", equalise=False), 30, jobs=1)
    assert (point.value, point.theory) == (pytest.approx(0.5, abs=0.02), None)


def test_any_size_and_energy_has_the_same_snr():
    modem = Constellation(50 * np.random.default_rng(0).normal(size=(5, 3)))
    [point] = sweep(ModemTrial(modem), 5, jobs=1)
    assert point.metric == "ser"
    assert near_theory(point)


def test_with_an_amplifier_the_noise_is_set_by_its_saturation():
    # Far below saturation the amplifier is linear, and the points are 20 dB under it.
    [point] = sweep(ModemTrial("qpsk", "rapp(saturation=10)", "ber"), 26, errors=5000, jobs=1)
    assert point.value == pytest.approx(textbook("qpsk", "ber", 6), rel=0.05)


def test_a_learned_modem_is_measured_with_its_own_decoder():
    points = qam(4).points
    turned = GaussianModem(points, points @ [[0, 1], [-1, 0]], np.zeros((4, 2, 2)), 0.1)
    trials = [ModemTrial(turned, "rotation(90)", "ser", equalise) for equalise in (None, True)]
    assert [p.value for p in sweep(trials, 30, limit=1000, jobs=1)] == [0, 1]


def test_qam_at_its_best_back_off_has_its_known_gmi_on_channel_a():
    trials = [ModemTrial("qam-64", f"gain({-db}), channel_a", "gmi") for db in range(1, 7)]
    best = max(point.value for point in sweep(trials, 20.7, errors=2e4, jobs=1))
    assert best == pytest.approx(0.8 * 6, abs=0.04)


def test_a_point_stops_at_its_errors_or_exactly_at_its_limit():
    trial = ModemTrial("qpsk", metrics="ser")
    some, none = sweep(trial, [10, 30], errors=300, limit=500_001, jobs=1)
    assert 300 <= some.errors < 300 + 2 * some.theory * trial.batch
    assert (none.errors, none.count) == (0, 500_001)
    assert (none.low, none.high) == (0, pytest.approx(3.689 / 500_001, rel=1e-3))


@pytest.mark.parametrize("errors", [0, 1, 37, 100])
def test_the_interval_of_a_count_is_clopper_and_pearsons(errors):
    exact = stats.binomtest(errors, 100).proportion_ci()
    assert estimate("ser", 100, errors, errors, 1) == pytest.approx((errors / 100, *exact))


def test_bits_that_fail_together_count_as_one_error():
    # Ten symbols of 1,000 lose all their bits: no more evidence than ten symbol errors.
    assert estimate("ber", 1000, 10.0, 10.0, 8) == estimate("ser", 1000, 10.0, 10.0, 8)


def test_least_squares_has_the_known_errors():
    trials = [EstimatorTrial(estimator_for("ls", grid)) for grid in (PREAMBLE_64, COMB16_64)]
    points = sweep(trials, [0, 20], errors=8000, jobs=1)
    assert [p.value for p in points] == pytest.approx([0, -20, -1.0, -10.7], abs=0.25)
    assert [p.theory for p in points] == [0, -20, None, None]


def test_an_estimator_sees_measured_responses_and_an_amplifiers_distortion():
    ls, measured = estimator_for("ls", PREAMBLE_64), 1e3 * ENSEMBLE_E.responses(64, 200)
    trials = [
        EstimatorTrial(ls, measured, channel) for channel in ("gain(-9), rotation(5)", "rapp")
    ]
    linear, clipped = sweep(trials, 40, jobs=1)
    assert linear.value == pytest.approx(-40, abs=0.2)
    assert clipped.value > -25


def test_a_link_loses_packets_to_noise_and_to_fading():
    frame = FrameFormat(modem="qam-16", code="1/2")
    trials = [
        LinkTrial(frame),
        LinkTrial(frame, Multipath("TDL-A")),
        LinkTrial(frame, None, "rayleigh"),
    ]
    low, high, _, selective, _, flat = (p.value for p in sweep(trials, [0, 14], limit=90, jobs=1))
    assert (low, high) == (1, 0)
    assert 0.05 < selective < 0.7
    assert 0.05 < flat < 0.7


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ModemTrial("qpsk", metrics="nmse"), "not by nmse"),
        (lambda: ModemTrial(Constellation([0, 1, 2]), metrics="ber"), "not by ber"),
        (lambda: ModemTrial("qpsk", "fog"), "a channel must be one of"),
        (lambda: sweep("qpsk", 0), "ModemTrial"),
        (lambda: sweep(ModemTrial("qpsk"), []), "snr_db"),
        (lambda: sweep(ModemTrial("qpsk"), [np.nan]), "snr_db"),
        (lambda: sweep(ModemTrial("qpsk"), 0, errors=0), "errors"),
        (lambda: LinkTrial(FrameFormat(), packet_bytes=10**6), "bytes"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
