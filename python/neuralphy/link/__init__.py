"""One link for every waveform: the packet codec, the transmitter and the receiver."""

from typing import TYPE_CHECKING

from neuralphy.lazy import exports

if TYPE_CHECKING:
    from neuralphy.link.receiver import Receiver
    from neuralphy.link.results import Counters, Packet
    from neuralphy.link.transmitter import Transmitter

__all__ = ["Counters", "Packet", "Receiver", "Transmitter"]
__getattr__ = exports(
    __name__,
    {
        "Counters": "results",
        "Packet": "results",
        "Receiver": "receiver",
        "Transmitter": "transmitter",
    },
)
