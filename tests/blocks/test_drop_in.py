"""`ofdm_tx` and `ofdm_rx` in the place of GNU Radio's own."""

import inspect

import numpy as np
import pytest
from gnuradio import channels, digital, gr

from neuralphy.blocks import ofdm_rx, ofdm_tx
from support.flowgraphs import tag, through
from support.packets import noisy, payloads, tagged_stream, untagged, wide

SIGNS = np.random.default_rng(0).choice([-1, 1], 64) * (np.abs(np.arange(-32, 32)) <= 26)
STOCK_ARGUMENTS = {
    "defaults": {},
    "qpsk, scrambled": {"bps_header": 2, "bps_payload": 2, "scramble_bits": True},
    "8psk": {"bps_header": 3, "bps_payload": 3},
    "fft 128": wide(128, 9) | {"packet_length_tag_key": "length"},
    "one sync word": {"sync_word2": ()},
    "own sync words": {
        "sync_word1": (SIGNS * (np.arange(64) % 2) * 2**0.5).tolist(),
        "sync_word2": np.roll(SIGNS[::-1], 1).tolist(),
        "pilot_symbols": ((1, 1j, 1, -1),),
    },
    "header cut short": {
        "occupied_carriers": ([*range(-20, -7), *range(8, 21)],),
        "bps_payload": 2,
    },
    "ofdm_loopback.grc": {
        "occupied_carriers": ((-4, -3, -2, -1, 1, 2, 3, 4),),
        "pilot_carriers": ((-6, -5, 5, 6),),
        "pilot_symbols": ((-1, 1, -1, 1),),
        "bps_payload": 2,
    },
    "tx_ofdm.grc": {
        "pilot_symbols": ((1, 1, 1, -1),),
        "sync_word1": (SIGNS * (np.arange(64) % 2) * 1.41421356).tolist(),
        "sync_word2": (SIGNS * (np.arange(64) != 32)).astype(complex).tolist(),
        "bps_payload": 2,
    },
    "carriers counted from zero": {
        "occupied_carriers": ([k % 64 for k in range(-20, 21) if k % 10],),
        "pilot_carriers": ((10, 20, 44, 54),),
    },
    "no pilots": {"pilot_carriers": ((),), "pilot_symbols": ((),)},
    "moving pilots": {
        "occupied_carriers": [[k for k in range(-24, 25) if k and k % 8 != at] for at in (1, 5)],
        "pilot_carriers": [[k for k in range(-24, 25) if k % 8 == at] for at in (1, 5)],
        "pilot_symbols": [[1, -1, 1, 1, -1, 1]] * 2,
    },
}
each_setting = pytest.mark.parametrize("arguments", STOCK_ARGUMENTS.values(), ids=STOCK_ARGUMENTS)
PACKETS = payloads(8, (1, 30)) + payloads(1, 56)


def key_of(arguments):
    return arguments.get("packet_length_tag_key", "packet_length")


def sent_by(block, packets, key="packet_length"):
    data, tags = tagged_stream(packets, key)
    return through(data, block, dtype=np.complex64, tags=tags)


def delivered_by(block, samples, key="packet_length"):
    return untagged(*through(samples.astype(np.complex64), block, dtype=np.uint8), key)


def spaced(samples, tags, key="packet_length"):
    """The bursts apart, in a little noise, as the stock receiver needs them."""
    bursts = np.split(samples, [offset for offset, name, _ in tags if name == key][1:])
    gap = max(1000, len(min(bursts, key=len)))
    return noisy(np.concatenate([np.pad(burst, gap) for burst in bursts]) / samples.std(), 60)


