"""The OFDM receiver's first stages, each alone, over sweeps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuralphy import channels
from neuralphy.channels.noise import complex_normal
from neuralphy.coding import Convolutional
from neuralphy.link.history import History
from neuralphy.link.maths import oscillators, window_sums
from neuralphy.ofdm import FrameFormat
from neuralphy.ofdm.reception.acquisition import Acquisition
from neuralphy.ofdm.reception.channel import least_squares
from neuralphy.ofdm.reception.detector import Detector
from neuralphy.ofdm.reception.frames import Frames
from neuralphy.ofdm.reception.interference import ToneCanceller, fit_amount
from neuralphy.ofdm.reception.windows import FftWindows
from support.packets import noisy, payloads, resampled, shifted, tone, traffic

FORMATS = {
    "stock": FrameFormat(bps_payload=2),
    "short preamble": FrameFormat(modem="qpsk", code="ldpc-1/2"),
    "long preamble": FrameFormat(modem="qpsk", code="ldpc-1/5"),
}
STOCK = FORMATS["stock"]
LAYOUT, IDLE = STOCK.layout, 1000
each_format = pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
offsets, gains_db = st.floats(-0.135, 0.135), st.floats(-100, 100)


def history_of(samples):
    history = History(4000, len(np.atleast_2d(samples)))
    history.append(np.atleast_2d(samples))
    return history


def one_frame(format, offset=0.0):
    return shifted(np.pad(traffic(format, payloads(1, 20), IDLE), (0, 2000)), offset)


def stages(format):
    preamble = format.frame_map(format.mode).preamble
    return Detector(LAYOUT, preamble), Acquisition(LAYOUT, preamble, ToneCanceller(LAYOUT))


def found(format, samples):
    (detector, acquisition), history = stages(format), history_of(samples)
    return acquisition.acquire(history, detector.scan(history, history.end - detector.ahead))


def at_start(symbols, offset=0.0, clock=0.0):
    frames = Frames(1, 1, 64)
    frames.window[:], frames.gain[:], frames.offset[:], frames.clock[:] = IDLE + 8, 1, offset, clock
    frames.read_to(symbols, LAYOUT)
    return frames


@each_format
@given(offset=offsets, gain_db=gains_db, dc=st.floats(0, 10), snr_db=st.floats(8, 60))
def test_the_detector_proposes_a_start_within_the_margin(format, offset, gain_db, dc, snr_db):
    detector, acquisition = stages(format)
    history = history_of((noisy(one_frame(format, offset), snr_db) + dc) * 10 ** (gain_db / 20))
    proposals = detector.scan(history, history.end - detector.ahead)
    assert np.abs(proposals - IDLE).min() < acquisition.margin


@each_format
def test_the_detector_seldom_proposes_noise(format):
    detector, history = stages(format)[0], history_of(noisy(np.zeros(200_000), 0))
    assert len(detector.scan(history, history.end - detector.ahead)) < 20, "one in 10,000"


@each_format
@given(offset=offsets, error=st.floats(-0.4, 0.4), echo=st.integers(1, 12))
def test_acquisition_finds_the_offset_and_keeps_the_window_in_the_prefix(
    format, offset, error, echo
):
    acquisition = stages(format)[1]
    samples = np.convolve(one_frame(format, offset), [1, *[0] * (echo - 1), 0.6j])
    proposal = np.array([IDLE + int(error * acquisition.margin)])
    frames = acquisition.acquire(history_of(noisy(samples, 20)), proposal)
    assert frames.offset[0] == pytest.approx(offset, abs=0.002)
    assert frames.start[0] == pytest.approx(IDLE, abs=2)
    assert IDLE + echo - 1 <= frames.window[0] <= IDLE + 16


@pytest.mark.parametrize(
    ("antennas", "snr_db", "interferer_db"), [(2, 15, 0), (2, 15, 30), (4, 10, 20), (8, -5, -99)]
)
def test_antennas_together_find_what_none_does_alone(antennas, snr_db, interferer_db):
    format, rng = FORMATS["short preamble"], np.random.default_rng(0)
    bursts = traffic(format, payloads(40, 20), IDLE).reshape(40, -1)
    faded = [channels.parse("multipath").bursts(bursts, rng).ravel() for _ in range(antennas)]
    samples = np.pad(faded, ((0, 0), (0, 2000))).astype(complex)
    direction = np.exp(2j * np.arange(antennas))[:, None] * 10 ** (interferer_db / 20)
    samples += direction * complex_normal(rng, samples[0].shape)
    samples += complex_normal(rng, samples.shape) * 10 ** (-snr_db / 20)

    def hits(x):
        return np.count_nonzero(np.abs(found(format, x).start % bursts.shape[1] - IDLE - 8) < 6)

    assert hits(samples) >= 39
    assert interferer_db > 0 or hits(samples[:1]) < 36


@given(offset=offsets, ppm=st.floats(-300, 300))
def test_the_windows_undo_an_offset_and_a_clock_error(offset, ppm):
    sent = traffic(STOCK, payloads(1, 400), IDLE)
    plain = FftWindows(LAYOUT, at_start(30))
    expected = plain.cells(plain.samples(history_of(sent)))
    stretched = np.pad(resampled(sent[IDLE + 8 :], ppm), (IDLE + 8, 0))
    windows = FftWindows(LAYOUT, at_start(30, offset, ppm * 1e-6))
    cells = windows.cells(windows.samples(history_of(shifted(stretched, offset))))
    turn = np.exp(2j * np.pi * offset * (IDLE + 8))
    assert np.mean(np.abs(cells / turn - expected)[:, :, 1:] ** 2) < 2e-3


@given(frequency=st.floats(0.02, 0.98), size_db=st.floats(0, 30))
def test_a_tone_is_cancelled_to_well_under_the_frame(frequency, size_db):
    clean, frames = noisy(traffic(STOCK, payloads(1, 96), IDLE), 40), at_start(12)
    history = history_of(clean + tone(frequency, len(clean)) * 10 ** (size_db / 20))
    canceller, windows = ToneCanceller(LAYOUT), FftWindows(LAYOUT, frames)
    frames.has_tone = canceller.shows(history, frames)
    samples = windows.samples(history)
    canceller.cancel(history, frames, windows.times, samples)
    assert np.mean(np.abs(samples - windows.samples(history_of(clean))) ** 2) < 1e-3


@given(offset=offsets, amount=st.complex_numbers(min_magnitude=0.1, max_magnitude=0.3))
@pytest.mark.parametrize("interferer", ["dc", "image"])
def test_dc_and_the_image_are_measured_on_known_cells(interferer, offset, amount):
    clean, windows = (
        traffic(STOCK, payloads(1, 400), IDLE),
        FftWindows(LAYOUT, at_start(30, offset)),
    )
    samples = windows.samples(history_of(shifted(clean, offset)))
    sent = windows.cells(samples)[:, 0]
    shape = windows.cells(1 if interferer == "dc" else samples.conj())
    noise = complex_normal(np.random.default_rng(0), shape.shape).astype("c8") * np.float32(0.02)
    fit = least_squares(sent[:, None] + np.complex64(amount) * shape + noise, sent, 30, LAYOUT.used)
    assert fit_amount(fit, sent, shape)[0, 0] == pytest.approx(amount, abs=0.01)


@pytest.mark.parametrize("rate", ["1/2", "3/4"])
def test_the_convolutional_codes_soft_output_ranks_its_own_errors(rate):
    code, rng = Convolutional(rate, 48), np.random.default_rng(0)
    sent = code.encode(rng.integers(2, size=(40, 1000), dtype=np.uint8))
    variance = {"1/2": 0.63, "3/4": 0.34}[rate]
    llrs = 2 / variance * (2.0 * sent - 1 + variance**0.5 * rng.standard_normal(sent.shape))
    bits, soft = code.decode_soft(llrs.astype("f4"), 1000)
    assert np.array_equal(bits, code.decode(llrs, 1000))
    wrong = code.encode(bits) != sent
    assert wrong.sum() > 100
    assert np.median(np.abs(soft[wrong])) < 0.6 * np.median(np.abs(soft[~wrong]))


@given(width=st.integers(1, 40), count=st.integers(1, 300))
def test_window_sums_and_oscillators_are_their_formulas(width, count):
    values = np.random.default_rng(width).standard_normal(50)
    assert window_sums(values, width) == pytest.approx(np.convolve(values, np.ones(width), "valid"))
    expected = np.exp(2j * np.pi * values[:, None] * np.arange(count))
    np.testing.assert_allclose(oscillators(values, count), expected, atol=1e-5)
