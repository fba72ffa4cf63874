"""Finding the usual mistakes in a network's LLRs: their sign, their order and their scale."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, stats

from neuralphy.arrays import Array, to_bits
from neuralphy.modem.metrics import gmi_from_llrs

_FAIR_SCALES = 0.75, 1.33
_WORTH_BITS = 0.002
_RELATED = 0.1  # The least rank correlation that is not chance, for thousands of symbols.


def llr_notes(llrs: Array, labels: Array, order: Sequence[int], scales: Array) -> list[str]:
    """What is amiss in LLRs (n, bits) of the sent `labels`, with the options that mend it.

    The LLRs were made with the options `bit_order=order` and `llr_scale=scales`.
    """
    width, notes = llrs.shape[1], []
    agreement = _rank_correlation(to_bits(labels, width), llrs)
    # The small bonus keeps the order when outputs are too weak to tell apart.
    _, best = optimize.linear_sum_assignment(np.abs(agreement) + 0.02 * np.eye(width), True)
    matched = agreement[np.arange(width), best]
    if np.abs(matched).max() < _RELATED:
        return ["The LLRs say next to nothing of the bits. Is it untrained, or for other points?"]
    signs = np.where(matched < -_RELATED / 2, -1.0, 1.0)
    if np.abs(matched).mean() < 0.25:
        return ["The LLRs say little of the bits. Is it untrained, or for other points or labels?"]
    mended = llrs[:, best] * signs
    scale = _best_scale(mended, labels)
    gain = gmi_from_llrs(scale * mended, labels) - gmi_from_llrs(mended, labels)
    if _FAIR_SCALES[0] < scale < _FAIR_SCALES[1] or gain < _WORTH_BITS:
        scale = 1.0
    option = f"llr_scale={_text(scales[best] * signs * scale)}"
    if (best != np.arange(width)).any():
        notes.append(
            "The LLRs are in another bit order than ours, which is most significant first. "
            f"Import with bit_order={np.take(order, best).tolist()} to mend it."
        )
    if (signs < 0).any():
        which = "The LLRs" if (signs < 0).all() else f"Bits {np.flatnonzero(signs < 0).tolist()}"
        notes.append(
            f"{which} have the other sign: ours is ln(P(1)/P(0)). Import with {option} to mend it."
        )
    if scale != 1:
        notes.append(
            f"The LLRs have another scale: {scale:.2g} times them would carry {gain:.3f} bits a "
            f"symbol more in this test. Import with {option} to mend it."
        )
    return notes


def probability_notes(outputs: Array) -> list[str]:
    if outputs.min() >= 0 and outputs.max() <= 1:
        return ["The outputs look like probabilities. Remove the last sigmoid or softmax."]
    return []


def _rank_correlation(bits: Array, llrs: Array) -> Array:
    """(bits, outputs). Ranks ignore the scale, and an output that never changes gives zero."""
    ranks = stats.rankdata(llrs, axis=0)
    a, b = ((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9) for x in (bits, ranks))
    return a.T @ b / len(bits)


def _best_scale(llrs: Array, labels: Array) -> float:
    found = optimize.minimize_scalar(
        lambda log: -gmi_from_llrs(np.exp(log) * llrs, labels),
        bounds=(-10, 10),
        method="bounded",
        options={"xatol": 0.01},
    )
    return float(np.exp(found.x))


def _text(scales: Array) -> str:
    values = [f"{scale:.2g}" for scale in scales]
    return values[0] if len(set(values)) == 1 else f"[{', '.join(values)}]"
