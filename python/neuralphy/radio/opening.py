"""From an address to a sink or a source of samples."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from neuralphy.errors import InputError, finite, positive
from neuralphy.radio.address import Address, Soapy, Usrp, ZeroMQ
from neuralphy.radio.recordings import read_recording
from neuralphy.radio.stream import MOST_ANTENNAS, Sink, Source, Tuning
from neuralphy.radio.writers import file_sink
from neuralphy.radio.zeromq import zeromq_sink, zeromq_source

if TYPE_CHECKING:
    from neuralphy.radio.hardware.device import Device


@dataclass(frozen=True)
class Description:
    """What the user says of samples that have no metadata. It overrides any that they have."""

    datatype: str | None = None
    rate: float | None = None
    frequency: float | None = None

    def __post_init__(self) -> None:
        for name, check in ("rate", positive), ("frequency", finite):
            if getattr(self, name) is not None:
                check(f"--source-{name}", getattr(self, name))


UNDESCRIBED = Description()


def open_sink(
    address: Address,
    tuning: Tuning,
    datatype: str | None = None,
    description: str = "",
    patience: float = 60.0,
    force: bool = False,
) -> AbstractContextManager[Sink]:
    """Nothing radiates unless `address` is a radio's and `tuning` has a frequency.

    `datatype` and `description` are for a file, and `patience` is the wait for a ZeroMQ receiver.
    """
    if isinstance(address, Usrp | Soapy):
        from neuralphy.radio.hardware.flowgraph import radio_sink

        return radio_sink(_device(address, tuning, transmit=True), tuning)
    _refuse_radio_settings(tuning)
    if isinstance(address, ZeroMQ):
        return zeromq_sink(address.port, patience)
    path = address if isinstance(address, Path) else None
    return file_sink(path, tuning, datatype, description, force)


@contextmanager
def open_source(
    address: Address,
    tuning: Tuning,
    described: Description = UNDESCRIBED,
    patience: float = math.inf,
) -> Iterator[Source]:
    """The samples as they come; `resampling.converted` gives the link's rate and frequency.

    `patience` is the wait for a pipe to begin.
    """
    with _opened(address, tuning, described, patience) as source:
        if described.frequency is not None:
            chunks = (replace(chunk, frequency=None) for chunk in source.chunks)
            source = replace(source, chunks=chunks, frequency=described.frequency, retunings=())
        yield _first_antennas(replace(source, rate=described.rate or source.rate), tuning.antennas)


def _opened(
    address: Address, tuning: Tuning, described: Description, patience: float
) -> AbstractContextManager[Source]:
    if isinstance(address, Usrp | Soapy):
        from neuralphy.radio.hardware.flowgraph import radio_source

        if (described.rate, described.frequency) != (None, None):
            raise InputError("--source-rate and --source-frequency describe a recording or a pipe")
        return radio_source(_device(address, tuning, transmit=False))
    _refuse_radio_settings(tuning)
    if isinstance(address, ZeroMQ):
        return zeromq_source(address.port)
    path = address if isinstance(address, Path) else None
    return nullcontext(read_recording(path, described.datatype, patience, tuning.antennas or 1))


def _device(address: Usrp | Soapy, tuning: Tuning, transmit: bool) -> "Device":
    if isinstance(address, Usrp):
        from neuralphy.radio.hardware.usrp import UsrpDevice

        return UsrpDevice(address.arguments, tuning, transmit)
    from neuralphy.radio.hardware.soapy import SoapyDevice

    return SoapyDevice(address.arguments, tuning, transmit)


def _refuse_radio_settings(tuning: Tuning) -> None:
    if tuning.gain is not None or tuning.antenna is not None:
        raise InputError("--gain and --antenna are for a USRP or another radio, and none was named")


def _first_antennas(source: Source, wanted: int | None) -> Source:
    if wanted is None and source.antennas > MOST_ANTENNAS:
        raise InputError(
            f"the samples have {source.antennas} channels, and {MOST_ANTENNAS} can be combined; "
            "--antennas N takes the first N"
        )
    if wanted is None or wanted == source.antennas:
        return source
    if wanted > source.antennas:
        raise InputError(
            f"--antennas is {wanted}, but the samples have {source.antennas} channel(s)"
        )
    rows = slice(wanted) if wanted > 1 else 0
    chunks = (replace(chunk, samples=chunk.samples[rows]) for chunk in source.chunks)
    return replace(source, chunks=chunks, antennas=wanted)
