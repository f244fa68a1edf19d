"""Where to compute. ``"auto"`` takes a GPU only if it works, and only where it gains."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import cache

import torch

from pcutools.search._problem import Problem

# Below this many operations in one step of the search, a GPU spends its time launching kernels.
_WORTH_A_GPU = 5e10
_ROWS = 1000  # the search works on about as many, and fits all of them only at the end


def checked_device(device: str | torch.device, *, here: bool = True) -> str | torch.device:
    """Return ``"auto"``, or a device that can compute in float64. Refuse the others.

    Without `here`, the device belongs to another process, and only its name is checked.
    """
    if isinstance(device, str) and device == "auto":
        return device
    try:
        chosen = torch.device(device) if isinstance(device, str | torch.device) else None
    except RuntimeError:
        chosen = None
    if chosen is None or chosen.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'auto', 'cpu' or 'cuda', got {device!r}.")
    if here and chosen.type == "cuda" and (fault := gpu_fault(chosen)):
        raise ValueError(f"device={device!r}, but {fault}. Use device='cpu'.")
    return chosen


def choose_device(device: str | torch.device, *, gains: bool) -> torch.device:
    """Resolve ``"auto"``, which leaves CUDA untouched unless the work `gains` from a GPU."""
    if isinstance(chosen := checked_device(device), torch.device):
        return chosen
    return torch.device("cuda" if gains and not gpu_fault(torch.device("cuda")) else "cpu")


def search_gains(problem: Problem) -> bool:
    """Is a search on this problem quicker on a GPU?"""
    work = problem.n_equations * problem.features.n_variables**2 * min(len(problem.x), _ROWS)
    return problem.operator is None and work > _WORTH_A_GPU


@cache
def gpu_fault(device: torch.device) -> str:
    """Why a GPU cannot be used, or nothing.

    torch also reports cards that its build has no kernels for, so a small problem is solved on it.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            if (device.index or 0) >= torch.cuda.device_count():
                return "torch finds no such GPU"
            matrix = 2 * torch.eye(2, dtype=torch.float64, device=device)
            trace = torch.linalg.cholesky_ex(matrix @ matrix).L.trace().item()
    except Exception as error:  # the kind depends on the build and the driver
        return f"a first calculation on that GPU failed ({str(error).strip().splitlines()[0]})"
    return "" if abs(trace - 4) < 1e-12 else "a first calculation on that GPU came out wrong"


def or_on_cpu[Result](
    work: Callable[[str | torch.device], Result], device: str | torch.device
) -> Result:
    """Return ``work(device)``. If ``"auto"`` took a GPU and that fails, work on the CPU instead."""
    try:
        return work(device)
    except RuntimeError as error:
        from_gpu = isinstance(error, torch.OutOfMemoryError | torch.AcceleratorError)
        if device != "auto" or not (from_gpu or "CUDA" in str(error) or "cusolver" in str(error)):
            raise
        reason = str(error).strip().splitlines()[0]
    # Outside the handler, the traceback no longer holds the failed attempt's tensors.
    warnings.warn(f"The GPU failed, so the CPU takes over: {reason}", RuntimeWarning, stacklevel=2)
    return work("cpu")
