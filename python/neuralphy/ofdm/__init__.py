"""OFDM: carrier grids, channel estimators, framing and the packet receiver."""

from typing import TYPE_CHECKING

from neuralphy.lazy import exports

if TYPE_CHECKING:
    from neuralphy.ofdm.frame_format import FrameFormat
    from neuralphy.ofdm.packet import Counters, Packet
    from neuralphy.ofdm.receiver import Receiver
    from neuralphy.ofdm.transmitter import Transmitter

__all__ = ["Counters", "FrameFormat", "Packet", "Receiver", "Transmitter"]
__getattr__ = exports(
    __name__,
    {
        "Counters": "packet",
        "FrameFormat": "frame_format",
        "Packet": "packet",
        "Receiver": "receiver",
        "Transmitter": "transmitter",
    },
)
