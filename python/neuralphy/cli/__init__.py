"""The `neuralphy` command. Each subcommand is the module of its name."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext

import click

from neuralphy import __version__, signals
from neuralphy.cli import standard_streams
from neuralphy.cli.lazy_group import LazyGroup
from neuralphy.errors import InputError

_SUMMARIES = {
    "demo": "Train a link through an amplifier, and send a file over it.",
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
    "examples": "List the example flowgraphs, or copy one here.",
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
    # These two become GNU Radio's own programs, which need the streams as they were.
    hands_over = arguments[:1] in (["companion"], ["grcc"])
    try:
        with nullcontext() if hands_over else standard_streams.separated(), signals.as_exceptions():
            command.main(arguments, prog_name="neuralphy", obj=arguments)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except UnicodeEncodeError as error:
        sys.exit(f"Error: {error.object[:200]!r} holds a name that is not UTF-8; rename the file")
    except MemoryError:
        sys.exit("Error: there is not enough memory for a job of this size")
    except ImportError as error:
        sys.exit(f"Error: {error}. Run `neuralphy doctor` to see how to mend it.")
