"""How a sweep uses a channel: the sweep adds the white noise, and a fade lasts a whole unit."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.channels import Chain, ChannelLike, Rayleigh, parse


def before_noise(channel: ChannelLike) -> Chain:
    """The stages ahead of the sweep's own noise. The text "awgn" means none."""
    return Chain() if isinstance(channel, str) and channel.lower() == "awgn" else parse(channel)


def describe(chain: Chain, *more: str) -> str:
    return ", ".join(filter(None, [str(chain), *more, "awgn"]))


def transmit(
    chain: Chain, units: Array, rng: np.random.Generator, by_sample: bool = False
) -> tuple[Array, Array]:
    """What becomes of complex (units, samples), and each unit's fade, (units, 1) or (1, 1).

    With `by_sample`, what else is random changes from sample to sample and not from unit to unit.
    """
    fades = np.ones((1, 1), np.complex64)
    for stage in chain.stages:
        if isinstance(stage, Rayleigh):
            fade = stage(np.ones((len(units), 1), np.complex64), rng)
            units, fades = units * fade, fades * fade
        else:
            units = stage(units.reshape(-1) if by_sample else units, rng).reshape(units.shape)
    return units, fades
