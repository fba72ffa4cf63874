"""`channel_estimator` and `equaliser` in the settings that the stock blocks take."""

import numpy as np
import pytest
from gnuradio import digital

from neuralphy.blocks import channel_estimator, equaliser
from neuralphy.channels.noise import complex_normal
from neuralphy.ofdm.estimators.quality import nmse_db
from neuralphy.ofdm.layout import Layout
from support import flowgraphs

TAPS, OFFSET = "ofdm_sync_chan_taps", "ofdm_sync_carr_offset"
QPSK = digital.constellation_qpsk()
POINTS = np.array(QPSK.points(), np.complex64)


def through(symbols, *chain, tags=()):
    items = np.asarray(symbols, np.complex64)
    out, tags = flowgraphs.through(
        items, *chain, dtype=np.complex64, vlen=items.shape[1], tags=tags
    )
    return np.reshape(out, (-1, items.shape[1])), tags


def values(tags, key):
    return np.array([value for _, name, value in tags if name == key])


def sync_words(rng, fft_len, edge):
    carriers = np.arange(fft_len) - fft_len // 2
    second = rng.choice([1, -1, 1j, -1j], fft_len) * (abs(carriers) <= edge) * (carriers != 0)
    return rng.choice([1, -1], fft_len) * (second != 0) * (carriers % 2), second


@pytest.mark.parametrize(("fft_len", "edge"), [(8, 3), (16, 5), (32, 10), (64, 26), (64, 24)])
def test_without_noise_any_response_comes_out_as_stock_gives_it(fft_len, edge):
    rng = np.random.default_rng(fft_len)
    words = sync_words(rng, fft_len, edge)
    response = rng.uniform(0.5, 5, fft_len) * np.exp(2j * np.pi * rng.random(fft_len))
    frame = np.array([*words, words[1]]) * response
    arguments = *(word.tolist() for word in words), 1, 0, 0
    ours, stock = (
        values(through(frame, block(*arguments))[1], TAPS)
        for block in (channel_estimator, digital.ofdm_chanest_vcvc)
    )
    np.testing.assert_allclose(ours, stock, atol=2e-3)


@pytest.mark.parametrize("delay", range(0, 33, 4))
@pytest.mark.parametrize("edge", [24, 26])
def test_the_window_may_lie_anywhere_in_a_prefix_that_is_not_given(edge, delay):
    rng = np.random.default_rng(delay)
    words = sync_words(rng, 64, edge)
    response = np.exp(-2j * np.pi * np.arange(-32, 32) * delay / 64) * (words[1] != 0)
    frames = np.tile(np.array([*words, words[1]]) * response, (20, 1))
    block = channel_estimator(*words, 1)
    taps = values(through(frames + 0.1 * complex_normal(rng, frames.shape), block)[1], TAPS)
    assert nmse_db(taps, np.broadcast_to(response, taps.shape)) < -20 - 3


@pytest.mark.parametrize(("cp_len", "offset"), [(0, 0), (0, 1), (2, -1), (2, 1)])
@pytest.mark.parametrize("occupied", [((-2, -1, 1, 2),), ()])
def test_eight_carriers_with_no_pilots_and_any_offset(cp_len, offset, occupied):
    taps = np.array([0, 0, 1j, 2, 0, -1, 1j, 0], np.complex64)
    sent = np.tile(POINTS[[0, 0, 1, 2, 0, 3, 0, 0]] * (taps != 0), (3, 1))
    turns = np.exp(2j * np.pi * offset * cp_len / 8 * np.arange(1, 4))[:, None]
    received = np.roll(sent * taps, offset, axis=1) * turns
    tags = [(0, TAPS, taps), (0, OFFSET, offset), (0, "len", 3), (1, "mark", 42)]
    tags = [flowgraphs.tag(*tag) for tag in tags]
    static = digital.ofdm_equalizer_static(8, occupied)
    stock = digital.ofdm_frame_equalizer_vcvc(static.base(), cp_len, "len")
    expected, stock_tags = through(received, stock, tags=tags)
    out, our_tags = through(
        received, equaliser(QPSK, 8, cp_len, occupied, (), (), 0, "len"), tags=tags
    )
    np.testing.assert_allclose(out[:, taps != 0], expected[:, taps != 0], atol=1e-4)
    assert sorted(our_tags) == sorted(stock_tags)


