"""Options and output that the subcommands share."""

import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import click
import rich.progress
from rich.console import Console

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
        # A model file's text must not be able to drive the terminal.
        line = f"  {name:<{width}}  {value}"
        click.echo("".join(c if c.isprintable() else repr(c)[1:-1] for c in line))


def echo_model(model: Model) -> None:
    quality = {name: f"{value:.6g}" for name, value in model.quality.items()}
    made_by = {"made by": model.command} if model.command else {}
    echo_facts({"name": model.name, "kind": model.kind} | model.facts() | quality | made_by)


def save_model(model: Model, path: Path, force: bool) -> None:
    """Save a model that this command made, with the command line that makes it again."""
    arguments = click.get_current_context().find_root().obj
    model.command = shlex.join(["neuralphy", *(a for a in arguments if a != "--force")])
    model.name = path.stem
    model.save(path, force)
    echo_model(model)
    click.echo(f"Saved {path}")
