from pathlib import Path

import numpy as np
import pmt
import pytest
import yaml
from gnuradio import blocks, digital, gr

import neuralphy
from neuralphy.blocks import channel_estimator, comb_estimator, equaliser
from neuralphy.channels.multipath import ENSEMBLE_E, Multipath
from neuralphy.channels.noise import complex_normal
from neuralphy.errors import InputError
from neuralphy.ofdm.estimators.quality import nmse_db
from neuralphy.ofdm.layout import OCCUPIED_CARRIERS, PILOT_CARRIERS, PILOT_SYMBOLS, Layout
from support import commands, flowgraphs
from support.data import ROOT

LAYOUT = Layout(64, 16, OCCUPIED_CARRIERS, PILOT_CARRIERS, PILOT_SYMBOLS, None, None)
WORD1, WORD2 = LAYOUT.sync_words.tolist()
DATA = np.array(OCCUPIED_CARRIERS[0]) + 32
TAPS = "ofdm_sync_chan_taps"


def frames(count, symbols, n0, offsets=(0,), words=2, channels=ENSEMBLE_E):
    """Received symbols (items, 64), the data that were sent, and the channels."""
    rng = np.random.default_rng(4)
    data = np.tile(LAYOUT.pilots(symbols), (count, 1, 1))
    points = neuralphy.load("qpsk").modulate(np.arange(4))
    data[..., DATA] = rng.choice(points, (count, symbols, len(DATA)))
    sent = np.hstack([np.tile(LAYOUT.sync_words[:words], (count, 1, 1)), data])
    h = channels.responses(64, count, rng)
    y = sent * h[:, None]
    for frame, offset in zip(y, np.resize(offsets, count), strict=True):
        turns = np.exp(2j * np.pi * offset / 4 * (np.arange(len(frame)) - words + 1))
        frame[:] = np.roll(frame, offset, axis=1) * turns[:, None]
    y = y + np.sqrt(n0) * complex_normal(rng, y.shape)
    return y.reshape(-1, 64).astype(np.complex64), data, h


def through(items, *chain, tags=()):
    return flowgraphs.through(items, *chain, dtype=np.complex64, vlen=64, tags=tags)


def both_outputs(items, *chain, second=np.complex64):
    graph, sinks = gr.top_block(), [flowgraphs.sink(t, 64) for t in (np.complex64, second)]
    graph.connect(flowgraphs.source(items), *chain, sinks[0])
    graph.connect((chain[-1], 1), sinks[1])
    flowgraphs.run(graph)
    return [np.reshape(sink.data(), (-1, 64)) for sink in sinks]


def values(tags, key):
    return np.array([value for _, name, value in tags if name == key])


@pytest.mark.parametrize("chunk", [1, 100_000])
@pytest.mark.parametrize(("word2", "force"), [(WORD2, False), (WORD2, True), ([], False)])
def test_least_squares_gives_the_stock_blocks_output_and_tags(word2, force, chunk):
    words = 2 if word2 and not force else 1
    gentle = Multipath("TDL-A", spread_ns=(9, 9), offset=(0, 0))
    y, _, _ = frames(12, 3, 1e-4, (0, 2, -2, 4), words, gentle)
    tags = [flowgraphs.tag(item, "mark", item) for item in range(0, len(y), 3)]
    ours = channel_estimator(WORD1, word2, 3, 0, -1, force, method="ls")
    ours.set_max_noutput_items(chunk)
    out, got = through(y, ours, tags=tags)
    stock_out, stock = through(
        y, digital.ofdm_chanest_vcvc(WORD1, word2, 3, 0, -1, force), tags=tags
    )
    np.testing.assert_array_equal(out, stock_out)
    assert [t[:2] for t in got if t[1] != "ofdm_sync_noise"] == [t[:2] for t in stock]
    for key in "mark", "ofdm_sync_carr_offset":
        np.testing.assert_array_equal(values(got, key), values(stock, key))
    known = np.flatnonzero(WORD2 if words == 2 else WORD1)
    np.testing.assert_allclose(
        values(got, TAPS)[:, known], values(stock, TAPS)[:, known], atol=1e-5
    )


