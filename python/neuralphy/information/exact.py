"""Entropies from the whole Gram matrix, and the limits of size that this brings."""

import os
from pathlib import Path

from neuralphy import _native
from neuralphy.arrays import Array
from neuralphy.errors import InputError

MAX_SAMPLES = 32_768
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gram_bytes(samples: int) -> int:
    """The lower triangle in float64."""
    return 4 * samples**2


def fits(samples: int, matrices: int = 1) -> bool:
    """Whether so many Gram matrices leave at least half of the memory to others."""
    if matrices * gram_bytes(samples) < 2**27:
        return True
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    return samples <= MAX_SAMPLES and matrices * gram_bytes(samples) <= memory / 2


def group_entropies(
    variables: list[Array], sigmas: list[float], groups: list[list[int]], alpha: float, threads: int
) -> Array:
    """The joint entropy of each group of variables (K, B, d), as (K, groups).

    Each Gram matrix is computed once. A sigma of zero stands for the default width.
    """
    samples = variables[0].shape[1]
    if fits(samples, 1 if groups == [[0]] else len(variables) + 1):
        try:
            return _native.entropies(variables, sigmas, groups, alpha, threads)
        except MemoryError:
            pass
    raise InputError(
        f"the exact entropy of {samples:,} samples needs {gram_bytes(samples) / 2**30:,.1f} GiB a "
        f"matrix, and is limited to {MAX_SAMPLES:,} samples and to half of the memory; "
        "give a tolerance such as tol=0.01 (--tol 0.01), or fewer samples"
    )
