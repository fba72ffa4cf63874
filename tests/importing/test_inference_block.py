import numpy as np
import pmt
import pytest
from gnuradio import blocks as stock
from gnuradio import gr, pdu

from neuralphy.blocks import inference
from neuralphy.errors import InputError
from support.flowgraphs import messages, post, run, running, source, tag, through, wait_until
from support.networks import linear, node, onnx_model, saved, tensor

RNG = np.random.default_rng(0)


def noise(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def samples(count):
    return noise(count, 2).view(np.complex64)[:, 0]


def raw_run(block, inputs, dtypes):
    """Arrays of any type through all ports, as bytes."""
    flowgraph, ends = gr.top_block(), []
    for port, items in enumerate(inputs):
        size = block.input_signature().sizeof_stream_item(port)
        flowgraph.connect(source(items.view(np.uint8).reshape(-1, size)), (block, port))
    for port, _ in enumerate(dtypes):
        ends.append(stock.vector_sink_b(block.output_signature().sizeof_stream_item(port)))
        flowgraph.connect((block, port), ends[-1])
    run(flowgraph)
    assert not block.error
    return [np.frombuffer(bytes(end.data()), kind) for end, kind in zip(ends, dtypes, strict=True)]


@pytest.mark.parametrize("batch", ["n", 1, 32])
@pytest.mark.parametrize("rows", [1, 101, 20_000])
def test_each_row_gives_an_item_with_its_tags_to_the_last(tmp_path, batch, rows):
    weights, x = noise(3, 5), noise(rows, 3)
    tags = [(0, "first", 1), (rows - 1, "last", 2)]
    block = inference(saved(linear(weights, batch), tmp_path))
    y, moved = through(x, block, dtype=np.float32, vlen=5, tags=[tag(*each) for each in tags])
    np.testing.assert_allclose(y, x @ weights, atol=1e-5)
    assert moved == tags


def several(dtype=np.float16):
    nodes = [
        node("Cast", "k", "kf", to=tensor("", [], dtype).type.tensor_type.elem_type),
        node("Mul", "x kf", "y"),
        node("ArgMax", "y", "best", axis=1, keepdims=0),
        node("Greater", "kf zero", "positive"),
    ]
    inputs = [tensor("x", ["n", 4], dtype), tensor("k", ["n", 1], np.int16)]
    outputs = [
        tensor("y", None, dtype),
        tensor("best", None, np.int64),
        tensor("positive", None, bool),
    ]
    return onnx_model(nodes, inputs, outputs, zero=np.zeros((), np.float16))


@pytest.mark.parametrize(("narrow", "index"), [(False, np.int64), (True, np.int32)])
def test_several_ports_of_several_types(tmp_path, narrow, index):
    x, k = noise(300, 4), RNG.integers(-9, 9, 300, np.int16)
    block = inference(saved(several(), tmp_path), narrow=narrow)
    y, best, positive = raw_run(block, [x, k], [np.float32, index, np.uint8])
    np.testing.assert_allclose(y.reshape(-1, 4), x * k[:, None], 2e-3, 1e-3)
    assert (best == (x.astype(np.float16).astype(float) * k[:, None]).argmax(1)).all()
    assert (positive == (k > 0)).all()


@pytest.mark.parametrize("names", ["x y", "y y", "copy y", "ones y"])
def test_an_output_that_needs_no_computing_is_written_too(tmp_path, names):
    nodes = [node("Neg", "x", "y"), node("Identity", "x", "copy"), node("Abs", "w", "ones")]
    x, outputs = noise(3, 40_960), [tensor(name, None) for name in names.split()]
    model = onnx_model(nodes, [tensor("x", [1, 40_960])], outputs, w=np.ones((1, 40_960)))
    found = raw_run(inference(saved(model, tmp_path)), [x], [np.float32] * 2)
    expected = {"x": x, "copy": x, "y": -x, "ones": np.ones_like(x)}
    assert np.array_equal(found, [expected[name].ravel() for name in names.split()])


def test_a_constant_input_has_no_port_and_can_be_set(tmp_path):
    block, x = inference(saved(several(), tmp_path), constants={"k": 2}), noise(9, 4)
    block.set_constants({"k": -3})
    y, *_ = raw_run(block, [x], [np.float32, np.int64, np.uint8])
    np.testing.assert_allclose(y.reshape(-1, 4), -3 * x, 2e-3, 1e-3)


def conjugate(shape):
    signs = np.reshape([1.0, -1.0], [2 if size == 2 else 1 for size in shape])
    ports = [tensor("x", ["n", *shape])], [tensor("y", ["n", *shape])]
    return onnx_model([node("Mul", "x signs", "y")], *ports, signs=signs)


@pytest.mark.parametrize("shape", [[2], [8, 2], [2, 8], [1, 2, "free"]])
@pytest.mark.parametrize("count", [5, 64, 40_003])
def test_complex_streams_keep_their_tail_and_their_tags(tmp_path, shape, count):
    path, x = saved(conjugate(shape), tmp_path), samples(count)
    block = inference(path, "streams", complex_inputs=True, complex_outputs=["y"], length=8)
    tags = [(3, "here", 1), (count - 1, "tx_eob", True)]
    y, moved = through(x, block, dtype=np.complex64, tags=[tag(*each) for each in tags])
    assert np.array_equal(y, x.conj())
    assert moved == tags


@pytest.mark.parametrize(("length", "step"), [(8, 8), (8, 3), (5, 1)])
@pytest.mark.parametrize("count", [2, 8, 9, 30_001])
def test_windows_cover_every_item_and_a_tag_goes_to_the_first_that_holds_it(
    tmp_path, length, step, count
):
    weights, x = noise(length, 2), noise(count)
    rows = max(0, -(-(count - length) // step)) + 1
    windows = np.pad(x, (0, length))[step * np.arange(rows)[:, None] + np.arange(length)]
    block = inference(saved(linear(weights, 4), tmp_path), "streams", step=step)
    tags = [tag(0, "packet_len", 6 * step), tag(count - 1, "last", 0)]
    y, moved = through(x, block, dtype=np.float32, tags=tags)
    np.testing.assert_allclose(y, (windows @ weights).ravel(), atol=1e-5)
    assert sorted(moved) == sorted([(0, "packet_len", 12), (2 * rows - 2, "last", 0)])


@pytest.mark.parametrize("step", [1, 5, 11])
@pytest.mark.parametrize("count", [1, 22, 30_001])
def test_overlap_save_equals_the_convolution_of_the_whole_stream(tmp_path, step, count):
    taps, x = noise(5), noise(count)
    ports = [tensor("x", ["n", 1, "time"])], [tensor("y", None)]
    model = onnx_model([node("Conv", "x w", "y", pads=[2, 2])], *ports, w=taps[None, None])
    block = inference(saved(model, tmp_path), "streams", length=15, step=step, overlap_save=True)
    tags = sorted({(0, "a", 0), (count // 2, "b", 0), (count - 1, "c", 0)})
    y, moved = through(x, block, dtype=np.float32, tags=[tag(*each) for each in tags])
    np.testing.assert_allclose(y, np.convolve(x, taps[::-1])[2:-2], atol=1e-5)
    assert moved == tags


def running_sum(batch):
    """With "time", the rows of one run follow each other. With "n", each has a state."""
    if batch == "n":
        nodes = [node("Add", "x sum", "y"), node("Identity", "y", "next")]
    else:
        nodes = [
            node("CumSum", "x axis", "part"),
            node("Add", "part sum", "y"),
            node("Gather", "y last", "next"),
        ]
    inputs = [tensor("sum", ["n" if batch == "n" else 1, 2]), tensor("x", [batch, 2])]
    return onnx_model(nodes, inputs, [tensor("y", None), tensor("next", None)], axis=0, last=[-1])


@pytest.mark.parametrize("batch", ["n", "time", 1, 16])
def test_state_is_fed_back_and_a_nan_clears_it(tmp_path, batch):
    x = RNG.integers(-3, 4, (3001, 2)).astype(np.float32)
    path = saved(running_sum(batch), tmp_path)
    block = inference(path, state={"sum": "next"})
    assert (block.model.batch > 16) == (batch == "time")
    assert np.array_equal(through(x, block, dtype=np.float32, vlen=2)[0], x.cumsum(0))
    x[1599] = np.nan
    y, _ = through(x, inference(path, state={"sum": "next"}), dtype=np.float32, vlen=2)
    assert np.array_equal(y[:1599], x[:1599].cumsum(0))
    assert np.array_equal(y[1600:], x[1600:].cumsum(0))


def test_a_slow_stream_is_not_padded_before_its_end(tmp_path):
    flowgraph, x, end = gr.top_block(), noise(203), stock.vector_sink_f()
    slow = stock.throttle(4, 2000)
    slow.set_max_noutput_items(3)
    block = inference(saved(linear(np.eye(8)[::-1]), tmp_path), "streams")
    flowgraph.connect(source(x), slow, block, end)
    run(flowgraph)
    assert np.array_equal(end.data(), np.pad(x, (0, 5)).reshape(-1, 8)[:, ::-1].ravel()[:203])


def answers(block, *pdus, count):
    flowgraph, store = gr.top_block(), stock.message_debug()
    entry = pdu.pdu_remove(pmt.intern("absent"))
    flowgraph.msg_connect(entry, "pdus", block, "in")
    flowgraph.msg_connect(block, "out", store, "store")
    with running(flowgraph):
        for metadata, data in pdus:
            post(entry, "pdus", pmt.cons(pmt.to_pmt(metadata), pmt.to_pmt(data)))
        wait_until(lambda: store.num_messages() == count, 10)
    return store


def test_a_pdu_sets_a_free_length_and_a_bad_one_is_dropped_alone(tmp_path):
    block = inference(saved(conjugate([2, "free"]), tmp_path), "pdus", True, True)
    x = samples(30)
    found = messages(answers(block, ({"a": 1}, x[:7]), ({}, x.real.copy()), ({"a": 2}, x), count=2))
    assert [metadata for metadata, _ in found] == [{"a": 1}, {"a": 2}]
    assert np.array_equal(found[0][1], x[:7].conj())
    assert np.array_equal(found[1][1], x.conj())


def test_a_pdus_other_inputs_and_outputs_are_in_its_metadata(tmp_path):
    block, x = inference(saved(several(), tmp_path), "pdus"), np.arange(8, dtype=np.float32)
    answer = answers(block, ({}, x), ({"k": 2}, x[:5]), ({"k": -2}, x), count=1).get_message(0)
    best = pmt.dict_ref(pmt.car(answer), pmt.intern("best"), pmt.PMT_NIL)
    assert pmt.f32vector_elements(pmt.cdr(answer)) == (-2 * x).tolist()
    assert pmt.s64vector_elements(best) == [0, 0]


def reduced():
    return onnx_model([node("ReduceSum", "x", "y")], [tensor("x", ["n", 2])], [tensor("y", None)])


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        (conjugate([2, "free"]), {}, "give its size as length"),
        (conjugate([2, 10**7]), {}, "too large"),
        (conjugate([2, 10**12]), {}, "too large"),
        (reduced(), {}, r"a row for each row.*\(1, 1\)"),
        (several(), {"complex_inputs": True}, "can be complex"),
        (several(), {"state": {"k": "y"}}, "cannot feed float16"),
        (several(), {"state": {"h": "y"}}, "no input 'h'; it has 'x', 'k'"),
        (several(), {"state": "k"}, "must be a dictionary"),
        (several(), {"constants": {"k": [1, 2]}}, "cannot be the input"),
        (several(), {"constants": {"k": 1, "x": 1}}, "no input or no output"),
        (several(), {"step": 2}, "need mode"),
        (several(), {"mode": "streams", "step": 5}, "step must be"),
        (several(), {"mode": "streams", "step": 3, "overlap_save": True}, "even overlap"),
        (linear(np.eye(2), 8), {"batch": 4}, "8 rows at a time"),
    ],
)
def test_a_misfit_is_refused_when_the_block_is_built(tmp_path, model, settings, cause):
    with pytest.raises(InputError, match=cause):
        inference(saved(model, tmp_path), **settings)
