import numpy as np
import pytest

import neuralphy
from neuralphy import channels, train
from neuralphy.channels.amplifier import band_limited_noise
from neuralphy.errors import InputError
from neuralphy.train.amplifiers.ensemble import Polynomials, credible_polynomials
from neuralphy.train.amplifiers.identification import Measurement
from neuralphy.train.amplifiers.layers import tensor
from support import commands
from support.data import shared_file

AMPLIFIER = channels.parse("taps([1, 0.1j]), power_amplifier, taps([3, -0.3, 0.2j])").link()


def signal(seed, count=6000, band=0.125):
    return 0.18 * band_limited_noise(np.random.default_rng(seed), count, band)


def nmse_db(got, wanted):
    return 20 * np.log10(np.linalg.norm((got - wanted)[50:-50]) / np.linalg.norm(wanted[50:-50]))


@pytest.mark.parametrize(("delay", "offset"), [(0, 0), (1234, 0.01), (-300, -0.2)])
def test_a_model_is_aligned_and_holds_on_other_samples(delay, offset):
    x = signal(0)
    y = channels.AWGN(1e-5)(AMPLIFIER(x), 0)
    y = channels.CarrierOffset(offset)(np.pad(y, (max(delay, 0), 0))[max(-delay, 0) :], 0)
    model, other = train.amplifier(x, y), 0.8 * signal(1)
    assert model.quality["delay"] == delay
    assert model.quality["carrier_offset"] == pytest.approx(offset, abs=1e-6)
    assert nmse_db(model.process(other), AMPLIFIER(other)) < -38
    assert np.abs(model.process(1000 * other)).max() < 1.5 * np.abs(y).max()


@pytest.mark.parametrize("offset", [0, 0.01])
def test_the_receivers_dc_is_left_out(offset):
    x = signal(0)
    y = channels.CarrierOffset(offset)(AMPLIFIER(x), 0) + 0.2j
    assert nmse_db(train.amplifier(x, y).process(x), AMPLIFIER(x)) < -40


@pytest.mark.parametrize("place", [10, 200, 500])
def test_a_short_measurement_is_fitted_wherever_its_peak_lies(place):
    x = signal(0, 1000)
    x = np.roll(x, place - np.abs(x).argmax())
    model, other = train.amplifier(x, AMPLIFIER(x)), np.roll(x, 300)
    assert model.quality["nmse_db"] < -35
    assert nmse_db(model.process(other), AMPLIFIER(other)) < -30


def test_a_predistorter_makes_the_true_amplifier_linear_for_another_signal():
    x = signal(0)
    y = AMPLIFIER(x)
    model, other = train.predistorter(x, y, steps=100), 0.8 * signal(1, band=0.1)
    gain = np.abs(y).max() / np.abs(x).max()
    assert nmse_db(AMPLIFIER(other), gain * other) > -15
    assert nmse_db(AMPLIFIER(model.process(other)), gain * other) < -42
    assert np.abs(model.process(1000 * other)).max() <= 1.001 * np.abs(x).max()


def with_nonlinear_memory(x):
    """No Wiener-Hammerstein model fits this, as the cubic term has a filter of its own."""
    cubic = np.convolve(x * np.abs(x) ** 2, [-0.7 - 0.6j, 0.5 + 0.5j, -0.1 - 0.2j])[: len(x)]
    return x + cubic + 0.4j * x * np.roll(np.abs(x), 2) ** 2


def test_polynomials_join_the_training_only_where_the_classical_model_falls_short():
    x, other = signal(0), 0.8 * signal(1, 512)
    assert not credible_polynomials(Measurement(x, AMPLIFIER(x)), x, x)

    measurement = Measurement(x, channels.AWGN(1e-5)(with_nonlinear_memory(x), 0))
    wanted = 0.9 * measurement.x
    inverse = 2 * wanted - measurement.identified.cascade(wanted)
    assert not credible_polynomials(measurement, wanted, -inverse)
    fits = credible_polynomials(measurement, wanted, inverse)
    assert fits
    outputs = Polynomials(fits, 512)(tensor(other[None] / measurement.largest_input)).numpy()
    for (output,) in measurement.largest_output * outputs:
        assert nmse_db(output, with_nonlinear_memory(other)) < -38


def test_a_predistorter_undoes_nonlinear_memory():
    x, other = signal(0), 0.8 * signal(1)
    y = channels.AWGN(1e-5)(with_nonlinear_memory(x), 0)
    driven, gain = train.predistorter(x, y, steps=100).process(other), abs(y).max() / abs(x).max()
    assert nmse_db(with_nonlinear_memory(other), gain * other) > -26
    assert nmse_db(with_nonlinear_memory(driven), gain * other) < -35


def test_a_real_amplifier_is_modelled_as_well_as_by_the_reference_polynomial():
    data = np.load(shared_file("amplifier_cmos.npz"))
    model = train.amplifier(data["train_x"], data["train_y"])
    assert nmse_db(model.process(data["test_x"]), data["test_y"]) < -35.56


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (signal(1), "does not follow the input"),
        (signal(0) + signal(1), "too noisy"),
        (np.zeros(6000, complex), "dead"),
        (signal(0)[:500], "500 samples"),
        (signal(0).real, "must be complex"),
        (np.r_[signal(0), np.nan], "sample 6000 of y is NaN"),
    ],
)
def test_a_bad_measurement_is_refused_with_its_cause(y, message):
    with pytest.raises(InputError, match=message):
        train.amplifier(signal(0), y)


@pytest.mark.parametrize("what", [["amplifier"], ["predistorter", "--steps", 5]])
def test_the_commands_read_a_table_and_a_recording(tmp_path, monkeypatch, what):
    monkeypatch.chdir(tmp_path)
    x = signal(0, 3000)
    np.savetxt("x.csv", x.view("f4").reshape(-1, 2), delimiter=",", header="I,Q", comments="")
    np.pad(AMPLIFIER(x), (70, 0)).tofile("y.cf32")
    result = commands.neuralphy("train", *what, "x.csv", "y.cf32")
    assert result.code == 0, result.err
    model = neuralphy.load(f"{what[0]}.safetensors")
    assert model.quality["delay"] == 70
    assert model.quality["nmse_db"] < -30
    assert (tmp_path / f"{what[0]}.png").exists()
    assert "--force" in commands.neuralphy("train", *what, "x.csv", "y.cf32").err
    assert commands.neuralphy("show", f"{what[0]}.safetensors", "--force").code == 0
