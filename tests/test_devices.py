"""Which device is taken, and what happens when a GPU is present but does not work."""

import collections

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

import pcutools as pcu
from pcutools.discovery import _adam
from pcutools.discovery._pointwise import sample_problem
from pcutools.search import _devices
from pcutools.search._beam import beam_search
from pcutools.search._pool import Pool, polynomial_units
from pcutools.search._rules import Rules
from pcutools.search._workspace import Workspace

LORENZ = pcu.systems.lorenz63()
DATA = LORENZ.sample(300, derivatives=True)


@pytest.fixture
def reported_gpu(monkeypatch):
    """torch reports a card, as it does for one that its build has no kernels for."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(_devices, "_WORTH_A_GPU", 0)
    monkeypatch.setattr(_adam, "_WORTH_A_GPU", 0)
    probe = _devices.gpu_fault
    probe.cache_clear()
    yield
    probe.cache_clear()


@pytest.mark.skipif(torch.backends.cuda.is_built(), reason="needs a build without CUDA")
@pytest.mark.parametrize("method", ["search", pcu.Adam(steps=600)])
def test_a_card_without_kernels_is_passed_over_or_named(reported_gpu, method):
    expected = pcu.discover(DATA, method=method, device="cpu")
    assert pcu.discover(DATA, method=method).equations == expected.equations
    with pytest.raises(ValueError, match=r"a first calculation on that GPU failed.*device='cpu'"):
        pcu.discover(DATA, method=method, device="cuda")


def test_small_work_never_asks_for_a_gpu(monkeypatch):
    asked = []
    monkeypatch.setattr(_devices, "gpu_fault", lambda device: asked.append(device) or "none")
    pcu.discover(LORENZ.sample(300, noise=0.01))
    pcu.discover(DATA, method=pcu.Adam(steps=150))
    pcu.ProductUnitRegressor().fit(DATA.values[0], DATA.derivatives[0])
    pcu.discover_map(np.sin(np.arange(200.0)))
    pcu.cells.infer(pcu.cells.dyngen_cells(n_cells=500, n_tfs=16, n_targets=17, n_housekeeping=0))
    assert asked == []
    monkeypatch.setattr(_adam, "_WORTH_A_GPU", 3 * 16)
    pcu.discover(DATA, method=pcu.Adam(steps=150))
    assert asked == [torch.device("cuda")]


@pytest.mark.parametrize("method", ["search", pcu.Adam(steps=600)])
def test_the_cpu_takes_over_from_a_gpu_that_runs_out_of_memory(reported_gpu, monkeypatch, method):
    class Full(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function is torch.Tensor.to and str(args[1]) == "cuda":
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return function(*args, **(kwargs or {}))

    expected = pcu.discover(DATA, method=method, device="cpu")
    monkeypatch.setattr(_devices, "gpu_fault", lambda device: "")
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: None)
    with Full():
        with pytest.warns(RuntimeWarning, match="the CPU takes over: CUDA out of memory"):
            assert pcu.discover(DATA, method=method).equations == expected.equations
        with pytest.raises(torch.OutOfMemoryError):
            pcu.discover(DATA, method=method, device="cuda")


def test_the_beam_reads_one_flag_per_step_from_its_device():
    counts = collections.Counter()

    class Counting(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            counts[getattr(function, "__name__", "")] += 1
            return function(*args, **(kwargs or {}))

    problem = sample_problem(DATA.values[0], DATA.derivatives[0])
    space = Workspace(problem, [Rules.none(problem.features)] * 3, torch.device("cpu"))
    pool = Pool(space, polynomial_units(problem.features, degree=2, most=100))
    with Counting():
        found = beam_search(pool, range(3), width=8, keep=1)
    waits = sum(counts[name] for name in ("cpu", "item", "tolist", "__bool__"))
    assert waits == max(candidate.size for candidate in found) == 3
