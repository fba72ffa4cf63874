from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def sent(tmp_path, monkeypatch):
    """Works in an empty folder that holds the file "sent", of ten packets. Gives its bytes."""
    monkeypatch.chdir(tmp_path)
    data = np.random.default_rng(0).bytes(10_000)
    Path("sent").write_bytes(data)
    return data
