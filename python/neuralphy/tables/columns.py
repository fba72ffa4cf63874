"""Which columns of a table mean what. Names choose, and what could be two things is refused."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError

Kind: TypeAlias = Literal["points", "samples", "traces", "log", "responses", "signal"]
"""A row is a point, a sample, a slot, an interval, a frame's carriers, or one complex sample."""
COMPLEX = "responses", "signal"
BY_ROWS = "responses", "log"
"""In a table of any other kind, a single row is a column."""

_NAME_THEM = "Name the columns of data with --columns"
# These match a whole name in lower case, with spaces between its words and without its unit.
_INDEX = r"unnamed.*|row|level \d|time( ?(stamp|[mnu]?s|sec\w*|utc))?|year|month|week|day|hour"
_INDEX += r"|(.* )?(index|idx|id|no|nr|counter|seq|timestamp|date|datetime)"
_CLOCK = r"[tnk]|t [mnu]?s|.*\b(time|number|num|slot|frame|sample|step|interval|packet|epoch"
_CLOCK += r"|point|tick|count|sequence|elapsed|ms|seconds?|minute)\b.*"
_I = r"(.*?)\b(?:in ?phase(?: i)?|i|re|real)\b(?: part)?(.*)"
_Q = r"(.*?)\b(?:quadrature(?: q)?|q|im|imag|imaginary)\b(?: part)?(.*)"
_AXIS = r"[xyzw]( \d+| coord\w*| axis)?"
_ANGLE = r".*\b((?<!in )phase|angle|ang|theta|phi|arg|deg|degrees|rad|radians|θ|φ)\b.*"
_DERIVED = rf"(mag|magnitude|abs|amp|amplitude|r|rho|radius|power|energy|prob\w*)\b.*|{_ANGLE}"
_BITS, _LABEL = r"(.* )?(bits|binary|bit pattern)|(b|bit) \d+|[ml]sb", r"(.* )?(labels?|hex)\b.*"
_ANY_LABEL = rf"{_BITS}|{_LABEL}|(.* )?(symbol|code|codeword|mapping)"


class Table(NamedTuple):
    values: Array
    """(rows, columns), float64 or complex128. Points are in the order of their labels."""
    names: list[str]
    """Each column's heading; empty if the file has no header."""


@dataclass(eq=False)
class Column:
    place: int
    values: Array
    """Real or complex. A cell that holds no number is NaN."""
    heading: str = ""
    cells: Array | None = None
    """Those of a text file."""
    fault: str = ""
    """Where its first cell without a number is."""
    is_text: bool = False
    """Whether it holds words, dates or nothing, and not numbers that are badly written."""

    def __str__(self) -> str:
        return self.heading or str(self.place + 1)

    def is_named(self, pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern, _words(self.heading))

    @cached_property
    def labels(self) -> tuple[int, ...] | None:
        """The rows' labels, if it has each once: in binary, decimal or hex, from 0 or from 1."""
        readings, cells = [self.values.real], self.values if self.cells is None else self.cells
        for base in (2, 10, 16) if cells.dtype == object else ():
            bare = (re.sub(r"[.,]0+$|^b'|[\s'\"=\[\](),]", "", str(cell)) for cell in cells)
            with suppress(ValueError, OverflowError):
                readings.append(np.array([int(cell, base) for cell in bare], np.int64))
        for numbers in readings:
            counts = (np.arange(len(self.values)) + first for first in (0, 1))
            if any(np.array_equal(np.sort(numbers), count) for count in counts):
                return tuple(numbers - numbers.min())
        return None

    @cached_property
    def is_clock(self) -> bool:
        """Whether it runs one way, or in equal steps but for a few returns to the start."""
        steps = np.diff(self.values.real.astype(float))
        if not steps.any() or self.values.imag.any():
            return False
        step = np.median(steps[:1000])
        is_even = len(steps) > 6 and step and np.isclose(steps, step).mean() > 0.7
        # Two or three numbers of any kind may run one way, but only a counter steps by one.
        runs = (steps >= 0).all() or (steps <= 0).all() if len(steps) > 2 else (steps == 1).all()
        return bool(is_even or runs)


def ambiguous(cause: str, remedy: str) -> InputError:
    """The refusal of what could be read in two ways."""
    return InputError(f"{cause}. {remedy} (columns= in Python)")


