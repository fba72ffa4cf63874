"""Training. The only package that imports torch, and only in the modules that need it."""

from neuralphy.lazy import exports

_HOMES = {
    "OnlineDemapper": "online",
    "autoencoder": "end_to_end",
    "export_network": "export",
}

__all__ = sorted(_HOMES)
__getattr__ = exports(__name__, _HOMES)
