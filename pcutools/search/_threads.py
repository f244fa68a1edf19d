"""Computing on one thread for a while."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch


@dataclass
class _Shared:
    """A setting of the process, which the first user reads and the last restores."""

    holders: int = 0
    before: Any = None


_BLAS, _TORCH, _LOCK = _Shared(), _Shared(), threading.Lock()


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit NumPy and SciPy, whose idle threads spin on the cores that torch's need."""
    with _LOCK:
        if not _BLAS.holders:
            _BLAS.before = _thread_pools().limit(limits=1)
        _BLAS.holders += 1
    try:
        yield
    finally:
        with _LOCK:
            _BLAS.holders -= 1
            if not _BLAS.holders:
                _BLAS.before.restore_original_limits()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit torch as well, so that results do not depend on how threads split sums."""
    with _LOCK:
        if not _TORCH.holders:
            _TORCH.before = torch.get_num_threads()
        _TORCH.holders += 1
        torch.set_num_threads(1)
    try:
        with one_blas_thread():
            yield
    finally:
        with _LOCK:
            _TORCH.holders -= 1
            torch.set_num_threads(_TORCH.before)  # each thread has a count of its own
