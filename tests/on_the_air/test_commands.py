import json
import signal
import socket
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import numpy as np
import pytest
import sigmf
from gnuradio import gr, zeromq

from support.commands import neuralphy
from support.data import shared_file
from support.flowgraphs import running, source

COMMAND = [sys.executable, "-m", "neuralphy"]


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.mark.parametrize(
    ("name", "sending", "receiving"),
    [
        ("a.sigmf-meta", [], []),
        ("a.b.sigmf-data", ["--datatype", "ci16_le", "--code", "none"], []),
        ("a.cf32", ["--modem", "qam-64", "--code", "3/4"], ["--modem", "qam-64"]),
        ("a.sc16", ["--packet-size", 5000], []),
        ("a.dat", ["--datatype", "ci16_le", "--repeat", 2], ["--datatype", "ci16_le"]),
    ],
)
def test_a_file_crosses_a_recording(sent, name, sending, receiving):
    assert neuralphy("tx", "sent", "--to", name, *sending).code == 0
    result = neuralphy("rx", "got", "--from", name, *receiving)
    assert result.code == 0, result.err
    assert Path("got").read_bytes() == sent
    assert "SNR" in result.err


def test_a_recording_is_valid_sigmf_with_a_mark_on_each_frame(sent):
    neuralphy("tx", "sent", "--to", "a.sigmf-meta", "--rate", 2e6, "--frequency", 9e8)
    assert neuralphy("rx", "--from", "a", "--record", "b").code == 0
    first, second = (sigmf.sigmffile.fromfile(name) for name in "ab")
    first.validate()
    second.validate()
    samples = second.read_samples()
    assert np.array_equal(samples, first.read_samples())
    assert second.get_global_field("core:sample_rate") == 2e6
    assert second.get_captures()[0]["core:frequency"] == 9e8
    marked = np.zeros(len(samples), bool)
    for mark in second.get_annotations():
        marked[mark["core:sample_start"] :][: mark["core:sample_count"]] = True
    assert len(second.get_annotations()) == 14
    assert not samples[~marked].any()
    assert np.count_nonzero(samples[marked]) > 0.99 * marked.sum()


@pytest.mark.parametrize("variant", ["big-endian", "cu8", "bom", "header", "cut", "archive"])
def test_recordings_as_other_programs_save_them(sent, variant):
    neuralphy("tx", "sent", "--to", "a.sigmf-meta")
    name, meta, data = "a.sigmf-meta", Path("a.sigmf-meta"), Path("a.sigmf-data")
    metadata, parts = json.loads(meta.read_text()), np.fromfile(data, "<f4")
    if variant == "big-endian":
        metadata["global"]["core:datatype"] = "cf64_be"
        parts.astype(">f8").tofile(data)
    elif variant == "cu8":
        metadata["global"]["core:datatype"] = "cu8"
        np.rint(127.5 + 127 * parts).astype("u1").tofile(data)
    elif variant == "header":
        metadata["global"]["core:dataset"] = "a.bin"
        metadata["captures"][0]["core:header_bytes"] = 3
        data.rename("a.bin").write_bytes(b"abc" + parts.tobytes())
    elif variant == "cut":
        data.write_bytes(parts.tobytes()[:-3])
    meta.write_text(json.dumps(metadata), "utf-8-sig" if variant == "bom" else "utf-8")
    if variant == "archive":
        with tarfile.open(name := "a.sigmf", "w") as archive:
            archive.add(meta, f"a/{meta}")
            archive.add(data, f"a/{data}")
    assert neuralphy("rx", "got", "--from", name).code == 0
    assert Path("got").read_bytes() == sent