@pytest.mark.parametrize("key", ["", "len"])
def test_whole_symbols_of_pilots_on_occupied_carriers_and_no_taps(key):
    carriers, columns = (1, 2, 6, 7), [5, 6, 2, 3]
    sent = np.zeros((4, 8), np.complex64)
    sent[:, columns] = np.random.default_rng(0).choice(POINTS, (4, 4))
    pilots = ((), (), carriers, ()), ([], [], sent[2, columns].tolist(), [])
    block = equaliser(QPSK, 8, 0, (carriers,), *pilots, 0, key, True, 4)
    out, tags = through(sent * np.array([[1], [np.exp(0.1j)], [1j], [1j]]), block)
    np.testing.assert_allclose(out, sent, atol=0.03)
    np.testing.assert_allclose(values(tags, TAPS)[0, columns], 1j, atol=0.03)
    assert values(tags, "len").tolist() == ([4] if key else [])


def random_layout(rng):
    fft_len = int(rng.choice([16, 32, 64, 128]))
    edge = int(rng.integers(fft_len // 4, fft_len // 2 - 1))
    band = np.array([k for k in range(-edge, edge + 1) if k])
    # Stock's second sync word covers the first sets alone, so each symbol uses the whole band.
    pilots = [
        sorted(rng.choice(band, rng.integers(4), False).tolist()) for _ in range(rng.integers(1, 4))
    ]
    data = [[k for k in band.tolist() if k not in taken] for taken in pilots]
    symbols = [rng.choice([1, -1, 1j], len(taken)).tolist() for taken in pilots]
    return fft_len, int(rng.integers(2, fft_len // 2 + 1)), data, pilots, symbols


@pytest.mark.parametrize("seed", range(12))
def test_random_layouts_in_all_four_pairings_with_stock(seed):
    rng = np.random.default_rng(seed)
    fft_len, cp_len, *sets = arguments = random_layout(rng)
    layout, symbols = Layout(*arguments, None, None), int(rng.integers(1, 80))
    places = layout.cells(symbols)
    sent = np.tile(layout.pilots(symbols), (3, 1, 1))
    labels = rng.integers(4, size=(3, len(places)))
    sent.reshape(3, -1)[:, places] = POINTS[labels]
    delays = rng.uniform(0, cp_len, (3, 1, 1)) + np.array([[0], [0.7]])
    response = np.exp(-2j * np.pi * delays * layout.carriers / fft_len).swapaxes(1, 2) @ [1, 0.3j]
    frames = np.hstack([np.tile(layout.sync_words, (3, 1, 1)), sent]) * response[:, None]
    received = (frames + 0.03 * complex_normal(rng, frames.shape)).reshape(-1, fft_len)

    def ours():
        return equaliser(QPSK, *arguments, fixed_frame_len=symbols)

    def stock():
        dfe = digital.ofdm_equalizer_simpledfe(fft_len, QPSK.base(), *sets)
        return digital.ofdm_frame_equalizer_vcvc(dfe.base(), cp_len, "", False, symbols)

    for front in channel_estimator, digital.ofdm_chanest_vcvc:
        for back in ours, stock:
            first = front(*layout.sync_words.tolist(), symbols, 0, 0)
            first.set_min_output_buffer(0, 512)
            out = through(received, first, back())[0].reshape(3, -1)[:, places]
            np.testing.assert_array_equal(np.abs(out[..., None] - POINTS).argmin(axis=2), labels)
