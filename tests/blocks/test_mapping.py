import numpy as np
import pmt
import pytest
from gnuradio import blocks, digital, gr

import neuralphy
from neuralphy.arrays import to_bits
from neuralphy.blocks import demapper, mapper, soft_demapper
from neuralphy.blocks.messages import model_message
from neuralphy.errors import InputError
from neuralphy.modem import Constellation
from support.flowgraphs import run, running, sink, source, tag, tags_of, through, wait_until
from support.formulas import exact_llrs

rng = np.random.default_rng(0)
LABELS = rng.integers(16, size=1000, dtype=np.uint8)
MODEMS = {n: Constellation(rng.normal(size=(16, n))) for n in (1, 2, 3, 4, 7)}


@pytest.mark.parametrize("n", MODEMS)
@pytest.mark.parametrize("chunk", [1, 3, 64, 10**6])
def test_every_symbol_comes_out_whatever_the_chunk(n, chunk):
    modem, labels = MODEMS[n], LABELS[: 50 * chunk]
    chain = [mapper(modem), demapper(modem), mapper(modem), soft_demapper(modem, 0.5)]
    for block in chain:
        block.set_max_noutput_items(chunk)
    llrs, _ = through(labels, *chain, dtype=np.float32)
    expected = exact_llrs(modem.points[labels], modem.points, 0.5)
    np.testing.assert_allclose(llrs.reshape(-1, 4), expected, atol=0.005)


def test_half_a_symbol_at_the_end_does_not_hang():
    samples = MODEMS[7].modulate(LABELS)[:-1]
    assert (through(samples, demapper(MODEMS[7]), dtype=np.uint8)[0] == LABELS[:-1]).all()


@pytest.mark.parametrize("n", [2, 3, 7])
@pytest.mark.parametrize("chunk", [3, 10**6])
def test_tags_move_and_lengths_are_rescaled(n, chunk):
    def tags(scale):
        lengths = [(0, 1), (1, 7), (8, 100)]
        packets = [(start * scale, "packet_len", size * scale) for start, size in lengths]
        return [*packets, (50 * scale, "note", 7), (108 * scale - 1, "tx_eob", True)]

    modem, step = MODEMS[n], MODEMS[n].samples_per_symbol
    for chain, dtype, scale in [
        ([mapper(modem)], np.complex64, step),
        ([mapper(modem), demapper(modem)], np.uint8, 1),
        ([mapper(modem), soft_demapper(modem, 1)], np.float32, 4),
    ]:
        for block in chain:
            block.set_max_noutput_items(chunk)
        given = [tag(*entry) for entry in tags(1)]
        assert through(LABELS[:108], *chain, dtype=dtype, tags=given)[1] == tags(scale)


def test_a_stock_tagged_stream_block_follows_without_hanging():
    flowgraph, packets = gr.top_block(), blocks.tsb_vector_sink_f(1, "frame")
    tags = [tag(0, "frame", 1), tag(1, "frame", 7), tag(8, "frame", 100)]
    chain = mapper(MODEMS[3], "frame"), soft_demapper(MODEMS[3], 1, "frame")
    flowgraph.connect(source(LABELS[:108], tags), *chain, packets)
    run(flowgraph)
    assert [len(packet) for packet in packets.data()] == [4, 28, 400]


@pytest.mark.parametrize(
    "message",
    [
        model_message(neuralphy.load("16psk")),
        pmt.intern("16psk"),
        pmt.to_pmt(neuralphy.load("16psk").modulate(range(16))),
    ],
    ids=["model", "name", "points"],
)
def test_a_message_changes_the_modem_and_a_bad_one_is_dropped(message):
    flowgraph, block, probe = gr.top_block(), mapper("qam-16"), blocks.probe_signal_c()
    flowgraph.connect(source(np.uint8([5]), repeat=True), block, probe)
    with running(flowgraph):
        for bad in (pmt.from_long(3), pmt.intern("nothing"), pmt.to_pmt(np.uint8([1, 2]))):
            block.to_basic_block()._post(pmt.intern("modem"), bad)
        block.to_basic_block()._post(pmt.intern("modem"), message)
        wait_until(lambda: probe.level() == neuralphy.load("16psk").modulate([5])[0])


