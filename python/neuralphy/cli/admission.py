"""`neuralphy admission`."""

from collections.abc import Sequence
from pathlib import Path

import click

from neuralphy import admission
from neuralphy.admission.study import LEARNED, Outcome, compare
from neuralphy.cli.common import (
    FILE,
    columns_of_each,
    columns_of_each_option,
    echo_facts,
    force_option,
    progress_bar,
    save_model,
    seed_option,
)
from neuralphy.errors import InputError, positive
from neuralphy.files import check_model_path
from neuralphy.plots import check_picture_path, save_figure
from neuralphy.plots.admission import draw_study

_DEMAND = 1.6  # The load that is asked for by default, over the capacity.


@click.command()
@click.argument("traces", metavar="[TRACE]...", nargs=-1, type=FILE)
@click.option(
    "--on-off",
    type=(float, float, float),
    multiple=True,
    metavar="PEAK ON OFF",
    help="Add a class that sends PEAK cells a slot for ON slots, then pauses for OFF, on average.",
)
@click.option("--mean", type=float, help="Scale each trace to this many cells a slot.")
@click.option("--capacity", type=float, help="The link's cells a slot.")
@click.option(
    "--atm",
    type=(float, float),
    metavar="BIT_RATE SLOT",
    help="In place of --capacity: 53-byte cells at BIT_RATE bit/s, in slots of SLOT seconds.",
)
@click.option("--buffer", type=float, help="Cells.  [default: twice the capacity]")
@click.option("--target-loss", default=1e-3, help="The share of cells that may be lost.")
@click.option("--target-delay", type=float, help="A cell's mean wait, in slots.")
@click.option("--interval", default=500, help="The slots between reports of loss.")
@click.option("--intervals", default=3000, help="The length of the run.")
@click.option(
    "--requests",
    type=float,
    multiple=True,
    help="Requests an interval; give it once a class.  [default: more than the link can take]",
)
@click.option("--ending", default=0.05, help="The chance that a connection ends in an interval.")
@click.option(
    "--continuous/--independent",
    default=True,
    help="Whether the queue and the sources run on from one interval into the next.",
)
@click.option(
    "--log", type=FILE, help="First learn from rows of: counts..., offered, lost[, delay]."
)
@columns_of_each_option
@click.option("--log-columns", help="As --columns, for the log.")
@click.option("-o", "--output", type=FILE, default="admission.png", help="The picture.")
@click.option("--save", type=FILE, help="Write the trained controller to this model file.")
@seed_option
@force_option
def command(
    traces: tuple[Path, ...],
    on_off: tuple[tuple[float, float, float], ...],
    mean: float | None,
    capacity: float | None,
    atm: tuple[float, float] | None,
    buffer: float | None,
    target_loss: float,
    target_delay: float | None,
    interval: int,
    intervals: int,
    requests: Sequence[float],
    ending: float,
    continuous: bool,
    log: Path | None,
    columns: tuple[str, ...],
    log_columns: str | None,
    output: Path,
    save: Path | None,
    seed: int,
    force: bool,
) -> None:
    """Learn admission control for your traffic, compare it with the classical rules, and draw
    the admitted region.

    A TRACE holds the cells that one connection sends, one slot a row. Each column is a class.
    The exit status is 1 if the learned controller ends the run over a target.
    """
    check_picture_path(output, force)
    if save and save.resolve() == output.resolve():
        raise InputError("--save and --output name the same file")
    if save:
        check_model_path(save, force)
    capacity = _capacity(capacity, atm)
    link = admission.Link(capacity, 2 * capacity if buffer is None else buffer, interval)
    sources = [
        source
        for path, chosen in columns_of_each(traces, columns)
        for source in admission.read_sources(path, mean, chosen)
    ]
    sources += [admission.on_off(*shape, seed=seed) for shape in on_off]
    _check_sources(sources, capacity)
    rate = positive("ending", ending) * _DEMAND * capacity / sum(each.mean for each in sources)
    traffic = admission.Traffic(sources, requests or [rate] * len(sources), intervals, ending)
    peaks = [source.peak for source in sources]
    controller = admission.Controller(capacity, peaks, target_loss, target_delay=target_delay)
    if log:
        measured = admission.read_log(log, len(sources), log_columns)
        with progress_bar("Learning from the log") as progress:
            controller.train(measured, link.interval, progress)
    with progress_bar("Simulating") as progress:
        outcomes = compare(controller, link, [traffic], seed, continuous, progress)
    policies = {name: outcome.policy for name, outcome in outcomes.items()}
    runs = {name: outcome.log for name, outcome in outcomes.items()}
    names = [click.format_filename(source.name) for source in sources]
    save_figure(draw_study(policies, runs, names, link, target_loss), output, force)
    _echo(sources, link, outcomes)
    click.echo(f"Saved {output}")
    if save:
        controller.quality = {"loss": runs[LEARNED].loss, "load": _load(runs[LEARNED], link)}
        save_model(controller, save, force)
    _check_targets(runs[LEARNED], controller)


def _check_targets(run: admission.Log, controller: admission.Controller) -> None:
    for name, value, target in (
        ("loss", run.loss, controller.target_loss),
        ("mean delay", run.mean_delay, controller.target_delay),
    ):
        if target and value > target:
            raise click.ClickException(
                f"the learned controller missed its target: the {name} was {value:.3g}, against "
                f"{target:g}. A longer run (--intervals) gives it time to make up for a burst"
            )


def _capacity(capacity: float | None, atm: tuple[float, float] | None) -> float:
    if atm and capacity is None:
        return admission.Link.atm(*atm, buffer=0).capacity
    if atm or capacity is None:
        raise InputError("give the link's size, with either --capacity or --atm")
    return capacity


def _check_sources(sources: Sequence[admission.Source], capacity: float) -> None:
    if not sources:
        raise InputError("give at least one TRACE or --on-off class")
    if min(source.peak for source in sources) > capacity:
        raise InputError(
            f"every class peaks above the capacity of {capacity:g} cells a slot, so none can be "
            "admitted safely; give the traces in cells, or scale them with --mean"
        )


def _load(log: admission.Log, link: admission.Link) -> float:
    """The share of the capacity that the last half of the run carried."""
    return log[len(log) // 2 :].carried / (link.capacity * link.interval)


def _echo(
    sources: Sequence[admission.Source], link: admission.Link, outcomes: dict[str, Outcome]
) -> None:
    click.echo(f"Classes, on {link.capacity:g} cells a slot with a buffer of {link.buffer:g}:")
    echo_facts(
        {
            f"{kind} {source.name}": f"mean {source.mean:.4g}, peak {source.peak:.4g}"
            for kind, source in enumerate(sources)
        }
    )
    click.echo("Load over the last half; loss and mean delay over the whole run:")
    echo_facts(
        {
            name: f"load {_load(log, link):.3f}  loss {log.loss:.2e}  delay {log.mean_delay:.3g}"
            for name, (_, log) in outcomes.items()
        }
    )
