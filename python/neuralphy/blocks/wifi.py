"""The 802.11a/g/p packet blocks."""

from neuralphy.blocks.packet_rx import PacketReceiver
from neuralphy.blocks.packet_tx import PacketTransmitter
from neuralphy.link import Receiver, Transmitter
from neuralphy.ofdm.estimators import EstimatorLike
from neuralphy.wifi import SAMPLE_RATE, FrameFormat

_WINDOW = 2  # The standard's window overlaps neighbouring symbols by one sample.


class wifi_tx(PacketTransmitter):
    """PSDUs, which end in their FCS, to 802.11a/g/p frames at a sample rate of `bandwidth`.

    `rate` is in Mb/s at that bandwidth, and `level` is the RMS amplitude, 0.2 by default. See
    `PacketTransmitter` for the ports and tags, and `neuralphy.link.Transmitter` for `test_pattern`.
    """

    def __init__(
        self,
        rate: float | None = None,
        bandwidth: float = SAMPLE_RATE,
        level: float | None = None,
        packet_length_tag_key: str = "packet_length",
        burst_tags: bool = True,
        debug_log: bool = False,
        test_pattern: bool = False,
    ) -> None:
        self._wifi = FrameFormat(rate, bandwidth)
        transmitter = Transmitter(self._wifi, _WINDOW, level, test_pattern)
        super().__init__("wifi_tx", transmitter, packet_length_tag_key, burst_tags, debug_log)

    def set_rate(self, rate: float) -> None:
        """Send the next frames at another rate. Safe while running."""
        self.transmitter.mode = self._wifi.mode_at(rate)


class wifi_rx(PacketReceiver):
    """Samples at a rate of `bandwidth` to the 802.11a/g/p frames that pass their FCS.

    A packet is the PSDU, with its FCS. There is an input for each of `antennas`. Frames of later
    standards are counted as foreign. See `PacketReceiver` for the ports and tags.
    """

    def __init__(
        self,
        bandwidth: float = SAMPLE_RATE,
        estimator: EstimatorLike = "auto",
        antennas: int = 1,
        packet_length_tag_key: str = "packet_length",
        debug_log: bool = False,
    ) -> None:
        format = FrameFormat(bandwidth=bandwidth)
        receiver = Receiver(format, estimator, bandwidth, antennas=antennas)
        super().__init__("wifi_rx", receiver, packet_length_tag_key, debug_log=debug_log)
