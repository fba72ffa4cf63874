"""Training. The only package that imports torch, and only in the modules that need it."""

from neuralphy.lazy import exports

_HOMES = {
    "FrameDataset": "frame_dataset",
    "RecordedFrames": "recorded",
    "OnlineDemapper": "demappers",
    "PlaneRecorder": "planes",
    "TransmitterTraining": "transmitters.end_to_end",
    "amplifier": "amplifiers.identification",
    "autoencoder": "modems.end_to_end",
    "compressor": "compressors.choice",
    "estimator": "estimators.mixture",
    "paper_estimator": "estimators.paper",
    "export_network": "export",
    "over_channel": "transmitters.black_box",
    "policy_gradient": "transmitters.reinforce",
    "predistorter": "amplifiers.inversion",
    "transmitter": "transmitters.end_to_end",
}

__all__ = sorted(_HOMES)
__getattr__ = exports(__name__, _HOMES)
