"""`neuralphy examples`."""

import itertools
import shutil

import click
import yaml

from neuralphy.errors import one_of
from neuralphy.files import check_writable, writing
from neuralphy.installation import examples


@click.command()
@click.argument("names", nargs=-1)
@click.option("--force", is_flag=True, help="Replace files of the same names.")
def command(names: tuple[str, ...], force: bool) -> None:
    """List the example flowgraphs, or copy those with these NAMES into the current folder.

    Open a copy with `neuralphy companion NAME.grc`.
    """
    shipped = examples()
    sources = {shipped[one_of("an example", name.removesuffix(".grc"), shipped)] for name in names}
    for source in sources:
        check_writable(source.name, force)
    for source in sorted(sources):
        with writing(source.name, force) as scratch:
            shutil.copyfile(source, scratch)
        click.echo(f"Saved {source.name}")
    if names:
        return
    for folder, paths in itertools.groupby(shipped.values(), lambda path: path.parent.name):
        click.echo(folder)
        for path in paths:
            title = yaml.safe_load(path.read_bytes())["options"]["parameters"]["title"]
            click.echo(f"  {path.stem:26}{title}")
