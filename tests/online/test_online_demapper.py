import tracemalloc

import numpy as np
import pytest

import neuralphy
from neuralphy.errors import InputError
from neuralphy.modem import Constellation
from neuralphy.modem.metrics import awgn_gmi
from neuralphy.train import OnlineDemapper
from neuralphy.train.demappers import METHODS
from support.commands import python
from support.known_symbols import CHANGED, DISTORTED, gmi_share, reference_share, send

QAM = neuralphy.load("qam-64")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def trained(rng):
    demapper = OnlineDemapper(QAM)
    demapper.learn(*send(QAM, DISTORTED, 4096, rng))
    return demapper


def teach(demapper, channel, count, rng, step=None):
    y, labels = send(demapper.start, channel, count, rng)
    step = step or count
    return [
        demapper.learn(y[at : at + step], labels[at : at + step]) for at in range(0, count, step)
    ]


def shortfall(demapper, channel, rng):
    y, labels = send(demapper.start, channel, 8000, rng)
    reference = reference_share(demapper.start, channel, y, labels, rng)
    return reference - gmi_share(demapper.llr(y), labels)


@pytest.mark.parametrize(("step", "gain_db"), [(4096, 0), (5, 0), (300, -80), (4096, 70)])
def test_4096_symbols_come_close_to_a_fit_on_100_000(step, gain_db, rng):
    demapper, channel = OnlineDemapper(QAM), f"{DISTORTED}, gain({gain_db})"
    teach(demapper, channel, 4096, rng, step)
    assert shortfall(demapper, channel, rng) < 0.003


@pytest.mark.parametrize(("m", "n"), [(2, 1), (8, 3), (16, 7), (64, 4)])
def test_any_number_of_dimensions_is_learned(m, n, rng):
    demapper = OnlineDemapper(Constellation(0.7 * rng.standard_normal((m, n))))
    channel = "rapp, rotation(80), dc(0.3), phase_noise(0.05), awgn(0.1)"
    teach(demapper, channel, 4096, rng, 500)
    assert shortfall(demapper, channel, rng) < 0.006


@pytest.mark.parametrize(
    "channel", ["gain(12), rapp(10), awgn(1e-4)", "gain(8), saleh, awgn(1e-3)"]
)
def test_a_harsh_amplifier_on_a_quiet_link_is_not_taken_for_wrong_labels(channel, rng):
    demapper = OnlineDemapper(QAM)
    assert not any(x.changed or x.refused for x in teach(demapper, channel, 4096, rng, 128))
    assert shortfall(demapper, channel, rng) < 0.006


def test_real_symbols_and_an_m_with_no_whole_bits_are_learned(rng):
    modem = Constellation(rng.standard_normal((13, 3)))
    labels = rng.integers(13, size=1000)
    y = 5 - modem.points[labels] + 0.01 * rng.standard_normal((1000, 3))
    demapper = OnlineDemapper(modem)
    demapper.learn(y, labels)
    assert (demapper.decide(y) == labels).all()


def test_a_sweep_through_the_labels_is_learned(rng):
    y, labels = send(QAM, DISTORTED, 4096, rng)
    demapper = OnlineDemapper(QAM)
    demapper.learn(y[np.argsort(labels)], np.sort(labels))
    assert shortfall(demapper, DISTORTED, rng) < 0.003


@pytest.mark.parametrize(
    "channel",
    [CHANGED, f"{DISTORTED}, gain(-80)", f"{DISTORTED}, rotation(90)", f"{DISTORTED}, awgn(0.03)"],
)
def test_an_abrupt_change_is_followed_with_no_reset(trained, channel, rng):
    updates = teach(trained, channel, 4096, rng, 256)
    assert updates[0].changed
    assert shortfall(trained, channel, rng) < 0.003


def test_a_slow_drift_is_followed(rng):
    demapper = OnlineDemapper(QAM)
    for degrees in np.arange(0, 5, 0.1):
        teach(demapper, f"rotation({degrees}), awgn(0.03)", 256, rng)
    assert shortfall(demapper, "rotation(5), awgn(0.03)", rng) < 0.006


def test_a_steady_channel_is_never_taken_for_a_change_or_a_fault(trained, rng):
    updates = teach(trained, DISTORTED, 24_000, rng, 300)
    assert not any(update.changed or update.problem for update in updates)


def test_white_noise_costs_under_a_twentieth_of_a_decibel(rng):
    demapper, channel = OnlineDemapper(QAM), f"awgn({QAM.n0_at(15)})"
    teach(demapper, channel, 4096, rng)
    y, labels = send(QAM, channel, 50_000, rng)
    cost = gmi_share(QAM.llr(y, QAM.n0_at(15)), labels) - gmi_share(demapper.llr(y), labels)
    assert 6 * cost < awgn_gmi(QAM, 15) - awgn_gmi(QAM, 14.95)


