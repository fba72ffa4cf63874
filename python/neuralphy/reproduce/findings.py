"""What an experiment hands back: a figure, and a verdict on each claim that it tests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Claim:
    statement: str
    """What the paper says, in our words."""
    test: str
    """What we require in order to call it seen."""
    measured: str
    seen: bool

    @property
    def verdict(self) -> str:
        return "seen" if self.seen else "not seen"


@dataclass(frozen=True)
class Findings:
    title: str
    figure: Figure
    claims: list[Claim]
    table: Sequence[Sequence[str]] = ()
    """Further figures: a header and rows."""

    def markdown(self, picture: str) -> str:
        rows = [(c.statement, c.test, c.measured, f"**{c.verdict}**") for c in self.claims]
        claims = [("Claim", "Test", "Measured", "Verdict"), *rows]
        tables = [_table(table) for table in (claims, self.table) if table]
        return "\n\n".join([f"## {self.title}", f"![{self.title}]({picture})", *tables])


def listed(values: Iterable[float], style: str) -> str:
    return ", ".join(format(value, style) for value in values)


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )
