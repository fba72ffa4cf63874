"""`--planes FILE`, for the commands that train a network."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from neuralphy.cli.common import FILE, save_model
from neuralphy.errors import InputError
from neuralphy.files import check_model_path
from neuralphy.information import PlaneLog

planes_option = click.option(
    "--planes", type=FILE, help="Record the information planes here, for `neuralphy show`."
)


@contextmanager
def recording_planes(path: Path | None, output: Path, force: bool) -> Iterator[PlaneLog | None]:
    """A log to train with, which is saved at `path` afterwards. `output` is the model's file."""
    if path is None:
        yield None
        return
    if check_model_path(path, force).resolve() == output.expanduser().resolve():
        raise InputError(f"the model and its planes cannot both be saved as {path}")
    log = PlaneLog()
    yield log
    save_model(log.finish(), path, force)
