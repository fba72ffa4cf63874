import hashlib
import io
import os
import re

import numpy as np
import pytest

from neuralphy.errors import InputError
from neuralphy.link.assembly import Assembly
from neuralphy.link.transfer import Kind, Part, Sender

DATA = np.random.default_rng(0).bytes(5050)


def packets_of(data, folder, passes=1):
    """Packets that hold 100 bytes each."""
    (folder / "sent").write_bytes(data)
    with (folder / "sent").open("rb") as file:
        return [x for batch in Sender(file.fileno(), 116, passes).batches() for x in batch]


def assemble(packets):
    output, spool = io.BytesIO(), io.BytesIO()
    assembly = Assembly(output, spool)
    for packet in packets:
        assembly.add(packet)
    return assembly, output, spool


def test_the_packets_are_as_documented(tmp_path):
    first, end, *_ = packets_of(b"abc", tmp_path)
    digest, transfer = hashlib.sha256(b"abc").digest(), first[4:8]
    assert first == b"NP\x01\x00" + transfer + bytes(8) + b"abc"
    assert end == b"NP\x01\x02" + transfer + bytes(7) + b"\x03" + digest


@pytest.mark.parametrize("size", [0, 1, 100, 101, 40_000])
def test_any_size_arrives(size, tmp_path):
    data = np.random.default_rng(size).bytes(size)
    assembly, output, spool = assemble(packets_of(data, tmp_path))
    assert (assembly.fault(), assembly.finished, output.getvalue()) == (None, True, data)
    assert not spool.getvalue()


@pytest.mark.parametrize("seed", range(20))
def test_exactly_the_lost_bytes_are_named_whatever_the_order(seed, tmp_path):
    rng, packets = np.random.default_rng(seed), packets_of(DATA, tmp_path)
    arrived = rng.integers(51, size=120)
    order = np.sort(arrived) if seed % 2 else arrived
    assembly, output, _ = assemble([*(packets[index] for index in order), packets[-1]])
    lost = np.repeat(~np.isin(np.arange(51), arrived), 100)[: len(DATA)]
    named = np.zeros(len(DATA), bool)
    for first, last in re.findall(r"(\d+) to (\d+)", assembly.fault() or ""):
        named[int(first) : int(last) + 1] = True
    assert np.array_equal(named, lost)
    assembly.write_past_gaps()
    assert output.getvalue() == (np.frombuffer(DATA, np.uint8) * ~lost).tobytes()


def test_a_second_pass_fills_the_gaps_of_the_first(tmp_path):
    packets = packets_of(DATA, tmp_path, passes=2)
    assembly, output, _ = assemble(packets[1:55:2])
    assert not assembly.finished
    for packet in packets[55:106:2]:
        assembly.add(packet)
    assert (assembly.finished, assembly.fault(), output.getvalue()) == (True, None, DATA)


def test_a_lost_end_is_not_taken_for_a_whole_file(tmp_path):
    assembly, _, _ = assemble(packets_of(DATA, tmp_path)[:40])
    assert "any from 4000 on" in assembly.fault()


def test_a_wrong_byte_is_caught_by_the_digest(tmp_path):
    packets = packets_of(DATA, tmp_path)
    packets[3] = packets[3][:-4] + b"oops"
    assert "SHA-256" in assemble(packets)[0].fault()


def test_other_transfers_and_other_traffic_are_left_out(tmp_path):
    ours, theirs = packets_of(DATA, tmp_path), packets_of(DATA[::-1], tmp_path)
    mixed = [
        b"",
        b"hello",
        bytes(99),
        *(x for pair in zip(ours, theirs, strict=True) for x in pair),
    ]
    assembly, output, _ = assemble(mixed)
    assert (assembly.fault(), output.getvalue(), assembly.strangers) == (
        None,
        DATA,
        3 + len(theirs),
    )


def test_offsets_and_sizes_from_the_air_take_no_room():
    parts = [
        Part(Kind.DATA, b"1234", 0, b"near"),
        Part(Kind.DATA, b"1234", 1 << 62, b"far"),
        Part(Kind.END, b"1234", (1 << 64) - 1, bytes(32)),
    ]
    assembly, output, spool = assemble(part.encode() for part in parts)
    assert "incomplete" in assembly.fault()
    assert not assembly.write_past_gaps()
    assert (output.getvalue(), spool.getvalue()) == (b"near", b"far")


def test_a_pipe_is_sent_as_it_comes_and_cannot_be_repeated():
    reading, writing = os.pipe()
    with pytest.raises(InputError, match="only once"):
        Sender(reading, 116, passes=2)
    batches = Sender(reading, 116).batches()
    os.write(writing, b"now")
    assembly, output, _ = assemble(next(batches))
    assert output.getvalue() == b"now"
    (keep_alive,) = next(batches)
    assert assembly.add(keep_alive)
    os.close(writing)
    assembly.add(next(batches)[0])
    os.close(reading)
    assert (assembly.fault(), output.getvalue()) == (None, b"now")


@pytest.mark.parametrize("first", [1, 30, 50])
def test_a_file_whose_start_was_missed_keeps_its_size(first, tmp_path):
    assembly, output, _ = assemble(packets_of(DATA, tmp_path)[first:])
    assert assembly.write_past_gaps()
    assert output.getvalue() == bytes(100 * first) + DATA[100 * first :]


@pytest.mark.parametrize("earlier", [DATA[::-1], DATA], ids=["another", "the same"])
@pytest.mark.parametrize("heard", [slice(1, None), slice(40, None), slice(-2, None), slice(9, 20)])
def test_the_tail_of_an_earlier_transfer_does_no_harm(earlier, heard, tmp_path):
    assembly, output, _ = assemble(packets_of(earlier, tmp_path)[heard])
    for packet in packets_of(DATA, tmp_path):
        if not assembly.finished:
            assembly.add(packet)
    assert (assembly.finished, assembly.fault(), output.getvalue()) == (True, None, DATA)


def test_a_whole_file_replaces_one_whose_sender_gave_up(tmp_path):
    given_up = packets_of(DATA[::-1] * 2, tmp_path)[:70]
    assembly, output, _ = assemble(given_up + packets_of(DATA, tmp_path, passes=2)[1:])
    assert (assembly.fault(), output.getvalue()) == (None, DATA)
