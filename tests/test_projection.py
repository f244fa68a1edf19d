"""Variable projection against known answers."""

import numpy as np
import torch

from pcutools.discovery._pointwise import sample_problem
from pcutools.search._candidate import Batch, Candidate
from pcutools.search._design import Design, WaveDesign, design_for
from pcutools.search._projection import fit
from pcutools.search._rules import Rules
from pcutools.search._workspace import Workspace


def workspace(x, y, device="cpu"):
    problem = sample_problem(x, y)
    return Workspace(problem, [Rules.none(problem.features)] * y.shape[1], torch.device(device))


def test_a_thorough_fit_goes_on_for_as_long_as_it_gains(device):
    x = np.random.default_rng(0).uniform(0.5, 2, (100, 1))
    space = workspace(x, 2 * x**7.3, device)
    weights = space.features.units(np.array([[0.5]]))
    (fitted,) = fit(space, [Candidate(0, weights, weights != 0)], thorough=True)
    np.testing.assert_allclose(fitted.weights[0, 0], 7.3, rtol=1e-8)


def test_the_short_cut_for_waves_gives_the_same_inner_products(device):
    rng = np.random.default_rng(0)
    space = workspace(rng.uniform(0.5, 2, (200, 9)), rng.normal(size=(200, 2)), device)
    space.weights = space.tensor(rng.uniform(0.5, 2, (2, 200)))
    candidates = []
    for equation, size in enumerate((9, 8)):
        weights = np.zeros((size, space.features.width))
        weights[1:, 18:] = rng.normal(size=(size - 1, 10))
        weights[2, 20] = 0
        candidates.append(Candidate(equation, weights, weights != 0))
    batch = Batch.of(candidates)
    short = design_for(space, batch)
    assert isinstance(short, WaveDesign)
    ours, plain = (d.linearised(space.tensor(batch.weights)) for d in (short, Design(space, batch)))
    torch.testing.assert_close(ours[:3], plain[:3])
    vectors, live = space.targets[:, None], space.tensor(batch.live[:, None])
    torch.testing.assert_close(ours.overlaps(vectors)[live], plain.overlaps(vectors)[live])
