"""The errors of a law's constants, and what each snapped exponent would be if it were free."""

from dataclasses import replace

import numpy as np

from pcutools.estimation import Estimate
from pcutools.estimation._covariance import covariance_of, inverted
from pcutools.estimation._estimate import Uncertainty
from pcutools.selection._structure import Structure, is_fixed
from pcutools.selection._trial import Trial
from pcutools.statespace._space import Probe
from pcutools.terms import AbsPower, Power, SignedPower
from pcutools.terms._conversion import as_expression
from pcutools.terms._expression import call, name, number

_SAME = 0.05  # exponents that differ by less give the same law


def with_free_estimates(trial: Trial, own: Estimate) -> tuple[Structure, Estimate]:
    """Take one Gauss-Newton step with all the exponents set free.

    In a law of one term, the exponent trades off against the coefficient. Unless the data pins
    the snapped exponent down, the coefficient's error takes in what freeing it would change.
    """
    means = [own.over_runs(key) for key in trial.fit.problem.space.parameters[: len(trial.ties)]]
    structure = trial.with_errors([own.derived(mean)[1] for mean in means])
    columns, rows = trial.space.columns, trial.space.rows
    places, probes = [], []
    for e, terms in enumerate(structure.equations):
        for k, term in enumerate(terms):
            if is_fixed(term):
                continue
            value = as_expression(term, columns, lambda _, constant, __: number(constant))
            for i, factor in enumerate(term.factors):
                if isinstance(factor, Power | AbsPower | SignedPower) and factor.stderr is None:
                    places.append((e, k, i))
                    slope = call("log", call("abs", name(columns[factor.variable])))
                    probes.append(Probe(True, rows[e], value * slope))
    if not probes or not (wide := trial.fit.probed(probes)).complete:
        return structure, own
    uncertainty = Uncertainty(*covariance_of(wide))
    information, gradient = wide.normal_equations(np.ones(len(structure.equations)))
    steps = inverted(information, wide.spans)[0] @ gradient
    equations = [list(terms) for terms in structure.equations]
    slots = wide.problem.slots[0, len(trial.fit.problem.space.parameters) :]
    for slot, (e, k, i) in zip(slots, places, strict=False):
        if (stderr := float(uncertainty.errors[slot])) < np.inf:
            factors: list = list(equations[e][k].factors)
            estimate = factors[i].exponent + float(steps[slot])
            factors[i] = replace(factors[i], estimate=estimate, stderr=stderr)
            equations[e][k] = replace(equations[e][k], factors=tuple(factors))
            if (
                structure.n_terms == 1
                and not structure.per_run
                and abs(steps[slot]) + 2 * stderr > _SAME
            ):
                covariance = own.uncertainty.covariance.copy()
                covariance[0, 0] = max(covariance[0, 0], uncertainty.errors[0] ** 2) + steps[0] ** 2
                own = replace(own, uncertainty=own.uncertainty._replace(covariance=covariance))
                equations[e][k] = replace(equations[e][k], stderr=float(covariance[0, 0] ** 0.5))
    return replace(structure, equations=tuple(map(tuple, equations))), own
