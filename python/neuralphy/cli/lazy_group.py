"""A command group that imports a subcommand only to run it, so that --help is quick."""

import importlib

import click


class LazyGroup(click.Group):
    """`summaries` maps each name to its line of help. The module of that name has `command`."""

    def __init__(self, package: str, summaries: dict[str, str], help: str) -> None:
        super().__init__(
            package.rpartition(".")[2],
            help=help,
            context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
        )
        self._package = package
        self._summaries = summaries

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._summaries:
            return None
        return importlib.import_module(f"{self._package}.{cmd_name}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self._summaries.items()))
