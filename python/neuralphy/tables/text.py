"""Text tables. The first rows show the layout, and pandas parses the rest."""

import csv
import io
import re
import statistics
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.tables.sheet import Sheet, ambiguous

_SAMPLE_ROWS = 200
_CELLS_AT_ONCE = 1 << 16
_PLAIN = str.maketrans("\u2212\u2013", "--", "\ufeff\u200b\x1a")
_SPACED_SIGN = re.compile(r"(?<=[\d.]) ([+-]) (?=[\d.,]+(?:[eE][+-]?\d+)?[ij])")
# A spreadsheet's "#DIV/0!", "#N/A" and "####" are cells, not comments.
_COMMENT = re.compile(r'(?m)(^"?| )#(?![A-Z/0]+[!?]|N/A|#+(?:[,;\t]|$)).*')
_SUMMARY = re.compile(r'(?im)^[ \t,;|"]*(grand )?(totals?|sum|mean|average|median|std|min|max)\b.*')
_UNIT = re.compile(r"[-=:]*|\(.*\)|\[.*\]|a\.u\.|m?[Vs]|deg|rad|dB")
_DATE = re.compile(r"\d+([-/. ])[a-zA-Z]+|\d+([-/.])\d+\2\d+|\d+:\d\d|\d{4}-\d\d|\d+ days")
_LIKE_A_NUMBER = re.compile(r"[(+\-$€£ ]*[.,]?\d")
_MISTYPED = re.compile(_LIKE_A_NUMBER.pattern + r"(?!.*[^\W\d]{3}).*")  # But not "16-QAM".
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SPACED_DECIMALS = re.compile(r" *-?\d+(,\d+)?( +-?\d+(,\d+)?)+ *")
_WHOLE = re.compile(r"[+-]?\d+")
_COMMA_HINT = "A comma separates cells; with decimal commas, end or separate cells with semicolons"


