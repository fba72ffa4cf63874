"""`neuralphy reproduce`."""

import importlib
from pathlib import Path

import click

from neuralphy.cli.common import force_option, progress_bar, seed_option
from neuralphy.files import check_writable, writing

# Each picture's name, and the module of neuralphy.reproduce that makes it.
_EXPERIMENTS = {"fig3": "constellations", "fig4": "conditional", "fig5": "flow", "risk": "risk"}
_TITLE = "# Liu et al., reproduced"
_QUICK = "This was a quick run, too short for its verdicts to mean anything."


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(_EXPERIMENTS)))
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="reproduction",
    help="The folder for the figures and claims.md.",
)
@click.option("--quick", is_flag=True, help="A few seconds' run that only shows that all works.")
@seed_option
@force_option
def command(parts: tuple[str, ...], output: Path, quick: bool, seed: int, force: bool) -> None:
    """Redraw the figures of Liu et al., "Opening the Black Box of Deep Neural Networks in Physical
    Layer Communication", and say which of its claims are seen. It takes about two minutes.

    Name some of the parts to run those alone.
    """
    from neuralphy.plots import save_figure

    output = output.expanduser()
    output.mkdir(parents=True, exist_ok=True)
    pictures = {
        part: check_writable(output / f"{part}.png", force) for part in parts or _EXPERIMENTS
    }
    report = check_writable(output / "claims.md", force)
    found = {}
    for part in pictures:
        with progress_bar(part) as progress:
            experiment = importlib.import_module(f"neuralphy.reproduce.{_EXPERIMENTS[part]}")
            found[part] = findings = experiment.run(quick, seed, progress)
        click.echo(findings.title)
        for claim in findings.claims:
            click.echo(f"  {claim.verdict:<9} {claim.statement}: {claim.measured}")
        for name, *values in findings.table:
            click.echo(f"  {name:<44}" + "".join(f"{value:>9}" for value in values))
        click.echo()
    # Nothing is written until all has run, so an interrupted run can simply be repeated.
    sections = [_TITLE, _QUICK if quick else f"Seed {seed}."]
    for part, picture in pictures.items():
        save_figure(found[part].figure, picture, force)
        sections.append(found[part].markdown(picture.name))
    with writing(report, force) as scratch:
        scratch.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    if quick:
        click.echo(_QUICK)
    click.echo(f"Saved the figures and {report}")
