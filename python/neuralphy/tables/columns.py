"""Which columns of a table mean what. Names choose, and what could be two things is refused."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, TypeAlias

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.tables.sheet import Sheet, ambiguous

Kind: TypeAlias = Literal["points", "responses", "signal", "samples", "traces", "log"]
Group: TypeAlias = tuple[int, ...]
"""One column of numbers, or the real and the imaginary parts of one."""

_NAME_THEM = "Name the columns of data with --columns"
# These match names in lower case, with spaces between their words and without units in brackets.
_NEVER_DATA = re.compile(
    r"unnamed.*|row|level \d|time( ?(stamp|[mnu]?s|sec\w*|utc))?"
    r"|(.* )?(index|idx|id|no|nr|counter|seq|timestamp|date|datetime)"
)
_CLOCK_OR_DATA = re.compile(
    r"[tnk]|t [mnu]?s|.*\b(time|number|num|slot|frame|sample|step|interval|packet|epoch|point"
    r"|tick|count|sequence|elapsed|ms|seconds?|minute|hour|day)\b.*"
)
_I = re.compile(r"\b(in ?phase( i)?|i|re|real)\b( part)?")
_Q = re.compile(r"\b(quadrature( q)?|q|im|imag|imaginary)\b( part)?")
_AXIS = re.compile(r"[xyzw]( \d+| coord\w*| axis)?")
_ANGLE = re.compile(r".*\b((?<!in )phase|angle|ang|theta|phi|arg|deg|degrees|rad|radians)\b.*|[θφ]")
_DERIVED = re.compile(r"(mag|magnitude|abs|amp|amplitude|radius|power|energy|prob\w*)\b.*")
_LABELS = [re.compile(r"(.* )?(bits|binary|bit pattern)"), re.compile(r"(.* )?(labels?|hex)\b.*")]
_SYMBOL = re.compile(r"(.* )?(symbol|code|codeword|mapping)")
_ONE_BIT = re.compile(r"(b|bit) \d+|[ml]sb")


def named(sheet: Sheet, wanted: Sequence[str]) -> list[int]:
    """The columns that the user chose: by name, by number from 1, or as a range such as 2..65."""
    count, chosen = len(sheet.columns), []
    for name in wanted:
        found = [k for k, each in enumerate(sheet.header) if each == name]
        found = found or [k for k, each in enumerate(sheet.header) if _words(each) == _words(name)]
        if len(found) > 1:
            raise ambiguous(f"several columns are named {name!r}", "Give --columns their numbers")
        if name == "all":
            found = found or [k for k in range(count) if k not in sheet.words]
        elif not found and (span := re.fullmatch(r"([1-9]\d*)(?:\.\.(\d+))?", name)):
            last = int(span[2] or span[1])
            found = list(range(int(span[1]) - 1, last)) if last <= count else []
        if not found:
            names = f"{listed(sheet.header)}, or " if sheet.header else ""
            raise InputError(f"it has no column {name!r}; its columns are {names}1..{count}")
        chosen += found
    return chosen


def choose(sheet: Sheet, kind: Kind, labels: int | None) -> list[Group]:
    """The columns that hold data of this kind."""
    names = _names(sheet)
    numeric = [k for k in range(len(names)) if k not in sheet.words and k != labels]
    data = [k for k in numeric if not _is_index(sheet, k, names)]
    for k, fault in sheet.faults.items():
        # A row with a gap may be a total or a remark, or have lost a cell and shifted the others.
        has_gap = k in numeric and np.isfinite(sheet.columns[k]).any()
        is_carrier = kind == "responses" and min(data, default=k) < k < max(data, default=k)
        if has_gap or is_carrier or _I.fullmatch(names[k]) or _Q.fullmatch(names[k]):
            raise InputError(fault)
    if kind == "points" and sheet.header:
        data = [k for k in data if not any(each.fullmatch(names[k]) for each in _LABELS)]
    if not data:
        raise ambiguous("it has only labels, indices, dates or times", _NAME_THEM)
    if kind not in ("traces", "log") and (by_name := _coordinates(sheet, kind, data, names)):
        return by_name
    refuse_polar(sheet, kind, data)
    for k in data if len(data) > 1 and kind != "log" else []:
        if doubt := _doubt(sheet, kind, k, names[k]):
            raise ambiguous(f"the column {sheet.name(k)!r} {doubt}", _NAME_THEM)
    return [(k,) for k in data]


def refuse_polar(sheet: Sheet, kind: Kind, data: Sequence[int]) -> None:
    for k in data if sheet.header and kind in ("points", "signal") else []:
        if _ANGLE.fullmatch(_words(sheet.header[k], units=True)):
            raise InputError(
                f"the column {sheet.header[k]!r} is polar; give I and Q, or complex numbers"
            )


def label_column(sheet: Sheet, taken: Sequence[int]) -> int | None:
    """The column, not among `taken`, that gives each point's label."""
    names = _names(sheet)
    coordinates = [
        k for k, n in enumerate(names) if any(p.search(n) for p in (_I, _Q)) or _AXIS.fullmatch(n)
    ]
    free = [k for k in range(len(sheet.header)) if k not in (*taken, *coordinates)]
    for pattern in _LABELS:
        for k in free:
            if pattern.fullmatch(names[k]) and (not taken or labels_in(sheet, k) is not None):
                return k
    if not (taken or coordinates):  # A column under any other name may then be a coordinate.
        free = [k for k in free if _is_index(sheet, k, names) or _SYMBOL.fullmatch(names[k])]
    orders = {k: order for k in free if (order := labels_in(sheet, k)) is not None}
    for k in free if coordinates and not taken else []:
        if _SYMBOL.fullmatch(names[k]) and k not in sheet.words and k not in orders:
            return k  # Its labels are wrong, and are refused.
    moved = {tuple(order): k for k, order in orders.items() if (np.diff(order) != 1).any()}
    bits = [k for k in free if _ONE_BIT.fullmatch(names[k])]
    if len(moved) > 1 or (bits and not moved and not taken):
        rivals = listed([sheet.name(k) for k in bits or moved.values()])
        raise ambiguous(
            f"the labels may be in any of the columns {rivals}",
            "Put them in one, and name it and the data as in --columns label=bits,I,Q",
        )
    return next(iter(moved.values() or orders), None)


