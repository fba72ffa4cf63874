"""Vector quantisation: of all numbers coarsely, then of a few neighbours at a time."""

import itertools
from collections.abc import Sequence

import numpy as np

from neuralphy.arrays import Array
from neuralphy.compression.quantiser import Quantiser
from neuralphy.errors import InputError

_BOOK_BITS = 9
_LLOYD_ROUNDS = 10
_START_ROWS = 5000
_BLOCK_SCORES = 1 << 16
_FEWEST_ROWS_PER_WORD, _ROWS_PER_WORD = 8, 40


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
        books, start, most = [], 0, book_bits(len(values))
        for end in range(1, len(widths) + 1):
            if end == len(widths) or (widths[end] and widths[start : end + 1].sum() > most):
                books.append(_lloyd(values[:, start:end], 1 << int(widths[start:end].sum()), rng))
                start = end
        return cls(books)


class TwoStages:
    """The nearest word of one `coarse` book of all columns, then what it leaves through `fine`.

    Responses gather in clusters, such as one for each radio, which groups of columns that are
    rounded apart would each have to pay for.
    """

    def __init__(self, coarse: Codebooks, fine: Codebooks | Quantiser) -> None:
        if len(coarse.books) != 1 or coarse.columns != fine.columns:
            raise InputError("the coarse codebook does not fit the fine ones")
        self.coarse, self.fine, self.columns = coarse, fine, fine.columns
        self.widths = np.concatenate([coarse.widths, fine.widths])

    def encode(self, values: Array) -> Array:
        words = self.coarse.encode(values)
        return np.hstack([words, self.fine.encode(values - self.coarse.decode(words))])

    def decode(self, indices: Array) -> Array:
        return self.coarse.decode(indices[:, :1]) + self.fine.decode(indices[:, 1:])

    def tensors(self) -> dict[str, Array]:
        return {"coarse": self.coarse.books[0]} | self.fine.tensors()

    @classmethod
    def from_tensors(cls, tensors: dict[str, Array]) -> "TwoStages":
        count = max(1, sum(key.startswith("book.") for key in tensors))
        books = [tensors[f"book.{index}"] for index in range(count)]
        return cls(Codebooks([tensors["coarse"]]), Codebooks(books))


def book_bits(rows: int) -> int:
    """The widest book that `rows` examples can train, and not merely be copied into."""
    return min(max(rows // _FEWEST_ROWS_PER_WORD, 1).bit_length() - 1, _BOOK_BITS)


def _nearest(values: Array, book: Array) -> Array:
    halves, columns = np.einsum("ij,ij->i", book, book) / 2, np.ascontiguousarray(book.T)
    found, step = np.empty(len(values), np.intp), max(_BLOCK_SCORES // len(book), 1)
    for start in range(0, len(values), step):
        scores = values[start : start + step] @ columns
        scores -= halves
        found[start : start + step] = scores.argmax(axis=1)
    return found


def _lloyd(values: Array, size: int, rng: np.random.Generator) -> Array:
    """k-means, started from words that are drawn in proportion to their distance from the rest."""
    values = np.ascontiguousarray(values[: max(size * _ROWS_PER_WORD, _START_ROWS)])
    book, distances = np.zeros((size, values.shape[1]), np.float32), np.inf
    columns = np.ascontiguousarray(values[:_START_ROWS].T)
    for last, word in itertools.pairwise(book):
        distances = np.minimum(distances, np.square(columns - last[:, None]).sum(axis=0))
        shares = np.cumsum(distances, dtype=float)
        word[:] = values[shares.searchsorted(rng.random() * shares[-1])]
    for _ in range(_LLOYD_ROUNDS):
        labels = _nearest(values, book)
        counts = np.bincount(labels, minlength=size)[:, None]
        sums = np.stack([np.bincount(labels, column, size) for column in values.T], axis=1)
        book = np.where(counts > 0, sums / np.maximum(counts, 1), book).astype(np.float32)
    return book
