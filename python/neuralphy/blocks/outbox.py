"""Moved to `neuralphy.stock.outbox`. This file goes once nothing imports it."""

from neuralphy.stock.outbox import Outbox

__all__ = ["Outbox"]