def test_an_incomplete_file_is_named_and_not_written(sent):
    neuralphy("tx", "sent", "--to", "a.cf32")
    samples = np.fromfile("a.cf32", np.complex64)
    samples[30_000:40_000] = 0
    samples.tofile("a.cf32")
    result = neuralphy("rx", "got", "--from", "a.cf32", "--record", "b")
    assert result.code == 1
    assert result.err.endswith("8,992 of 10,000 bytes arrived. Missing bytes: 2016 to 3023")
    assert files() == ["a.cf32", "b.sigmf-data", "b.sigmf-meta", "sent"]
    assert neuralphy("rx", "got", "--from", "a.cf32", "--keep-partial").code == 1
    assert Path("got").read_bytes() == sent[:2016] + bytes(1008) + sent[3024:]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tx sent", "Missing option '--to'"),
        ("tx sent --to usrp", "needs --frequency"),
        ("tx sent --to b.cf32 --gain 30", "are for a USRP"),
        ("tx sent --to tcp://*:5555", "127.0.0.1 alone"),
        ("tx sent --to b.cf32 --packet-size 70000", "1 to 65,535"),
        ("tx sent --to b.cf32 --packet-size 20", "at least 48"),
        ("tx sent --to b.cf32 --rate nan", "finite"),
        ("tx sent --to a.sigmf-meta", "already exists"),
        ("tx sent --to sent --force", "would replace the file"),
        ("tx nothing --to b.cf32", "No such file"),
        ("rx sent --from a", "already exists"),
        ("rx a.sigmf-data --from a --force", "given twice"),
        ("rx got --from a --record a --force", "given twice"),
        ("rx got --from a --modem qam-16", "sent with qpsk"),
        ("rx got --from sent", "no frame was found"),
        ("rx got --from b.cf32", "b.cf32 is missing"),
        ("rx got --from b.sigmf-data", "b.sigmf-meta is missing"),
        ("rx got --from usrp", "needs --frequency"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(sent, arguments, message):
    neuralphy("tx", "sent", "--to", "a.sigmf-meta")
    result = neuralphy(*arguments.split())
    assert result.code != 0
    assert message in result.err
    assert files() == ["a.sigmf-data", "a.sigmf-meta", "sent"]


@pytest.mark.parametrize(
    ("metadata", "data", "message"),
    [
        ('{"global": {"core:datatype": "cf32_le"}}', None, "a.sigmf-data is missing"),
        ('{"global": {"core:datatype": "cf32_le"}}', b"", "holds no samples"),
        ('{"global": {"core:datatype": "fc32"}}', bytes(8), "unknown datatype"),
        ('{"global": {}}', bytes(8), "lacks 'core:datatype'"),
        ('{"global": {"core:datatype": "ci8", "core:sample_rate": 0}}', bytes(8), "sample_rate"),
        ('{"global": ', bytes(8), "not valid SigMF"),
        ("[]", bytes(8), "not valid SigMF"),
    ],
)
def test_a_broken_recording_is_named(sent, metadata, data, message):
    Path("a.sigmf-meta").write_text(metadata)
    if data is not None:
        Path("a.sigmf-data").write_bytes(data)
    assert message in neuralphy("rx", "got", "--from", "a.sigmf-meta").err


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sigmf_logo.sigmf-meta", "real (ri16_le) and it has 2 channels"),
        ("wifi_usrp.sigmf-meta", "0 frames"),
    ],
)
def test_outside_recordings_yield_no_file(sent, name, message):
    result = neuralphy("rx", "got", "--from", shared_file(name))
    assert (result.code, files()) == (1, ["sent"])
    assert message in result.err


def test_a_pipe_crosses_zeromq_between_two_processes(sent, port):
    receiving = [*COMMAND, "rx", "-", "--from", f"zmq:{port}", "--wait", "90", "--timeout", "90"]
    with subprocess.Popen(receiving, stdout=subprocess.PIPE) as receiver:
        sending = [*COMMAND, "tx", "-", "--to", f"tcp://127.0.0.1:{port}"]
        sender = threading.Thread(
            target=subprocess.run, args=[sending], kwargs={"input": sent * 10, "timeout": 90}
        )
        sender.start()
        assert receiver.communicate(timeout=100)[0] == sent * 10
        sender.join()
    assert receiver.returncode == 0


def test_a_stock_zeromq_sink_is_heard_and_ctrl_c_keeps_the_recording(sent, port):
    neuralphy("tx", "sent", "--to", "a.cf32")
    flowgraph = gr.top_block()
    push = zeromq.push_sink(8, 1, f"tcp://127.0.0.1:{port}")
    flowgraph.connect(source(np.fromfile("a.cf32", np.complex64)[:20_000]), push)
    receiving = [*COMMAND, "rx", "-", "--from", f"zmq:{port}", "--record", "b", "--timeout", "90"]
    with running(flowgraph), subprocess.Popen(receiving, stdout=subprocess.PIPE) as receiver:
        assert receiver.stdout.read(1008) == sent[:1008]
        receiver.send_signal(signal.SIGINT)
    assert receiver.returncode == 1
    assert len(sigmf.sigmffile.fromfile("b").get_annotations()) == 1


def test_neither_end_waits_for_ever_for_the_other(sent, port):
    assert "no receiver" in neuralphy("tx", "sent", "--to", f"zmq:{port}", "--wait", 0.1).err
    assert "no frame" in neuralphy("rx", "got", "--from", f"zmq:{port}", "--wait", 0.1).err
