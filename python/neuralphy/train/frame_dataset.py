"""A dataset's frames as tensors, in the shapes that a whole-frame receiver takes."""

import numpy as np
import torch

from neuralphy.arrays import Array
from neuralphy.dataset.records import Records, load
from neuralphy.errors import InputError
from neuralphy.files import PathLike
from neuralphy.models.imported import pairs


class FrameDataset(torch.utils.data.Dataset[dict[str, torch.Tensor]]):
    """The frames whose payload's true bits are known, from a dataset's folder or its `Records`.

    An item is a dictionary of float32 tensors, in which a complex number is a last axis of 2. The
    grid is (symbols, fft_len) for OFDM and (symbols,) for a single carrier. Every frame is padded
    with zeros to the longest, so the items can be stacked.

        cells, channel   (antennas, *grid, 2)   a single carrier's channel is (antennas, 64, 2)
        known, symbols   (*grid, 2)             preamble, header and pilots; the equalised payload
        noise            (*grid,)               of `symbols`, and 1 outside the payload
        n0               ()                     of `cells`
        bits, llrs       (*grid, bits)          the true bits; the recording receiver's LLRs
        mask             (*grid,), bool         where `bits` are

    `modem` names the one to take, if the frames have several. `rows` holds each item's record.

    >>> from neuralphy import dataset, ofdm
    >>> format = ofdm.FrameFormat(modem="qam-16")
    >>> frames = FrameDataset(dataset.simulate(format, snr_db=20, frames=8))
    >>> batch = next(iter(torch.utils.data.DataLoader(frames, batch_size=8)))
    >>> batch["cells"].shape, batch["bits"][batch["mask"]].shape
    (torch.Size([8, 1, 11, 64, 2]), torch.Size([1600, 4]))
    """

    def __init__(self, source: PathLike | Records, modem: str | None = None) -> None:
        self.records = records = source if isinstance(source, Records) else load(source)
        name, modems = records.path or "the dataset", records.table["modem"]
        usable = (records.lengths("bits") > 0) & (modems != "")
        present = sorted(set(modems[usable].tolist()))
        if not present:
            raise InputError(
                f"none of the {len(records):,} frames of {name} has its payload's true bits; "
                "send them with --test-pattern"
            )
        if modem not in present and (modem is not None or len(present) > 1):
            raise InputError(f"{name} has frames of {', '.join(present)}; name one as modem")
        self.rows = np.flatnonzero(usable & (modems == (modem or present[0])))
        self._symbols = int(records.lengths("known")[self.rows].max())

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        record = self.records[self.rows[index]]
        known, places, bits = self._padded(record["known"]), record["places"], record["bits"]
        # A symbol of more than two dimensions takes several cells, and its bits lie in the first.
        firsts = places[:: len(places) // len(bits)]

        def on_grid(values: Array, at: Array, dtype: type, fill: float = 0) -> Array:
            grid: Array = np.full((known.size, *values.shape[1:]), fill, dtype)
            grid[at] = values
            return grid.reshape(*known.shape, *values.shape[1:])

        channel = record["channel"]
        channel = self._padded(channel).swapaxes(0, 1) if known.ndim == 2 else channel[0].copy()
        item = {
            "cells": pairs(self._padded(record["cells"]).swapaxes(0, 1)),
            "known": pairs(known),
            "channel": pairs(channel),
            "n0": np.array(record["n0"], np.float32),
            "symbols": pairs(on_grid(record["symbols"], places, np.complex64)),
            "noise": on_grid(record["noise"], firsts, np.float32, fill=1),
            "llrs": on_grid(record["llrs"], firsts, np.float32),
            "bits": on_grid(bits, firsts, np.float32),
            "mask": on_grid(np.array(True), firsts, bool),
        }
        return {name: torch.from_numpy(array) for name, array in item.items()}

    def _padded(self, symbols: Array) -> Array:
        padded = np.zeros((self._symbols, *symbols.shape[1:]), symbols.dtype)
        padded[: len(symbols)] = symbols
        return padded
