"""The OFDM packet blocks, which take the place of `digital.ofdm_tx` and `digital.ofdm_rx`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neuralphy.arrays import Seed
from neuralphy.blocks.packet_rx import PacketReceiver
from neuralphy.blocks.packet_tx import PacketTransmitter
from neuralphy.files import PathLike
from neuralphy.link import Receiver, Transmitter
from neuralphy.models import ModelLike
from neuralphy.ofdm.estimators import EstimatorLike
from neuralphy.ofdm.frame_format import FrameFormat
from neuralphy.ofdm.layout import (
    OCCUPIED_CARRIERS,
    PILOT_CARRIERS,
    PILOT_SYMBOLS,
    CarrierSets,
    PilotSets,
)

_SCRAMBLER_SEED = 0x7F


class _StockSettings:
    """The public attributes of the stock blocks."""

    def _describe(
        self,
        fft_len: int,
        cp_len: int,
        occupied_carriers: CarrierSets,
        pilot_carriers: CarrierSets,
        pilot_symbols: PilotSets,
        bps_header: int,
        bps_payload: int,
        sync_word1: Any,
        sync_word2: Any,
        scramble_bits: bool,
        drawn: Any,
    ) -> None:
        self.fft_len, self.cp_len = fft_len, cp_len
        self.occupied_carriers = occupied_carriers
        self.pilot_carriers, self.pilot_symbols = pilot_carriers, pilot_symbols
        self.bps_header, self.bps_payload = bps_header, bps_payload
        self.scramble_seed = _SCRAMBLER_SEED if scramble_bits else 0
        # The layout holds its words in single precision, and stock's are equal only in double.
        signs = np.sign(drawn.real).astype(float)
        self.sync_word1 = signs[0] * np.sqrt(2) if sync_word1 is None else sync_word1
        self.sync_word2 = list(signs[1].astype(complex) if sync_word2 is None else sync_word2)
        self.sync_words = [self.sync_word1, self.sync_word2][: len(drawn)]


class ofdm_tx(PacketTransmitter, _StockSettings):
    """Packets to OFDM bursts, in place of `digital.ofdm_tx`, whose arguments come first.

    With those alone the frame is stock's; a `modem` or a `code` chooses our own, whose modem and
    code can change with each packet. With `burst_tags=False` the samples and tags are stock's too.
    See `PacketTransmitter` for the ports and tags, and `neuralphy.link.Transmitter` for `level`
    and `test_pattern`. `debug_log` logs each packet, and writes no files.
    """

    def __init__(
        self,
        fft_len: int = 64,
        cp_len: int = 16,
        packet_length_tag_key: str = "packet_length",
        occupied_carriers: CarrierSets = OCCUPIED_CARRIERS,
        pilot_carriers: CarrierSets = PILOT_CARRIERS,
        pilot_symbols: PilotSets = PILOT_SYMBOLS,
        bps_header: int = 1,
        bps_payload: int = 1,
        sync_word1: ArrayLike | None = None,
        sync_word2: ArrayLike | None = None,
        rolloff: int = 0,
        debug_log: bool = False,
        scramble_bits: bool = False,
        modem: ModelLike | None = None,
        code: str | None = None,
        level: float | None = None,
        burst_tags: bool = True,
        test_pattern: bool = False,
    ) -> None:
        carriers = fft_len, cp_len, occupied_carriers, pilot_carriers, pilot_symbols
        stock = *carriers, bps_header, bps_payload, sync_word1, sync_word2, scramble_bits
        format = FrameFormat(*stock, modem, code)
        transmitter = Transmitter(format, rolloff, level, test_pattern)
        super().__init__("ofdm_tx", transmitter, packet_length_tag_key, burst_tags, debug_log)
        self._describe(*stock, format.layout.sync_words)


class ofdm_rx(PacketReceiver, _StockSettings):
    """OFDM bursts to packets, in place of `digital.ofdm_rx`, whose arguments come first.

    With those alone the frame is stock's; a `modem` or a `code` chooses our own, whose header then
    names the code, and picks among `modem` and `modems`. There is an input for each of `antennas`.
    `estimator` is as in `neuralphy.ofdm.estimators.estimator_for`. See `PacketReceiver` for the
    rest. `debug_log` logs each packet, and writes no files. `frame_length_tag_key` is not needed.
    """

    def __init__(
        self,
        fft_len: int = 64,
        cp_len: int = 16,
        frame_length_tag_key: str = "frame_length",
        packet_length_tag_key: str = "packet_length",
        packet_num_tag_key: str = "packet_num",
        occupied_carriers: CarrierSets = OCCUPIED_CARRIERS,
        pilot_carriers: CarrierSets = PILOT_CARRIERS,
        pilot_symbols: PilotSets = PILOT_SYMBOLS,
        bps_header: int = 1,
        bps_payload: int = 1,
        sync_word1: ArrayLike | None = None,
        sync_word2: ArrayLike | None = None,
        debug_log: bool = False,
        scramble_bits: bool = False,
        modem: ModelLike | None = None,
        code: str | None = None,
        estimator: EstimatorLike = "auto",
        sample_rate: float | None = None,
        adapt: str | None = None,
        save_path: PathLike | None = None,
        force: bool = False,
        seed: Seed = 0,
        antennas: int = 1,
        modems: Iterable[ModelLike] = (),
    ) -> None:
        carriers = fft_len, cp_len, occupied_carriers, pilot_carriers, pilot_symbols
        stock = *carriers, bps_header, bps_payload, sync_word1, sync_word2, scramble_bits
        format = FrameFormat(*stock, modem, code)
        receiver = Receiver(format, estimator, sample_rate, antennas=antennas, modems=modems)
        keys = packet_length_tag_key, packet_num_tag_key
        super().__init__("ofdm_rx", receiver, *keys, debug_log, adapt, save_path, force, seed)
        self._describe(*stock, format.layout.sync_words)
        self.frame_length_tag_key = frame_length_tag_key
