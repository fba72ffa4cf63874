"""From a frame's symbols to its samples."""

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.link.codec import Mode
from neuralphy.link.level import checked_level, within_full_scale
from neuralphy.link.waveform import Modulator
from neuralphy.modem import Modem
from neuralphy.single_carrier.layout import layout_for
from neuralphy.single_carrier.predistortion import TrainedTransmitter
from neuralphy.single_carrier.pulse import Pulse


class SingleCarrierModulator(Modulator):
    """`level` is the RMS amplitude. A trained transmitter sets its own, by its predistorter."""

    def __init__(self, pulse: Pulse, level: float | None) -> None:
        self._pulse, self._level, self._is_level_given = pulse, checked_level(level), bool(level)

    def modulate(self, mode: Mode, header: Array, payload: Array, cells: Array) -> list[Array]:
        layout, modem = layout_for(mode), mode.modem
        symbols = layout.frames(header, payload[:, : cells.max()], cells)
        if isinstance(modem, TrainedTransmitter):
            check_pulse(modem, self._pulse)
            if self._is_level_given:
                raise InputError(f"{modem.name} was trained with its own level, so give none")
            samples = modem.predistorter.process(self._pulse.shape(symbols))
        else:
            samples = self._pulse.shape(symbols * np.float32(self._level))
            within_full_scale(samples)
        lengths = self._pulse.length(layout.length(cells))
        return [burst[:length] for burst, length in zip(samples, lengths.tolist(), strict=True)]


def pulse_of(modem: Modem) -> Pulse:
    """The pulse that a modem was trained with, or else the default."""
    if isinstance(modem, TrainedTransmitter):
        return Pulse(modem.oversampling, modem.rolloff)
    return Pulse()


def check_pulse(modem: Modem, pulse: Pulse) -> None:
    if isinstance(modem, TrainedTransmitter) and (own := pulse_of(modem)) != pulse:
        raise InputError(
            f"{modem.name} was trained for {own.samples_per_symbol} samples a symbol and a "
            f"roll-off of {own.rolloff:g}, not for {pulse.samples_per_symbol} and {pulse.rolloff:g}"
        )