@np.errstate(all="ignore")  # A cell may be NaN or infinite, which is for the caller to judge.
def select(columns: list[Column], wanted: list[str], kind: Kind) -> tuple[Table, str]:
    """The data of this kind, or that which is `wanted`, and words that say where it stood."""
    given = [_named(columns, word[6:])[0] for word in wanted if word.startswith("label=")]
    names = [word for word in wanted if word != "rows" and not word.startswith("label=")]
    groups = [[column] for name in names for column in _named(columns, name)]
    groups = groups or _choose([column for column in columns if column not in given], kind)
    used = dict.fromkeys(column for group in groups for column in group)
    others = [column for column in columns if column not in used]
    # A gap beside the data may be a total or a remark, or a lost cell that shifted the others.
    gaps = [c for c in others if c.fault and np.isfinite(c.values).any() and c.labels is None]
    for column in [*used] if wanted else [*used, *gaps]:
        if column.fault:
            raise InputError(column.fault)
        if kind in ("points", "signal") and re.search(_ANGLE, _words(column.heading, unit=True)):
            raise InputError(f"the column '{column}' is polar; give I and Q, or complex numbers")

    if not wanted and len(used) == len(groups) > 1 and kind != "log":
        _refuse_doubts([*used], kind)
    parts = [g[0].values + 1j * g[1].values if len(g) > 1 else g[0].values for g in groups]
    values = _shaped(np.stack(parts, axis=0 if "rows" in wanted else 1), kind)
    may_have_total = not wanted and kind != "points" and columns[0].cells is not None
    if may_have_total and _ends_in_total(values):
        raise ambiguous("its last row is the sum of the others", "Remove it, or give --columns all")

    headings = [" + j ".join(map(str, group)) for group in groups]
    source = f"column{'s' * (len(groups) > 1)} {_listed(headings)}"
    if kind == "points" and (label := _label(given or others, bool(given), bool(names))):
        values, source = values[np.argsort(label.labels or ())], f"{source}; labels in {label}"
        others = [column for column in others if column is not label]
    source += f"; left out {_listed([c.heading or f'no. {c}' for c in others])}" if others else ""
    return Table(values, headings if groups[0][0].heading and "rows" not in wanted else []), source


def _named(columns: list[Column], name: str) -> list[Column]:
    """By heading, by number from 1, or as a range such as 2..65."""
    found = [c for c in columns if c.heading == name]
    if not found and (span := re.fullmatch(r"([1-9]\d*)(?:\.\.(\d+))?", name)):
        last = int(span[2] or span[1])
        found = columns[int(span[1]) - 1 : last] if last <= len(columns) else []
    elif not found and name == "all":
        found = [c for c in columns if not c.is_text]
    elif len(found := found or [c for c in columns if c.heading.lower() == name.lower()]) > 1:
        raise ambiguous(f"several columns are named {name!r}", "Give --columns their numbers")
    if not found:
        raise InputError(f"it has no column {name!r}, only {_listed(columns)}")
    return found


def _choose(columns: list[Column], kind: Kind) -> list[list[Column]]:
    """Each column of data by itself, or with its imaginary part."""
    if any(column.heading for column in columns):  # pandas leaves its index without a heading.
        columns = columns[len(list(takewhile(lambda c: c.is_named(""), columns))) :]
    columns = [c for c in columns if not c.is_named(_INDEX)]
    columns = [c for c in columns if not (c.is_named(_CLOCK) and c.is_clock)]
    data = [column for column in columns if not column.is_text]
    if kind == "points":
        data = [c for c in data if not c.is_named(_ANY_LABEL) or c.values.imag.any()] or data
    if not data:
        raise ambiguous("it has only labels, indices, dates or times", _NAME_THEM)
    if kind not in ("traces", "log") and (by_name := _coordinates(columns, data, kind)):
        return by_name
    if kind == "responses":  # An empty column among the carriers is one that is missing.
        data = columns[columns.index(data[0]) : columns.index(data[-1]) + 1]
    return [[column] for column in data]


