"""Two layered decoders in plain NumPy: sum-product for its errors, and min-sum for its speed.

Both have the product's schedule and stop at a codeword. Inside, a positive LLR means 0.
"""

import numpy as np

from neuralphy.coding.ldpc.decoder import schedule
from neuralphy.coding.ldpc.graph import CORE_ROWS


def sum_product(code, llrs, iterations=50):
    def replies(incoming):
        halves = np.tanh(incoming / 2)
        halves[halves == 0] = 1e-6
        return 2 * np.arctanh((halves.prod(axis=0) / halves).clip(-0.999999, 0.999999))

    return _decode(code, -llrs, np.float32(100), replies, iterations)


def offset_min_sum(code, llrs, iterations=50):
    """In 16-bit steps of 1/16, with the best offset of 0.375, 0.5 and 0.625."""

    def replies(incoming):
        sizes = np.abs(incoming)
        least = sizes.min(axis=0)
        is_least = (sizes == least).astype(np.int16)
        second = (sizes | is_least * np.int16(32767)).min(axis=0)
        second += (is_least.sum(axis=0, dtype=np.int16) > 1) * (least - second)
        # `clip`, or a limit that is a scalar, would take many times as long.
        low, high = np.zeros_like(least), np.full_like(least, 900)
        least, second = (np.minimum(np.maximum(size - 8, low), high) for size in (least, second))
        flips = (incoming ^ np.bitwise_xor.reduce(incoming)) >> 15
        return ((least + is_least * (second - least)) ^ flips) - flips

    quantised = np.rint(llrs * -16).clip(-800, 800).astype(np.int16)
    return _decode(code, quantised, np.int16(2000), replies, iterations)


def _decode(code, llrs, known, replies, iterations):
    graph, z = code.graph, code.graph.lifting
    beliefs = np.zeros((len(graph.sent) * z, len(llrs)), llrs.dtype)
    beliefs[(np.arange(z) < graph.sent[:, None]).reshape(-1)] = llrs.T
    beliefs[code.k : graph.information_columns * z] = known
    places = graph.column[:, None] * z + (np.arange(z) + graph.shift[:, None]) % z
    layers = [places[graph.row == row] for row in schedule(graph)]
    messages = [np.zeros((*layer.shape, len(llrs)), llrs.dtype) for layer in layers]
    bits, live = np.zeros((len(llrs), code.k), np.uint8), np.arange(len(llrs))
    for _ in range(iterations):
        for index, layer in enumerate(layers):
            incoming = beliefs.take(layer, axis=0) - messages[index]
            messages[index] = replies(incoming)
            beliefs[layer] = incoming + messages[index]
        hard = beliefs < 0
        bits[live] = hard[: code.k].T
        checks = [np.bitwise_xor.reduce(hard.take(layer, axis=0)) for layer in layers[-CORE_ROWS:]]
        failing = np.any(checks, axis=(0, 1))
        if not failing.any():
            break
        if failing.mean() < 0.7:
            live, beliefs = live[failing], beliefs.compress(failing, axis=1)
            messages = [message.compress(failing, axis=2) for message in messages]
    return bits
