"""Model files, the shipped models, and the inference pass."""

from neuralphy.models.catalogue import ModelLike, load, resolve, shipped_names
from neuralphy.models.model import Model, Parts
from neuralphy.models.network import Layer, Network

__all__ = ["Layer", "Model", "ModelLike", "Network", "Parts", "load", "resolve", "shipped_names"]
