"""One link for every waveform: the packet codec, the transmitter and the receiver."""

from typing import TYPE_CHECKING

from neuralphy.lazy import exports

if TYPE_CHECKING:
    from neuralphy.link.codec import Mode
    from neuralphy.link.receiver import Receiver
    from neuralphy.link.results import Counters, Frame, Packet
    from neuralphy.link.stages import STAGES
    from neuralphy.link.transmitter import Transmitter
    from neuralphy.link.waveform import Format

__all__ = ["STAGES", "Counters", "Format", "Frame", "Mode", "Packet", "Receiver", "Transmitter"]
__getattr__ = exports(
    __name__,
    {
        "STAGES": "stages",
        "Counters": "results",
        "Format": "waveform",
        "Frame": "results",
        "Mode": "codec",
        "Packet": "results",
        "Receiver": "receiver",
        "Transmitter": "transmitter",
    },
)
