"""OFDM as a waveform of the link. A subclass says what its frames look like."""

from abc import abstractmethod
from typing import Any

from neuralphy.errors import InputError
from neuralphy.link.codec import Mode
from neuralphy.link.waveform import Format
from neuralphy.modem import Modem
from neuralphy.ofdm.estimators import EstimatorLike
from neuralphy.ofdm.frame_map import FrameMap, Preamble
from neuralphy.ofdm.layout import Layout
from neuralphy.ofdm.modulator import OfdmModulator
from neuralphy.ofdm.reception.demodulator import OfdmDemodulator


class OfdmFormat(Format):
    layout: Layout
    preambles: tuple[Preamble, ...]
    """All that a receiver looks for. The channel is estimated on the first one's carriers."""

    @abstractmethod
    def frame_map(self, mode: Mode) -> FrameMap:
        """Where the cells of this mode's frames lie."""

    def header_cells(self, mode: Mode) -> int:
        return len(self.frame_map(mode).header_places)

    def length(self, mode: Mode, cells: Any) -> Any:
        return self.frame_map(mode).symbols(cells) * self.layout.symbol_len

    def modulator(self, rolloff: int, level: float | None) -> OfdmModulator:
        return OfdmModulator(self.layout, self.frame_map, rolloff, level, self.is_stock)

    def demodulator(
        self, antennas: int, estimator: EstimatorLike, stages: frozenset[str]
    ) -> OfdmDemodulator:
        return OfdmDemodulator(
            self.layout, self.preambles, self.frame_map, antennas, estimator, stages
        )

    def check_network(self, modem: Any, antennas: int) -> None:
        ours = self.layout.fft_len, antennas
        if hasattr(modem, "frame_llrs") and (modem.fft_len, modem.antennas) != ours:
            raise InputError(
                f"{modem.name} was imported for fft_len={modem.fft_len} and "
                f"antennas={modem.antennas}, but this receiver has {ours[0]} and {ours[1]}"
            )

    def uses_decoder_of(self, modem: Modem) -> bool:
        return modem.for_carriers
