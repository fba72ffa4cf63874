"""Just enough of the MAC frame to add its FCS, and to say in one line what it is."""

import zlib

from neuralphy.coding.crc import CRC_BYTES

_MANAGEMENT, _CONTROL, _DATA = range(3)
_NAMES = {
    _MANAGEMENT: {
        0: "Association request",
        1: "Association response",
        2: "Reassociation request",
        3: "Reassociation response",
        4: "Probe request",
        5: "Probe response",
        8: "Beacon",
        10: "Disassociation",
        11: "Authentication",
        12: "Deauthentication",
        13: "Action",
    },
    _CONTROL: {
        8: "Block ack request",
        9: "Block ack",
        10: "PS-Poll",
        11: "RTS",
        12: "CTS",
        13: "Ack",
    },
    _DATA: {0: "Data", 4: "Null", 8: "QoS data", 12: "QoS null"},
}
_SSID_PLACES = {4: 24, 5: 36, 8: 36}  # In a probe request, a probe response and a beacon.


def with_fcs(frame: bytes) -> bytes:
    """A MAC frame followed by its frame check sequence, which makes it a PSDU."""
    return bytes(frame) + zlib.crc32(frame).to_bytes(CRC_BYTES, "little")


def summary(psdu: bytes) -> str:
    """The frame's type, its sender and receiver, and any network name, as printable ASCII.

    >>> summary(with_fcs(bytes.fromhex("d400 0000 020000000001")))
    'Ack > 02:00:00:00:00:01'
    """
    frame = psdu[:-CRC_BYTES]
    if len(frame) < 10:
        return "Too short for a MAC frame"
    kind, subtype = frame[0] >> 2 & 3, frame[0] >> 4
    words = [_NAMES.get(kind, {}).get(subtype, f"Type {kind}/{subtype}")]
    if len(frame) >= 16:
        words.append(frame[10:16].hex(":"))
    words += ">", frame[4:10].hex(":")
    if kind == _MANAGEMENT and subtype in _SSID_PLACES:
        element = frame[_SSID_PLACES[subtype] :]
        if len(element) > 2 and element[0] == 0 and element[1]:
            # Anyone can send any bytes, so none reaches a terminal unescaped.
            words.append(ascii(element[2 : 2 + element[1]].decode(errors="replace")))
    return " ".join(words)
