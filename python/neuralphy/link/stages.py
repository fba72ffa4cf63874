"""The stages of the receiver that can be switched off."""

from collections.abc import Iterable

from neuralphy.errors import one_of

STAGES = {
    "dc": "Measure the radio's DC on the known symbols, and subtract it.",
    "tone": "Find frames under a steady tone, and subtract the tone.",
    "phase": "Track the carrier's phase through the frame.",
    "clock": "Track the sample clock through the frame.",
    "rejection": "Decorrelate the antennas' noise, which rejects an interferer.",
    "equaliser": "Estimate the echoes of a single-carrier frame, and undo them.",
    "doppler": "Estimate a channel that moves over time and frequency together.",
    "feedback": "Measure a failed frame again, on the decoder's soft symbols.",
    "priors": "Demap a failed frame again, with the decoder's output as priors.",
    "image": "Subtract an unbalanced mixer's image from a failed frame.",
    "decisions": "Follow a moving channel between fixed pilots, by decisions.",
    "chase": "Try the least certain bits of a failed, uncoded frame against its CRC.",
}
"""In the order in which they act. Detection, the header and decoding are always on."""


def stages_without(names: str | Iterable[str]) -> frozenset[str]:
    """All stages but these.

    >>> "chase" in stages_without(["tone", "chase"])
    False
    """
    unwanted = [names] if isinstance(names, str) else names
    return frozenset(STAGES) - {one_of("a stage", name, STAGES) for name in unwanted}
