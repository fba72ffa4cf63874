"""What the two ends of a link agree on."""

from numpy.typing import ArrayLike

from neuralphy.coding import CODES
from neuralphy.errors import integer, one_of
from neuralphy.link.codec import Mode
from neuralphy.link.packet_codec import PacketCodec
from neuralphy.models import ModelLike, resolve
from neuralphy.modem import psk
from neuralphy.ofdm.frame_map import FrameMap, Preamble
from neuralphy.ofdm.layout import (
    OCCUPIED_CARRIERS,
    PILOT_CARRIERS,
    PILOT_SYMBOLS,
    CarrierSets,
    Layout,
    PilotSets,
)
from neuralphy.ofdm.own_frame import OwnFrame
from neuralphy.ofdm.stock_codec import StockCodec
from neuralphy.ofdm.waveform import OfdmFormat


class FrameFormat(OfdmFormat):
    """The frame of `digital.ofdm_tx`, from the same arguments; or our own, given a modem or a code.

    `code` is one of `coding.CODES`, such as "none", the convolutional "3/4", or "ldpc-1/2". With a
    code and no modem, the modem is Gray PSK of `bps_payload` bits. Our own frame does not use
    `bps_header` or `scramble_bits`.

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
        self.layout = layout = Layout(
            fft_len,
            cp_len,
            occupied_carriers,
            pilot_carriers,
            pilot_symbols,
            sync_word1,
            sync_word2,
        )
        code = one_of("code", "none" if code is None else code, CODES)
        self.is_stock = modem is None and code == "none"
        if self.is_stock:
            stock = StockCodec(layout.first_set_size, bps_header, bps_payload, scramble_bits)
            period, checked = layout.fft_len // 2, stock.header_is_checked
            self.preambles = (
                Preamble(layout.sync_words, 1, period, (1,), header_is_checked=checked),
            )
            self._stock_map = FrameMap(layout, self.preambles[0], 1)
            super().__init__(stock, stock.header_modem, stock.modem, code)
        else:
            if modem is None:
                modem = psk(2 ** integer("without a modem, bps_payload", bps_payload, 1, 3))
            self._own = OwnFrame(layout)
            self.preambles = self._own.preambles
            codec = PacketCodec(layout.first_set_size)
            super().__init__(codec, psk(2), resolve(modem, "modem"), code)

    def frame_map(self, mode: Mode) -> FrameMap:
        return self._stock_map if self.is_stock else self._own.frame_map(mode)
