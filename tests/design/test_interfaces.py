import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr

import neuralphy
from neuralphy.blocks import constellation_source, demapper, mapper
from neuralphy.blocks.messages import model_from_message
from neuralphy.errors import InputError
from neuralphy.modem import Constellation, GaussianModem, GradientSearch, qam
from neuralphy.plots.modem import draw
from support import commands, flowgraphs


@pytest.mark.parametrize("name", ["a.safetensors", "a.csv", "a.npy"])
def test_design_writes_each_format_and_replaces_only_by_force(tmp_path, name):
    path = tmp_path / name
    assert commands.neuralphy("design", "-m", 4, "-n", 3, "-o", path).code == 0
    assert np.array_equal(neuralphy.load(path).points, neuralphy.modem.design(4, 3).points)
    assert "--force" in commands.neuralphy("design", "-m", 2, "-o", path).err
    assert commands.neuralphy("design", "-m", 2, "-o", path, "--force").code == 0
    assert neuralphy.load(path).m == 2


def test_a_design_past_the_limit_is_refused_and_writes_nothing(tmp_path):
    result = commands.neuralphy("design", "-m", 4096, "-o", tmp_path / "a.csv")
    assert (result.code, list(tmp_path.iterdir())) == (1, [])
    assert "1,024" in result.err


def test_show_compares_modems_of_any_size(tmp_path):
    rng = np.random.default_rng(0)
    paths = [tmp_path / f"${n}^.npy" for n in (1, 3, 4)]
    for path, shape in zip(paths, [(3, 1), (8, 3), (4, 4)], strict=True):
        np.save(path, rng.normal(size=shape))
    result = commands.neuralphy("show", "qam-16", *paths, "-o", tmp_path / "all.png")
    assert result.code == 0
    assert ["distance_ratio", "0.4"] in [line.split() for line in result.out.splitlines()]
    assert (tmp_path / "all.png").read_bytes().startswith(b"\x89PNG")


def test_show_measures_over_a_channel(tmp_path):
    options = ["--channel", "channel_a", "-o", tmp_path / "a.svg"]
    assert commands.neuralphy("show", "ae-64-amplifier", *options).code == 0
    assert "rapp(smoothness=2.0" in (tmp_path / "a.svg").read_text()
    assert "modems" in commands.neuralphy("show", "chanest-comb16-64", *options).err


def test_curves_of_a_modem_for_another_channel_are_marked():
    points = qam(4).points
    turned = GaussianModem(points, points @ [[0.6, 0.8], [-0.8, 0.6]], np.zeros((4, 2, 2)), 0.1)
    errors = next(axes for axes in draw([qam(4), turned]).axes if "error" in axes.get_ylabel())
    assert [line.get_linestyle() for line in errors.lines] == ["-", "--"]
    assert "points alone" in errors.lines[1].get_label()


def test_the_source_streams_each_step_and_then_the_result():
    source = constellation_source(8, 3, steps=60, samples_per_step=20, seed=5)
    search = GradientSearch(8, 3, seed=5)
    assert np.array_equal(source.modem.points, search.points)
    flowgraph, sink, heard = gr.top_block(), blocks.vector_sink_c(), blocks.message_debug()
    flowgraph.connect(source, blocks.head(gr.sizeof_gr_complex, 32 * 70), sink)
    flowgraph.msg_connect(source, "modem", heard, "store")
    source.set_max_noutput_items(7)
    with flowgraphs.running(flowgraph):
        flowgraphs.wait_until(lambda: len(sink.data()) == 32 * 70 and heard.num_messages() == 4)
    frames = np.reshape(sink.data(), (70, 2, 16))
    for frame in frames[:60]:
        assert (frame == Constellation(search.points).modulate(range(8))).all()
        search.advance()
    result = model_from_message(heard.get_message(3), "modem")
    assert sorted(result.points.tolist()) == sorted(search.points.tolist())
    assert (frames[60:] == result.modulate(range(8))).all()


def test_the_mapper_and_demapper_follow_the_source_through_a_restart():
    source, ends = constellation_source(16, steps=30), [mapper("qam-16"), demapper("qam-16")]
    flowgraph = gr.top_block()
    flowgraph.connect(source, blocks.throttle(8, 2e5), blocks.null_sink(8))
    flowgraph.connect(blocks.null_source(1), blocks.throttle(1, 1e6), *ends, blocks.null_sink(1))
    for end in ends:
        flowgraph.msg_connect(source, "modem", end, "modem")

    def settled(seed):
        search = GradientSearch(16, seed=seed)
        search.advance(30)
        wanted = sorted(search.points.tolist())
        return lambda: all(sorted(end.modem.points.tolist()) == wanted for end in ends)

    with flowgraphs.running(flowgraph):
        flowgraphs.wait_until(settled(0))
        source.to_basic_block()._post(pmt.intern("restart"), pmt.PMT_T)
        flowgraphs.wait_until(settled(1))


@pytest.mark.parametrize("bad", [{"m": 5000}, {"steps": 0}, {"samples_per_step": 0}, {"seed": -1}])
def test_the_source_refuses_bad_settings_at_once(bad):
    with pytest.raises(InputError):
        constellation_source(**bad)
