import itertools
import shlex

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import neuralphy
from neuralphy.errors import InputError
from neuralphy.modem import GradientSearch, design, metrics, psk, qam
from neuralphy.modem.search import error_rate, gmi, lattices
from neuralphy.modem.search.labels import relabel
from neuralphy.modem.search.power import MeanPower, PeakPower


def ratio(points):
    return pdist(points, "sqeuclidean").min() / np.mean(np.sum(points**2, axis=1))


@pytest.mark.parametrize(
    ("m", "n", "record"),
    [
        (2, 1, 4.0),
        (8, 1, 12 / 63),
        (5, 9, 2.5),
        (8, 4, 2.0),
        (8, 2, 0.927536),
        (16, 2, 0.457143),
        (13, 3, 1.09012),
        (16, 4, 1.291449),
    ],
)
def test_distance_reaches_the_record_at_the_usual_energy(m, n, record):
    points = design(m, n, seed=m + n).points
    assert points.shape == (m, n)
    assert ratio(points) >= record * (1 - 1e-5)
    assert np.mean(points**2) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("m", "n", "record"), [(64, 2, 0.113475), (256, 2, 0.028366), (25, 4, 25 / 24), (256, 16, 1.5)]
)
def test_lattice_cuts_alone_reach_lattice_records(m, n, record):
    cut = lattices.structured_starts(m, n, MeanPower(), 1, np.random.default_rng(3))[0]
    assert ratio(cut) == pytest.approx(record, rel=2e-5)


@pytest.mark.parametrize(("n", "kissing"), list(enumerate([2, 6, 12, 24, 40, 72, 126, 240], 1)))
def test_the_lattices_have_their_kissing_numbers(n, kissing):
    norms = np.sum(lattices._root_lattice(n, 300) ** 2, axis=1)
    assert (np.sum(norms < 0.99), np.sum(norms < 1.01)) == (1, 1 + kissing)


@pytest.mark.filterwarnings("error")
def test_two_points_on_a_line_do_not_merge():
    assert design(2, 1).quality["distance_ratio"] == pytest.approx(4)


def test_a_seed_fixes_the_design_and_progress_only_rises():
    seen = []
    first = design(8, 2, seed=4, progress=seen.append)
    assert np.array_equal(first.points, design(8, 2, seed=np.random.default_rng(4)).points)
    assert seen == sorted(seen)
    assert seen[-1] == 1


def test_a_peak_limit_gives_the_densest_circles_in_a_circle():
    points = design(8, 2, peak=3.0).points
    assert np.linalg.norm(points, axis=1).max() == pytest.approx(3.0)
    assert pdist(points).min() == pytest.approx(6 * np.sin(np.pi / 7), rel=1e-5)


@pytest.mark.parametrize("objective", ["distance", "ser", "gmi"])
def test_the_peak_limit_holds_for_each_sample(objective):
    modem = design(4, 3, objective, 3.0, peak=0.5)
    assert np.abs(modem.modulate(range(4))).max() == pytest.approx(0.5, abs=1e-6)


def test_the_error_rate_design_beats_qam_and_the_densest_packing():
    rates = [
        metrics.awgn_ser(modem, 11.0) for modem in (design(16, 2, "ser", 11.0), qam(16), design(16))
    ]
    assert rates[0] < 0.995 * min(rates[1:])


@pytest.mark.parametrize("snr_db", [-20, 25, 80])
def test_designs_stay_decodable_at_any_snr(snr_db):
    for objective in "ser", "gmi":
        modem = design(8, 2, objective, snr_db)
        assert modem.decide(modem.modulate(range(8))).tolist() == list(range(8))
        assert snr_db < 0 or ratio(modem.points) > 0.8


def test_gmi_reaches_the_record():
    modem = design(16, 2, "gmi", seed=7)
    assert metrics.snr_at_gmi(modem) < 10.117
    assert modem.quality["snr_db"] == pytest.approx(metrics.snr_at_gmi(modem), abs=1e-3)


@pytest.mark.parametrize(("m", "record"), [(16, 10.117), (64, 15.003), (256, 19.745)])
def test_shipped_designs(m, record):
    modem = neuralphy.load(f"gs-{m}")
    assert metrics.snr_at_gmi(modem) < record + 0.02
    assert metrics.awgn_gmi(modem, modem.quality["snr_db"]) == pytest.approx(modem.quality["gmi"])
    assert modem.decide(modem.modulate(range(m))).tolist() == list(range(m))
    assert shlex.split(modem.command)[:4] == ["neuralphy", "design", "-m", str(m)]


