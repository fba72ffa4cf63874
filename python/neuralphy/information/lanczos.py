"""Lanczos processes on A = K / B, which they touch only through products with blocks."""

from collections.abc import Iterator

import numpy as np

from neuralphy import _native
from neuralphy.arrays import Array
from neuralphy.information.exact import cores, gram_bytes

_KEPT_BYTES = 2**29


class Gram:
    """The unit-trace Gram matrix of standardised samples (B, d). A large one is not stored."""

    def __init__(self, scaled: Array, dtype: type[np.floating]) -> None:
        self.size, self.dtype = len(scaled), dtype
        self.products = 0
        single = dtype is np.float32
        keep = gram_bytes(self.size) / (2 if single else 1) <= _KEPT_BYTES
        self._native = (_native.Gram32 if single else _native.Gram64)(scaled, keep, cores())
        self.squared_norm = self._native.squared_norm
        self.block = self._native.columns
        self.eps = float(np.finfo(dtype).eps)
        # How far rounding moves a small eigenvalue.
        self.noise = self.eps * (self.squared_norm / self.size) ** 0.5

    def __matmul__(self, block: Array) -> Array:
        self.products += 1
        return self._native.multiply(np.ascontiguousarray(block, self.dtype))


class Deflation:
    """Block Lanczos, which splits A into a head that holds the largest eigenvalues, and the rest.

    The head is every block of the process but the last. That one shows how the two are coupled.
    """

    def __init__(self, gram: Gram, largest_head: int, rng: np.random.Generator) -> None:
        self._gram, self._rng = gram, rng
        self._block = gram.block
        self._basis = np.empty((gram.block + largest_head, gram.size), gram.dtype)
        self._diagonal: list[Array] = []
        self._below: list[Array] = []
        self._previous = self._next = self._orthonormal(self._random(self._block), 0)
        self.extend()

    @property
    def head_size(self) -> int:
        return (len(self._diagonal) - 1) * self._block

    def extend(self) -> None:
        block, used = self._next, len(self._diagonal) * self._block
        self._basis[used : used + self._block] = block.T
        residual = self._gram @ block
        diagonal = block.T @ residual
        residual -= block @ diagonal
        if self._below:
            residual -= self._previous @ self._below[-1].T
        self._previous, self._next = block, self._orthonormal(residual, used + self._block)
        self._diagonal.append((diagonal + diagonal.T) / 2)
        self._below.append(self._next.T @ residual)

    def rest_moments(self) -> Array:
        """The sums of the rest's eigenvalues and of their squares."""
        diagonal, below = np.array(self._diagonal[:-1]), np.array(self._below[:-1])
        trace = sum(map(np.trace, diagonal))
        squares = np.square(diagonal).sum() + 2 * np.square(below).sum()
        return np.array([1 - trace, self._gram.squared_norm - squares])

    def tridiagonal(self) -> Array:
        """A in the basis, with one more block whose diagonal is unknown and left at zero."""
        size = (len(self._diagonal) + 1) * self._block
        matrix = np.zeros((size, size))
        for index, (diagonal, below) in enumerate(zip(self._diagonal, self._below, strict=True)):
            this, following = (
                slice(i * self._block, (i + 1) * self._block) for i in (index, index + 1)
            )
            matrix[this, this] = diagonal
            matrix[following, this], matrix[this, following] = below, below.T
        return matrix

    def probe_rest(self) -> Iterator[Array]:
        """Lanczos on the rest from a block of random unit vectors, each on its own.

        Step k yields their tridiagonal matrices (block, k + 1, k + 1), the last element left at 0.
        """
        vectors = self._project(self._random(self._block), self.head_size)
        vectors /= _column_norms(vectors)
        previous, beta = vectors, np.zeros(self._block, vectors.dtype)
        matrices = np.zeros((self._block, 1, 1))
        while True:
            residual = self._project(self._gram @ vectors, self.head_size)
            alpha = np.einsum("ij,ij->j", vectors, residual)
            residual -= alpha * vectors + beta * previous
            beta = _column_norms(residual)
            matrices = np.pad(matrices, ((0, 0), (0, 1), (0, 1)))
            matrices[:, -2, -2] = alpha
            matrices[:, -1, -2] = matrices[:, -2, -1] = beta
            yield matrices
            previous, vectors = vectors, residual / np.maximum(beta, self._gram.noise * 1e-3)

    def _random(self, columns: int) -> Array:
        return self._rng.standard_normal((self._gram.size, columns), np.float32)

    def _project(self, block: Array, count: int) -> Array:
        """The part of `block` that is orthogonal to the first `count` vectors of the basis."""
        basis = self._basis[:count]
        block = block.astype(basis.dtype)
        block -= basis.T @ (basis @ block)
        return block

    def _orthonormal(self, block: Array, count: int) -> Array:
        """An orthonormal block outside the basis. Random vectors make up for any lack of rank."""
        projected = False
        while True:
            block = block.astype(float, copy=False)
            squares, directions = np.linalg.eigh(block.T @ block)
            lost = squares <= 1e-13 * squares[-1] + 1e-200
            block = block @ (directions / np.sqrt(np.where(lost, 1, squares)))
            if projected and squares[0] > 0.25:
                return block
            block[:, lost] = self._random(lost.sum()) / np.sqrt(self._gram.size)
            block, projected = self._project(block, count), True


def _column_norms(block: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->j", block, block))
