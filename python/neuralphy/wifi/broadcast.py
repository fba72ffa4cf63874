"""Our own packets inside 802.11 data frames, which other stations recognise and pass over."""

from neuralphy.coding.crc import CRC_BYTES
from neuralphy.wifi.mac import with_fcs

# A data frame from a local address to all, outside any network; then LLC/SNAP, with the EtherType
# that IEEE 802 sets aside for experiments.
_HEADER = bytes.fromhex("0800 0000 ffffffffffff 020000000001 ffffffffffff 0000 aaaa03000000 88b5")


def broadcast(packet: bytes) -> bytes:
    """The PSDU that carries a packet.

    >>> carried(broadcast(b"hello")), carried(with_fcs(bytes(40)))
    (b'hello', b'')
    """
    return with_fcs(_HEADER + packet)


def carried(psdu: bytes) -> bytes:
    """The packet in a PSDU from `broadcast`, and no bytes for any other frame."""
    return psdu[len(_HEADER) : -CRC_BYTES] if psdu.startswith(_HEADER) else b""
