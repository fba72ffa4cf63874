"""The two limits on a design's power: its mean, or the peak of each complex sample."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from neuralphy.arrays import Array, to_samples
from neuralphy.modem.search.geometry import energies
from neuralphy.modem.search.optimise import Loss, Ranked, descend


class PowerLimit(Protocol):
    """Points (B, M, N) meet the limit when their power, by its measure, is 1."""

    def loads(self, points: Array) -> Array:
        """What each point asks of the limit: (B, M)."""

    def fit(self, points: Array) -> Array:
        """The points, scaled to meet the limit exactly."""

    def squeeze(self, points: Array, pressure: Array, wall: Array) -> tuple[Array, Array, Array]:
        """A smooth stand-in for pressure · M · power, its gradient, and the wall's multipliers."""

    def free(self, points: Array) -> Array:
        """Unconstrained variables that `bind` turns into nearly these points."""

    def bind(self, variables: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Points within the limit, and the map from their gradient to that of the variables."""


class MeanPower:
    """A mean energy of 1/2 in each real dimension."""

    def loads(self, points: Array) -> Array:
        return energies(points)

    def fit(self, points: Array) -> Array:
        return self.bind(points - points.mean(axis=1, keepdims=True))[0]

    def squeeze(self, points: Array, pressure: Array, wall: Array) -> tuple[Array, Array, Array]:
        energy = np.einsum("bmn,bmn->b", points, points)
        return pressure * energy, 2 * pressure[:, None, None] * points, wall

    def free(self, points: Array) -> Array:
        return self.bind(points)[0]

    def bind(self, variables: Array) -> tuple[Array, Callable[[Array], Array]]:
        gain = (2 * np.mean(variables**2, axis=(1, 2), keepdims=True)) ** -0.5
        points = gain * variables

        def pull_back(gradient: Array) -> Array:
            outward = 2 * np.mean(gradient * points, axis=(1, 2), keepdims=True)
            return gain * (gradient - outward * points)

        return points, pull_back


class PeakPower:
    """No complex sample is outside the unit circle."""

    def loads(self, points: Array) -> Array:
        return _sample_powers(points).max(axis=-1)

    def fit(self, points: Array) -> Array:
        return points / np.sqrt(self.loads(points).max(axis=1))[:, None, None]

    def squeeze(self, points: Array, pressure: Array, wall: Array) -> tuple[Array, Array, Array]:
        # The least, over the wall's place t, of pressure·M·t + stiffness·Σ max(0, power - t)².
        batch, m, n = points.shape
        stiffness = 2 * m ** (-2 / n)
        powers = _sample_powers(points) + wall
        ordered = -np.sort(-powers.reshape(batch, -1))
        total = pressure[:, None] * m / (2 * stiffness)
        counts = np.arange(1, ordered.shape[1] + 1, dtype=points.dtype)
        place = ((ordered.cumsum(axis=1) - total) / counts).max(axis=1)
        excess = np.maximum(powers - place[:, None, None], 0)
        value = pressure * m * place + stiffness * np.sum(excess**2 - wall**2, axis=(1, 2))
        return value, 4 * stiffness * _each_coordinate(excess, n) * points, excess

    def free(self, points: Array) -> Array:
        # Just inside the circle, because on it the map is flat and a point could never leave.
        points = 0.995 * self.fit(points)
        radius = _each_coordinate(np.sqrt(_sample_powers(points)), points.shape[-1])
        return points / np.sinc(np.arcsin(radius) / np.pi)

    def bind(self, variables: Array) -> tuple[Array, Callable[[Array], Array]]:
        # A sample of radius r goes to radius sin(r), which reaches the circle and is smooth there.
        n = variables.shape[-1]
        radius = _each_coordinate(np.sqrt(_sample_powers(variables)), n) + 1e-30
        gain, outward = np.sin(radius) / radius, variables / radius

        def pull_back(gradient: Array) -> Array:
            along = _each_coordinate(np.add.reduceat(gradient * outward, range(0, n, 2), -1), n)
            return gain * gradient + (np.cos(radius) - gain) * along * outward

        return gain * variables, pull_back


def descend_within(limit: PowerLimit, loss: Loss, start: Array, steps: int) -> Ranked:
    """Lower `loss` over points that meet the limit."""

    def bound_loss(variables: Array) -> tuple[Array, Array]:
        points, pull_back = limit.bind(variables)
        value, gradient = loss(points)
        return value, pull_back(gradient)

    variables, losses = descend(bound_loss, limit.free(start), steps, first_move=0.01)
    return limit.bind(variables)[0], losses


def _sample_powers(points: Array) -> Array:
    samples = to_samples(points)
    return samples.real**2 + samples.imag**2


def _each_coordinate(per_sample: Array, n: int) -> Array:
    return per_sample.repeat(2, axis=-1)[..., :n]
