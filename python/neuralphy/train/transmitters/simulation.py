"""The single-carrier link in torch, from labels to the bits that a code must make up for."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from neuralphy.arrays import Array, to_bits
from neuralphy.channels.base import power
from neuralphy.channels.noise import complex_normal
from neuralphy.models.cascade import Cascade
from neuralphy.single_carrier.pulse import Pulse
from neuralphy.train.amplifiers.layers import TrainableCascade, tensor

SYMBOLS = 512
"""The symbols in a row. A row is taken to repeat, so it has no ends."""

_EQUALISER_REACH = 8
_RECEIVER_PASSBAND, _MOST_HIDDEN = 0.38, 30


class Design(nn.Module):
    """What is learned: the points, the level and the predistorter; and the receiver's equaliser.

    The equaliser stands for the one that the real receiver fits to each frame, and is not kept.
    """

    def __init__(self, points: Array, predistorter: Cascade) -> None:
        super().__init__()
        self.points = nn.ParameterList([torch.tensor(points, dtype=torch.float32)])
        self.level = nn.ParameterList([torch.zeros(())])
        self.predistorter = TrainableCascade(predistorter)
        self.equaliser = nn.ParameterList([torch.zeros(2 * _EQUALISER_REACH + 1, 2)])

    def constellation(self) -> Tensor:
        """Complex (M,), at unit mean energy and with no mean, which would look like DC."""
        points = torch.view_as_complex(self.points[0] - self.points[0].mean(0))
        return points * power(points).mean().rsqrt()


@dataclass(frozen=True)
class Arrival:
    """Symbols behind the matched filter, without the noise, and scaled to lie on the points."""

    labels: Tensor
    points: Tensor
    symbols: Tensor
    noise_gain: Tensor
    """The symbols' noise power, for noise of unit power in a sample."""
    out_of_band: Tensor
    """The share of the amplifier's output power that lies beyond the pulse's band."""

    def bits_lost(self, n0: float, noise: Tensor) -> Tensor:
        """The bits a symbol less the GMI, for a receiver that takes distortion to be noise.

        `noise` has unit power. It is tried with both signs, which steadies the gradient.
        """
        m = len(self.points)
        variance = n0 * self.noise_gain + power(self.symbols - self.points[self.labels]).mean()
        noise = noise * (n0 * self.noise_gain).sqrt()
        y = torch.view_as_real(torch.cat([self.symbols + noise, self.symbols - noise]))
        scores = (
            y @ (2 / variance * torch.view_as_real(self.points).T) - power(self.points) / variance
        )
        ones = torch.from_numpy(to_bits(np.arange(m), m.bit_length() - 1)).float()
        values = torch.cat([1 - ones, ones], 1)
        # Far smaller numbers than this would be subnormal, and many times slower.
        scores = (scores - scores.detach().amax(1, keepdim=True)).clamp(min=-50)
        chances = scores.softmax(1) @ values
        return -(chances.log2() * values[self.labels.repeat(2)]).sum(1).mean()


class Simulation:
    """Pulse shaping, the converter's limit, a model of the amplifier, and the matched filter.

    `output_filter` is the last filter within that model. Near half the sample rate its loss is
    likely that of the receiver that measured it, so power that it hides there is counted as spilt.
    """

    def __init__(self, pulse: Pulse, amplifier: Cascade, output_filter: Array) -> None:
        self._rate = pulse.samples_per_symbol
        length = SYMBOLS * self._rate
        taps = np.roll(np.pad(pulse.taps, (0, length - len(pulse.taps))), -pulse.delay)
        self._response = tensor(np.fft.fft(taps))
        frequencies = np.abs(np.fft.fftfreq(length, 1))
        gains, beyond = (
            np.abs(np.fft.fft(output_filter, length)) ** 2,
            frequencies > pulse.band_edge,
        )
        losses = np.clip(gains[~beyond].mean() / (gains + 1e-30), 1, _MOST_HIDDEN)
        weights = beyond * np.where(frequencies > _RECEIVER_PASSBAND, losses, 1)
        self._beyond = torch.from_numpy(weights).float()
        self._amplifier = TrainableCascade(amplifier).requires_grad_(False)

    def __call__(self, design: Design, labels: Tensor) -> Arrival:
        """What arrives for `labels` (rows, SYMBOLS)."""
        points = design.constellation()
        sent = points[labels]
        shaped = torch.fft.ifft(torch.fft.fft(sent).repeat(1, self._rate) * self._response)
        driven = torch.view_as_real(design.predistorter(shaped * design.level[0].exp()))
        spectrum = torch.fft.fft(self._amplifier(torch.view_as_complex(driven.clamp(-1, 1))))
        density = power(spectrum).sum(0)

        matched = (spectrum * self._response).unflatten(1, (self._rate, SYMBOLS)).sum(1)
        taps = torch.view_as_complex(design.equaliser[0])
        taps = nn.functional.pad(taps, (0, SYMBOLS - len(taps))).roll(-_EQUALISER_REACH)
        equaliser = 1 + torch.fft.fft(taps)
        symbols = torch.fft.ifft(matched * equaliser) / self._rate**2
        gain = (symbols * sent.conj()).mean() / power(sent).mean()
        return Arrival(
            labels.flatten(),
            points,
            (symbols / gain).flatten(),
            power(equaliser).mean() / (self._rate * power(gain)),
            density @ self._beyond / density.sum(),
        )


def draw(m: int, symbols: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Labels (rows, SYMBOLS) that use every point equally, and noise for each."""
    count = SYMBOLS * math.ceil(max(symbols, m) / SYMBOLS)
    labels = torch.from_numpy(rng.permutation(count) % m).reshape(-1, SYMBOLS)
    return labels, torch.from_numpy(complex_normal(rng, (count,)))
