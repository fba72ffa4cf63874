"""What the receiver hands out."""

from dataclasses import dataclass, field

from neuralphy.arrays import Array


@dataclass(slots=True, eq=False)
class Packet:
    """A payload that passed its CRC, and what was measured on its frame."""

    payload: bytes
    number: int
    """The transmitter's count, modulo 4,096."""
    start: int
    """The frame's first sample, counted over all that the receiver was given."""
    length: int
    """In samples."""
    snr_db: float
    """The frame's mean power over the noise in the whole band."""
    carrier_offset: float
    """In cycles a sample."""
    evm: float
    """The RMS error of the equalised payload, over its RMS amplitude."""
    channel: Array = field(repr=False)
    """The response that the payload was equalised with: (fft_len,), centred."""
    ls: Array = field(repr=False)
    """The least-squares response on the sync words: (fft_len,), centred, zero elsewhere."""
    n0: float = field(repr=False)
    """The noise power of `ls`."""
    time: tuple[int, float] | None = None
    """Of the first sample, as whole seconds and a fraction. None without a sample rate."""
    symbols: Array | None = field(default=None, repr=False)
    """The equalised payload, in the shape and on the scale of `modem.modulate(labels)`."""
    noise: Array | None = field(default=None, repr=False)
    """The n0 of each symbol."""
    labels: Array | None = field(default=None, repr=False)
    """What was sent."""
    measured: Array | None = field(default=None, repr=False)
    """The least-squares response on the whole frame. The last four need `keep_symbols`."""


@dataclass(slots=True)
class Counters:
    """Every frame that is found ends as delivered, failed, dropped or foreign."""

    found: int = 0
    delivered: int = 0
    failed: int = 0
    """Its header or its payload could not be read."""
    dropped: int = 0
    """It was cut by a gap in the samples, or by their end."""
    foreign: int = 0
    """It was sent with a modem, a code or a version that this receiver does not hold."""
    gaps: int = 0
