"""Options and output that the subcommands share."""

import logging
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
import rich.progress
from rich.console import Console

from neuralphy import tables
from neuralphy.errors import InputError
from neuralphy.models import Model
from neuralphy.progress import Progress

FILE = click.Path(dir_okay=False, path_type=Path)

force_option = click.option("--force", is_flag=True, help="Replace output files that exist.")
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    default=0,
    help="The same seed gives the same result.",
)
_COLUMNS_HELP = (
    "The columns of data, where a table could be read in two ways: names, or numbers from 1, as in "
    "I,Q or 2..65."
)
columns_option = click.option(
    "--columns",
    expose_value=False,
    callback=lambda context, _, value: context.with_resource(tables.default_columns(value)),
    help=_COLUMNS_HELP,
)
"""`--columns` for every table that the command reads, a modem's file of points too."""
columns_of_each_option = click.option(
    "--columns", multiple=True, help=f"{_COLUMNS_HELP} Give it once, or once for each file."
)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(_printable(record.getMessage()), err=True)


# Every command says what it read.
_tables_log = logging.getLogger(tables.__name__)
_tables_log.addHandler(_ToStandardError())
_tables_log.setLevel(logging.INFO)
_tables_log.propagate = False


def columns_of_each(paths: Sequence[Path], columns: Sequence[str]) -> list[tuple[Path, str | None]]:
    """Each file with its value of `columns_of_each_option`."""
    if len(columns) not in (0, 1, len(paths)):
        raise InputError(f"give --columns once, or once for each of the {len(paths)} files")
    return [(path, columns[k % len(columns)] if columns else None) for k, path in enumerate(paths)]


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """A bar on the terminal's standard error, which goes away when the work ends."""
    bar = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )
    with bar:
        task = bar.add_task(description, total=1.0)
        yield lambda done: bar.update(task, completed=done)


def echo_facts(facts: Mapping[str, str]) -> None:
    """Print names and values in two columns."""
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        click.echo(_printable(f"  {name:<{width}}  {value}"))


def _printable(line: str) -> str:
    """A file's text must not be able to drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def echo_model(model: Model) -> None:
    quality = {name: f"{value:.6g}" for name, value in model.quality.items()}
    made_by = {"made by": model.command} if model.command else {}
    echo_facts({"name": model.name, "kind": model.kind} | model.facts() | quality | made_by)


def save_model(model: Model, path: Path, force: bool) -> None:
    """Save a model that this command made, with the command line that makes it again."""
    arguments = click.get_current_context().find_root().obj
    words = (click.format_filename(word) for word in arguments if word != "--force")
    model.command = shlex.join(["neuralphy", *words])
    model.name = click.format_filename(path.stem)
    model.save(path, force)
    echo_model(model)
    click.echo(f"Saved {click.format_filename(path)}")
