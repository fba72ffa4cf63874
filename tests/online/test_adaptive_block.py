import threading

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr

import neuralphy
from neuralphy import channels
from neuralphy.blocks import adaptive_demapper
from neuralphy.blocks.background import BackgroundLearner
from neuralphy.errors import InputError
from neuralphy.train import OnlineDemapper
from support.flowgraphs import running, sink, source, tag, through, wait_until
from support.known_symbols import DISTORTED, gmi_share, send

QAM = neuralphy.load("qam-64")
PILOTS = np.random.default_rng(1).permutation(np.arange(100) % 64)


def stream(starts, count, modem=QAM, channel=DISTORTED):
    rng = np.random.default_rng(2)
    labels = rng.integers(modem.m, size=count)
    for start in starts:
        labels[start : start + len(PILOTS)] = PILOTS[: count - start] % modem.m
    return channels.parse(channel)(modem.modulate(labels), rng), labels


def quality(path):
    y, labels = send(QAM, DISTORTED, 5000, np.random.default_rng(3))
    return gmi_share(OnlineDemapper(path).llr(y), labels)


@pytest.mark.parametrize("chunk", [6 * 37, 1 << 20])
@pytest.mark.parametrize(
    ("period", "tagged", "starts"),
    [
        (250, [], range(0, 9000, 250)),
        (0, range(17, 9000, 301), range(17, 9000, 301)),
        (250, [3120], [*range(0, 3120, 250), *range(3120, 9000, 250)]),
    ],
)
def test_pilots_are_found_and_the_modem_is_saved_at_the_stop(
    period, tagged, starts, chunk, tmp_path
):
    path = tmp_path / "learned.safetensors"
    block = adaptive_demapper("qam-64", PILOTS, period, save_path=path)
    block.set_max_noutput_items(chunk)
    tags = [tag(offset, "packet_len", 120) for offset in tagged]
    llrs, _ = through(stream(starts, 9000)[0], block, dtype=np.float32, tags=tags)
    assert len(llrs) == 6 * 9000
    assert quality(path) > 0.86
    assert block.held_out_gmi() == pytest.approx(6 * quality(path), abs=0.4)


def test_a_running_stream_recovers_and_saves_on_request(tmp_path):
    modem = neuralphy.modem.Constellation(np.random.default_rng(0).standard_normal((8, 3)))
    y, labels = stream([0], 1000, modem, "rotation(120), gain(40), awgn(1)")
    path = tmp_path / "learned.safetensors"
    block = adaptive_demapper(modem, PILOTS % 8, 1000, soft=False, save_path=path)
    flowgraph, end, reports = gr.top_block(), sink(np.uint8, 1000), blocks.message_debug()
    frames = blocks.stream_to_vector(1, 1000)
    flowgraph.connect(source(y, repeat=True), blocks.throttle(8, 2e5), block, frames, end)
    flowgraph.msg_connect(block, "learning", reports, "store")
    with running(flowgraph):
        wait_until(lambda: end.data()[-1000:] == labels.tolist())
        block._post(pmt.intern("save"), pmt.intern(str(tmp_path / "elsewhere")))
        wait_until(path.exists)
    assert list(tmp_path.iterdir()) == [path]
    assert pmt.to_python(reports.get_message(0))["adopted"]


def test_known_symbols_come_as_messages_and_bad_ones_are_dropped(capfd):
    y, labels = send(QAM, DISTORTED, 2000, np.random.default_rng(4))
    block, flowgraph = adaptive_demapper("qam-64"), gr.top_block()
    flowgraph.connect(
        source(y[:, 0], repeat=True), blocks.throttle(8, 1e4), block, blocks.null_sink(4)
    )
    with running(flowgraph):
        block._post(pmt.intern("known"), pmt.from_long(3))
        meta = pmt.to_pmt({"labels": labels.astype(np.uint8)})
        block._post(pmt.intern("known"), pmt.cons(meta, pmt.to_pmt(y[:, 0])))
        wait_until(lambda: block.adaptation.demapper.learned)
    assert quality(block.adaptation.demapper.modem) > 0.86
    assert "expected a PDU" in "".join(capfd.readouterr())


def test_the_stream_does_not_wait_for_learning(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(OnlineDemapper, "learn", lambda *arguments: release.wait(60))
    flowgraph, end = gr.top_block(), blocks.null_sink(1)
    block = adaptive_demapper("qam-64", PILOTS, 100, soft=False)
    flowgraph.connect(source(stream([0], 100)[0], repeat=True), block, end)
    with running(flowgraph):
        wait_until(lambda: end.nitems_read(0) > 2_000_000)
        release.set()


def test_an_earlier_file_is_kept_and_a_dead_link_saves_nothing(tmp_path, capfd):
    path = tmp_path / "learned.safetensors"
    path.write_text("earlier")
    for y in np.zeros(1000, np.complex64), stream(range(0, 1000, 100), 1000)[0]:
        through(y, adaptive_demapper("qam-64", PILOTS, 100, save_path=path), dtype=np.float32)
    assert path.read_text() == "earlier"
    assert sorted(file.stem for file in tmp_path.iterdir()) == ["learned", "learned-2"]
    assert "nothing has been learned" in "".join(capfd.readouterr())


def test_nan_samples_are_reported_and_the_good_model_is_saved(tmp_path, caplog):
    path, y = tmp_path / "learned.safetensors", stream(range(0, 3000, 100), 3000)[0]
    y[2000:] = np.nan
    llrs, _ = through(y, adaptive_demapper("qam-64", PILOTS, 100, save_path=path), dtype=np.float32)
    assert not llrs[6 * 2000 :].any()
    assert "NaN" in caplog.text
    assert quality(path) > 0.86


def test_bad_parameters_fail_in_the_constructor(tmp_path):
    with pytest.raises(InputError, match="out of range"):
        adaptive_demapper("qpsk", PILOTS, 200)
    with pytest.raises(InputError, match="100 pilots do not fit"):
        adaptive_demapper("qam-64", PILOTS, 50)
    with pytest.raises(InputError, match="does not exist"):
        adaptive_demapper("qam-64", save_path=tmp_path / "no" / "model.safetensors")


def test_the_backlog_keeps_only_the_newest_items():
    seen = []
    learner = BackgroundLearner(seen.extend, gr.logger("test"), backlog=30)
    for item in range(100):
        learner.offer(item, 10)
    learner.start()
    learner.stop()
    assert (seen, learner.skipped) == ([97, 98, 99], 970)
