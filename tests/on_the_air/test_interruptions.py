"""Signals, full disks and closed streams."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sigmf

from neuralphy.radio.recorder import sigmf_recording
from neuralphy.radio.stream import Chunk
from support.commands import limit_files_to, neuralphy, start


def valid_recording(name):
    recording = sigmf.sigmffile.fromfile(name)
    recording.validate()
    return recording


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_keeps_what_was_recorded(sent, burst, number):
    with start("rx", "-", "--from", "-", "--record", "a", stdin=subprocess.PIPE) as rx:
        rx.stdin.write(bytes(burst[:40_000]))
        rx.stdin.flush()
        assert rx.stdout.read(2016) == sent[:2016]
        rx.send_signal(number)
        assert rx.wait(60) != 0
    recording = valid_recording("a")
    assert np.array_equal(recording.read_samples(), burst[: recording.sample_count])
    assert len(recording.get_annotations()) >= 2
    assert sorted(os.listdir()) == ["a.sigmf-data", "a.sigmf-meta", "sent"]  # noqa: PTH208


def test_a_full_disk_keeps_what_was_recorded_and_the_file_still_arrives(sent, burst):
    burst.tofile("a.cf32")
    with start(
        "rx", "got", "--from", "a.cf32", "--record", "b", after=limit_files_to(300_003)
    ) as rx:
        err = rx.communicate(timeout=60)[1].decode()
    assert (rx.returncode, Path("got").read_bytes()) == (1, sent)
    assert "ends after 37,500 samples" in err
    assert np.array_equal(valid_recording("b").read_samples(), burst[:37_500])
    assert len(valid_recording("b").get_annotations()) == 3


def test_metadata_is_valid_after_every_flush_and_after_one_that_fails(sent, monkeypatch):
    rng, write = np.random.default_rng(0), os.pwrite
    with sigmf_recording(Path("a"), "test", rate=1e3) as recorder:
        for step in range(6):
            recorder.write(Chunk(np.ones(1000, np.complex64), (2 * step, 0.0)))
            for start_ in rng.permutation(50):
                recorder.mark(1000 * step + 20 * start_, 10, "frame", "")
            recorder.flush()
            assert len(valid_recording("a").get_annotations()) == 50 * (step + 1)

        def full(descriptor, data, offset):
            monkeypatch.setattr(os, "pwrite", lambda *_: os.close(-1))
            return write(descriptor, data[:7], offset)

        monkeypatch.setattr(os, "pwrite", full)
        recorder.mark(5990, 10, "frame", "too long for the spare room" * 2000)
    recording = valid_recording("a")
    assert len(recording.get_annotations()) == 300
    assert recording.get_captures()[-1]["core:global_index"] == 10_000


@pytest.mark.parametrize(("name", "code"), [("SIGTERM", 143), ("SIGINT", 1)])
def test_an_import_that_swallows_a_signal_does_not_keep_tx_sending(sent, name, code):
    # gr-fec's C++ imports gnuradio.gr, and turns any exception into an ImportError that it catches.
    program = f"""
        import signal, sys, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        class Interrupt:
            def find_spec(self, name, *rest):
                if name == "gnuradio.gr":
                    sys.meta_path.remove(self)
                    signal.raise_signal(signal.{name})
                    time.sleep(0.1)
        sys.meta_path.insert(0, Interrupt())
    """
    endless = "tx", "sent", "--to", "-", "--repeat", 10**9, "--code", "1/2"
    with start(*endless, after=program, stdout=subprocess.DEVNULL) as tx:
        assert tx.wait(60) == code


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("tx - --to b.cf32 <&-", "standard input is closed"),
        ("rx got --from - <&-", "standard input is closed"),
        ("rx - --from a.cf32 >&-", "standard output is closed"),
        ("show qpsk >/dev/full", "standard output is closed or full"),
        ("rx got --from a.cf32 <&- >&- 2>&-", None),
    ],
)
def test_a_closed_stream_is_named_if_it_is_needed(sent, burst, words, message):
    burst.tofile("a.cf32")
    shell = ["sh", "-c", f'"$0" -m neuralphy {words}', sys.executable]
    done = subprocess.run(shell, capture_output=True, text=True, timeout=60)
    if message:
        assert done.returncode == 1
        assert done.stderr.splitlines()[-1].startswith(f"Error: {message}")
    else:
        assert (done.returncode, Path("got").read_bytes()) == (0, sent)


def test_latin_1_names_work(sent):
    name = os.fsdecode(b"caf\xe9")
    assert neuralphy("tx", "sent", "--to", f"{name}.sigmf-meta").code == 0
    with start("rx", f"{name}.out", "--from", name, "--record", f"{name}2") as rx:
        assert rx.wait(60) == 0
    assert Path(f"{name}.out").read_bytes() == sent
    with start("design", "-m", 4, "-o", f"{name}.safetensors") as design:
        assert b"Saved caf" in design.communicate(timeout=60)[0]
    assert neuralphy("show", f"{name}.safetensors", "-o", f"{name}.png").code == 0
