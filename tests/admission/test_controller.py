import pickle

import numpy as np
import pytest
from scipy.stats import binom

import neuralphy
from neuralphy import admission
from neuralphy.admission import (
    Controller,
    FixedLimit,
    Link,
    Log,
    Source,
    Traffic,
    bursts,
    on_off,
    simulate,
)
from neuralphy.admission.frontier import Frontier
from neuralphy.admission.history import WINDOW
from neuralphy.admission.network import LossNetwork, forward
from neuralphy.errors import InputError
from support.data import shared_file

LINK = Link(60, 60, interval=100)
SMOOTH, BURSTY = on_off(2, 3, 3), on_off(8, 5, 25)
HEAVIER = on_off(2, 4, 2)


def run(phases, target=1e-3, link=LINK, **options):
    controller = Controller(link.capacity, [s.peak for s in phases[0].sources], target, **options)
    return controller, simulate(controller, link, phases)


def load(log, link=LINK):
    return log.carried / (link.capacity * link.interval)


def test_link_q():
    sources = [
        admission.read_sources(shared_file(f"traffic_{name}.txt"), mean=1)[0]
        for name in ("ethernet", "video")
    ]
    link, traffic = Link(100, 200), Traffic(sources, [4, 4])
    _, log = run([traffic], link=link)
    too_many = simulate(FixedLimit(92), link, Traffic(sources, [4, 4], 1000))
    assert log.loss <= 1e-3 < too_many.loss
    assert log[1500:].carried >= 0.98 * too_many[100:].carried


def test_a_changing_mix_of_unequal_classes_beats_a_fixed_limit():
    phases = [Traffic([SMOOTH, BURSTY], requests, 500) for requests in ([6, 0], [0.5, 5])]
    _, log = run(phases)
    too_many = simulate(FixedLimit(34), LINK, phases)
    assert log.loss <= 1e-3 < too_many.loss
    assert log.carried > 1.1 * too_many.carried


def test_it_recovers_when_connections_send_more_and_then_less():
    _, log = run([Traffic([source], [6], 600) for source in (SMOOTH, HEAVIER, SMOOTH)])
    assert log.loss <= 1e-3
    assert log[630:1200].loss <= 1e-3
    assert min(load(log[630:1200]), load(log[1300:])) > 0.88


def test_it_finds_a_cliff_that_gives_no_warning():
    controller = Controller(60, [3], 1e-3)
    log = simulate(controller, LINK, Traffic([Source([1])], [6], 600))
    assert log.loss <= 1e-3
    assert load(log[300:]) > 0.97


def test_one_loss_is_not_taken_for_a_cliff_where_intervals_swing_widely():
    network = LossNetwork(np.array([0.1]), 1e-3)
    for cells in range(30, 81):
        network.learn(np.array([cells]), 0.18 * (cells == 80), 0, jitter=0.4)
    assert network.predict(np.array([64]))[0] > np.log(1e-3)


def test_the_mean_stays_below_the_largest_swing_unless_one_could_be_paid_for():
    limits = []
    for credit in 0.05, 10:
        frontier = Frontier(np.zeros(1))
        frontier.prove(np.array([100]), 100)
        frontier.widen(credit, 1e-4, jitter=0.4, persistence=0.5)
        limits.append(frontier.limit)
    assert limits[0] < 70 < 100 < limits[1]


def test_a_forgotten_loss_does_not_open_the_way_back_to_it():
    controller = Controller(100, [10], 1e-3)
    for count, lost in [(95, 0)] * 5 + [(96, 50)] + [(40, 0)] * WINDOW:
        controller.observe([count], 100 * count, lost)
    assert controller.fits([40])
    assert not controller.fits([60])


def test_a_delay_target_holds_where_it_is_the_tighter_one():
    link, phases = Link(60, 2000, 100), [Traffic([SMOOTH, BURSTY], [3, 3], 600)]
    assert run(phases, link=link)[1].mean_delay > 2
    _, log = run(phases, link=link, target_delay=0.2)
    assert 0.1 < log.mean_delay <= 0.2


def test_untrained_it_admits_exactly_what_the_peaks_allow():
    controller, rng = Controller(100, [12, 3, 7], 1e-3), np.random.default_rng(0)
    for _ in range(50):
        controller.observe([0, 0, 0], 0, 0)
    for counts, kind in zip(rng.integers(0, 9, (200, 3)), rng.integers(0, 3, 200), strict=True):
        assert controller.admit(counts, kind) is bool(
            (counts + np.eye(3)[kind]) @ [12, 3, 7] <= 100
        )
    assert np.isnan(controller.predicted_loss([20, 0, 0]))


def test_peaks_that_prove_wrong_are_no_longer_believed():
    controller = Controller(60, [1], 1e-2)
    log = simulate(controller, LINK, Traffic([Source([1.2])], [6], 300))
    assert log[100:].loss <= 1e-2
    assert not controller.admit([55], 0)


def test_a_log_teaches_the_true_loss_and_is_not_charged():
    def true_loss(count):  # Of sources that are on with probability 0.3, with no buffer.
        active = np.arange(count + 1)
        return binom.pmf(active, count, 0.3) @ (active - 30).clip(0) / (0.3 * count)

    rng = np.random.default_rng(0)
    counts = rng.integers(40, 100, 600)
    arrivals = rng.binomial(counts[:, None], 0.3, (600, 500))
    controller = Controller(30, [1], 1e-3)
    controller.train(
        Log(counts[:, None], arrivals.sum(axis=1), (arrivals - 30).clip(0).sum(axis=1))
    )
    for count in (70, 75, 80):
        assert controller.predicted_loss([count]) == pytest.approx(true_loss(count), rel=0.3)
    assert 1e-4 < true_loss(admission.most_that_fit(controller, np.zeros(1), 0)) <= 1e-3


