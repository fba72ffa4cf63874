"""OFDM: carrier grids, channel estimators, framing and the packet receiver."""

from typing import TYPE_CHECKING

from neuralphy.lazy import exports

if TYPE_CHECKING:
    from neuralphy.link.receiver import Receiver
    from neuralphy.link.results import Counters, Packet
    from neuralphy.link.transmitter import Transmitter
    from neuralphy.ofdm.frame_format import FrameFormat

__all__ = ["Counters", "FrameFormat", "Packet", "Receiver", "Transmitter"]
__getattr__ = exports(
    __name__,
    {
        "Counters": ".link",
        "FrameFormat": "frame_format",
        "Packet": ".link",
        "Receiver": ".link",
        "Transmitter": ".link",
    },
)
