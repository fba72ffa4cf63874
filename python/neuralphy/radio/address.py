"""What `--to` and `--from` name."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from neuralphy.errors import InputError, integer

ADDRESSES = "usrp[:ARGUMENTS], soapy:ARGUMENTS, zmq:PORT, a recording's file, or - for a pipe"

_RADIO = re.compile(r"(usrp|uhd|soapy)(?::(.*))?", re.IGNORECASE)
_ZEROMQ = re.compile(r"(?:zmq:|tcp://(?:127\.0\.0\.1|localhost):)(\d{1,9})", re.IGNORECASE)
# Names that users give a radio, and the address that each of them means.
_NICKNAMES = {
    r"hackrf.*": "soapy:driver=hackrf",
    r"(adalm.?)?pluto.*|ip:.*": "soapy:driver=plutosdr",
    r"lime(sdr.*)?": "soapy:driver=lime",
    r"bladerf.*": "soapy:driver=bladerf",
    r"rtl(.?sdr.*|.?tcp.*|=.*)?": "soapy:driver=rtlsdr",
    r"(airspy|sdrplay|soapy|osmo|sdr|radio)(hf|sdr|com)?\d?|driver=.*": "soapy:driver=NAME",
    r"red.?pitaya": "soapy:driver=redpitaya",
    r"(usrp|uhd|ettus).*|[bnxe][1-4]\d\d(.?mini)?|\d+(\.\d+){3}": "usrp:ARGUMENTS",
    r"zmq|zeromq|(localhost|[\d.]*):\d+|\d{4,5}": "zmq:PORT",
    r"[a-z_]+[:=].*": "usrp:ARGUMENTS or soapy:ARGUMENTS",
}
_FILE_SUFFIX = re.compile(r"\.[a-z][\w-]*\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Usrp:
    arguments: str


@dataclass(frozen=True)
class Soapy:
    arguments: str


@dataclass(frozen=True)
class ZeroMQ:
    port: int


@dataclass(frozen=True)
class StandardStream:
    """Standard input for a source, and standard output for a sink."""


Address: TypeAlias = Usrp | Soapy | ZeroMQ | StandardStream | Path


def parse_address(text: str, reading: bool = False) -> Address:
    """A radio, a port on this machine, a pipe or a file.

    A name that looks like a radio's is not taken for a file's, unless there is one to be read.

    >>> parse_address("usrp:type=b200"), parse_address("soapy:hackrf"), parse_address("zmq:5555")
    (Usrp(arguments='type=b200'), Soapy(arguments='driver=hackrf'), ZeroMQ(port=5555))
    """
    if match := _RADIO.fullmatch(text):
        arguments = match[2] or ""
        if match[1].lower() != "soapy":
            return Usrp(arguments)
        if arguments:
            # SoapySDR would ignore a bare word, and open whichever device it found first.
            return Soapy(re.sub(r"\A(?=[^=,]+(,|\Z))", "driver=", arguments))
    if match := _ZEROMQ.fullmatch(text):
        return ZeroMQ(integer("the port", int(match[1]), 1, 65_535))
    if "://" in text or text.lower().startswith("zmq:"):
        raise InputError(f"ZeroMQ runs on 127.0.0.1 alone; write zmq:PORT, not {text!r}")
    if text in ("-", "/dev/stdin" if reading else "/dev/stdout"):
        return StandardStream()
    if not text:
        raise InputError(f"an address is {ADDRESSES}; not an empty word")
    path = Path(text).expanduser()
    if not (reading and (path.exists() or Path(f"{path}.sigmf-meta").exists())):
        _refuse_nickname(text)
    return path


def _refuse_nickname(text: str) -> None:
    is_arguments = re.match(r"(ip:|(type|addr|serial|resource|driver|uri|hostname)=)", text)
    if is_arguments or not ("/" in text or _FILE_SUFFIX.search(text)):
        for pattern, address in _NICKNAMES.items():
            if re.fullmatch(pattern, text, re.IGNORECASE):
                raise InputError(
                    f"{text!r} looks like a radio or a socket, for which the address is {address}. "
                    f"For a file of that name, write ./{text}"
                )
