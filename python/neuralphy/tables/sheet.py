"""A file's columns as they stand, before anything is known about what they mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from neuralphy.arrays import Array
from neuralphy.errors import InputError


@dataclass(frozen=True)
class Sheet:
    columns: Sequence[Array] | Array
    """Real or complex, all of one length. A cell that holds no number is NaN."""
    header: Sequence[str] = ()
    """A name for each column, or empty."""
    faults: dict[int, str] = field(default_factory=dict)
    """For each column that has a cell with no number, where the first one is."""
    words: frozenset[int] = frozenset()
    """The columns of words or dates, and the empty ones."""
    text: Callable[[int], list[str]] | None = None
    """Gives a column's cells as they are written, if the file is text."""

    def name(self, column: int) -> str:
        return (self.header[column] if self.header else "") or str(column + 1)


def ambiguous(cause: str, remedy: str) -> InputError:
    """The refusal of what could be read in two ways."""
    return InputError(f"{cause}. {remedy} (columns= in Python)")
