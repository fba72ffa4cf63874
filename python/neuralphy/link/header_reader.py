"""From a batch of sightings to frames whose mode and length are known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuralphy.arrays import Array
from neuralphy.link.batches import groups
from neuralphy.link.history import History
from neuralphy.link.results import Frame, results_from
from neuralphy.link.waveform import Demodulator, Format, Reception, Sightings
from neuralphy.modem import Modem


class Verdicts(NamedTuple):
    """A sighting that is in none of these was a false alarm."""

    readable: list[Sightings]
    longer: Sightings
    """To be tried again with a longer header."""
    ended: list[Frame]
    """Failed and foreign frames."""


def read_headers(
    format: Format,
    demodulator: Demodulator,
    modems: Sequence[Modem],
    history: History,
    frames: Sightings,
) -> Verdicts:
    header = demodulator.header(history, frames)
    llrs = format.header_modem.llr(header.symbols.ravel(), header.noise.ravel())
    read = format.codec.decode_headers(llrs.reshape(len(frames), -1), modems)
    frames.size, frames.number, frames.mode = read.size, read.number, read.mode
    readable, unread = [], np.empty(0, np.intp)
    for mode, rows in groups(read.mode.tolist()):
        if mode is None:
            unread = rows
        else:
            part = frames[rows]
            part.cells = format.payload_cells(mode, part.size)
            demodulator.expect_payload(part)
            readable.append(part)
    longer = frames[unread]
    if not len(unread):
        return Verdicts(readable, longer, [])

    foreign = np.isin(unread, list(read.unsupported))
    again = demodulator.lengthen(longer) & ~foreign
    rows = unread[foreign | (~again & demodulator.is_frame(header, unread))]
    ended = _described(format.header_modem, frames, header, llrs, rows) if len(rows) else []
    for row, result in zip(rows.tolist(), ended, strict=True):
        result.status, result.reason = "failed", "its header could not be read"
        if row in read.unsupported:
            result.status, result.reason = "foreign", f"it was sent with {read.unsupported[row]}"
    return Verdicts(readable, longer[again], ended)


def _described(
    modem: Modem, frames: Sightings, header: Reception, llrs: Array, rows: Array
) -> list[Frame]:
    llrs = llrs.reshape(*header.symbols.shape, -1)[rows]
    soft = modem.soft_symbols(llrs.reshape(-1, llrs.shape[2]))
    mean, variance = (values.reshape(len(rows), -1) for values in soft)
    columns = header.describe(rows, mean, variance, True) | {
        "start": frames.start[rows].tolist(),
        "symbols": header.symbols[rows],
        "noise": header.noise[rows],
        "llrs": llrs,
    }
    return results_from(columns)