def labels_in(sheet: Sheet, column: int) -> Array | None:
    """The labels from 0, if the column holds each once: in binary, decimal or hex, from 0 or 1."""
    cells = sheet.text(column) if sheet.text else [f"{v:.17g}" for v in sheet.columns[column]]
    cells = [re.sub(r"[.,]0+$|^b(?=')|[\s'\"=\[\](),]", "", cell) for cell in cells]
    for base in 2, 10, 16:
        with suppress(ValueError, OverflowError):
            labels = np.array([int(cell, base) for cell in cells], np.int64)
            first = labels.min()
            if first in (0, 1) and (np.sort(labels) == np.arange(len(labels)) + first).all():
                return labels - first
    return None


def listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= 8 else [*names[:3], "...", names[-1]])


def _words(name: str, units: bool = False) -> str:
    if not units:
        name = re.sub(r"(?<=\w\w\w)\s*[(\[]\D{2,}[)\]]$|\s+[(\[].*|[(\[]m?[Vs][)\]]", "", name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z])(?=\d)", " ", name)
    return " ".join(re.findall(r"-?\d+|[^\W_]+", name.lower()))


def _names(sheet: Sheet) -> list[str]:
    return [_words(name) for name in sheet.header] or [""] * len(sheet.columns)


def _is_clock(values: Array) -> bool:
    """Whether they run one way, or in equal steps but for a few returns to the start."""
    steps = np.diff(values.real)
    if not steps.any() or values.imag.any():
        return False
    step = np.median(steps[:1000])
    is_even = len(steps) > 6 and step and np.isclose(steps, step).mean() > 0.7
    return bool(is_even or (steps >= 0).all() or (steps <= 0).all())


def _is_index(sheet: Sheet, k: int, names: list[str]) -> bool:
    if not sheet.header:
        return False
    if not any(names[: k + 1]) or _NEVER_DATA.fullmatch(names[k]):
        return True
    values = sheet.columns[k]
    # Two or three numbers of any kind may run one way, but only a counter steps by one.
    is_long = len(values) > 3 or (np.diff(values.real) == 1).all()
    return bool(_CLOCK_OR_DATA.fullmatch(names[k]) and is_long and _is_clock(values))


def _coordinates(sheet: Sheet, kind: Kind, data: list[int], names: list[str]) -> list[Group]:
    """The columns that are named as I and Q or, for points, as x and y; or none."""
    real, imaginary = (
        [(each.sub("", names[k]).strip(), k) for k in data if each.search(names[k])]
        for each in (_I, _Q)
    )
    pairs: list[Group] = [(i, q) for key, i in real for other, q in imaginary if key == other]
    axes = [k for k in data if _AXIS.fullmatch(names[k])]
    if not pairs:
        axes.sort(key=lambda k: "xyzw".index(names[k][0]) * (len(names[k]) == 1))
        return [(k,) for k in axes] if kind == "points" and len(axes) > 1 else []
    paired = [k for pair in pairs for k in pair]
    if len(set(paired)) < len(paired):
        raise ambiguous("several columns are named as the same I or Q", _NAME_THEM)
    for k in axes if kind == "points" else data if kind == "samples" else []:
        if k not in paired and not (_DERIVED.fullmatch(names[k]) or _ANGLE.fullmatch(names[k])):
            raise ambiguous(f"{sheet.name(k)!r} may be a coordinate beside I and Q", _NAME_THEM)
    return pairs


def _doubt(sheet: Sheet, kind: Kind, k: int, name: str) -> str:
    """Why a column that stands beside others may not be data, or nothing."""
    values = sheet.columns[k]
    if kind == "points":
        if _DERIVED.fullmatch(name):
            return "may not be a coordinate"
        return "may hold labels" if len(values) > 3 and labels_in(sheet, k) is not None else ""
    # A few numbers may rise by chance, and an index usually stands first.
    if (
        len(values) > (7 if k else 3)
        and _is_clock(values)
        and np.count_nonzero(np.diff(values)) > 1
    ):
        return "only rises or falls, like a time or a row number"
    if name in ("total", "sum"):
        return "may be the sum of the others"
    if kind == "responses" and sheet.text and values.any() and not values.imag.any():
        return "is real, so it may not be a carrier" * any(map(np.iscomplexobj, sheet.columns))
    counts = len(values) > 9 and values.real.max() - values.real.min() == len(values) - 1
    return "may number the rows" if counts and len(np.unique(values)) == len(values) else ""