def test_n0_changes_while_running():
    flowgraph, block, probe = gr.top_block(), soft_demapper("bpsk", 1), blocks.probe_signal_f()
    flowgraph.connect(source(np.complex64([0.5]), repeat=True), block, probe)
    with running(flowgraph):
        wait_until(lambda: probe.level() == pytest.approx(2))
        block.set_n0(0.01)
        wait_until(lambda: probe.level() == pytest.approx(200))


def test_a_change_of_rate_waits_for_the_packet_to_end():
    flowgraph, block, end = gr.top_block(), mapper(MODEMS[2]), sink(np.complex64)
    block.set_max_noutput_items(7)
    flowgraph.connect(source(LABELS, [tag(0, "packet_len", 1000)], repeat=True), block, end)
    with running(flowgraph):
        for modem in (MODEMS[7], MODEMS[2]):
            seen = len(end.tags())
            wait_until(lambda seen=seen: len(end.tags()) > seen + 2)
            block.set_modem(modem)
        wait_until(lambda: tags_of(end)[-1][2] == 1000)
    offsets, _, lengths = zip(*tags_of(end), strict=True)
    assert set(lengths) == {1000, 4000}
    assert np.diff(offsets).tolist() == list(lengths[:-1])


def test_a_label_out_of_range_is_logged_and_ends_the_flowgraph(capfd):
    flowgraph, block = gr.top_block(), mapper("qpsk")
    flowgraph.connect(source(np.uint8([1, 4]), repeat=True), block, sink(np.complex64))
    run(flowgraph)
    assert isinstance(block.error, InputError)
    assert "label 4 is out of range" in "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mapper("qam-1024"), "at most 256"),
        (lambda: demapper("no-such"), "unknown model"),
        (lambda: demapper(None), "an object, a name or a path"),
        (lambda: soft_demapper("qpsk", 0), "n0 must be greater than zero"),
        (lambda: soft_demapper(Constellation([1, 1j, -1]), 1), "not a power of two"),
    ],
)
def test_bad_parameters_fail_in_the_constructor(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_points_go_to_gnu_radio_and_back_unscaled():
    levels = np.array([-3, -1, 1, 3]) / np.sqrt(10)
    points = (levels[:, None] + 1j * levels).reshape(-1)
    stock = Constellation(points).to_gnuradio()
    np.testing.assert_allclose(stock.points(), points, atol=1e-7)
    back = Constellation.from_gnuradio(stock.base())
    np.testing.assert_allclose(back.modulate(range(16)), points, atol=1e-7)


@pytest.mark.parametrize("n", [2, 3, 4])
def test_stock_blocks_agree_with_ours(n):
    variable = neuralphy.grc.modem_variable(MODEMS[n])
    y = rng.normal(size=4000).astype(np.float32).view(np.complex64)
    if n == 3:
        y[1::2] = y[1::2].real
    theirs, _ = through(y, digital.constellation_decoder_cb(variable), dtype=np.uint8)
    assert (through(y, demapper(variable), dtype=np.uint8)[0] == theirs).all()


def test_a_stock_constellation_serves_as_a_modem():
    stock = digital.constellation_8psk()
    labels = LABELS % 8
    chain = digital.constellation_encoder_bc(stock), demapper(stock)
    assert (through(labels, *chain, dtype=np.uint8)[0] == labels).all()


def test_hard_and_soft_bits_agree_for_a_random_labelling():
    modem = Constellation(rng.permutation(neuralphy.load("qam-16").points))
    y = modem.modulate(LABELS)
    hard, _ = through(y, demapper(modem), dtype=np.uint8)
    soft, _ = through(y, soft_demapper(modem, 0.05), dtype=np.float32)
    assert ((soft > 0) == to_bits(hard, 4).reshape(-1)).all()
