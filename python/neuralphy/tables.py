"""The one reader of users' numbers: .npy arrays, and text tables as people really save them."""

import csv
import re
import statistics
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError
from neuralphy.files import PathLike

_Row = tuple[int, list[str]]  # A line number and that line's cells.

_SPACED_SIGN = re.compile(r"(?<=[\d.])\s*([+-])\s*(?=[\d.]+(?:[eE][+-]?\d+)?[ijIJ])")
_LIKE_A_NUMBER = re.compile(r"[(+-]*[.,]?\d[\d.,eEijIJ()+-]*")
_BADLY_WRITTEN = re.compile(r"[(+-]?\d[\d.,' ]*[)%-]?")
_COMMA_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_PLAIN_INTEGER = re.compile(r"0|[1-9]\d*")
_UNIT = re.compile(r"[-=:]*|\(.*\)|\[.*\]|a\.u\.|m?V")
_INDEX_NAMES = ("", "index", "idx", "unnamed: 0")
_PLAIN_TEXT = str.maketrans({"\u2212": "-", "\u2013": "-"})


@dataclass(frozen=True)
class Table:
    values: Array
    """(rows, columns), float64 or complex128."""
    header: tuple[str, ...] = ()
    """A name for each column, or empty."""

    def without_index(self) -> Array:
        """The values, less a first column that is headed as an index and counts the rows."""
        if len(self.header) > 1 and self.header[0].lower() in _INDEX_NAMES:
            first = self.values[:, 0]
            if first[0] in (0, 1) and (np.diff(first) == 1).all():
                return self.values[:, 1:]
        return self.values


def read_table(path: PathLike) -> Table:
    """The numbers in a .npy or text file.

    Text is UTF-8. It may have titles, a header and units above the numbers, blank rows, "#"
    comments, commas, semicolons, tabs, bars or spaces between cells, decimal commas, and complex
    numbers written with i or j. Columns of text are left out. What could be read in two ways is
    refused.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"there is no file at {path}")
    try:
        if path.suffix.lower() == ".npy":
            return Table(_read_npy(path))
        return _parse(path.read_text(encoding="utf-8-sig", errors="replace"))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _read_npy(path: Path) -> Array:
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"not a readable .npy array of numbers ({error})") from None
    if array.dtype.kind not in "biufc" or array.ndim not in (1, 2) or array.size == 0:
        raise InputError(f"expected a list or table of numbers, not {array.dtype} {array.shape}")
    return array.reshape(len(array), -1).astype(complex if array.dtype.kind == "c" else float)


def _parse(text: str) -> Table:
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it as CSV in UTF-8")
    text = _SPACED_SIGN.sub(r"\1", unicodedata.normalize("NFKC", text).translate(_PLAIN_TEXT))
    lines = [(i, line) for i, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;|"')]
    data = [line for _, line in lines if not line.lstrip().startswith("#")]
    separator = _separator(data[len(data) // 2 :][:100])
    rows = [(number, _cells(line, separator)) for number, line in lines]
    start = _first_data_row(rows)
    body = [row for row in rows[start:] if not _is_comment(row[1])]
    header = _header(rows[:start])
    if not header and _numbers_its_columns(body):
        header = body.pop(0)[1]
    if separator == "," and _has_decimal_commas(header, body):
        body = [(number, [",".join(cells)]) for number, cells in body]
    return _table(header, body)


def _separator(lines: list[str]) -> str:
    """The separator of these rows of numbers; a space stands for any run of white space."""
    for separator in ";\t|":
        if all(separator in line.strip() for line in lines):
            return separator
    spaced = all(re.search(r"[^\s,]\s+[^\s,]", line.partition("#")[0]) for line in lines)
    return " " if spaced else ","


def _cells(line: str, separator: str) -> list[str]:
    if not line.lstrip().startswith("#"):
        line = line.partition(" #")[0]
    if separator == " ":
        return [cell.strip('"') for cell in line.split()]
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    cells = [cell.strip() for cell in cells]
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _number(cell: str) -> complex | None:
    cell = cell.replace(",", ".").removeprefix("'")
    if cell[-1:] in ("i", "I"):
        cell = cell[:-1] + "j"
    # A lone "I" is a column's name, and a real number in brackets may be an accountant's negative.
    if cell.lower() == "j" or (cell.startswith("(") and not _is_complex(cell)):
        return None
    try:
        return complex(cell)
    except ValueError:
        return None


def _is_complex(cell: str) -> bool:
    return cell.rstrip(")")[-1:] in ("i", "j", "I", "J")


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not cells[0].endswith(("!", "?", "N/A"))  # "#DIV/0!"


def _numeric_columns(cells: list[str]) -> set[int]:
    if _is_comment(cells):
        return set()
    return {i for i, cell in enumerate(cells) if _number(cell) is not None}


def _first_data_row(rows: list[_Row]) -> int:
    """Where the titles and the header end. A mistyped row counts as data, and is reported."""
    later = (rows[len(rows) // 2 :] + rows[::-1])[:200]
    shapes = [frozenset(_numeric_columns(cells)) for _, cells in later]
    if not any(shapes):
        raise InputError("it holds no rows of numbers")
    usual = statistics.mode(filter(None, shapes))
    start = next(i for i, (_, cells) in enumerate(rows) if _numeric_columns(cells) >= usual)
    width = len(rows[start][1])
    while start:
        above = rows[start - 1][1]
        numbers = len(_numeric_columns(above))
        mistyped = all(map(_LIKE_A_NUMBER.fullmatch, above)) or (numbers and len(above) == width)
        # pandas heads unnamed columns with their numbers.
        if not mistyped or above == ["", *map(str, range(width - 1))]:
            break
        start -= 1
    return start


def _header(above: list[_Row]) -> list[str]:
    """The last row above the numbers that is not one of units, or a rule."""
    named = [cells for _, cells in above if not all(map(_UNIT.fullmatch, cells))]
    return named[-1] if named else []


def _numbers_its_columns(rows: list[_Row]) -> bool:
    """Whether the first row is pandas' "0,1,2" above floats, which it never writes as integers."""
    first = rows[0][1]
    if len(rows) < 5 or len(first) < 2 or first != list(map(str, range(len(first)))):
        return False
    return all("." in cell or "e" in cell for _, cells in rows[1:] for cell in cells)


