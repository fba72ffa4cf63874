import numpy as np
import pytest

from neuralphy import link, ofdm, wifi


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "format", [ofdm.FrameFormat(), ofdm.FrameFormat(modem="qpsk"), wifi.FrameFormat(6)]
)
@pytest.mark.parametrize(("level", "spike"), [(1, 1e11), (1e-4, 1e6), (1e-4, 1e11), (1e-10, 1e6)])
def test_huge_samples_cost_only_the_frames_that_they_hit(format, level, spike):
    """Integers that are read as floats give such samples, and so does a damaged file."""
    rng = np.random.default_rng(0)
    payloads = [rng.bytes(100) for _ in range(12)]
    bursts = link.Transmitter(format, level=0.2).bursts(payloads)
    clean = np.concatenate([np.pad(burst, 200) for burst in bursts]) * np.float32(level)
    damaged = clean.copy()
    damaged[rng.integers(len(clean), size=12)] = spike
    receiver = link.Receiver(format)
    receiver.process(np.pad(damaged, (0, 5000)))
    found = receiver.counters.found
    receiver.process(clean)
    receiver.flush()
    assert receiver.counters.found == found + 12
