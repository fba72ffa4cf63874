"""The error for bad input, and the checks that many functions share."""

import math
import numbers
import operator
from collections.abc import Collection


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause."""


def finite(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def positive(name: str, value: object) -> float:
    number = finite(name, value)
    if number <= 0:
        raise InputError(f"{name} must be greater than zero, not {number:g}")
    return number


def integer(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int from `low` to `high`, both included. Whole floats such as 1e6 pass."""
    if isinstance(value, numbers.Real) and math.isfinite(value) and value % 1 == 0:
        whole = operator.index(math.floor(value))
        if low <= whole <= high:
            return whole
    raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")


def one_of(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; not {value!r}")
    return value
