from support.commands import python

PROGRAM = """
import numpy, threadpoolctl
from neuralphy.blas import one_thread

def counts():
    return {p["num_threads"] for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas"}

with one_thread():
    pass
import scipy.linalg  # From PyPI, it brings a BLAS of its own.
threadpoolctl.threadpool_limits(2)
before = counts()
first, second = one_thread(), one_thread()
first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
assert counts() <= {1}
second.__exit__(None, None, None)
assert counts() == before
"""


def test_every_blas_is_limited_until_the_last_user_leaves():
    result = python("-c", PROGRAM)
    assert result.code == 0, result.err