def _has_decimal_commas(header: list[str], body: list[_Row]) -> bool:
    """Whether rows split at commas were really one column of numbers with decimal commas."""
    rows = [cells for _, cells in body]
    if any("." in cell for cells in rows for cell in cells):
        return False
    if any(cells[-1][-1:] in ("i", "j") and len(cells) > 1 for cells in rows):
        # Split, "0,5-0,5j" ends in a bare imaginary number, and starts with a bare real one.
        return not any(cells[0][-1:] in ("i", "j", ")") and len(cells) > 1 for cells in rows)
    pairs = [cells for cells in rows if len(cells) != 1]
    if len(header) == 2 or not all(_DECIMAL_COMMA.fullmatch(",".join(cells)) for cells in pairs):
        return False
    return len(pairs) < len(rows) or not all(_PLAIN_INTEGER.fullmatch(cells[1]) for cells in pairs)


def _table(header: list[str], body: list[_Row]) -> Table:
    _refuse_digit_groups(body)
    # A column of mistyped numbers is not a column of text, and must not be left out in silence.
    columns = sorted(
        {
            i
            for _, cells in body[:100]
            for i, cell in enumerate(cells)
            if _number(cell) is not None or _BADLY_WRITTEN.fullmatch(cell)
        }
    )
    values = np.empty((len(body), len(columns)), complex)
    for row, (line, cells) in enumerate(body):
        values[row] = _row_of_numbers(line, cells, columns)
    if not any(_is_complex(cells[i]) for _, cells in body[:100] for i in columns):
        values = values if values.imag.any() else values.real.copy()
    if header[:1] == ["#"] and len(header) > len(body[0][1]):  # A header written as a comment.
        header = header[1:]
    if len(header) <= columns[-1]:
        return Table(values)
    return Table(values, tuple(header[i].lstrip("# ") for i in columns))


def _row_of_numbers(line: int, cells: list[str], columns: list[int]) -> list[complex | None]:
    if len(cells) <= columns[-1]:
        raise InputError(f"line {line} has {len(cells)} cells where {columns[-1] + 1} are needed")
    if any(_number(cell) is not None for cell in cells[columns[-1] + 1 :]):
        raise InputError(f"line {line} has more numbers than the lines above it")
    numbers = [_number(cells[i]) for i in columns]
    if None in numbers:
        cell = cells[columns[numbers.index(None)]]
        raise InputError(f"line {line}: {repr(cell) if cell else 'an empty cell'} is not a number")
    return numbers


def _refuse_digit_groups(body: list[_Row]) -> None:
    """ "1,234" is a decimal only where another cell shows that commas are decimal marks."""
    with_comma = [(line, cell) for line, cells in body for cell in cells if "," in cell]
    if with_comma and all(_COMMA_GROUPED.fullmatch(cell) for _, cell in with_comma):
        line, cell = with_comma[0]
        raise InputError(
            f"line {line}: the comma in {cell!r} may mark decimals or thousands; "
            "write decimals with a point and leave out thousands separators"
        )
