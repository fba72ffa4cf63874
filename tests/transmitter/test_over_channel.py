import numpy as np
import pytest

from neuralphy import channels
from neuralphy.errors import InputError
from neuralphy.modem import Constellation, qam
from neuralphy.modem.metrics import gmi_from_llrs
from neuralphy.train import over_channel, policy_gradient


class Metered:
    """A link that counts what it is sent, and scribbles on it."""

    def __init__(self, text):
        self._link, self.samples, self.largest = channels.parse(text).link(1), 0, 0.0

    def __call__(self, x):
        assert x.ndim == 1
        self.samples += len(x)
        self.largest = max(self.largest, np.abs(x.astype(complex)).max())
        y = self._link(x)
        x[:] = 0
        return y


def gmi_share(modem, text, n0):
    labels = np.arange(50_000) % modem.m
    y = channels.parse(text)(modem.modulate(labels), 2)
    return gmi_from_llrs(modem.llr(y, n0), labels) / modem.bits_per_symbol


def test_it_meets_the_target_on_channel_a():
    n0 = 10**-1.83
    link = Metered(text := f"channel_a({n0})")
    modem = over_channel(link, 64, symbols=20_000, peak=4, steps=120)
    assert gmi_share(modem, text, n0) > 0.8
    assert modem.n0 == pytest.approx(n0, rel=0.2)
    assert link.samples == 20_000
    assert max(link.largest, np.abs(modem.modulate(np.arange(64))).max()) <= 4


def test_an_odd_n_crosses_a_faint_turned_and_offset_link():
    text = "gain(12), saleh, iq_imbalance, awgn(0.05), gain(-60), rotation(70), dc(0.01, -0.02)"
    link = Metered(text)
    modem = over_channel(link, 8, 3, symbols=3001, peak=0.7, steps=60)
    assert gmi_share(modem, text, 0.05e-6) > 0.99
    assert modem.points.shape == (8, 3)
    assert link.samples <= 2 * 3001
    assert link.largest <= 0.7


def test_a_weak_link_is_not_taken_for_dead():
    modem = over_channel(channels.AWGN(2).link(), 2, 1, symbols=3000, steps=20)
    assert modem.points[0, 0] * modem.points[1, 0] < -0.9


def test_a_link_that_dies_half_way_gives_no_modem():
    gains = iter([1, 1, 0])
    with pytest.raises(InputError, match="dead"):
        over_channel(lambda x: channels.AWGN(0.01)(next(gains) * x, 0), 4, symbols=500, steps=5)


def test_nan_and_wild_samples_are_left_out_with_a_warning(caplog):
    noisy = channels.AWGN(0.02).link()

    def link(x):
        y = noisy(x)
        y[::50], y[7] = np.nan, 1e20
        return y

    modem = over_channel(link, 3, symbols=1000, steps=30)
    assert modem.decide(modem.points).tolist() == [0, 1, 2]
    assert modem.quality["ser"] < 0.01
    assert "NaN" in caplog.text


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        (np.zeros_like, "dead"),
        (lambda x: np.roll(x, 3), "not aligned"),
        (lambda x: x * np.nan, "NaN"),
        (lambda x: x[1:], "one complex sample for each"),
        (np.abs, "one complex sample for each"),
        (lambda x: None, "one complex sample for each"),
        ("awgn", "must be a function"),
    ],
)
def test_a_broken_link_is_named(link, cause):
    with pytest.raises(InputError, match=cause):
        over_channel(link, 4, symbols=2000, steps=10)


@pytest.mark.parametrize("settings", [{"symbols": 10}, {"peak": -1}, {"m": 6, "loss": "bits"}])
def test_bad_settings_are_refused_before_anything_is_sent(settings):
    link = Metered("")
    with pytest.raises(InputError):
        over_channel(link, **{"m": 4} | settings)
    assert link.samples == 0


def test_policy_gradients_learn_to_use_the_peak():
    link, start = Metered(text := "awgn(0.5)"), Constellation(qam(4).points / 2)
    modem = policy_gradient(link, start, 6400, exploration=0.2, rate=0.06)
    assert gmi_share(start, text, 0.5) < 0.3
    assert gmi_share(modem, text, 0.5) > 0.6
    assert link.samples == 6400
    assert link.largest <= 1


@pytest.mark.parametrize("peak", [1e-30, 1e39])
def test_a_peak_that_samples_cannot_hold_is_refused_before_anything_is_sent(peak):
    with pytest.raises(InputError, match="peak is from"):
        over_channel(lambda x: pytest.fail("a probe was sent"), 4, peak=peak)