def test_the_learned_taps_are_better_and_a_bad_frame_spoils_itself_alone():
    y, _, h = frames(200, 1, 0.1, (0, 2))
    y[30:33], y[60:63] = 0, np.nan
    out, taps = both_outputs(y, channel_estimator(WORD1, WORD2, 1, max_carr_offset=3))
    assert len(out) == len(taps) == 200
    assert np.flatnonzero(~taps.any(axis=1)).tolist() == [10, 20]
    good = np.ix_(taps.any(axis=1), LAYOUT.used)
    assert nmse_db(taps[good], h[good]) < -16.5


def test_the_noise_is_found_when_no_carrier_is_left_empty():
    y, _, h = frames(100, 1, 0.1)
    _, tags = through(
        y.reshape(-1, 3, 64)[:, 1:].reshape(-1, 64), channel_estimator(WORD2, (), 1, 0, 0)
    )
    assert np.median(values(tags, "ofdm_sync_noise")) == pytest.approx(0.1, rel=0.15)
    assert nmse_db(values(tags, TAPS)[:, LAYOUT.used], h[:, LAYOUT.used]) < -16.5


def test_a_frame_longer_than_any_buffer_passes():
    y, data, _ = frames(1, 10_000, 0)
    chain = channel_estimator(WORD1, WORD2, 10_000), equaliser("qpsk", fixed_frame_len=10_000)
    assert nmse_db(through(y, *chain)[0], data[0]) < -60


@pytest.mark.parametrize("by_message", [False, True])
def test_the_method_changes_while_running(by_message):
    y, _, _ = frames(1, 1, 0.1)
    block, probe = channel_estimator(WORD1, WORD2, method="ls", n0=0.1), blocks.probe_signal_vc(64)
    graph = gr.top_block()
    graph.connect(flowgraphs.source(y, repeat=True), block, blocks.null_sink(8 * 64))
    graph.connect((block, 1), probe)
    ls = y[1] * np.array(WORD2)
    learned = neuralphy.load("chanest-preamble-64").estimate(ls, 0.1)
    with flowgraphs.running(graph):
        flowgraphs.wait_until(lambda: np.allclose(probe.level(), ls, atol=1e-4))
        if by_message:
            block.to_basic_block()._post(pmt.intern("method"), pmt.intern("learned"))
        else:
            block.set_method("learned")
        flowgraphs.wait_until(lambda: np.allclose(probe.level(), learned, atol=1e-4))


