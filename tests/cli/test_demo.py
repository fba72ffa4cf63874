import re
import signal
import subprocess
import sys

import numpy as np
import pytest

from neuralphy.cli import demo
from support.commands import neuralphy
from support.flowgraphs import wait_until


def test_the_demo_trains_a_transmitter_that_beats_qam(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"_STEPS": 250, "_SAMPLE_BYTES": 30_000, "_MEASURED_PACKETS": 20}.items():
        monkeypatch.setattr(demo, name, value)
    (tmp_path / "neuralphy-demo.png").write_text("an earlier picture")
    result = neuralphy("demo")
    assert re.search(r"packets lost +0 of 21", result.out)
    plain, predistorted, learned = map(float, re.findall(r"(\S+) dB$", result.out, re.MULTILINE))
    assert learned < 10.4
    assert learned + 0.3 < predistorted < plain - 1
    assert (tmp_path / "neuralphy-demo.png").read_text() == "an earlier picture"
    assert (tmp_path / "neuralphy-demo-2.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("modem", ["ae-7-4", "gs-256", "tx-64-amplifier"])
@pytest.mark.parametrize("size", [0, 1, 10_001])
def test_a_file_arrives_identical(tmp_path, modem, size):
    data = np.random.default_rng(size).bytes(size)
    (tmp_path / "in").write_bytes(data)
    files = "--input", tmp_path / "in", "--output", tmp_path / "out"
    assert "no error" in neuralphy("demo", *files, "--modem", modem).out
    assert (tmp_path / "out").read_bytes() == data


def test_lost_packets_are_zeros_in_their_places(tmp_path):
    data = np.random.default_rng(0).integers(1, 256, (40, 1496), np.uint8)
    data.tofile(tmp_path / "in")
    files = "--input", tmp_path / "in", "--output", tmp_path / "out"
    result = neuralphy("demo", *files, "--modem", "tx-64-amplifier", "--snr-db", 9.7)
    copy = np.fromfile(tmp_path / "out", np.uint8).reshape(data.shape)
    lost = ~copy.any(axis=1)
    assert 0 < lost.sum() < len(data)
    assert (copy == data)[~lost].all()
    assert f" {lost.sum()} of 40" in result.out


def test_files_are_not_lost(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
    send = "demo", "--modem", "qpsk", "--input", tmp_path / "a", "--output"
    assert "--force" in neuralphy(*send, tmp_path / "b").err
    assert "the input itself" in neuralphy(*send, tmp_path / "a", "--force").err
    picture = tmp_path / "c.png"
    assert "input or the copy" in neuralphy(*send, picture, "--picture", picture, "--force").err
    assert (tmp_path / "b").read_text() == "b"
    assert "damaged" in neuralphy(*send, tmp_path / "b", "--force", "--snr-db", -30).out


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_partial_file(tmp_path, interrupt):
    arguments = ["demo", "--modem", "qpsk", "--input", "/dev/zero", "--output", tmp_path / "copy"]
    with subprocess.Popen(
        [sys.executable, "-m", "neuralphy", *arguments],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            wait_until(lambda: any(path.stat().st_size for path in tmp_path.iterdir()))
            process.send_signal(interrupt)
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert process.returncode != 0
    assert "Traceback" not in errors
    assert not list(tmp_path.iterdir())
