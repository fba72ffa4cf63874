import numpy as np
import pmt
import pytest
from gnuradio import blocks as stock
from gnuradio import gr, pdu

from neuralphy import blocks
from neuralphy.blocks.messages import bytes_pdu
from neuralphy.coding import LDPC
from neuralphy.errors import InputError
from support.flowgraphs import messages, post, running, tag, through, wait_until

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("k", "n"), [(40, 90), (8448, 25344)])
def test_the_stream_encoder_gives_the_standards_codewords(k, n):
    bits = RNG.integers(2, size=(13, k), dtype=np.uint8)
    sent, _ = through(bits.reshape(-1), blocks.ldpc_encoder(k, n), dtype=np.uint8)
    assert np.array_equal(sent, LDPC(k, n).encode(bits).reshape(-1))


@pytest.mark.parametrize(("modem", "n0"), [("bpsk", 0.8), ("8psk", 0.15), ("gs-256", 0.02)])
def test_a_stream_crosses_a_modem_and_keeps_its_tags(modem, n0):
    bits = RNG.integers(2, size=20 * 500, dtype=np.uint8)
    tags = [tag(start, "packet_len", 1000) for start in range(0, len(bits), 1000)]
    chain = (
        blocks.ldpc_encoder(500, 1003, modem),
        blocks.mapper(modem),
        blocks.channel(f"awgn({n0})"),
        blocks.soft_demapper(modem, n0),
        blocks.ldpc_decoder(500, 1003, modem),
    )
    decoded, kept = through(bits, *chain, dtype=np.uint8, tags=tags)
    assert np.array_equal(decoded, bits)
    assert kept == [(t.offset, "packet_len", 1000) for t in tags]


def test_a_failed_block_is_tagged_and_counted():
    bits = RNG.integers(2, size=(4, 300))
    llrs = LDPC(300, 600).encode(bits) * np.float32(8) - 4
    llrs[2] = np.nan
    decoder = blocks.ldpc_decoder(300, 600)
    decoded, tags = through(llrs.reshape(-1), decoder, dtype=np.uint8)
    assert (decoded.reshape(4, -1) == bits).all(axis=1).tolist() == [True, True, False, True]
    assert (tags, decoder.blocks, decoder.failures) == ([(600, "ldpc_failed", True)], 4, 1)


def test_packed_bytes_stop_the_encoder_with_the_cause():
    encoder = blocks.ldpc_encoder(40, 80)
    through(np.arange(80, dtype=np.uint8), encoder, dtype=np.uint8)
    assert "unpack" in str(encoder.error)


def test_pdus_cross_the_stream_blocks():
    flowgraph, store = gr.top_block(), stock.message_debug()
    encoder, decoder = (
        blocks.ldpc_pdu_encoder(modem="gs-64"),
        blocks.ldpc_pdu_decoder(modem="gs-64"),
    )
    first = pdu.pdu_to_tagged_stream(gr.types.byte_t)
    last = pdu.tagged_stream_to_pdu(gr.types.float_t)
    air = blocks.channel("awgn(0.04)")
    flowgraph.connect(first, blocks.mapper("gs-64"), air, blocks.soft_demapper("gs-64", 0.04), last)
    flowgraph.msg_connect(encoder, "pdus", first, "pdus")
    flowgraph.msg_connect(last, "pdus", decoder, "pdus")
    flowgraph.msg_connect(decoder, "pdus", store, "store")
    packets = [RNG.bytes(size) for size in (1, 20, 1500, 4000)]
    with running(flowgraph):
        for number, packet in enumerate(packets):
            post(encoder, "pdus", bytes_pdu(packet, pmt.to_pmt({"number": number})))
        wait_until(lambda: store.num_messages() == len(packets))
    arrived = [(metadata["number"], data.tobytes()) for metadata, data in messages(store)]
    assert arrived == list(enumerate(packets))


def converted(block, inputs, count):
    flowgraph, store = gr.top_block(), stock.message_debug()
    flowgraph.msg_connect(block, "pdus", store, "store")
    with running(flowgraph):
        for message in inputs:
            post(block, "pdus", message)
        wait_until(lambda: store.num_messages() == count)
    return [pmt.u8vector_elements(pmt.cdr(store.get_message(i))) for i in range(count)]


def llr_pdu(llrs):
    return pmt.cons(pmt.PMT_NIL, pmt.init_f32vector(len(llrs), llrs))


@pytest.mark.parametrize("code", ["ldpc-1/5", "ldpc-5/6"])
def test_sizes_that_share_a_codeword_length_are_told_apart(code):
    packets = [RNG.bytes(size) for size in (0, 1, 12_002, 12_003, 12_004)]
    sent = converted(blocks.ldpc_pdu_encoder(code), map(bytes_pdu, packets), 5)
    assert len(set(map(len, sent))) < 5
    inputs = [llr_pdu([8.0 * bit - 4 for bit in bits]) for bits in sent]
    assert list(map(bytes, converted(blocks.ldpc_pdu_decoder(code), inputs, 5))) == packets


def test_bad_pdus_are_dropped_and_the_next_arrives():
    inputs = [pmt.PMT_T, bytes_pdu(bytes(65_536)), bytes_pdu(b"good")]
    [bits] = converted(blocks.ldpc_pdu_encoder(), inputs, 1)
    llrs = [8.0 * bit - 4 for bit in bits]
    bad = [bytes_pdu(b"x"), *map(llr_pdu, ([], llrs[1:], [0.0] * len(llrs), llrs[::-1]))]
    decoder = blocks.ldpc_pdu_decoder()
    assert converted(decoder, [*bad, llr_pdu(llrs)], 1) == [list(b"good")]
    assert (decoder.packets, decoder.failures) == (3, 2)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: blocks.ldpc_encoder(9000, 18000), "12 to 8,448"),
        (lambda: blocks.ldpc_pdu_encoder("1/2"), "ldpc-1/5"),
        (lambda: blocks.ldpc_pdu_decoder(modem="qam-1024"), "2 to 256"),
    ],
)
def test_bad_settings(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
