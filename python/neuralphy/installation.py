"""Where our GRC files are, and starting GNU Radio's own programs so that they find them."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from neuralphy.errors import InputError

_EXAMPLES = "examples/neuralphy"


def grc_blocks_folder() -> Path:
    """The folder of our block definitions: in the checkout, or under the installation's prefix."""
    for parent in Path(__file__).resolve().parents:
        for folder in (parent / "grc", parent / "share/gnuradio/grc/blocks"):
            if (folder / "neuralphy_mapper.block.yml").is_file():
                return folder
    raise InputError("our GRC block definitions are missing; install gr-neuralphy again")


def examples() -> dict[str, Path]:
    """The example flowgraphs by name, in the order of their folders."""
    blocks = grc_blocks_folder()
    folder = blocks.parent / "examples" if blocks.name == "grc" else blocks.parents[1] / _EXAMPLES
    return {path.stem: path for path in sorted(folder.rglob("*.grc"))}


def _example_or_itself(argument: str) -> str:
    """Where there is no file examples/NAME.grc, that path stands for our example NAME."""
    path = Path(argument)
    if path.parts[:1] == ("examples",) and path.suffix == ".grc" and not path.exists():
        return str(examples().get(path.stem, argument))
    return argument


def gnuradio_program(name: str) -> Path:
    """The program that belongs to the GNU Radio which we import, whatever is first on PATH."""
    from gnuradio import gr

    program = Path(gr.prefix()) / "bin" / name
    if not program.is_file():
        raise InputError(f"{program} is missing; install GNU Radio with its Companion")
    return program


def start_gnuradio_program(name: str, arguments: Sequence[str]) -> NoReturn:
    """Become `name`. It runs under our Python, since the system's cannot see into a venv."""
    environment = dict(os.environ)
    for variable, first in (
        ("GRC_BLOCKS_PATH", grc_blocks_folder()),
        ("PATH", Path(sys.executable).parent),
    ):
        entries = [str(first), environment.get(variable, "")]
        environment[variable] = os.pathsep.join(filter(None, entries))
    program = str(gnuradio_program(name))
    command = [sys.executable, program, *map(_example_or_itself, arguments)]
    os.execve(sys.executable, command, environment)
