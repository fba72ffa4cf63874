"""The rules for setting any radio: it gets what was asked for, or the user is told why not."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from neuralphy.errors import InputError
from neuralphy.radio.stream import DEFAULT_RATE, Tuning

Range: TypeAlias = tuple[float, float]

LENGTH_KEY = "packet_len"
"""The tag under which a sink is told each burst's length."""

LO_OFFSET = 0.6
"""How far beside the link the oscillator is put, in link rates: its DC is then out of the band."""


@dataclass(frozen=True)
class Sampling:
    """The rate and the centre of the samples that a radio takes or gives."""

    rate: float
    frequency: float


class Device:
    """A GNU Radio source or sink `block` for a radio. A subclass speaks to one driver."""

    name: ClassVar[str]
    finder: ClassVar[str]
    """The program that lists such radios."""
    has_bursts: ClassVar[bool] = False
    """Whether its sink ends a burst where a length tag says, so that a burst must go whole."""

    def __init__(self, arguments: str, tuning: Tuning, transmit: bool) -> None:
        """With no gain given, a transmitter gets the lowest, and a receiver mid-range."""
        if tuning.frequency is None:
            raise InputError(f"a {self.name} needs --frequency, in Hz; there is no default")
        self.arguments, self.transmit = arguments, transmit
        self.channels = range(tuning.antennas or 1)
        try:
            self.block = self.open()
        except (RuntimeError, ValueError, LookupError) as error:
            which = f" with {len(self.channels)} channels" if len(self.channels) > 1 else ""
            which += f" for the device arguments {arguments!r}" if arguments else ""
            raise InputError(
                f"no {self.name} could be opened{which}. Check its cable and power, and that "
                f"{self.finder} lists it. The driver said: {' '.join(str(error).split())}"
            ) from None
        with self.setting("gain"):
            self._set_gain(None)
        self.sampling = self.tune(tuning.rate or DEFAULT_RATE, tuning.frequency)
        if tuning.antenna is not None:
            with self.setting(f"antenna {tuning.antenna}"):
                self._set_antenna(tuning.antenna)
        with self.setting("gain"):
            self._set_gain(tuning.gain)  # Its range may depend on the band.

    def open(self) -> Any:
        raise NotImplementedError

    def tune(self, rate: float, frequency: float) -> Sampling:
        """Set the radio so that its samples hold a link of this rate at this frequency."""
        raise NotImplementedError

    def gain_range(self) -> Range:
        raise NotImplementedError

    def set_gain(self, channel: int, gain: float) -> None:
        raise NotImplementedError

    def antennas(self) -> Sequence[str]:
        raise NotImplementedError

    def set_antenna(self, channel: int, antenna: str) -> None:
        raise NotImplementedError

    def padding(self, count: int) -> int:
        """How many zeros the driver needs after a burst of `count` samples."""
        return 0

    def settings(self) -> str:
        (low, high), ports = self.gain_range(), ", ".join(self.antennas())
        port = f" on {self.block.get_antenna(0)} (--antenna can be {ports})" if ports else ""
        gain = f"{self.block.get_gain(0):g} dB ({low:g} to {high:g})"
        return f"The {self.name} listens{port} with a --gain of {gain}"

    @contextmanager
    def setting(self, what: str) -> Iterator[None]:
        """Turn whatever the driver throws into a message."""
        try:
            yield
        except InputError:
            raise
        except (RuntimeError, ValueError, LookupError) as error:
            said = " ".join(str(error).split())
            raise InputError(f"this {self.name} refused the {what}: {said}") from None

    def check(self, what: str, value: float, ranges: Sequence[Range], unit: str) -> None:
        """A driver moves a setting that it cannot meet to the nearest one. We refuse it instead."""
        if not within(value, ranges):
            spans = " and ".join(f"from {low:g} to {high:g}" for low, high in ranges)
            raise InputError(
                f"this {self.name}'s {what} runs {spans} {unit}, which leaves out {value:g}"
            )

    def _set_gain(self, gain: float | None) -> None:
        low, high = self.gain_range()
        if gain is None:
            gain = low if self.transmit else (low + high) / 2
        self.check("gain", gain, [(low, high)], "dB")
        for channel in self.channels:
            self.set_gain(channel, gain)

    def _set_antenna(self, antenna: str) -> None:
        if antenna not in (antennas := self.antennas()):
            raise InputError(
                f"this {self.name}'s antennas are {', '.join(antennas)}; not {antenna}"
            )
        for channel in self.channels:
            self.set_antenna(channel, antenna)


def within(value: float, ranges: Sequence[Range]) -> bool:
    return any(low <= value <= high for low, high in ranges)


def oscillator(frequency: float, rate: float, ranges: Sequence[Range]) -> float:
    """A frequency beside the link that the radio can be tuned to, or else the link's own."""
    sides = frequency + LO_OFFSET * rate, frequency - LO_OFFSET * rate
    return next((side for side in sides if within(side, ranges)), frequency)