def test_after_rehearsal_it_starts_wide_even_with_other_intervals():
    controller = Controller(60, [2, 8], 1e-3)
    controller.rehearse(LINK, Traffic([SMOOTH, BURSTY], [3, 3], 400))
    link = Link(60, 60, interval=250)
    log = simulate(controller, link, Traffic([SMOOTH, BURSTY], [3, 3], 150), seed=1)
    assert log.loss <= 1e-3
    assert load(log[15:40], link) > 0.5  # The peaks allow about 0.25.


def test_a_saved_controller_predicts_and_decides_the_same(tmp_path):
    controller = Controller(60, [2, 8], 1e-3, target_delay=1)
    controller.rehearse(LINK, Traffic([SMOOTH, BURSTY], [3, 3], 200))
    controller.save(tmp_path / "c.safetensors")
    loaded = neuralphy.load(tmp_path / "c.safetensors")
    assert loaded.facts() == controller.facts()
    assert loaded.predicted_loss([30, 15]) == controller.predicted_loss([30, 15]) > 0


def test_what_is_admitted_stays_admitted_with_fewer_connections():
    controller, _ = run([Traffic([SMOOTH, BURSTY], [3, 3], 300)])
    region = np.array([[controller.fits([a, b]) for b in range(0, 45, 2)] for a in range(0, 70, 3)])
    assert 0.1 < region.mean() < 0.9
    assert all((np.diff(region.astype(int), axis=axis) <= 0).all() for axis in (0, 1))


def test_cells_may_be_given_by_class_and_with_rounding_errors():
    plain, other = Controller(60, [2, 8], 1e-3), Controller(60, [2, 8], 1e-3)
    for error in (-1e-12, 1e-12):
        plain.observe([10, 2], 1000, 0)
        other.observe([10, 2], [700, 300], error)
    assert other.facts() == plain.facts()
    assert np.isnan(other.predicted_loss([40, 2]))


def test_memory_stays_flat():
    controller, sizes = Controller(60, [2, 8], 1e-3), []
    for intervals in (10, 2500):
        for _ in range(intervals):
            controller.admit([10, 2], 0)
            controller.observe([10, 2], 1000, 0)
        sizes.append(len(pickle.dumps(controller)))
    assert sizes[1] < sizes[0] + 200


@pytest.mark.parametrize("seed", range(4))
def test_wild_observations_break_nothing(seed):
    rng = np.random.default_rng(seed)
    controller = Controller(100, [0.01, 5, 300], 10.0 ** -rng.integers(1, 10))
    for _ in range(120):
        counts = rng.integers(0, 10 ** rng.integers(1, 5), 3) * rng.integers(0, 2, 3)
        offered = 10 ** rng.uniform(-3, 12) * rng.integers(0, 2)
        controller.admit(counts, 1)
        controller.observe(counts, offered, offered * rng.choice([0, 1e-12, 0.01, 1]))
    assert controller.admit([0, 0, 0], 1)
    assert not controller.admit([10**15] * 3, 1)
    neuralphy.models.resolve(controller.to_bytes(), "admission")


def test_the_networks_slopes_are_its_derivatives():
    weights = np.log([100, 1e-3, 4e-3])
    loads = np.array([[1, 2], [40, 30], [50, 49], [200, 100]])
    _, slopes = forward(weights, loads, 1e-3)
    for slope, nudge in zip(slopes, 1e-6 * np.eye(3), strict=True):
        change = forward(weights + nudge, loads, 1e-3)[0] - forward(weights - nudge, loads, 1e-3)[0]
        np.testing.assert_allclose(slope, change / 2e-6, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda c: c.admit([1, -1], 0), "not negative, but number 2 is -1"),
        (lambda c: c.admit([1, 1, 1], 0), "2 in all, not 3"),
        (lambda c: c.admit([1, 1], 2), "unknown class 2"),
        (lambda c: c.admit([1, 1], -1), "unknown class -1"),
        (lambda c: c.admit([1, 1], "video"), "unknown class 'video'"),
        (lambda c: c.admit([1, [1]], 0), "list of real numbers"),
        (lambda c: c.observe([1], 10, 0), "2 in all, not 1"),
        (lambda c: c.observe([1, 1], -10, 0), "must not be negative"),
        (lambda c: c.observe([1, 1], 10, 11), "more be lost than offered"),
        (lambda c: c.observe([1, 1], np.nan, 0), "offered must be a finite number"),
        (lambda c: Controller(100, [1, 0], 1e-3), "peaks must be above zero"),
        (lambda c: Controller(100, [1], 0), "target loss is a share"),
        (lambda c: Controller(100, [1], 0.1, target_delay=1).observe([1], 9, 0), "delay target"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call(Controller(100, [12, 3], 1e-3))


@pytest.mark.parametrize("seed", [0, 3, 28])
def test_a_few_large_connections_in_long_bursts_keep_to_the_target(seed):
    source = on_off(50, 500, 2000, seed)
    traffic = Traffic([source], [8 / source.mean])
    log = simulate(Controller(100, [50], 1e-3), Link(100, 200), traffic, seed, continuous=True)
    assert log.loss <= 1e-3
    assert np.median(log.counts) == 2


def test_an_overflow_is_called_unlikely_only_where_the_worst_sources_lose_little():
    allowed = []
    for count in range(11, 60):
        active = np.arange(count + 1)
        loss = binom.pmf(active, count, 0.1) @ (active - 10).clip(0) / (0.1 * count)
        if bursts.is_unlikely(np.array([0.1]), np.array([count]), np.array([count / 100]), 1e-3):
            assert loss <= 1e-4
            allowed.append(count)
    assert max(allowed) > 25