def parse(text: str, wanted: Sequence[str]) -> Sheet:
    """`wanted` are the names that the user chose, which tell a header of numbers from data."""
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    text = _SPACED_SIGN.sub(r"\1", text) if " + " in text or " - " in text else text
    lines = enumerate(match[0].rstrip("\n") for match in re.finditer(r".*\n?", text))
    head = dict(islice(((i, line) for i, line in lines if line.strip(' \t,;|"')), _SAMPLE_ROWS))
    bare = {i: rest for i, line in head.items() if (rest := _COMMENT.sub("", line)).strip()}
    separator = _separator(list(bare.values())[len(bare) // 2 :])
    rows = {i: _cells(line, separator) for i, line in bare.items()}
    start = _first_data_line(rows, wanted)
    body = [cells for i, cells in rows.items() if i >= start]
    above = [_cells(line.removeprefix("# "), separator) for i, line in head.items() if i < start]
    names = [cells for cells in above if not all(map(_UNIT.fullmatch, cells))][-1:]
    header, width = names[0] if names else [], statistics.mode(map(len, body))
    if (
        separator == ","
        and len(header) != 2
        and '"' not in bare[start]
        and _may_be_decimals(header, body)
    ):
        raise InputError(f"rows such as {bare[start]!r} may hold one number or two. {_COMMA_HINT}")
    # A title may have any number of cells, so a header of another width must look like one.
    is_above = start - 1 in rows and not any(_number(c) is not None or " " in c for c in header)
    if len(header) == width - 1 > 0 and is_above and re.match(r'"[^"]*".[^"]*$', bare[start]):
        header = ["", *header]  # R quotes its row names, and gives them no heading.
    if 1 < len(header) < width and is_above and separator != " " and not wanted:
        raise ambiguous(
            f"line {start} has {len(header)} names, and the rows below have {width} cells",
            "Name every column, or give --columns the numbers of those that hold data",
        )
    header = header if len(header) == width or (len(header) > width and is_above) else []
    commas = [cell for cells in body for cell in cells if "," in cell and _number(cell) is not None]
    decimal = "." if all(map(_THOUSANDS.fullmatch, commas)) else ","
    text = "\n" * start + text.split("\n", start)[-1]
    text = _COMMENT.sub("", text) if "#" in text else text
    text = _SUMMARY.sub("", text)
    return _sheet(text.encode(), separator, decimal, header, max(width, len(header)), body[0])


def _separator(lines: list[str]) -> str:
    """A comma separates, unless semicolons, tabs or bars do. A space stands for any white space."""
    for separator in ";\t|":
        if 2 * sum(separator in line.strip() for line in lines) > len(lines):
            return separator
    if any("," in line for line in lines):
        return " " if all(map(_SPACED_DECIMALS.fullmatch, lines)) else ","
    return " " if any(len(line.split()) > 1 for line in lines) else ","


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _number(cell: str, decimal: str = ",.") -> complex | None:
    """A real or complex number, written with i or j and one of the `decimal` marks."""
    cell = cell.strip().removeprefix("'").lower()
    cell = cell[:-1] + "j" if cell.endswith("i") else cell
    # A lone "I" is a column's name, and a real number in brackets may be an accountant's negative.
    if cell == "j" or "_" in cell or ("(" in cell and "j" not in cell):
        return None
    if ("," in cell and "," not in decimal) or ("." in cell and "." not in decimal):
        return None
    try:
        return complex(cell.replace(",", "."))
    except ValueError:
        return None


def _first_data_line(rows: dict[int, list[str]], wanted: Sequence[str]) -> int:
    """Where the titles and the header end. A mistyped row counts as data, and is reported."""
    numeric = {
        i: frozenset(k for k, cell in enumerate(cells) if _number(cell) is not None)
        for i, cells in rows.items()
    }
    if not any(numeric.values()):
        raise InputError("it holds no rows of numbers")
    usual = statistics.mode(filter(None, reversed(numeric.values())))
    full = next(i for i in rows if numeric[i] >= usual)
    lines = list(rows)
    first = lines.index(full)
    while first and (
        all(map(_MISTYPED.fullmatch, above := rows[lines[first - 1]]))
        or (numeric[lines[first - 1]] and len(above) == len(rows[full]))
    ):
        first -= 1
    body = [rows[i] for i in lines[first:]]
    has_names = first and len(rows[lines[first - 1]]) == len(body[0])
    return lines[first + (not has_names and _numbers_the_columns(body, wanted))]


def _numbers_the_columns(rows: list[list[str]], wanted: Sequence[str]) -> bool:
    """Whether the first row is a header such as pandas' "0,1,2", or a list of carriers."""
    first, below = rows[0], [cells for cells in rows[1:] if len(cells) == len(rows[0])]
    corner = len(list(takewhile(lambda cell: _number(cell) is None, first)))
    numbers = first[corner:]
    if not below or not numbers or not all(map(_WHOLE.fullmatch, numbers)):
        return False
    steps = np.diff([int(cell) for cell in numbers])
    counts = (steps == 1).all() and numbers[0] == "0"
    if not counts and not (len(steps) > 2 and steps.min() == np.median(steps) == 1):
        return False
    if corner and (bool(first[0]) != bool(below[0][0]) or _LIKE_A_NUMBER.match(below[0][0])):
        return True
    columns = list(zip(*below, strict=True))[corner:]
    whole = np.array([np.mean([bool(_WHOLE.fullmatch(c)) for c in cells]) for cells in columns])
    if corner or (len(first) == 1 and whole[0]) or ((whole > 0.2) & (whole < 1)).any():
        return False
    if len(first) > 1 and len(below) > 3 and not whole.any():
        return True  # Whatever wrote these fractions would not have written whole numbers.
    if wanted:
        return set(wanted) <= set(first)
    names = ",".join(first)
    raise ambiguous(
        f"the first row, {names}, may be a header or data",
        f"Give --columns {names} if it is a header, or --columns 1..{len(first)} if it is data",
    )


def _may_be_decimals(header: list[str], body: list[list[str]]) -> bool:
    if not all(re.fullmatch(r"[+-]?\d+,\d+", ",".join(cells)) for cells in body):
        return False
    return len(header) == 1 or any(re.match(r"0\d", cells[-1]) for cells in body)


def _chunks(data: bytes, separator: str, width: int) -> Iterator[Any]:
    """DataFrames of the rows that are not blank, indexed by line."""
    import pandas as pd

    # Given fewer names than a row has cells, pandas may drop the rest in silence.
    mark = None if separator == " " else separator.encode()
    widest = max(width, max(len(line.split(mark)) for line in io.BytesIO(data)))
    try:
        with pd.read_csv(
            io.BytesIO(b"\n" + data),
            sep=separator if mark else r"\s+",
            names=range(widest),
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            dtype=object,
            chunksize=_CELLS_AT_ONCE // widest + 1,
        ) as reader:
            for chunk in reader:
                chunk = chunk.dropna(how="all")
                if len(long := chunk.index[chunk.iloc[:, width:].notna().any(axis=1)]):
                    hint = f". {_COMMA_HINT}" if width == 1 else ""
                    raise InputError(f"line {long[0]} has more cells than the other rows{hint}")
                yield chunk
    except pd.errors.ParserError as error:
        raise InputError(f"it is not a readable table ({str(error).strip()})") from None


def _sheet(
    data: bytes, separator: str, decimal: str, header: list[str], width: int, first: list[str]
) -> Sheet:
    parts: list[list[Any]] = [[] for _ in range(width)]
    faults: dict[int, str] = {}
    for chunk in _chunks(data, separator, width):
        for k in range(width):
            cells = chunk[k].to_numpy()
            values, bad = _numbers(cells, decimal)
            if bad.any() and k not in faults:
                faults[k] = _fault(chunk.index[bad.argmax()], k, cells[bad.argmax()])
                faults[k] += f". {_COMMA_HINT}" * (separator == "," and k == 1 == width - 1)
            parts[k].append(values)
    columns = [np.concatenate(parts.pop(0)) for _ in range(width)]
    mistyped = [k for k, c in enumerate(first) if _LIKE_A_NUMBER.match(c) and not _DATE.match(c)]
    words = frozenset(k for k in faults if k not in mistyped and np.isnan(columns[k]).all())

    def text(column: int) -> list[str]:
        return [str(c) for part in _chunks(data, separator, width) for c in part[column]]

    return Sheet(columns, header, faults, words, text)


def _numbers(cells: Array, decimal: str) -> tuple[Array, Array]:
    """A column's values, and where it has none. An empty cell is given as NaN."""
    if decimal == ".":
        with suppress(ValueError):
            return cells.astype(float), cells != cells
    numbers = [_number(cell, decimal) if isinstance(cell, str) else None for cell in cells]
    values, bad = np.array(numbers, complex), np.array([n is None for n in numbers], bool)
    is_complex = values.imag[~bad].any() or any("j" in cell for cell in cells[~bad][:1])
    return (values if is_complex else values.real.copy()), bad


def _fault(line: int, column: int, cell: object) -> str:
    if not isinstance(cell, str):
        return f"line {line} is short, or has an empty cell: nothing in column {column + 1}"
    if _THOUSANDS.fullmatch(cell):
        return f"line {line}: the comma in {cell!r} may mark decimals or thousands; use a point"
    return f"line {line}: {cell!r} is not a number"
