"""Frames to a pcap file with radiotap headers, which Wireshark opens."""

import struct
from typing import BinaryIO

from neuralphy.link import Packet
from neuralphy.wifi.frame_format import SAMPLE_RATE
from neuralphy.wifi.rates import rate_of

_NANOSECOND_MAGIC, _RADIOTAP, _LONGEST = 0xA1B23C4D, 127, 65535
_FLAGS, _RATE, _CHANNEL, _SIGNAL_DB, _NOISE_DB = (1 << bit for bit in (1, 2, 3, 12, 13))
_ENDS_IN_FCS = 0x10
_OFDM, _BAND_2_GHZ, _BAND_5_GHZ = 0x40, 0x80, 0x100
_NARROW = {10e6: 0x4000, 5e6: 0x8000}


class PcapWriter:
    """Writes the file's header at once, and then each packet with one call, so a pipe serves too.

    A record has the frame's time, its rate, and its SNR as a signal level over a noise of 0 dB.
    `frequency` is the channel's centre in hertz, if known, and `bandwidth` its width.
    """

    def __init__(
        self, file: BinaryIO, frequency: float | None = None, bandwidth: float = SAMPLE_RATE
    ) -> None:
        self._file, self._bandwidth, self._channel = file, bandwidth, b""
        if frequency and 0 < (megahertz := round(frequency / 1e6)) < 1 << 16:
            band = _BAND_2_GHZ if megahertz < 3000 else _BAND_5_GHZ
            self._channel = struct.pack("<2H", megahertz, _OFDM | band | _NARROW.get(bandwidth, 0))
        file.write(struct.pack("<I2H4I", _NANOSECOND_MAGIC, 2, 4, 0, 0, _LONGEST, _RADIOTAP))

    def write(self, packet: Packet) -> None:
        half_megabits = round(2 * rate_of(packet.mode) * self._bandwidth / SAMPLE_RATE)
        snr_db = round(min(max(packet.snr_db, 0), 255))
        fields = bytes([_ENDS_IN_FCS, half_megabits]) + self._channel + bytes([snr_db, 0])
        present = _FLAGS | _RATE | _CHANNEL * bool(self._channel) | _SIGNAL_DB | _NOISE_DB
        record = struct.pack("<2xHI", 8 + len(fields), present) + fields + packet.payload
        seconds, fraction = packet.time or (0, packet.start / self._bandwidth)
        more, nanoseconds = divmod(round(fraction * 1e9), 10**9)
        stamp = (seconds + more) % (1 << 32), nanoseconds
        self._file.write(struct.pack("<4I", *stamp, len(record), len(record)) + record)
