import re
import signal
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import erfc

from support.commands import neuralphy
from support.flowgraphs import wait_until


def test_the_demo_trains_a_modem_that_beats_qam(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "neuralphy-demo.png").write_text("an earlier picture")
    result = neuralphy("demo")
    learned, qam = map(float, re.findall(r"symbol error rate, \S+ +(\S+)", result.out))
    per_axis = 0.75 * erfc(np.sqrt(10**1.5 / 10))
    assert qam == pytest.approx(1 - (1 - per_axis) ** 2, rel=0.03)
    assert learned < 0.9 * qam
    assert (tmp_path / "neuralphy-demo.png").read_text() == "an earlier picture"
    assert (tmp_path / "neuralphy-demo-2.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("modem", ["8psk", "ae-7-4", "qam-128", "gs-256"])
@pytest.mark.parametrize("size", [0, 1, 100_001])
def test_a_file_arrives_identical(tmp_path, modem, size):
    data = np.random.default_rng(size).bytes(size)
    (tmp_path / "in").write_bytes(data)
    files = "--input", tmp_path / "in", "--output", tmp_path / "out"
    result = neuralphy("demo", *files, "--modem", modem, "--snr-db", 90)
    assert "no error" in result.out
    assert (tmp_path / "out").read_bytes() == data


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
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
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
