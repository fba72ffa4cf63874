"""Other models that fit a measurement as well as the chosen one, to train through beside it.

A measurement shows little of the response outside its own band, which is where a predistorter
acts. Models that agree on the measurement differ there, so training through all of them keeps the
predistorter from relying on what was not measured.
"""

import numpy as np
import torch
from torch import Tensor

from neuralphy.arrays import Array
from neuralphy.channels.base import power
from neuralphy.train.amplifiers.identification import MARGIN, Measurement, nmse_db
from neuralphy.train.amplifiers.layers import spectrum, tensor
from neuralphy.train.amplifiers.polynomial import TERMS, MemoryPolynomial, filters

_RIDGES = (1e-12, 1e-9, 1e-5)  # From plain least squares to a fit that is held small.
_AS_GOOD_DB = 1.0


def credible_polynomials(measurement: Measurement, wanted: Array, driven: Array) -> list[Array]:
    """The weights of memory polynomials that the measurement cannot rule out.

    There are none if the classical model explains it, since that has far fewer weights. `driven`
    is `wanted` behind the classical inverse. A fit by which that does harm has fitted only noise.
    """
    found, x, y = measurement.identified, measurement.x, measurement.y
    if found.is_classical:
        return []
    # The record is taken to repeat, as a generator plays it. Its seam then ties the fits down.
    measured, inner = MemoryPolynomial(np.pad(x, MARGIN, "wrap")), np.s_[MARGIN:-MARGIN]
    fits = measured.fits(np.pad(y, MARGIN), np.pad(np.ones(len(x), bool), MARGIN), _RIDGES)
    limit = found.nmse_db + _AS_GOOD_DB
    fits = [w for w in fits if nmse_db(measured(w)[inner][inner], y[inner]) < limit]
    plain, predistorted = MemoryPolynomial(wanted), MemoryPolynomial(driven)
    return [
        w
        for w in fits
        if nmse_db(predistorted(w)[inner], wanted[inner]) < nmse_db(plain(w)[inner], wanted[inner])
    ]


class Polynomials:
    """Memory polynomials in torch: rows (rows, n) that repeat, to (polynomials, rows, n)."""

    def __init__(self, fits: list[Array], n: int) -> None:
        responses = [torch.stack([spectrum(tensor(t), n) for t in filters(w)]) for w in fits]
        self._responses = torch.stack(responses).permute(2, 0, 1).contiguous()

    def __call__(self, v: Tensor) -> Tensor:
        amplitudes = (power(v) + 1e-20).sqrt()
        terms = v * torch.stack([amplitudes.roll(lag, -1) ** order for order, lag, _ in TERMS])
        spectra = self._responses @ torch.fft.fft(terms).permute(2, 0, 1)
        outputs: Tensor = torch.fft.ifft(spectra.permute(1, 2, 0))
        return outputs
