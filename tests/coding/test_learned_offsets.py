import numpy as np
import pytest
import torch

from neuralphy.coding import LDPC
from neuralphy.train.codes import learn_offsets
from neuralphy.train.codes.unrolled import UnrolledDecoder


@pytest.mark.parametrize(("k", "n"), [(500, 1500), (4000, 6000)])
def test_training_sees_the_decoder_that_is_shipped(k, n):
    code = LDPC(k, n, iterations=2)
    mean = 5 * code.rate
    llrs = np.random.default_rng(0).normal(-mean, np.sqrt(2 * mean), (2, n)).astype(np.float32)
    offsets = torch.tensor(code.offsets).float()
    _, unrolled = UnrolledDecoder(code.graph).posteriors(torch.tensor(llrs), offsets, 2)
    native = code.decode_soft(llrs).llrs
    assert np.std(unrolled.numpy() - native) < 0.2 * np.std(native - llrs)


def test_a_few_steps_move_the_offsets_within_their_range():
    offsets = learn_offsets(steps=6)
    assert len(np.unique(offsets, axis=0)) > 1
    LDPC(100, 200, offsets=offsets)
