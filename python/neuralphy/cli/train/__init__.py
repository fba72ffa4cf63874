"""`neuralphy train`. Each thing that can be trained is the module of its name."""

from neuralphy.cli.lazy_group import LazyGroup

_SUMMARIES = {
    "autoencoder": "A modem, end to end through a simulated channel.",
    "transmitter": "Points, a predistorter and a level, through an amplifier or a radio.",
    "amplifier": "A model of an amplifier, from its measured input and output.",
    "predistorter": "A predistorter for any signal, from the same measurement.",
    "estimator": "An OFDM channel estimator.",
    "demapper": "A demapper, from a recording of our frames.",
    "compressor": "A compressor of channel responses.",
}

command = LazyGroup(__name__, _SUMMARIES, help="Train a model, and save it as one file.")
