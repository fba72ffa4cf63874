"""MkDocs hooks that add the pages which docs/ does not hold: the README, the commands, the API."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from neuralphy import cli

ROOT = Path(__file__).resolve().parents[1]
ROOT_PAGES = {
    "index.md": "README.md",
    "CHANGELOG.md": "CHANGELOG.md",
    "CONTRIBUTING.md": "CONTRIBUTING.md",
    "LICENSE": "LICENSE",
}


def public_names() -> dict[str, list[str]]:
    """What each package exports. A package with no `__all__` is not public."""
    source = ROOT / "python"
    folders = sorted(path.parent.relative_to(source) for path in source.rglob("__init__.py"))
    packages = (importlib.import_module(".".join(folder.parts)) for folder in folders)
    names = {"neuralphy": ["load", "from_torch", "from_onnx"], "neuralphy.errors": ["InputError"]}
    return names | {p.__name__: p.__all__ for p in packages if hasattr(p, "__all__")}


def documented(package: str, names: list[str]) -> Iterator[tuple[str, str]]:
    """The name and the home of each exported function and class, and of the classes' bases."""
    module = importlib.import_module(package)
    values = {name: inspect.unwrap(getattr(module, name)) for name in names}
    for value in list(values.values()):
        for base in value.__mro__[1:] if inspect.isclass(value) else ():
            if base.__module__.startswith(f"{package}.") and not base.__name__.startswith("_"):
                values.setdefault(base.__name__, base)
    for name, value in values.items():
        is_code = inspect.isclass(value) or inspect.isfunction(value)
        if is_code and value.__module__.startswith("neuralphy."):
            # Packages import lazily, which hides an object's home from mkdocstrings.
            yield name, f"{value.__module__}.{value.__qualname__}"


def api_pages() -> dict[str, str]:
    """A page for each package. What several export is described by the outermost that holds it."""
    names = public_names()
    contents = {package: dict(documented(package, names[package])) for package in names}
    pages = {}
    for package, homes in contents.items():
        sections, links = [], []
        for name, home in homes.items():
            exporters = [other for other in contents if home in contents[other].values()]
            if package != min(exporters, key=lambda other: not home.startswith(f"{other}.")):
                links.append(f"[{name}][{home}]")
                continue
            heading = f"{package}.{name}" if name in names[package] else home
            sections.append(f"::: {home}\n    options: {{heading: {heading}, toc_label: {name}}}")
        if sections:
            summary = as_markdown(importlib.import_module(package).__doc__)
            also = f"It also exports {', '.join(links)}." if links else ""
            pages[package] = "\n\n".join([f"# {package}", summary, also, *sections])
    return pages


def command_sections(context: click.Context) -> Iterator[str]:
    command = context.command
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            child = command.get_command(context, name)
            yield from command_sections(click.Context(child, context, name))


def as_markdown(docstring: str) -> str:
    """With its doctests marked as code, and its lines of "argument: meaning" as a list."""
    text = re.sub(r"(?m)(?<=[.\n]\n)([a-z_]\w*(?:, \w+)*): ", r"\n- `\1`: ", docstring)
    return re.sub(r"(?m)^>>> (?:.+\n?)+", lambda code: f"```pycon\n{code[0].rstrip()}\n```\n", text)


class MarkdownDocstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = as_markdown(obj.docstring.value)

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        """Leave out the attributes that have neither a docstring nor a declared type."""
        for name, member in list(cls.members.items()):
            if isinstance(member, griffe.Attribute) and not (member.docstring or member.annotation):
                cls.del_member(name)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    def add(path: str, text: str) -> str:
        files.append(File.generated(config, path, content=text))
        return path

    for page, source in ROOT_PAGES.items():
        add(page, (ROOT / source).read_text().replace("](docs/", "]("))
    context = click.Context(cli.command, None, "neuralphy", terminal_width=78, show_default=True)
    commands = add("commands.md", "\n\n".join(["# Commands", *command_sections(context)]))
    api = [{name: add(f"api/{name}.md", text)} for name, text in api_pages().items()]

    tabs = {title: entries for tab in config.nav for title, entries in tab.items()}
    tabs["Reference"][1:1] = [commands]
    tabs["Reference"].append({"Python": api})
    tabs["Benchmarks"] += sorted(f.src_uri for f in files if f.src_uri.startswith("benchmarks/"))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Links to the top of the checkout lead to the copies of its pages."""
    for page, source in ROOT_PAGES.items():
        markdown = markdown.replace(f"../{source}", page)
    return markdown