@pytest.mark.parametrize("standard", [qam(16), psk(16), qam(64)], ids=lambda modem: modem.name)
def test_labelling_finds_a_gray_code_where_there_is_one(standard):
    rng = np.random.default_rng(1)
    gaps = squareform(pdist(relabel(rng.permutation(standard.points), rng)))
    pairs = np.argwhere(np.isclose(gaps, gaps[gaps > 0].min()))
    assert {int(a ^ b).bit_count() for a, b in pairs} == {1}


def test_labels_of_a_packing_are_the_best_of_all():
    points = design(8, 2).points
    first, second = np.nonzero(np.triu(squareform(pdist(points) < 1.01 * pdist(points).min())))
    labels = np.array(list(itertools.permutations(range(8))))
    flips = np.array([0, 1, 1, 2, 1, 2, 2, 3])[labels[:, first] ^ labels[:, second]].sum(axis=1)
    assert flips[0] == flips.min()


LOSSES = {
    "union bound": lambda n: lambda points: error_rate.union_bound(points, 0.1),
    "exact rate": lambda n: error_rate._ExactRate(8, n, 0.1, 1024),
    "gmi": lambda n: gmi.Shortfall(8, n, 0.2, 0, 64),
    "mirrored gmi": lambda n: gmi.Shortfall(16, n, 0.2, 1, 64),
}


@pytest.mark.parametrize("limit", [MeanPower(), PeakPower()], ids=["mean", "peak"])
@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("name", LOSSES)
def test_gradients_match_differences(name, n, limit):
    loss = LOSSES[name](n)
    variables, way = np.random.default_rng(n).normal(size=(2, 1, 8, n))
    points, pull_back = limit.bind(variables)
    ahead, behind = (loss(limit.bind(variables + h * way)[0])[0] for h in (1e-7, -1e-7))
    assert np.sum(pull_back(loss(points)[1]) * way) == pytest.approx((ahead - behind) / 2e-7, 1e-4)


def test_the_gmi_gradient_holds_for_many_points_in_little_noise():
    loss, points = gmi.Shortfall(256, 2, 1e-3, 0, 256), neuralphy.load("gs-256").points[None]
    nudge = np.random.default_rng(0).normal(0, 1e-7, points.shape)
    change = (loss(points + nudge)[0] - loss(points - nudge)[0]).item() / 2
    assert np.sum(loss(points)[1] * nudge) == pytest.approx(change, rel=1e-3)


def test_the_search_losses_are_the_measured_figures():
    modem = qam(16)
    shortfall = gmi.Shortfall(16, 2, modem.n0_at(9), 0, 400)(modem.points[None])[0][0]
    rate = error_rate._ExactRate(16, 2, modem.n0_at(9), 4096)(modem.points[None])[0][0]
    assert 4 - np.exp(shortfall) == pytest.approx(metrics.awgn_gmi(modem, 9), abs=1e-3)
    assert np.exp(rate) == pytest.approx(metrics.awgn_ser(modem, 9), rel=1e-3)


def test_a_gradient_step_is_that_of_the_paper():
    search = GradientSearch(16, 3, seed=2)
    search.advance(200)
    z, n0 = search.points / np.linalg.norm(search.points), search.noise
    gradient = np.zeros_like(z)
    for m, i in itertools.permutations(range(16), 2):
        d = np.linalg.norm(z[m] - z[i])
        gradient[m] -= np.exp(-(d**2) / (8 * n0)) * (1 / d**2 + 1 / (4 * n0)) * (z[m] - z[i]) / d
    expected = z - 2e-4 * gradient
    search.advance()
    np.testing.assert_allclose(
        search.points / np.sqrt(24), expected / np.linalg.norm(expected), atol=1e-12
    )
    assert (GradientSearch(8, 2).paper_steps, search.paper_steps) == (1000, 3000)


@pytest.mark.parametrize(("m", "floor"), [(8, 0.7), (16, 0.35), (64, 0.08)])
def test_the_papers_search_settles_on_a_fair_packing(m, floor):
    assert ratio(design(m, method="paper").points) > floor


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"m": 1}, "M must be"),
        ({"m": 10**9}, "M must be a whole number from 2 to 1,024"),
        ({"m": 16, "n": 65}, "N must be a whole number from 1 to 64"),
        ({"m": 12, "objective": "gmi"}, "power of two"),
        ({"m": 16, "objective": "ser"}, "needs the SNR"),
        ({"m": 16, "objective": "speed"}, "objective must be one of"),
        ({"m": 16, "objective": "ser", "snr_db": np.nan}, "snr_db"),
        ({"m": 16, "snr_db": 500}, "snr_db"),
        ({"m": 16, "peak": 0}, "peak"),
        ({"m": 16, "peak": 1e-300}, "peak is from"),
        ({"m": 16, "method": "paper", "peak": 1}, "paper"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(InputError, match=cause):
        design(**arguments)
