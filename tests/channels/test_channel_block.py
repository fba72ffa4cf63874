import numpy as np
import pytest

from neuralphy import blocks, channels
from neuralphy.errors import InputError
from support.flowgraphs import tag, through

X = (np.random.default_rng(0).normal(size=(20_001, 2)) @ [1, 1j]).astype(np.complex64)


def test_the_block_is_the_channel_and_keeps_tags():
    block = blocks.channel("saleh")
    block.set_stages("gain(3), rapp")
    y, tags = through(X, block, dtype=np.complex64, tags=[tag(12_345, "mark", 7)])
    driven = X * 10**0.15
    np.testing.assert_allclose(y, driven / (1 + np.abs(driven) ** 4) ** 0.25, atol=1e-5)
    assert tags == [(12_345, "mark", 7)]


def test_noise_does_not_repeat_between_calls():
    y, _ = through(0 * X, blocks.channel(channels.AWGN(2.0)), dtype=np.complex64)
    assert len(set(y)) == len(y)
    assert np.var(y) == pytest.approx(2.0, rel=0.03)


def test_bad_text_fails_in_the_constructor():
    with pytest.raises(InputError, match="must be one of"):
        blocks.channel("valve")
    with pytest.raises(InputError, match="n0"):
        blocks.channel("awgn")
    with pytest.raises(InputError, match="add multipath"):
        blocks.channel("rapp", doppler=1e-4)


def test_the_block_is_the_stream_and_its_tags_follow_the_clock():
    block = blocks.channel("multipath, clock_error(-5000), awgn(0.1)", seed=4, doppler=0)
    block.set_doppler(2e-4)
    y, tags = through(X, block, dtype=np.complex64, tags=[tag(20_000, "mark", 7)])
    same = channels.parse("multipath(doppler=2e-4), clock_error(-5000), awgn(0.1)")
    np.testing.assert_allclose(y, same.stream(4).process(X), atol=1e-4)
    assert tags == [(pytest.approx(20_000 / 0.995, abs=2), "mark", 7)]
