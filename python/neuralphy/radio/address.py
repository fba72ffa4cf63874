"""What `--to` and `--from` name."""

import re
from dataclasses import dataclass
from pathlib import Path

from neuralphy.errors import InputError, integer

_USRP = re.compile(r"(?:usrp|uhd)(?::(.*))?", re.IGNORECASE)
_ZEROMQ = re.compile(r"(?:zmq:|tcp://(?:127\.0\.0\.1|localhost):)(\d{1,9})", re.IGNORECASE)


@dataclass(frozen=True)
class Usrp:
    arguments: str


@dataclass(frozen=True)
class ZeroMQ:
    port: int


def parse_address(text: str) -> Usrp | ZeroMQ | Path:
    """A radio, a port on this machine, or a file.

    >>> parse_address("usrp:type=b200"), parse_address("zmq:5555")
    (Usrp(arguments='type=b200'), ZeroMQ(port=5555))
    """
    if match := _USRP.fullmatch(text):
        return Usrp(match[1] or "")
    if match := _ZEROMQ.fullmatch(text):
        return ZeroMQ(integer("the port", int(match[1]), 1, 65_535))
    if "://" in text or text.lower().startswith("zmq:"):
        raise InputError(f"ZeroMQ runs on 127.0.0.1 alone; write zmq:PORT, not {text!r}")
    if text in ("", "-") or re.match(r"(type|addr|serial|resource)=", text):
        raise InputError(f"give a file's name, zmq:PORT, usrp or usrp:ARGUMENTS; not {text!r}")
    return Path(text).expanduser()
