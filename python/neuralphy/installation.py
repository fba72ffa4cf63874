"""Where our GRC files are, and starting GNU Radio's own programs so that they find them."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from neuralphy.errors import InputError


def grc_blocks_folder() -> Path:
    """The folder of our block definitions: in the checkout, or under the installation's prefix."""
    for parent in Path(__file__).resolve().parents:
        for folder in (parent / "grc", parent / "share/gnuradio/grc/blocks"):
            if (folder / "neuralphy_mapper.block.yml").is_file():
                return folder
    raise InputError("our GRC block definitions are missing; install gr-neuralphy again")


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
    os.execve(sys.executable, [sys.executable, program, *arguments], environment)