def test_models_for_other_grids_are_refused_when_the_block_is_built():
    for build in (
        lambda: channel_estimator([0, 1] * 64, [1] * 128, method="chanest-preamble-64"),
        lambda: comb_estimator(64, range(-32, 32, 8), method="chanest-comb16-64"),
        lambda: comb_estimator(method="chanest-preamble-64"),
    ):
        with pytest.raises(InputError, match="neuralphy train estimator --fft-len"):
            build()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: channel_estimator(WORD1, WORD2[:32]), "64 and 32"),
        (lambda: channel_estimator([0] * 64), "not zero"),
        (lambda: channel_estimator(WORD1, WORD2, 0), "n_data_symbols"),
        (lambda: channel_estimator(WORD1, WORD2, n0=-1), "n0"),
        (lambda: channel_estimator(WORD1, WORD2, method="qpsk"), "no estimator"),
        (lambda: comb_estimator(pilot_symbols=(1, 1)), "1 or 16"),
        (lambda: comb_estimator(64, [0, 4, 4]), "twice"),
        (lambda: equaliser("qpsk", length_tag_key=""), "fixed_frame_len"),
    ],
)
def test_bad_parameters_fail_in_the_constructor(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


def test_the_comb_estimator_needs_no_noise_power_whatever_the_chunk_size():
    rng = np.random.default_rng(5)
    h, sent = ENSEMBLE_E.responses(64, 400, rng), 2 * np.exp(2j * np.pi * rng.random(64))
    y = (h * sent + 0.2 * complex_normal(rng, h.shape)).astype(np.complex64)
    blind, in_pieces, told = (
        comb_estimator(pilot_symbols=sent[::4], n0=n0) for n0 in (None, None, 0.04)
    )
    in_pieces.set_max_noutput_items(7)
    taps, equalised = both_outputs(y, blind)
    np.testing.assert_allclose(equalised * taps, y, atol=1e-4)
    assert nmse_db(through(y, in_pieces)[0], taps) < -55
    assert nmse_db(taps, h) - 0.5 < nmse_db(through(y, told)[0], h) < -19.5


@pytest.mark.parametrize("front", [channel_estimator, digital.ofdm_chanest_vcvc])
@pytest.mark.parametrize("chunk", [1, 100_000])
def test_the_equaliser_removes_the_channel_and_tells_the_noise(front, chunk):
    y, data, h = frames(40, 20, 0.003, (0, 2, -4))
    block = equaliser("qpsk", fixed_frame_len=20)
    block.set_max_noutput_items(chunk)
    out, noise = both_outputs(y, front(WORD1, WORD2, 20), block, second=np.float32)
    expected = (0.003 / np.abs(h) ** 2).repeat(20, axis=0)[:, DATA]
    assert np.median(noise[:, DATA] / expected) == pytest.approx(1, abs=0.3)
    errors = np.abs(out - data.reshape(-1, 64))[:, DATA] ** 2
    assert np.median(errors / expected) < (1.0 if front is channel_estimator else 1.6)


def test_a_header_hands_its_channel_to_the_payload():
    y, data, _ = frames(1, 6, 0, (2,))
    symbols, tags = through(y, channel_estimator(WORD1, WORD2, 6))
    tags = [flowgraphs.tag(0, key, np.complex64(v) if key == TAPS else v) for _, key, v in tags]
    header = equaliser("qpsk", propagate_channel_state=True, fixed_frame_len=1)
    passed = {key: value for _, key, value in through(symbols[:1], header, tags=tags)[1]}
    tags = [flowgraphs.tag(0, *item) for item in (passed | {"frame_len": 5}).items()]
    out, left = through(symbols[1:], equaliser("qpsk", symbols_skipped=1), tags=tags)
    assert nmse_db(out, data[0, 1:]) < -60
    assert values(left, "frame_len").tolist() == [5]


def test_a_frame_without_a_length_ends_the_flowgraph_with_the_cause():
    block = equaliser("qpsk")
    through(np.ones((4, 64), np.complex64), block)
    assert "no frame_len tag" in str(block.error)


RUN_EXAMPLE = """
import sys, time
from gnuradio import blocks
sys.path.insert(0, sys.argv[1])
from rx_ofdm import rx_ofdm
graph, sink = rx_ofdm(), blocks.vector_sink_b()
graph.connect(graph.digital_crc32_bb_0, sink)
graph.set_samp_rate(1e6)
graph.start()
while len(sink.data()) < 96 * 20:
    time.sleep(0.02)
graph.stop()
graph.wait()
print("estimator:", graph.digital_ofdm_chanest_vcvc_0.estimator.name)
"""


def test_it_replaces_the_stock_block_in_gnuradios_own_example(tmp_path, monkeypatch):
    example = Path(gr.prefix(), "share/gnuradio/examples/digital/ofdm/rx_ofdm.grc")
    if not example.exists():
        pytest.skip("GNU Radio's examples are not installed")
    text = example.read_text()
    text = text.replace("id: digital_ofdm_chanest_vcvc\n", "id: neuralphy_channel_estimator\n")
    design = yaml.safe_load(text)
    design["options"]["parameters"] |= {"id": "rx_ofdm", "generate_options": "no_gui"}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRC_BLOCKS_PATH", str(ROOT / "grc"))
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("rx.grc").write_text(yaml.safe_dump(design))
    compiled = commands.python("-c", "from gnuradio.grc.compiler import main; main()", "rx.grc")
    assert compiled.code == 0, compiled.out + compiled.err
    result = commands.python("-c", RUN_EXAMPLE, tmp_path)
    assert "estimator: chanest-preamble-64" in result.out, result.err
