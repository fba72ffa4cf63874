"""`neuralphy train`. Each thing that can be trained is the module of its name."""

from neuralphy.cli.lazy_group import LazyGroup

_SUMMARIES = {
    "autoencoder": "A modem, end to end through a simulated channel.",
    "estimator": "An OFDM channel estimator.",
    "demapper": "A demapper, from a recording of our frames.",
    "compressor": "A compressor of channel responses.",
}

command = LazyGroup(__name__, _SUMMARIES, help="Train a model, and save it as one file.")
