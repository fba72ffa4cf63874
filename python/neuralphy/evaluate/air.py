"""A link's bursts on their way to the receiver's antennas."""

import numpy as np
from scipy import fft

from neuralphy.arrays import Array, phasors
from neuralphy.channels import AWGN, CarrierOffset, Chain, Fading, Rayleigh, Tone, with_doppler
from neuralphy.channels.multipath import Multipath
from neuralphy.channels.profiles import PROFILES
from neuralphy.errors import InputError

MARGIN = 250
"""The idle samples on each side of a burst, which also bound the ensemble's delays."""


class Air:
    """The stages of `chain`, then the ensemble `multipath`, a random phase and a carrier offset.

    The stages ahead of the first fading are the transmitter's, so all antennas share them. From
    there on each antenna has its own draws. Tones come from elsewhere: they join after the
    ensemble, and go on between the bursts. `doppler` and `carrier_offset` are in cycles a sample.
    """

    def __init__(
        self,
        chain: Chain,
        multipath: Multipath | None,
        carrier_offset: float,
        doppler: float | None,
        antennas: int,
    ) -> None:
        if not isinstance(multipath, Multipath | None):
            raise InputError("a link needs delay profiles; measured responses serve estimators")
        if multipath:
            _check_delays(multipath)
        fades = any(isinstance(stage, Fading) for stage in chain.stages)
        self.chain = with_doppler(chain, doppler) if fades or not multipath else chain
        self._multipath, self._doppler, self._antennas = multipath, doppler or 0.0, antennas
        self._offset = CarrierOffset(carrier_offset)
        stages = [stage for stage in self.chain.stages if not isinstance(stage, Tone)]
        own = [isinstance(stage, Fading | Rayleigh | AWGN) for stage in stages]
        split = [*own, True].index(True)
        self._shared, self._own = Chain(*stages[:split]), Chain(*stages[split:])
        self._tones = Chain(*(stage for stage in self.chain.stages if isinstance(stage, Tone)))

    def slot(self, burst: int) -> int:
        """The samples from one burst to the next."""
        return burst + self.chain.memory + 2 * MARGIN

    def __call__(self, bursts: Array, gain: float, rng: np.random.Generator) -> Array:
        """(bursts, samples) to (antennas, samples). `gain` applies before the tones join."""
        slots = np.pad(bursts, ((0, 0), (MARGIN, MARGIN + self.chain.memory)))
        slots = self._shared.bursts(slots, rng).repeat(self._antennas, axis=0)
        slots = self._through_ensemble(self._own.bursts(slots, rng), rng)
        slots = slots * (gain * phasors(rng.random((len(slots), 1))))
        streams = slots.reshape(len(bursts), self._antennas, -1).swapaxes(0, 1)
        return self._tones.bursts(
            self._offset.bursts(streams.reshape(self._antennas, -1), rng), rng
        )

    def _through_ensemble(self, slots: Array, rng: np.random.Generator) -> Array:
        if self._multipath is None:
            return slots
        if self._doppler or self._antennas > 1:
            packets = slots.reshape(-1, self._antennas, slots.shape[1])
            return np.concatenate(
                [self._multipath.fading(rng, self._doppler).bursts(rows, rng) for rows in packets]
            )
        # A still channel is a product of spectra, which is many times quicker.
        size = fft.next_fast_len(slots.shape[1])
        responses = fft.ifftshift(self._multipath.responses(size, len(slots), rng), 1)
        return fft.ifft(fft.fft(slots, size) * responses)


def _check_delays(multipath: Multipath) -> None:
    profiles = [PROFILES[name] for name in multipath.profiles]
    last_ns = max(max(p.delays) * (multipath.spread_ns[1] if p.scalable else 1) for p in profiles)
    first, last = multipath.offset[0], multipath.offset[1] + last_ns * 1e-9 * multipath.sample_rate
    if first < -MARGIN or last > MARGIN:
        raise InputError(
            f"a link's paths may be at most {MARGIN} samples early or late, but this profile, "
            f"delay spread and offset give {first:.4g} to {last:.4g}"
        )
