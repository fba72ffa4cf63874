"""Text tables. pandas parses them, once the first rows have shown where the numbers start."""

import io
import re
import statistics
import unicodedata
import warnings
from itertools import islice
from typing import Any

import numpy as np

from neuralphy.errors import InputError
from neuralphy.tables.columns import BY_ROWS, Column, Kind, ambiguous

_FIRST_ROWS, _MOST_COLUMNS = 200, 1 << 16
_TIDYING = {
    r"[\u2212\u2013]": "-",
    r"[\ufeff\u200b\x1a]": "",
    r" ([+-]) (?=[\d.,]+([eE][+-]?\d+)?[ij])": r"\1",  # MATLAB's "1 + 2i".
    # The last comment above the numbers is their header, as np.savetxt writes it.
    r"\A(([#%].*\n|\n)*)[#%] ?(?!.*\b\d+\b|.*\n\s*[#%]|.*[!?/])(?=\w)": r"\1",
    r'(?m)(^"?| )#(?![A-Z/0]+[!?]|N/A|#*[,;\t]|#+$).*': "",  # A comment, but not "#DIV/0!".
    r"(?im)^[^\w\n]*(grand|totals?|sum|mean|avg|average|median|std|min|max)\b"
    r"[ a-z]*[^\w\n]+\d.*": "",
}
_NUMERIC = re.compile(r"[-+($€£' ]*([.,]?\d[\d\Weij]*|nan|inf)", re.IGNORECASE)
_NUMBER_NOT_DATE = r"(?!\d+([-/. ][a-zA-Z]{3}|([-/.])\d+\2\d|:\d\d|-\d\d$))[-+($€£ ]*[.,]?\d"
_UNIT = re.compile(r"[-=:]*|\(.*\)|\[.*\]|a\.u\.|m?[Vs]|deg|rad|dB")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_COMMAS = "A comma separates cells; with decimal commas, end or separate cells with semicolons"


