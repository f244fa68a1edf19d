import numpy as np
import pytest
import sympy
import torch

import pcutools as pcu
from pcutools.adam import train
from pcutools.adam._minibatches import minibatches, network_inputs, target_scales
from pcutools.adam._stack import Stack
from pcutools.discovery._pointwise import sample_problem
from pcutools.search._rules import Rules

QUICK = pcu.Adam(steps=1500)
x, v = sympy.symbols("x v")
SPRING = pcu.System({x: v, v: -x - 0.5 * v + 0.5 * x * v}, starts=(-1, 1), dt=0.05)


@pytest.fixture(scope="module")
def spring():
    return SPRING.sample(600, n_trajectories=6, derivatives=True)


def test_the_network_computes_signed_powers_and_keeps_zero_finite():
    network = pcu.ProductUnitNetwork(2, 1, n_units=2)
    with torch.no_grad():
        network.exponents.copy_(torch.tensor([[[3, 1], [0, 2]]]))
        network.coefficients.copy_(torch.tensor([[2, -1]]))
    inputs = torch.tensor([[-2.0, 3.0], [0.0, -1.5], [1.5, 0.0]], dtype=torch.float64)
    outputs = network(inputs)[:, 0]
    a, b = inputs.T
    torch.testing.assert_close(outputs, 2 * a**3 * b - b**2 + 0j, atol=1e-8, rtol=0)
    outputs.abs().sum().backward()
    assert torch.isfinite(network.exponents.grad).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_trainers_gradient_is_that_of_the_network(seed, device):
    rng = np.random.default_rng(seed)
    problem = sample_problem(rng.normal(size=(32, 3)), rng.normal(size=(32, 2)))
    network = pcu.ProductUnitNetwork(3, 2, n_units=4, seed=seed)
    with torch.no_grad():
        network.exponents += 0.1j * torch.from_numpy(rng.normal(size=(2, 4, 3)))
    targets = torch.from_numpy(problem.targets.T / target_scales(problem))
    misfit = network(torch.from_numpy(network_inputs(problem))) - targets
    errors = misfit.abs().square().mean(dim=0).sqrt()
    errors.sum().backward()

    def packed(coefficients, exponents):
        joined = torch.cat([coefficients[..., None], exponents], dim=2).detach()
        return torch.view_as_real(joined).float()[None].to(device)

    batch = minibatches([problem], [rng], 32, torch.device(device))[0]
    stack = Stack([network], [[Rules.none(problem.features)] * 2], torch.device(device))
    error, gradient = stack.error_and_gradient(batch)
    torch.testing.assert_close(error.flatten().cpu(), errors.detach().float())
    expected = packed(network.coefficients.grad, network.exponents.grad)
    torch.testing.assert_close(gradient, expected, atol=1e-4, rtol=1e-3)


def test_the_network_is_an_ordinary_differentiable_module():
    network = pcu.ProductUnitNetwork(2, 3, n_units=2)
    inputs = torch.tensor([[[0.5, -2.0]], [[1.5, 0.7]]], dtype=torch.float64, requires_grad=True)
    outputs, units = network(inputs, return_units=True)
    expected = ((inputs + 0j)[..., None, None, :] ** network.exponents).prod(dim=-1)
    torch.testing.assert_close(units, expected)
    torch.testing.assert_close(outputs, (network.coefficients * expected).sum(dim=-1))
    assert (network(inputs[0, 0]).shape, network(inputs[:0]).shape) == ((3,), (0, 1, 3))
    assert torch.autograd.gradgradcheck(network, inputs)


def test_training_fits_what_the_public_network_computes(spring, monkeypatch):
    forward = pcu.ProductUnitNetwork.forward

    def doubled(self, x, **options):
        return tuple(2 * part for part in forward(self, x, **options))

    monkeypatch.setattr(pcu.ProductUnitNetwork, "forward", doubled)
    states = np.concatenate(spring.values)
    model = pcu.discover(states, derivatives=6 * states, method=pcu.Adam(polish=False))
    np.testing.assert_allclose(model.terms.coefficient, [3, 3], rtol=1e-3)


@pytest.mark.parametrize(("learning_rate", "rate"), [(pcu.Adam().learning_rate, 1), (1e-12, 0)])
def test_without_the_polish_it_is_the_training_that_finds_lorenz(learning_rate, rate, device):
    method = pcu.Adam(polish=False, learning_rate=learning_rate, steps=13_500 if rate else 150)
    settings = {"derivatives": True, "trials": 4, "device": device, "progress": False}
    result = pcu.sweep(pcu.systems.lorenz63(), method=method, **settings)
    assert result.summary()["exact"].item() == pytest.approx(rate, abs=0.25 * rate)


def test_training_ends_at_an_exact_fit_and_otherwise_starts_afresh(spring):
    states = np.concatenate(spring.values)
    half = pcu.Adam().steps // 2
    assert pcu.discover(states, derivatives=-states, method="adam").loss_history.index[-1] < half
    loss = pcu.discover(spring, method="adam", n_units=2).loss_history
    assert loss.loc[half:].iloc[0] > loss.loc[:half].iloc[-2] >= loss.iloc[-1]


