"""Moved to `neuralphy.stock.runtime`. This file goes once nothing imports it."""

from neuralphy.stock.runtime import WORK_DONE, Block, SyncBlock

__all__ = ["WORK_DONE", "Block", "SyncBlock"]
