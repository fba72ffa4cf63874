"""The paper's entropy in plain float64, and samples with every kind of spectrum."""

import numpy as np
from scipy.spatial.distance import cdist


def coordinates(x):
    x = np.asarray(x).reshape(len(x), -1)
    return np.hstack([x.real, x.imag]) if np.iscomplexobj(x) else x.astype(float)


def default_width(x):
    x = coordinates(x)
    return np.sqrt(x.var(axis=0).sum()) * len(x) ** (-1 / (4 + x.shape[1]))


def gram(x, sigma=None):
    sigma = sigma or default_width(x)
    return np.exp(-cdist(coordinates(x), coordinates(x), "sqeuclidean") / (2 * sigma**2))


def spectrum(matrix):
    eigenvalues = np.linalg.eigvalsh(matrix)
    eigenvalues = eigenvalues[eigenvalues > 1e-14 * eigenvalues[-1]]
    return eigenvalues / eigenvalues.sum()


def renyi(eigenvalues, alpha=1.01):
    if alpha == 1:
        return -np.sum(eigenvalues * np.log2(eigenvalues))
    return np.log2(np.sum(eigenvalues**alpha)) / (1 - alpha)


def plain_entropy(*matrices, alpha=1.01):
    return renyi(spectrum(np.prod(matrices, axis=0)), alpha)


def plain_mutual_information(x, y):
    a, b = gram(x), gram(y)
    return plain_entropy(a) + plain_entropy(b) - plain_entropy(a, b)


def _clusters(rng, size, count, spread):
    centres = 5 * rng.normal(size=(count, 8))
    return centres[rng.integers(count, size=size)] + spread * rng.normal(size=(size, 8))


# Each gives samples and a kernel width.
SPECTRA = {
    "flat": lambda rng, size: (rng.normal(size=(size, 32)), 2.5),
    "identity": lambda rng, size: (rng.normal(size=(size, 32)), 0.1),
    "decaying": lambda rng, size: (rng.normal(size=(size, 8)), None),
    "low-rank": lambda rng, size: (rng.normal(size=(size, 2)), 1.0),
    "clustered": lambda rng, size: (_clusters(rng, size, 10, 0.1), 1.0),
    "repeated": lambda rng, size: (_clusters(rng, size, 70, 0.0), 1.0),
    "identical": lambda rng, size: (np.full((size, 3), 3.3), 1.0),
    "far": lambda rng, size: (rng.normal(size=(size, 4)) + 1e9, 1.5),
    "far apart": lambda rng, size: (
        rng.normal(size=(size, 2)) + 1e7 * (np.arange(size) % 2)[:, None],
        1.0,
    ),
}
