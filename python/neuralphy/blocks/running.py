"""Moved to `neuralphy.stock.runtime`. This file goes once nothing imports it."""

from neuralphy.stock.runtime import run_to_end

__all__ = ["run_to_end"]
