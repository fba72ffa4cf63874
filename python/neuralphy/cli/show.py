"""`neuralphy show`."""

import importlib
from pathlib import Path

import click

from neuralphy import evaluate
from neuralphy.cli.common import FILE, columns_option, echo_model, force_option, progress_bar
from neuralphy.errors import InputError
from neuralphy.models import load, shipped_names
from neuralphy.plots import check_picture_path, save_figure


@click.command()
@click.argument("names", metavar="[MODEL]...", nargs=-1)
@click.option("-o", "--output", type=FILE, help="The picture.  [default: MODEL.png]")
@click.option("--no-picture", is_flag=True, help="Print the facts alone.")
@click.option("--channel", help="Measure modems over this, such as channel_a, not in white noise.")
@columns_option
@force_option
def command(
    names: tuple[str, ...], output: Path | None, no_picture: bool, channel: str | None, force: bool
) -> None:
    """Print each MODEL's facts, and draw them side by side.

    A MODEL is a name, a model file or a points file. With none, list the shipped models.
    """
    if not names:
        click.echo("\n".join(shipped_names()))
        return
    models = [load(name) for name in names]
    families = sorted({model.kind.partition(".")[0] for model in models})
    if len(families) > 1:
        raise InputError(f"only models of one family can be compared, not {' and '.join(families)}")
    if channel and families != ["modem"]:
        raise InputError("--channel is for modems")
    for model in models:
        echo_model(model)
        click.echo()
    if no_picture:
        return
    output = output or Path("_".join(model.name for model in models) + ".png")
    check_picture_path(output, force)
    plots = importlib.import_module(f"neuralphy.plots.{families[0]}")
    if channel:
        trials = [
            evaluate.ModemTrial(modem, channel, ["ser", "gmi"] if modem.has_bits else None)
            for modem in models
        ]
        with progress_bar("Measuring") as progress:
            snr_db = plots.useful_snrs(models, step=2)
            points = evaluate.sweep(trials, snr_db, limit=10**6, jobs=1, progress=progress)
        figure = plots.draw(models, points)
    else:
        figure = plots.draw(models)
    save_figure(figure, output, force)
    click.echo(f"Saved {output}")
