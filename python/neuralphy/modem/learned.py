"""What the modems whose decoder we can train have in common."""

from typing import TypeVar

from neuralphy.models.file import Record
from neuralphy.modem.base import Modem

L = TypeVar("L", bound="LearnedModem")

# Each of our trainers leaves one of these sets of figures in a model's quality.
_TRAINERS_FIGURES = ({"ser", "snr_db"}, {"ser", "n0"}, {"symbols_sent"}, {"known_symbols"})


class LearnedModem(Modem):
    """A modem that saves `for_carriers`, which our trainers for other channels clear."""

    @classmethod
    def from_record(cls: type[L], record: Record) -> L:
        modem = super().from_record(record)
        # Release 0.1 saved false for a decoder that the user had built, too.
        ours = any(figures <= record.quality.keys() for figures in _TRAINERS_FIGURES)
        modem.for_carriers = bool(record.config.get("for_carriers")) or not ours
        return modem
