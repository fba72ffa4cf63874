"""The legacy OFDM frame of IEEE 802.11a, g and p, on the common link."""

from neuralphy.wifi.frame_format import SAMPLE_RATE, FrameFormat
from neuralphy.wifi.mac import summary, with_fcs
from neuralphy.wifi.pcap import PcapWriter
from neuralphy.wifi.rates import RATES, rate_of

__all__ = ["RATES", "SAMPLE_RATE", "FrameFormat", "PcapWriter", "rate_of", "summary", "with_fcs"]