SPOILERS = {
    "nan": lambda y, labels, rng: (y * np.nan, labels),
    "infinite": lambda y, labels, rng: (y + np.inf, labels),
    "zeros": lambda y, labels, rng: (y * 0, labels),
    "stuck": lambda y, labels, rng: (y * 0 + 0.3, labels),
    "noise": lambda y, labels, rng: (0.1 * rng.standard_normal((len(y), 2)), labels),
    "late labels": lambda y, labels, rng: (y, np.roll(labels, 1)),
    "other labelling": lambda y, labels, rng: (y, rng.permutation(64)[labels]),
    "counted from one": lambda y, labels, rng: (y, (labels + 1) % 64),
    "one label": lambda y, labels, rng: (y, labels * 0),
    "half wrong": lambda y, labels, rng: (y, np.where(np.arange(len(y)) % 2, labels, labels[::-1])),
}


@pytest.mark.parametrize("step", [64, 8192])
@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_bad_symbols_leave_the_model_in_place_and_say_so(trained, spoil, step, rng, caplog):
    good = trained.modem
    y, labels = spoil(*send(QAM, DISTORTED, 8192, rng), rng)
    updates = [
        trained.learn(y[at : at + step], labels[at : at + step]) for at in range(0, 8192, step)
    ]
    assert trained.modem is good
    assert updates[0].problem in caplog.text
    assert not any(update.changed for update in teach(trained, DISTORTED, 2048, rng))


def test_a_few_bad_symbols_are_left_out(rng):
    y, labels = send(QAM, DISTORTED, 4096, rng)
    y[::50], y[1::50], labels[2::10] = np.nan, 1e9, rng.integers(64, size=410)
    demapper = OnlineDemapper(QAM)
    assert demapper.learn(y, labels).refused > 450
    assert shortfall(demapper, DISTORTED, rng) < 0.006


def test_an_update_that_is_worse_on_held_out_symbols_is_dropped(trained, rng, monkeypatch):
    good = trained.modem
    monkeypatch.setattr(METHODS["gaussian"], "modem", lambda self, n0: Constellation(QAM.points))
    (update,) = teach(trained, DISTORTED, 512, rng)
    assert (update.used, update.adopted, trained.modem) == (512, False, good)


def test_the_extreme_learning_machine_learns_and_follows(rng):
    demapper = OnlineDemapper(QAM, method="elm")
    teach(demapper, CHANGED, 4096, rng, 512)
    teach(demapper, DISTORTED, 4096, rng, 512)
    assert shortfall(demapper, DISTORTED, rng) < 0.02


@pytest.mark.parametrize("method", METHODS)
def test_what_was_learned_is_an_ordinary_model_file_to_start_from(method, rng, tmp_path):
    demapper = OnlineDemapper(QAM, method=method)
    y, labels = send(QAM, DISTORTED, 2048, rng)
    demapper.learn(y, labels)
    demapper.save(tmp_path / "learned.safetensors")
    again = OnlineDemapper(tmp_path / "learned.safetensors")
    assert np.array_equal(again.modem.points, QAM.points)
    assert np.array_equal(again.llr(y), demapper.llr(y))
    teach(again, "rotation(180), awgn(0.008)", 2048, rng)
    assert shortfall(again, "rotation(180), awgn(0.008)", rng) < 0.006


def test_known_white_noise_is_kept_apart_from_the_distortion(rng):
    demapper = OnlineDemapper(QAM)
    demapper.learn(*send(QAM, "awgn(0.01), awgn(0.02)", 8192, rng), n0=0.02)
    assert demapper.n0 == pytest.approx(0.02)
    assert demapper.modem.spreads.mean(axis=0) == pytest.approx(0.005 * np.eye(2), abs=1e-3)


def test_memory_stays_flat(trained, rng):
    tracemalloc.start()
    sizes = []
    for _ in range(3):
        teach(trained, DISTORTED, 20_480, rng, 2048)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] < 1.1 * sizes[0]


def test_bad_arguments_are_named(trained):
    with pytest.raises(InputError, match="2 labels for 3 symbols"):
        trained.learn(np.ones(3, complex), [0, 1])
    with pytest.raises(InputError, match="label 64 is out of range"):
        trained.learn(np.ones(1, complex), [64])
    with pytest.raises(InputError, match="method must be one of gaussian, elm"):
        OnlineDemapper(QAM, method="svm")
    assert trained.learn([], []).used == 0


def test_torch_is_not_imported():
    code = "import sys; from neuralphy.train import OnlineDemapper; print('torch' in sys.modules)"
    assert python("-c", code).out == "False\n"
