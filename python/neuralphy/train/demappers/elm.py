"""The online extreme learning machine.

After Liu, Mei, Zhang, Ma and Wei, "Online Extreme Learning Machine-Based Channel Estimation and
Equalization for OFDM Systems": a hidden layer that is random and stays so, and output weights
that least squares updates as symbols come. Ours is real-valued, on I and Q, because a layer that
is analytic in the complex sample cannot undo I/Q imbalance.
"""

import numpy as np

from neuralphy.models import Layer, Network
from neuralphy.modem import Modem, NeuralModem
from neuralphy.train.demappers.known import Known, loss

_UNITS_A_DIMENSION = 16
_INPUT_SCALE = 0.4
_RIDGE = 1e-4
_CALIBRATION = 1024
_CONFIDENCES = (1.0, 0.8, 0.6, 0.45, 0.3, 0.15, 0.05)


class ExtremeLearningMachine:
    """An equaliser x̂ = B·(1, tanh(Wy + b)), and then the nearest point.

    It keeps ZᵀZ for Z = [1, hidden units, x], which is recursive least squares in information
    form. `first` fixes the scale of the input.
    """

    def __init__(self, modem: Modem, first: Known, rng: np.random.Generator) -> None:
        self._points = modem.points
        self._x = modem.points - modem.points.mean(axis=0)
        self._x /= np.sqrt(np.mean(self._x**2))
        self._units = _UNITS_A_DIMENSION * max(2, modem.n)
        y = first.y[:, : modem.n]
        self._power = y.var(axis=0).mean()
        self._recent = first[:0]
        weight = rng.standard_normal((self._units, modem.n))
        weight *= _INPUT_SCALE / np.sqrt(self._power * modem.n / 2)
        bias = rng.uniform(-1, 1, self._units) - weight @ y.mean(axis=0)
        self._hidden = Layer(weight, bias, "tanh")
        self._gram = np.zeros((1 + self._units + modem.n,) * 2)

    def add(self, known: Known, weight: float = 1.0) -> None:
        """Count symbols in; or, with a weight of -1, out again."""
        if weight > 0:
            self._recent = Known.join([self._recent, known])[-_CALIBRATION:]
        y = known.y[:, : self._x.shape[1]]
        hidden = np.tanh(y @ self._hidden.weight.T + self._hidden.bias)
        z = np.column_stack([np.ones(len(known)), hidden, self._x[known.labels]])
        self._gram += weight * (z.T @ z)

    def modem(self, n0: float) -> NeuralModem:
        """The fit. `n0` is the noise that it was made at if that is known, and otherwise zero."""
        k, n, count = 1 + self._units, self._x.shape[1], self._gram[0, 0]
        cross, energy = self._gram[:k, k:], np.trace(self._gram[k:, k:])
        output = np.linalg.solve(self._gram[:k, :k] + _RIDGE * np.eye(k), cross)
        error = (energy - np.sum(output * cross)) / (n * count) * (count + k) / max(count - k, 1)
        error = max(error, 1e-6)
        # Least squares gives x̂ = gain·x + e, with var(e) = gain·error; so these are -|e|²/2var(e).
        gain = max(1 - error, 1e-3)
        weights, biases = self._x / error, -gain * np.sum(self._x**2, axis=1) / (2 * error)
        equaliser = [self._hidden, Layer(output[1:].T.copy(), output[0])]
        n0 = n0 or 2 * error * self._power
        # The errors of a nonlinear equaliser are not Gaussian, so its confidence is measured.
        candidates = (
            NeuralModem(self._points, Network([*equaliser, Layer(s * weights, s * biases)]), n0)
            for s in _CONFIDENCES
        )
        return min(candidates, key=lambda modem: loss(modem, n0, self._recent))
