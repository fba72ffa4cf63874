"""A demapper that learns while it receives. It needs NumPy and SciPy, and no torch."""

from neuralphy.train.demappers.demapper import METHODS, OnlineDemapper, Update

__all__ = ["METHODS", "OnlineDemapper", "Update"]
