"""`neuralphy companion`."""

import click

from neuralphy.installation import start_gnuradio_program


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Start GNU Radio Companion so that it finds our blocks. Arguments are passed through."""
    start_gnuradio_program("gnuradio-companion", arguments)