def parse(text: str, kind: Kind, wanted: list[str]) -> list[Column]:
    """`wanted` are the names that the user chose, which tell a header of numbers from data."""
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _TIDYING.items():
        text = re.sub(pattern, replacement, text)
    lines = list(islice(re.finditer(r"(?m)^.*\w.*", text), _FIRST_ROWS))
    separator = _separator([line[0] for line in lines[len(lines) // 2 :]])
    if len(lines) == 1 and kind not in BY_ROWS:
        text = text.replace(separator, "\n")
    skipped = text.count("\n", 0, lines[0].start()) if lines else 0
    head = _read(text, separator, skipped + 1, dtype=object, nrows=_FIRST_ROWS).fillna("")
    rows = {line: _trimmed(row) for line, row in zip(head.index, head.to_numpy(), strict=True)}
    header, start = _header(rows, separator, wanted)
    body = [row for line, row in rows.items() if line >= start]
    width = max(statistics.mode(map(len, body)), len(header))
    commas = [c for row in body for c in row if "," in c and _number(c, ",") is not None]
    decimal = "." if all(map(_THOUSANDS.fullmatch, commas)) else ","
    dotted = [c for row in body for c in row if re.fullmatch(r"\d*\.\d+", c)]
    if (kind, separator) == ("traces", ";") and dotted and all(map(_THOUSANDS.fullmatch, dotted)):
        decimal = ","  # Where semicolons separate, a count of 1500 may be written 1.500.
    # Points keep their cells as they are written, since a label's leading zeros matter.
    cells = _read(
        text, separator, start, width, decimal=decimal, dtype={"points": object}.get(kind)
    )
    for line in cells.index[cells.iloc[:, width:].notna().any(axis=1)]:
        raise InputError(f"line {line} has more cells than the other rows. {_COMMAS}")
    return [_column(k, "".join(header[k : k + 1]), cells[k], decimal) for k in range(width)]


def _separator(lines: list[str]) -> str:
    """A comma separates, unless semicolons, tabs or bars do. A space stands for any white space."""
    for separator in ";\t|":
        if 2 * sum(separator in line.strip() for line in lines) > len(lines):
            return separator
    if any("," in line for line in lines):
        spaced_decimals = re.compile(r" *-?\d+(,\d+)?( +-?\d+(,\d+)?)+ *")
        return " " if all(map(spaced_decimals.fullmatch, lines)) else ","
    return " " if any(len(line.split()) > 1 for line in lines) else ","


def _read(text: str, separator: str, start: int = 1, width: int = 1, **options: Any) -> Any:
    """The rows from line `start` that are not blank, by by line. An empty cell is NaN."""
    import pandas as pd

    # Given fewer names than a row has cells, pandas may drop the rest in silence.
    data, mark = (
        text.encode().split(b"\n", start - 1)[-1] or b"\n",
        separator.encode().strip(b" ") or None,
    )
    lines = islice(io.BytesIO(data), options.get("nrows"))
    width = max(width, max(len(line.split(mark)) for line in lines))
    if width > _MOST_COLUMNS:
        raise InputError(f"a row has {width:,} cells, and one of text may have {_MOST_COLUMNS:,}")
    options |= {"keep_default_na": False, "na_values": [""], "float_precision": "round_trip"}
    options |= {"skipinitialspace": True, "skip_blank_lines": False, "names": range(width)}
    try:
        with warnings.catch_warnings():
            # Columns may mix types, and the newest pandas is exact without being asked.
            warnings.filterwarnings("ignore", "Columns .* have mixed types|.*float_precision")
            frame = pd.read_csv(io.BytesIO(data), sep=separator if mark else r"\s+", **options)
    except pd.errors.ParserError as error:
        raise InputError(f"it is not a readable table ({str(error).strip()})") from None
    if not isinstance(frame.index, pd.RangeIndex):  # The first row was wider than its line.
        raise InputError(f"line {start} opens a quotation mark, and does not close it")
    frame.index += start
    return frame.dropna(how="all") if frame.isna().all(axis=1).any() else frame


def _trimmed(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells[: np.flatnonzero(cells).max() + 1]]


def _header(rows: dict[int, list[str]], separator: str, wanted: list[str]) -> tuple[list[str], int]:
    """The names, if any, and the first line of data. A mistyped row counts as data."""
    numeric = {i: {k for k, c in enumerate(r) if _NUMERIC.fullmatch(c)} for i, r in rows.items()}
    if not any(numeric.values()):
        raise InputError("it holds no rows of numbers")
    usual = statistics.mode(frozenset(each) for each in reversed(numeric.values()) if each)
    full = next(i for i in rows if numeric[i] >= usual)
    end = max((i for i in rows if i < full and not numeric[i] & usual), default=0)
    above = [row for i, row in rows.items() if i <= end and not all(map(_UNIT.fullmatch, row))]
    names, body = above[-1] if above else [], [row for i, row in rows.items() if i > end]
    if len(names) != len(body[0]) and _numbers_the_columns(body, wanted):
        return body[0], min(i for i in rows if i > end) + 1
    is_short = len(names) <= max(usual)
    if is_short and not wanted:
        are_pairs = all(re.fullmatch(r"[+-]?\d+,\d+", separator.join(row)) for row in body)
        if are_pairs and (names or any(re.match(r"0\d", row[-1]) for row in body)):
            cause = f"rows such as {','.join(body[0])!r} may hold one number or two. {_COMMAS}"
            raise ambiguous(cause, "For two, give --columns 1..2")
        if len(names) > 1 and " " not in separator + "".join(names):
            cause = f"it has {len(names)} names, and the rows below have {len(body[0])} cells"
            raise ambiguous(cause, "Name every column, or give --columns their numbers")
    is_title = is_short or (separator == " " and len(names) != len(body[0]))
    return [] if is_title else names, end + 1


def _numbers_the_columns(rows: list[list[str]], wanted: list[str]) -> bool:
    """Whether the first row is a header such as pandas' "0,1,2", or a list of carriers."""
    first, below = rows[0], [row for row in rows[1:] if len(row) == len(rows[0])]
    is_whole = np.array([[bool(re.fullmatch(r"[+-]?\d+", c)) for c in r] for r in (first, *below)])
    corner, shares = is_whole[0].argmax(), is_whole[1:].sum(axis=0) / (len(below) or 1)
    if not below or not is_whole[0, corner:].all():
        return False
    steps = np.diff([float(cell) for cell in first[corner:]])
    are_carriers = len(steps) > 2 and steps.min() == np.median(steps) == 1
    if not are_carriers and (first[corner] not in ("0", "1") or (steps != 1).any()):
        return False
    if corner:  # Above an index stands its name, or nothing.
        return bool(re.match(r",.|[^\W\d].*,\d", f"{first[0]},{below[0][0]}"))
    if len(first) > 1 and len(below) > 3 and not shares.any():
        return True  # Whatever wrote these fractions would not have written whole numbers.
    is_usual = len(first) == 1 and shares[0] and (first in below or len(below) < 20)
    if is_usual or ((shares > 0.2) & (shares < 1)).any() or (first[0] == "1" and len(first) < 4):
        return False
    if wanted:
        return set(wanted) <= set(first)
    names = ",".join(first)
    raise ambiguous(
        f"the first row, {names}, may be a header or data",
        f"Give --columns {names} if it is a header, or --columns 1..{len(first)} if it is data",
    )


def _number(cell: str, decimal: str) -> complex | None:
    """A real or complex number, written with i or j."""
    cell = re.sub("i$", "j", cell.strip().removeprefix("'").lower())
    # A real number in brackets may be an accountant's negative.
    if cell == "j" or ("(" in cell and "j" not in cell) or (decimal == "," and "." in cell):
        return None
    try:
        return complex(cell.replace(decimal, "."))
    except ValueError:
        return None


def _column(place: int, heading: str, series: Any, decimal: str) -> Column:
    cells = series.to_numpy()
    if cells.dtype.kind in "iuf":
        values, bad = cells.astype(float, copy=False), cells != cells
    else:
        # pandas has read the stretches of a long column that hold only numbers.
        numbers = [c if type(c) in (int, float) else _number(str(c), decimal) for c in cells]
        values, bad = np.array(numbers, complex), np.array([n is None for n in numbers])
        bad |= cells != cells
        is_complex = values.imag[~bad].any() or "j" in str(cells[0]).lower()
        values = values if is_complex else values.real
    line, cell = series.index[bad.argmax()], cells[bad.argmax()]
    fault = f"line {line}: {cell!r} is not a number"
    if not isinstance(cell, str):
        fault = f"line {line} is short, or has nothing in column {place + 1}"
        fault += f". {_COMMAS}" * (place == 1)
    elif _THOUSANDS.fullmatch(cell):
        fault += f", since {cell[-4]!r} may mark decimals or thousands; write 1234 or 1.2340"
    is_text = bad.all() and not re.match(_NUMBER_NOT_DATE, str(cell))
    return Column(place, values, heading, cells, fault if bad.any() else "", is_text)
