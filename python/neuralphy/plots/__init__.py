"""Pictures. A module named after a model family has `draw(models) -> Figure`."""

from pathlib import Path

from matplotlib.figure import Figure

from neuralphy.errors import InputError
from neuralphy.files import PathLike, check_writable, writing

SUFFIXES = (".png", ".pdf", ".svg")


def new_figure(width: float, height: float) -> Figure:
    """A figure, in inches, that needs no display and leaves pyplot's state alone."""
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def literal(text: str) -> str:
    """A user's text as matplotlib must be given it, so as to show it unchanged."""
    text = text.encode(errors="backslashreplace").decode()  # A file's name need not be UTF-8.
    # Dollars would start a formula, and a legend hides a label that starts with an underscore.
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def check_picture_path(path: PathLike, force: bool = False) -> None:
    """Refuse now, before any long work, a path that `save_figure` would refuse later."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"a picture's name ends in one of {', '.join(SUFFIXES)}; {path} does not")
    check_writable(path, force)


def save_figure(figure: Figure, path: PathLike, force: bool = False) -> None:
    check_picture_path(path, force)
    with writing(path, force) as scratch:
        figure.savefig(scratch)
