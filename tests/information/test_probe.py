import threading

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr

from neuralphy import load
from neuralphy.blocks import information_probe
from neuralphy.errors import InputError
from neuralphy.information.windows import WindowMeter
from support.entropy import gram, plain_entropy, plain_mutual_information
from support.flowgraphs import run, running, sink, source, wait_until


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=(*shape, 2)).view(complex)[..., 0].astype("c8")


def probed(probe, *streams):
    """The values on each output, and the reports."""
    flowgraph, messages = gr.top_block(), blocks.message_debug()
    sinks = [sink(np.float32) for _ in range(2 * len(streams) - 1)]
    for port, items in enumerate(streams):
        flowgraph.connect(source(items), (probe, port))
    for port, end in enumerate(sinks):
        flowgraph.connect((probe, port), end)
    flowgraph.msg_connect(probe, "report", messages, "store")
    run(flowgraph)
    reports = [pmt.to_python(messages.get_message(i)) for i in range(messages.num_messages())]
    return np.array([end.data() for end in sinks]), reports


@pytest.mark.parametrize("seed", range(5))
def test_windows_do_not_depend_on_the_chunks(seed):
    items, meter = np.arange(5000.0), WindowMeter(37, 1.01, None)
    cuts = np.sort(np.random.default_rng(seed).integers(0, 5000, 4**seed))
    windows = [window for chunk in np.split(items, cuts) for window in meter.cut([chunk, -chunk])]
    assert len(windows) + meter.skipped == 5000 // 37
    for offset, (x, y) in windows:
        assert x.tolist() == (-y).tolist() == list(range(offset, offset + 37))


def test_streams_and_messages_carry_every_window_of_a_short_stream():
    x = noise(210, 3)
    y = x[:, :2] + noise(210, 2, seed=1)
    x[60, 0] = np.nan
    probe = information_probe(vlen_x=3, vlen_y=2, window=50)
    (entropy, conditional, mutual), reports = probed(probe, x, y)
    parts = [slice(start, start + 50) for start in (0, 100, 150)]
    np.testing.assert_allclose(entropy, [plain_entropy(gram(x[p])) for p in parts], atol=1e-4)
    expected = [plain_mutual_information(x[p], y[p]) for p in parts]
    np.testing.assert_allclose([mutual, entropy - conditional], [expected] * 2, atol=1e-4)
    assert [report["offset"] for report in reports] == [0, 100, 150]
    assert reports[-1] == probe.latest
    assert (probe.latest["measured"], probe.latest["skipped"]) == (3, 1)


def test_one_input_of_labels_gives_their_entropy():
    labels = np.arange(64, dtype=np.uint8) % 8
    values, _ = probed(information_probe(1, "byte", window=64, sigma=0.1), labels)
    np.testing.assert_allclose(values, [[3]], atol=1e-5)


def test_information_falls_as_the_noise_rises():
    sent = np.tile(load("qam-16").points.view(complex)[:, 0], 32 * 4).astype("c8")
    received = sent + noise(2048) * np.repeat([0.03, 0.2, 0.4, 1.0], 512).astype("f4")
    values, _ = probed(information_probe(window=512), sent, received)
    assert (np.diff(values[2]) < -0.4).tolist() == [True] * 3


def test_the_stream_does_not_wait_for_a_measurement(monkeypatch):
    release, measure = threading.Event(), WindowMeter.measure
    monkeypatch.setattr(WindowMeter, "measure", lambda *args: release.wait(60) and measure(*args))
    flowgraph, probe = gr.top_block(), information_probe(1, window=100, stream=False)
    flowgraph.connect(source(noise(1000), repeat=True), blocks.head(8, 2_000_000), probe)
    with running(flowgraph):
        wait_until(lambda: probe.skipped > 19_000)
        assert probe.measured == 0
        release.set()
        wait_until(lambda: probe.measured + probe.skipped == 20_000)


@pytest.mark.parametrize(
    "setting", [{"inputs": 3}, {"window": 1}, {"alpha": 0}, {"sigma": -1}, {"item_type": "int"}]
)
def test_bad_settings_fail_in_the_constructor(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        information_probe(**setting)
