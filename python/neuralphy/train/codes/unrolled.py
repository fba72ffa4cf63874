"""The layered decoder of lib/ldpc/ in floating point, so that a gradient can pass through it."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from neuralphy.coding.ldpc.decoder import offset_rows, schedule
from neuralphy.coding.ldpc.graph import Graph

_MAX_DEGREE_OF_THREE_REPLIES = 5
_MAX_MESSAGE = 62.0
_KNOWN = 2 * _MAX_MESSAGE


class UnrolledDecoder:
    def __init__(self, graph: Graph) -> None:
        z = graph.lifting
        places = np.arange(z)
        is_sent = places < graph.sent[:, None]
        self._sent = torch.from_numpy(np.flatnonzero(is_sent))
        self._start = torch.zeros(is_sent.size, 1)
        self._start[graph.k : graph.information_columns * z] = _KNOWN
        bits = graph.column[:, None] * z + (places + graph.shift[:, None]) % z
        self._layers = [
            (torch.from_numpy(bits[graph.row == row]), int(offset_rows(graph.degrees[row])))
            for row in schedule(graph)
        ]

    def posteriors(self, llrs: Tensor, offsets: Tensor, iterations: int) -> Iterator[Tensor]:
        """From LLRs (blocks, n), those of the sent bits after each iteration."""
        beliefs = self._start.repeat(1, len(llrs)).index_put((self._sent,), -llrs.T)
        messages = [torch.zeros(())] * len(self._layers)
        for _ in range(iterations):
            for index, (bits, row) in enumerate(self._layers):
                incoming = beliefs[bits] - messages[index]
                messages[index] = _replies(incoming, offsets[row])
                beliefs = beliefs.index_put((bits,), incoming + messages[index])
            yield -beliefs[self._sent].T


def _replies(incoming: Tensor, offsets: Tensor) -> Tensor:
    """What checks answer to the messages (degree, ...), in which a positive LLR means 0."""
    inner_reach, outer_reach, offset = offsets
    sizes = incoming.abs().clamp(max=_MAX_MESSAGE)
    absent = torch.full_like(sizes[:1], _MAX_MESSAGE)
    least, second, third = torch.cat([sizes, absent]).topk(3, 0, largest=False).values
    rest = _box_plus(second, third, inner_reach)
    replies = _box_plus(least, rest, outer_reach)
    if len(incoming) <= _MAX_DEGREE_OF_THREE_REPLIES:
        replies = torch.where(sizes == second, _box_plus(least, third, inner_reach), replies)
    replies = torch.where(sizes == least, (rest - offset).relu(), replies)
    signs = 1 - 2.0 * (incoming < 0)
    return replies * (signs * signs.prod(0))


def _box_plus(a: Tensor, b: Tensor, reach: Tensor) -> Tensor:
    near, far = (reach - (a - b).abs()).relu(), (reach - a - b).relu()
    return torch.minimum(a, b) - (near * near - far * far) / 16
