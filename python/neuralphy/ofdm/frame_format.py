"""What the two ends of a link agree on."""

from numpy.typing import ArrayLike

from neuralphy.coding import CODES
from neuralphy.errors import InputError, integer, one_of
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import Modem, psk
from neuralphy.ofdm.framing.base import Framing
from neuralphy.ofdm.framing.own import OwnFraming
from neuralphy.ofdm.framing.stock import StockFraming
from neuralphy.ofdm.layout import (
    OCCUPIED_CARRIERS,
    PILOT_CARRIERS,
    PILOT_SYMBOLS,
    CarrierSets,
    Layout,
    PilotSets,
)


class FrameFormat:
    """The frame of `digital.ofdm_tx`, from the same arguments; or our own, given a modem or a code.

    `code` is "none", "1/2", "2/3" or "3/4". With a code and no modem, the modem is Gray PSK of
    `bps_payload` bits. Our own frame does not use `bps_header` or `scramble_bits`.

    >>> FrameFormat(bps_payload=2).samples(96), FrameFormat(modem="qam-64", code="3/4").samples(96)
    (960, 800)
    """

    def __init__(
        self,
        fft_len: int = 64,
        cp_len: int = 16,
        occupied_carriers: CarrierSets = OCCUPIED_CARRIERS,
        pilot_carriers: CarrierSets = PILOT_CARRIERS,
        pilot_symbols: PilotSets = PILOT_SYMBOLS,
        bps_header: int = 1,
        bps_payload: int = 1,
        sync_word1: ArrayLike | None = None,
        sync_word2: ArrayLike | None = None,
        scramble_bits: bool = False,
        modem: ModelLike | None = None,
        code: str | None = None,
    ) -> None:
        self.layout = Layout(
            fft_len,
            cp_len,
            occupied_carriers,
            pilot_carriers,
            pilot_symbols,
            sync_word1,
            sync_word2,
        )
        self.code = one_of("code", "none" if code is None else code, CODES)
        self.is_stock = modem is None and self.code == "none"
        self.framing: Framing
        self.modem: Modem
        if self.is_stock:
            self.framing = StockFraming(self.layout, bps_header, bps_payload, scramble_bits)
            self.modem = self.framing.modem
        else:
            if modem is None:
                modem = psk(2 ** integer("without a modem, bps_payload", bps_payload, 1, 3))
            self.modem = resolve(modem, "modem")
            self.framing = OwnFraming(self.layout, self.modem, CODES.index(self.code))
        self.max_bytes = self.framing.largest_size()

    def checked_size(self, size: int) -> int:
        if not 1 <= size <= self.max_bytes:
            frame = "the stock frame" if self.is_stock else "a frame"
            raise InputError(
                f"a packet of {size:,} bytes cannot be sent: {frame} holds 1 to {self.max_bytes:,}"
            )
        return size

    def samples(self, size: int) -> int:
        """The length of the frame for a packet of `size` bytes."""
        symbols = self.framing.symbol_count(self.checked_size(size), self.framing.code)
        return int(symbols) * self.layout.symbol_len
