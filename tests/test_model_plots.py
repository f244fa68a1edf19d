"""A model's figures."""

import numpy as np
import pytest
import sympy

from pcutools.data import Trajectories
from pcutools.experiments import System, systems
from pcutools.model import FitReport, Model
from pcutools.terms import Power, Term

pytestmark = pytest.mark.filterwarnings("error")
z = sympy.Symbol("z")
T = np.linspace(0, 10, 400)


def driven_oscillator():
    name = r"_cost $\oops$"
    terms = [Term(-4.0, (Power(0, 1),)), Term(3.0, (Power(2, 1),))]
    values = np.c_[np.sin(2 * T) + np.cos(T), np.cos(T)]
    values[:, 0] += 0.05 * np.random.default_rng(0).standard_normal(len(T))
    values[0, 0] += 0.3
    values[5::9] = np.nan
    data = Trajectories(values, T, names=[name, "u"], units={name: "$"})
    return Model([terms], [name], inputs=["u"], order=2, data=data, units=data.units)


def with_data(system, **options):
    return Model(system.truth.equations, system.truth.names, data=system.sample(120, **options))


def scattered():
    data = systems.lorenz63().sample(50, derivatives=True)
    rows = Trajectories(data.values[0], names=data.names, derivatives=data.derivatives[0])
    return Model(systems.lorenz63().truth.equations, data.names, data=rows)


CASES = {
    "runs": (lambda: with_data(systems.lorenz63(), n_trajectories=2, noise=0.02), [3, 3, 6]),
    "driven": (driven_oscillator, [1, 1, 2]),
    "complex": (lambda: with_data(System({z: (-1 + 9j) * z})), [2, 1, 4]),
    "scalar": (lambda: with_data(System({z: -(z**2)})), [1, 1, 2]),
    "scattered": (scattered, [3, 3, 6]),
}


@pytest.mark.parametrize("case", CASES)
def test_figures_render(case):
    build, n_panels = CASES[case]
    model = build()
    figures = [model.plot(), model.plot_phase(), model.plot_residuals()]
    assert [len(figure.axes) for figure in figures] == n_panels
    assert all(figure._repr_png_().startswith(b"\x89PNG") for figure in figures)


def test_the_start_is_estimated_and_not_read_off_a_noisy_sample():
    t, x = driven_oscillator().plot().axes[0].lines[1].get_data()
    np.testing.assert_allclose(x, np.sin(2 * t) + np.cos(t), atol=0.06)


def test_phase_portrait_smooths_velocities_from_noisy_positions():
    _, v = driven_oscillator().plot_phase().axes[0].lines[0].get_data()
    assert np.nanstd(v - (2 * np.cos(2 * T) - np.sin(T))) < 0.25


def test_a_runaway_simulation_is_marked_and_leaves_the_data_in_view():
    data = Trajectories(1 + 0.1 * np.sin(T), T, names=["x"])
    model = Model([[Term(0.5, (Power(0, 2),))]], ["x"], report=FitReport("no_law"))
    figure = model.plot(data)
    assert figure.axes[0].get_ylim()[1] < 2
    assert "No law" in figure.get_suptitle()
    assert "stopped" in figure.legends[0].get_texts()[-1].get_text()


def test_alternatives_mark_the_chosen_model():
    def sized(n, error, **options):
        return Model([[Term(1.0)] * n], ["x"], report=FitReport(errors=(error,)), **options)

    model = sized(2, 0.01, alternatives=[sized(3, 0.009), sized(1, 0.5)])
    others, chosen = model.alternatives.plot().axes[0].lines
    np.testing.assert_allclose(others.get_xydata(), [[1, 0.5], [3, 0.009]])
    np.testing.assert_allclose(chosen.get_xydata(), [[2, 0.01]])


def test_unknown_phase_variables_are_refused():
    with pytest.raises(ValueError, match="variables must be two or three of"):
        scattered().plot_phase(variables=["x", "w"])


def test_very_many_samples_are_thinned_and_keep_their_extremes():
    t = np.linspace(0, 10, 300_000)
    x = np.exp(-t) + 0.01 * np.random.default_rng(0).standard_normal(len(t))
    x[[123_456, 200_001, 250_000]] = 3, -2, np.nan
    data = Trajectories(x, t, names=["x"])
    for figure in (data.plot(), Model([[Term(-1.0, (Power(0, 1),))]], ["x"]).plot(data)):
        lines = figure.axes[0].lines
        assert sum(len(line.get_xdata()) for line in lines) < 40_000
        assert {(t[123_456], 3), (t[200_001], -2)} <= set(zip(*lines[0].get_data(), strict=True))
