"""The `neuralphy` command. Each subcommand is the module of its name."""

import signal
import sys
from collections.abc import Sequence

import click

from neuralphy import __version__
from neuralphy.cli.lazy_group import LazyGroup
from neuralphy.errors import InputError

_SUMMARIES = {
    "demo": "Train a modem and send a file through it.",
    "design": "Search for the best constellation.",
    "train": "Train a modem, an estimator or a compressor.",
    "import": "Turn your own network into a model file.",
    "show": "Print and draw models, or compare them.",
    "evaluate": "Measure error rates against SNR.",
    "tx": "Send a file over the packet radio.",
    "rx": "Receive a file from the packet radio.",
    "inspect": "List the frames of a recording, or draw one.",
    "entropy": "Measure the entropy or mutual information of samples.",
    "admission": "Learn admission control from traffic traces.",
    "reproduce": "Redraw the figures of Liu et al.",
    "companion": "Start GNU Radio Companion with our blocks.",
    "grcc": "Compile a flowgraph that uses our blocks.",
    "doctor": "Check the installation, and say how to mend it.",
}

command = click.version_option(__version__, prog_name="neuralphy")(
    LazyGroup(__name__, _SUMMARIES, help="The learned physical layer for GNU Radio.")
)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and turn what is not our own fault into a one-line message."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    # As an exception, a kill unwinds through the code that removes partial files.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        command.main(arguments, prog_name="neuralphy", obj=arguments)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: there is not enough memory for a job of this size")
    except ImportError as error:
        sys.exit(f"Error: {error}. Run `neuralphy doctor` to see how to mend it.")
