import numpy as np
import pytest
from gnuradio.filter import firdes
from scipy import signal

from neuralphy.errors import InputError
from neuralphy.single_carrier.pulse import Pulse

SETTINGS = [(2, 0.05), (2, 0.35), (3, 0.1), (4, 0.25), (5, 0.5), (8, 0.2), (16, 1.0)]


def qpsk(shape):
    return np.exp(0.5j * np.pi * np.random.default_rng(0).integers(4, size=shape))


@pytest.mark.parametrize(("rate", "rolloff"), SETTINGS[:-1])
def test_taps_are_gnu_radios(rate, rolloff):
    taps = Pulse(rate, rolloff).taps
    stock = np.array(firdes.root_raised_cosine(1, rate, 1, rolloff, len(taps)))
    np.testing.assert_allclose(taps / taps.sum(), stock, atol=1e-5)


@pytest.mark.parametrize(("rate", "rolloff"), SETTINGS)
@pytest.mark.parametrize("count", [1, 16, 333])
def test_shaping_is_a_convolution_that_the_matched_filter_undoes(rate, rolloff, count):
    pulse, symbols = Pulse(rate, rolloff), qpsk((3, count))
    samples = pulse.shape(symbols)
    expected = np.pad(signal.upfirdn(pulse.taps, symbols, rate), ((0, 0), (0, rate - 1)))
    np.testing.assert_allclose(samples, expected, atol=1e-5)
    assert np.mean(abs(pulse.matched(samples) - symbols) ** 2) < 1e-4


@pytest.mark.parametrize(
    ("rate", "rolloff", "cause"),
    [(1, 0.25, "samples_per"), (2.5, 0.25, "samples_per"), (4, 0, "rolloff"), (4, 35, "rolloff")],
)
def test_bad_settings_are_named(rate, rolloff, cause):
    with pytest.raises(InputError, match=cause):
        Pulse(rate, rolloff)
