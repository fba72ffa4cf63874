"""Training. The only package that imports torch, and only in the modules that need it."""

from neuralphy.lazy import exports

_HOMES = {
    "RecordedFrames": "recorded",
    "OnlineDemapper": "online",
    "PlaneRecorder": "planes",
    "autoencoder": "end_to_end",
    "compressor": "compressors",
    "estimator": "estimator_mixture",
    "paper_estimator": "estimator_paper",
    "export_network": "export",
    "over_channel": "black_box",
    "policy_gradient": "reinforce",
}

__all__ = sorted(_HOMES)
__getattr__ = exports(__name__, _HOMES)
