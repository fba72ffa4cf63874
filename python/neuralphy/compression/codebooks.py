"""Vector quantisation of a few neighbouring numbers at a time."""

import itertools
from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array
from neuralphy.errors import InputError

_GROUP_BITS = 9
_LLOYD_ROUNDS = 10
_ROWS_PER_WORD = 40


class Codebooks:
    """Rounds each group of columns to the nearest row of its book, real (2^width, columns)."""

    def __init__(self, books: Sequence[Array]) -> None:
        self.books = [np.array(book, np.float32) for book in books]
        if any(book.ndim != 2 or len(book).bit_count() != 1 for book in self.books):
            raise InputError("each codebook must be a table whose length is a power of two")
        self.widths = np.array([len(book).bit_length() - 1 for book in self.books])
        self._ends = np.cumsum([book.shape[1] for book in self.books])
        self.columns = int(self._ends[-1])

    def encode(self, values: Array) -> Array:
        """Real (rows, columns) to the index of each group's word."""
        groups = zip(np.split(values, self._ends[:-1], axis=1), self.books, strict=True)
        return np.stack([_nearest(group, book) for group, book in groups], axis=1)

    def decode(self, indices: Array) -> Array:
        return np.hstack([book[column] for book, column in zip(self.books, indices.T, strict=True)])

    def tensors(self) -> dict[str, Array]:
        return {f"book.{index}": book for index, book in enumerate(self.books)}

    @classmethod
    def fit(cls, values: Array, widths: Array, rng: np.random.Generator) -> "Codebooks":
        """Books for groups of columns, each with the sum of its columns' `widths` in bits."""
        books, start = [], 0
        for end in range(1, len(widths) + 1):
            if end == len(widths) or (widths[end] and widths[start : end + 1].sum() > _GROUP_BITS):
                books.append(_lloyd(values[:, start:end], 1 << int(widths[start:end].sum()), rng))
                start = end
        return cls(books)


def _nearest(values: Array, book: Array) -> Array:
    scores = values @ book.T
    scores -= np.einsum("ij,ij->i", book, book) / 2
    return scores.argmax(axis=1)


def _lloyd(values: Array, size: int, rng: np.random.Generator) -> Array:
    """k-means, started from words that are drawn in proportion to their distance from the rest."""
    values = np.ascontiguousarray(values[: max(size * _ROWS_PER_WORD, 4000)])
    book, distances = np.zeros((size, values.shape[1]), np.float32), np.full(len(values), np.inf)
    for last, word in itertools.pairwise(book):
        distances = np.minimum(distances, np.square(values - last).sum(axis=1))
        word[:] = values[
            np.cumsum(distances).searchsorted(rng.random() * distances.sum() * 0.999999)
        ]
    for _ in range(_LLOYD_ROUNDS):
        labels = _nearest(values, book)
        counts = np.bincount(labels, minlength=size)[:, None]
        sums = np.stack([np.bincount(labels, column, size) for column in values.T], axis=1)
        book = np.where(counts > 0, sums / np.maximum(counts, 1), book).astype(np.float32)
    return book
