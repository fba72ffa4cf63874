"""A differentiable model of the running link, from symbols to equalised symbols.

The symbols are shaped, pass the amplifier's AM/AM and AM/PM curve, and are matched filtered. That
is linear in the curve's values at a few knots, so least squares fits it to known symbols. The
receiver's equaliser has taken care of the echoes.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from neuralphy.arrays import Array
from neuralphy.single_carrier import Pulse

_KNOTS = 9
_SMOOTHING = 5e-3  # Few samples lie near the outer knots, so those lean on their neighbours.


class LinkModel:
    """Fitted to rows of symbols, with the peak as their unit. `n0` is the noise that it leaves."""

    def __init__(self, pulse: Pulse, sent: Sequence[Array], received: Sequence[Array]) -> None:
        self._pulse = pulse
        x, y = np.array(sent), np.array(received)
        # The receiver scales each frame by itself, and the errors of that are not the link's.
        y *= (np.sum(np.abs(x) ** 2, axis=1) / np.sum(y * x.conj(), axis=1))[:, None]

        shaped = pulse.shape(x)
        amplitudes = np.minimum(np.abs(shaped), 1)
        self._knots = np.linspace(0, amplitudes.max(), _KNOTS)
        turns = np.exp(1j * np.angle(shaped))
        hats = [np.interp(amplitudes, self._knots, row) for row in np.eye(_KNOTS)[1:]]
        # What lies beside the known symbols in their frame is unknown here.
        inner = np.s_[..., pulse.span : -pulse.span]
        terms = np.array([pulse.matched(hat * turns)[inner].reshape(-1) for hat in hats]).T
        bends = np.diff(np.eye(_KNOTS), 2, axis=0)[:, 1:] * (_SMOOTHING * len(terms) ** 0.5)
        target = y[inner].reshape(-1)
        fit = np.linalg.lstsq(np.vstack([terms, bends]), np.pad(target, (0, len(bends))), None)[0]
        self.n0 = float(np.mean(np.abs(target - terms @ fit) ** 2))
        self._outputs = torch.tensor(np.pad(fit, (1, 0)), dtype=torch.complex64)

    def __call__(self, symbols: Tensor) -> Tensor:
        """Complex symbols of any shape, sent in a ring, to what arrives without the noise."""
        rate, count = self._pulse.samples_per_symbol, symbols.numel()
        times = np.arange(-self._pulse.delay, self._pulse.delay + 1) % (count * rate)
        taps = torch.from_numpy(np.bincount(times, self._pulse.taps, count * rate)).float()
        response = torch.fft.fft(taps).real
        shaped = torch.fft.ifft(torch.fft.fft(symbols.flatten()).repeat(rate) * response)

        # Beyond the amplitudes that were seen the output stays, which is the cautious guess.
        amplitudes = (shaped.real.square() + shaped.imag.square() + 1e-20).sqrt()
        places = (amplitudes / self._knots[1]).clamp(max=_KNOTS - 1 - 1e-4)
        below = places.detach().long()
        outputs = self._outputs[below] + (places - below) * self._outputs.diff()[below]
        spectrum = torch.fft.fft(shaped * (outputs / amplitudes)) * response
        return (torch.fft.ifft(spectrum.view(rate, count).sum(0)) / rate**2).view(symbols.shape)