def _coordinates(columns: list[Column], data: list[Column], kind: Kind) -> list[list[Column]]:
    """The columns that are named as I and Q or, for points, as x and y; or none."""
    real, imaginary = (
        [("".join(match.groups()).split(), c) for c in columns if (match := c.is_named(pattern))]
        for pattern in (_I, _Q)
    )
    pairs = [[i, q] for key, i in real for other, q in imaginary if key == other]
    axes = [column for column in data if kind == "points" and column.is_named(_AXIS)]
    if not pairs:
        axes.sort(key=lambda c: "xyzw".find(_words(c.heading)))
        return [[column] for column in axes] if len(axes) > 1 else []
    paired = [column for pair in pairs for column in pair]
    if len(set(paired)) < len(paired):
        raise ambiguous("several columns are named as the same I or Q", _NAME_THEM)
    for column in data if kind == "samples" else axes:
        if column not in paired and not column.is_named(_DERIVED):
            raise ambiguous(f"'{column}' may be a coordinate beside I and Q", _NAME_THEM)
    return pairs


def _refuse_doubts(data: list[Column], kind: Kind) -> None:
    """Refuse a table that may lie on its side, or in which some column may not be data."""
    rows, width = len(data[0].values), len(data)
    sideways = width >= 2 * rows and (rows <= 16 or kind != "samples")
    if kind == "responses":  # The number of carriers is a power of two.
        sideways = 2 * width > rows >= 16 and rows.bit_count() == 1 < width.bit_count()
    stems = {_words(column.heading).strip("-0123456789 ") for column in data}
    if sideways and len(stems) == 1:
        raise ambiguous(
            f"with {rows} rows and {width:,} columns, it may be transposed",
            "Give --columns rows if each row is really a column, or --columns all if not",
        )
    if kind == "points" and width > 2 and len(stems) > 1 and not data[0].is_named(_AXIS):
        raise ambiguous(f"not all of {_listed(data)} may be coordinates", _NAME_THEM)
    is_complex = kind != "samples" and any(np.iscomplexobj(column.values) for column in data)
    for column in data:
        if kind != "points" and rows > (7 if column.place else 3) and column.is_clock:
            doubt = "only rises or falls, like a time or a row number"
        elif rows > 3 and not column.is_named(_AXIS) and column.labels:
            doubt = "may hold labels, or number the rows"
        elif column.is_named(_DERIVED if kind == "points" else "total|sum"):
            doubt = "may be derived from the others"
        elif is_complex and np.isrealobj(column.values) and column.values.any():
            doubt = "is real, and the others are complex"
        else:
            continue
        raise ambiguous(f"the column '{column}' {doubt}", _NAME_THEM)


def _label(others: list[Column], is_given: bool, is_data_given: bool) -> Column | None:
    """The column that is named as the points' labels, or else any that numbers them."""
    bits, labels = ([c for c in others if c.is_named(pattern)] for pattern in (_BITS, _LABEL))
    rivals = bits or labels or others
    valid = {column.labels: column for column in rivals if column.labels}
    moved = [column for order, column in valid.items() if list(order) != sorted(order)]
    named = bits or labels or [c for c in others if c.is_named(_ANY_LABEL) and not c.is_text]
    if len(moved) > 1 or (not valid and (is_given or (named and not is_data_given))):
        raise ambiguous(
            f"of the columns {_listed(moved or named or rivals)}, just one must hold the labels: "
            f"each of 0 to {len(rivals[0].values) - 1} once",
            "Name it and the data as in --columns label=bits,I,Q, or the data alone",
        )
    return next(iter(moved or valid.values()), None)


def _shaped(values: Array, kind: Kind) -> Array:
    values = values.astype(complex if np.iscomplexobj(values) else float, copy=False)
    if kind == "signal" and values.shape[1] == 2 and np.isrealobj(values):
        values = values.view(complex)
    if kind == "signal" and values.shape[1] > 1:
        raise ambiguous("it has more columns than one signal's I and Q", _NAME_THEM)
    if kind in COMPLEX and np.isrealobj(values):
        raise InputError("it holds real numbers; give complex ones, or columns headed I and Q")
    return values


def _ends_in_total(values: Array) -> bool:
    above = values[:-1]
    return int(np.count_nonzero(above)) > 3 and np.allclose(above.sum(axis=0), values[-1], 1e-6, 0)


def _listed(names: Sequence[object]) -> str:
    return ", ".join(map(str, names if len(names) <= 8 else [*names[:3], "...", names[-1]]))


def _words(name: str, unit: bool = False) -> str:
    if not unit:
        name = re.sub(r"(?<=\w\w\w)\s*[(\[]\D{2,}[)\]]$|\s+[(\[].*|[(\[]m?[Vs][)\]]", "", name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z])(?=\d)", " ", name)
    return " ".join(re.findall(r"-?\d+|[^\W_]+", name.lower()))