def random_layout(seed):
    """Stock's arguments: any FFT, prefix, band, order of carriers, cycles and modulations."""
    rng = np.random.default_rng(seed)
    fft_len = int(rng.choice([16, 32, 48, 64, 64, 96, 128, 256]))
    low, high = rng.integers(6, fft_len // 2 - 1, size=2) if fft_len > 16 else (6, 6)
    band = [k for k in range(-low, high + 1) if k or rng.random() < 0.2]
    pilot_count = rng.integers(0, 1 + len(band) // 5)
    occupied, pilots = [], []
    for _ in range(rng.choice([1, 1, 2, 3])):
        order = rng.permutation(band)
        data = order[pilot_count:][: len(band) - rng.integers(len(band) // 3)]
        pilots.append(order[:pilot_count].tolist())
        occupied.append((np.sort(data) if rng.random() < 0.7 else data).tolist())
    values = rng.choice([1, -1, 1j, -1j], (len(pilots) * rng.integers(1, 3), pilot_count))
    return {
        "fft_len": fft_len,
        "cp_len": int(rng.integers(fft_len // 8, fft_len // 2 + 1)),
        "occupied_carriers": occupied,
        "pilot_carriers": pilots,
        "pilot_symbols": values.tolist(),
        "bps_header": int(rng.integers(1, 4)),
        "bps_payload": int(rng.integers(1, 4)),
        "sync_word2": None if rng.random() < 0.8 else (),
        "scramble_bits": bool(rng.integers(2)),
    }


@pytest.mark.parametrize(
    ("ours", "stock"), [(ofdm_tx, digital.ofdm_tx), (ofdm_rx, digital.ofdm_rx)]
)
def test_the_stock_arguments_come_first_with_their_defaults(ours, stock):
    theirs = list(inspect.signature(stock.__init__).parameters.values())[1:]
    for mine, other in zip(inspect.signature(ours).parameters.values(), theirs, strict=False):
        assert mine.name == other.name
        assert np.array_equal(mine.default, other.default)


@each_setting
@pytest.mark.parametrize("rolloff", [0, 5])
def test_our_samples_are_stocks_and_we_read_them(arguments, rolloff):
    key = key_of(arguments)
    theirs, their_tags = sent_by(digital.ofdm_tx(**arguments, rolloff=rolloff), PACKETS, key)
    ours, our_tags = sent_by(ofdm_tx(**arguments, rolloff=rolloff, burst_tags=False), PACKETS, key)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert our_tags == their_tags
    assert delivered_by(ofdm_rx(**arguments), theirs, key) == PACKETS


@each_setting
@pytest.mark.parametrize(
    ("ours", "stock"), [(ofdm_tx, digital.ofdm_tx), (ofdm_rx, digital.ofdm_rx)]
)
def test_we_have_every_public_attribute_of_stock(ours, stock, arguments):
    mine, theirs = ours(**arguments), stock(**arguments)
    inherited = vars(gr.hier_block2("", gr.io_signature(0, 0, 0), gr.io_signature(0, 0, 0)))
    names = [name for name in vars(theirs) if name not in inherited and name[0] != "_"]
    assert "sync_word1" in names
    for name in set(names) - {"crc", "payload_descrambler"}:  # These two are its inner blocks.
        np.testing.assert_equal(getattr(mine, name), getattr(theirs, name), err_msg=name)


@each_setting
def test_stock_reads_our_padded_bursts_at_a_radios_level(arguments):
    key = key_of(arguments)
    ours = spaced(*sent_by(ofdm_tx(**arguments, level=0.1), PACKETS, key), key)
    theirs = spaced(*sent_by(digital.ofdm_tx(**arguments), PACKETS, key), key)
    wanted = delivered_by(digital.ofdm_rx(**arguments), theirs, key)
    assert wanted
    assert set(delivered_by(digital.ofdm_rx(**arguments), ours, key)) >= set(wanted)


@pytest.mark.parametrize("seed", range(40))
def test_any_layout_works_in_all_four_pairings(seed):
    arguments = random_layout(seed)
    header_bits = len(arguments["occupied_carriers"][0]) * arguments["bps_header"]
    packets = payloads(4, (1, min(80, 2**header_bits - 4)), seed)
    theirs, tags = sent_by(digital.ofdm_tx(**arguments), packets)
    ours, our_tags = sent_by(ofdm_tx(**arguments, burst_tags=False), packets)
    np.testing.assert_allclose(ours, theirs, atol=2e-4)
    assert our_tags == tags
    by_stock = []
    for samples in spaced(theirs, tags), spaced(ours, tags):
        # With a header too short for its CRC, stock can misread a length and freeze.
        by_stock.append(
            delivered_by(digital.ofdm_rx(**arguments), samples) if header_bits >= 32 else []
        )
        # One sync word sounds every second carrier, which on some layouts is too few for either.
        wanted = packets if arguments["sync_word2"] is None else by_stock[-1]
        assert set(wanted) <= set(delivered_by(ofdm_rx(**arguments), samples)) <= set(packets)
    assert by_stock[0] == by_stock[1]


def test_a_packets_own_tags_stay_on_its_first_sample_as_in_stock():
    data, tags = tagged_stream(payloads(2, 52), "frame_len")
    tags.append(tag(52, "tx_timing", "now"))
    found = [
        through(data, sender, dtype=np.complex64, tags=tags)[1]
        for sender in (
            ofdm_tx(packet_length_tag_key="frame_len", burst_tags=False),
            digital.ofdm_tx(packet_length_tag_key="frame_len"),
        )
    ]
    assert found[0] == found[1]
    assert found[0][-1] == (13 * 80, "tx_timing", "now")


@pytest.mark.parametrize("noise", [0, 0.1])
def test_silence_and_noise_give_no_packet(noise):
    chain = channels.channel_model(noise), ofdm_rx(frame_length_tag_key="frame_len")
    assert not len(through(np.zeros(5000, np.complex64), *chain, dtype=np.uint8)[0])


@pytest.mark.parametrize("scramble_bits", [False, True])
@pytest.mark.parametrize("carriers", [0.7, 2.5, -3.2])
def test_one_packet_arrives_through_an_offset_of_some_carriers(carriers, scramble_bits):
    packets = payloads(1, 21)
    samples, _ = sent_by(digital.ofdm_tx(scramble_bits=scramble_bits), packets)
    chain = channels.channel_model(1e-5, carriers / 64), ofdm_rx(scramble_bits=scramble_bits)
    assert untagged(*through(np.pad(samples, (100, 1000)), *chain, dtype=np.uint8)) == packets
