"""Single-carrier bursts with root-raised-cosine pulses, on the common link."""

from typing import TYPE_CHECKING

from neuralphy.lazy import exports

if TYPE_CHECKING:
    from neuralphy.single_carrier.frame_format import FrameFormat
    from neuralphy.single_carrier.pulse import Pulse

__all__ = ["FrameFormat", "Pulse"]
__getattr__ = exports(__name__, {"FrameFormat": "frame_format", "Pulse": "pulse"})
