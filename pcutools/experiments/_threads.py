"""Computing on one thread, so that results do not depend on a worker's cores."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch


@dataclass
class _Limit:
    """BLAS has one count for the process, so jobs that overlap must share their limit on it."""

    holders: int = 0
    torch_before: int = 1
    blas: Any = None


_LIMIT, _LOCK = _Limit(), threading.Lock()


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit torch and BLAS, whose threads split sums differently, until the last user leaves."""
    with _LOCK:
        if not _LIMIT.holders:
            _LIMIT.torch_before = torch.get_num_threads()
            _LIMIT.blas = _thread_pools().limit(limits=1)
        _LIMIT.holders += 1
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _LOCK:
            _LIMIT.holders -= 1
            torch.set_num_threads(_LIMIT.torch_before)  # each thread has a count of its own
            if not _LIMIT.holders:
                _LIMIT.blas.restore_original_limits()
