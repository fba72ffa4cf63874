"""What the GRC block definitions call while a flowgraph is edited. Nothing here trains."""

from typing import Any

from neuralphy.channels import ChannelLike, parse, with_doppler
from neuralphy.errors import InputError
from neuralphy.models import ModelLike, resolve


def modem_variable(modem: ModelLike) -> Any:
    """The value of the Modem variable, which both our blocks and stock blocks accept."""
    return resolve(modem, "modem").to_gnuradio()


def default_sync_word(number: int) -> list[complex]:
    """Sync word 1 or 2 of `digital.ofdm_tx`'s default frame."""
    from neuralphy.ofdm import FrameFormat

    return FrameFormat().layout.sync_words[number - 1].tolist()


def model_is_found_and_readable(model: ModelLike, family: str) -> bool:
    """For a block's `asserts`. GRC shows only the text of one that fails, hence the long name."""
    try:
        resolve(model, family)
    except (InputError, OSError):
        return False
    return True


def channel_stages_are_known_and_valid(stages: ChannelLike) -> bool:
    try:
        parse(stages)([0], seed=0)
    except (InputError, OSError):
        return False
    return True


def doppler_is_in_range_and_a_stage_fades(stages: ChannelLike, doppler: float | None) -> bool:
    try:
        with_doppler(stages, doppler)
    except (InputError, OSError):
        return not channel_stages_are_known_and_valid(stages)  # That fault has its own assert.
    return True
