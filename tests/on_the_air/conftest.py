import socket
from pathlib import Path

import numpy as np
import pytest

from support.commands import neuralphy


@pytest.fixture
def sent(tmp_path, monkeypatch):
    """Works in an empty folder that holds the file "sent", of ten packets. Gives its bytes."""
    monkeypatch.chdir(tmp_path)
    data = np.random.default_rng(0).bytes(10_000)
    Path("sent").write_bytes(data)
    return data


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def burst(sent):
    """The samples that `neuralphy tx sent` sends."""
    assert neuralphy("tx", "sent", "--to", "burst.cf32").code == 0
    samples = np.fromfile("burst.cf32", np.complex64)
    Path("burst.cf32").unlink()
    return samples