def test_a_fractional_power_is_recovered_with_and_without_the_polish(device):
    system = pcu.System({x: v**0.7 - x, v: x * v}, starts=(0.3, 3))
    data = system.sample(300, n_trajectories=100, derivatives=True)
    for method in ("adam", pcu.Adam(polish=False)):
        model = pcu.discover(data, method=method, device=device)
        assert pcu.score(model, system, protocol="derivatives").exact, model
    assert model.terms["exponent[x]"].dropna().ne(1).any()  # nothing was snapped


@pytest.mark.parametrize("noise", [0, 0.01])
def test_trajectories_need_no_derivatives(noise):
    model = pcu.discover(SPRING.sample(1200, n_trajectories=6, noise=noise), method=QUICK)
    assert pcu.score(model, SPRING, protocol="noisy" if noise else "clean").exact, model


def test_complex_data():
    system = pcu.System({x: (1 + 2j) * x - (1 - 1j) * x * abs(x) ** 2}, starts=(0.1, 2))
    model = pcu.discover(system.sample(300, n_trajectories=30, derivatives=True), method=QUICK)
    assert pcu.score(model, system, protocol="derivatives").exact, model


def test_the_regressor_takes_adam():
    inputs = np.random.default_rng(0).uniform(0.5, 2, (200, 2))
    outputs = 3 * inputs[:, 0] ** 1.85 / inputs[:, 1]
    regressor = pcu.ProductUnitRegressor(method=QUICK).fit(inputs, outputs)
    assert regressor.model_.report.method == "adam"
    np.testing.assert_allclose(regressor.predict([[4.0, 4.0]]), 3 * 4**0.85)


def test_a_seed_repeats_and_leaves_global_state_alone(spring, tmp_path):
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    seen = []
    method = pcu.Adam(steps=300, on_loss=lambda step, loss: seen.append((step, loss.item())))
    first, second, other = (pcu.discover(spring, method=method, seed=s) for s in (4, 4, 5))
    assert first.equations == second.equations
    assert first.report == second.report
    assert first.report.loss != other.report.loss
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()

    assert list(first.loss_history.items()) == seen[: len(seen) // 3]
    assert first.loss_history.iloc[-1] < first.loss_history.iloc[0] / 2
    assert len(first.plot_loss().axes[0].lines[0].get_xdata()) == len(first.loss_history)
    first.save(tmp_path / "model.json")
    assert pcu.load(tmp_path / "model.json").loss_history.equals(first.loss_history)


def test_every_tensor_is_made_on_the_chosen_device(spring):
    with torch.device("meta"):
        model = pcu.discover(spring, method=QUICK, device="cpu")
    assert pcu.score(model, SPRING, protocol="derivatives").exact


def test_trials_in_a_batch_do_not_affect_each_other(spring, device):
    states, rates = np.concatenate(spring.values), np.concatenate(spring.derivatives)
    own, settings = sample_problem(states, rates), pcu.Adam(steps=150)
    losses = []
    for other in (sample_problem(states[:50], rates[:50]), sample_problem(states**2, -rates)):
        rules = [[Rules.none(problem.features)] * 2 for problem in (own, other)]
        trained = train([own, other], rules, [0, 1], settings=settings, device=torch.device(device))
        losses.append(trained[0].loss)
    np.testing.assert_allclose(*losses, rtol=1e-3)


@pytest.mark.parametrize("polish", [True, False])
def test_a_narrow_network_gains_no_units_and_claims_no_law(spring, polish):
    model = pcu.discover(spring, method=pcu.Adam(steps=600, polish=polish), n_units=2)
    assert max(map(len, model.equations)) <= 2
    assert model.status == "no_law"
    assert "Adam stalled on the equation for v" in str(model)


def test_an_unconverged_network_claims_no_law(spring):
    model = pcu.discover(spring, method=pcu.Adam(steps=150, polish=False))
    assert model.status == "no_law"
    misfit = model.predict(spring) - np.concatenate(spring.derivatives)
    sizes = np.linalg.norm(np.concatenate(spring.derivatives), axis=0)
    np.testing.assert_allclose(model.report.errors, np.linalg.norm(misfit, axis=0) / sizes)


def test_a_target_of_zero_gets_no_terms(spring):
    states = np.concatenate(spring.values)
    model = pcu.discover(states, derivatives=states * [0, -2], method=pcu.Adam(steps=600))
    assert [len(terms) for terms in model.equations] == [0, 1]


def test_constraints_are_kept_or_refused(spring):
    method = pcu.Adam(steps=150)
    model = pcu.discover(spring, method=method, constraints={"v": {"forbid_variables": ["v"]}})
    assert all(term.variables <= {0} for term in model.equations[1])
    with pytest.raises(ValueError, match="takes only forbid_variables and exponents"):
        pcu.discover(spring, method=method, constraints=pcu.Constraints(require=["x"]))


def test_bad_settings_are_named(spring):
    with pytest.raises(ValueError, match="steps must be a whole number of at least 150"):
        pcu.Adam(steps=10)
    with pytest.raises(ValueError, match="learning_rate must be positive"):
        pcu.Adam(learning_rate=0)
    with pytest.raises(ValueError, match="method must be 'search', 'adam'"):
        pcu.discover(spring, method="sgd")
