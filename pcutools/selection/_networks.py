"""Laws of amounts as reactions: each rate takes from some variables what it gives to others."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcutools.selection._regression import Regression, Subset
from pcutools.selection._statement import Proposal
from pcutools.selection._structure import Reaction, Structure, form_of
from pcutools.selection._subsets import Linearised
from pcutools.selection._trial import Trial
from pcutools.terms import Term
from pcutools.terms._reactions import SharedRate, elementary, molecularity, shared_rates

_NEAR = 0.25  # of a coefficient: ratios that come so close to whole ones are tried


def with_shared_rates(trial: Trial) -> Iterator[Proposal]:
    """The law with each rate tied that could be shared, one by one and all together."""
    proposal, law = trial.proposal, trial.structure
    if not trial.scene.may_react or law.order > 1:
        return
    known = {reaction.form for reaction in law.reactions}
    groups: dict[object, set[Reaction]] = {}
    for rate, changes in shared_rates(law.equations, lambda t: _NEAR * abs(t.coefficient), form_of):
        if (form := form_of(rate)) not in known:
            groups.setdefault(form, set()).add(Reaction(form, changes))
    options = [set().union(*groups.values()), *groups.values()] if groups else []
    for reactions in options:
        yield proposal.changed(reactions=law.reactions | reactions)


@dataclass(frozen=True)
class Network:
    """The linearisation of a trial, over all reactions of mass action up to the second order."""

    trial: Trial
    rates: list[SharedRate]
    regression: Regression

    @classmethod
    def of(cls, trial: Trial, worth: np.ndarray) -> Network | None:
        space, d = trial.space, len(trial.written.orders)
        units = [Term(1.0), *space.products(1), *space.products(2)]
        line = Linearised.of(trial, worth, [(e, t) for e in range(d) for t in units], pool=False)
        if line is None:
            return None
        places = {(item.equation, item.part): i for i, item in enumerate(line.items)}
        rates = [
            SharedRate(unit, changes)
            for unit in units
            for changes in elementary(molecularity(unit, d), [*range(d)])
            if all((e, unit) in places for e, n in enumerate(changes) if n)
        ]
        weights = np.zeros((len(places), len(rates)))
        for k, (unit, changes) in enumerate(rates):
            for e in np.flatnonzero(changes).tolist():
                weights[places[e, unit], k] = changes[e]
        return cls(trial, rates, line.regression.combined(weights))

    def best(self, weight: float, per_constant: float, digits: float) -> list[tuple[float, Subset]]:
        space = self.trial.space
        prices = [
            space.reaction_price(unit, changes) + per_constant + digits * (not unit.is_linear)
            for unit, changes in self.rates
        ]
        # Reactions can be wrong together, as with their products swapped. A network with far more
        # reactions than species only imitates another law, and has too many pairs.
        present = self._present
        in_pairs = len(present) <= 2 * len(space.orders)
        return self.regression.best(
            weight, np.array(prices), present, positive=True, in_pairs=in_pairs
        )

    @property
    def _present(self) -> Subset:
        known = self.trial.written.reactions
        return frozenset(k for k, (u, n) in enumerate(self.rates) if (form_of(u), n) in known)

    def shortened(self) -> Iterator[Proposal]:
        """The network without each of its reactions in turn, the weakest first."""
        own = [*self._present]
        for i in np.argsort(self.regression.strengths(own)).tolist() if own[1:] else ():
            yield self.proposal(self._present - {own[i]})

    def proposal(self, subset: Subset) -> Proposal:
        own, orders = sorted(subset), self.trial.written.orders
        sums: list[dict[Term, float]] = [{} for _ in orders]
        for k, value in zip(own, np.abs(self.regression.solution(own)).tolist(), strict=True):
            unit, changes = self.rates[k]
            for e in np.flatnonzero(changes).tolist():
                sums[e][unit] = sums[e].get(unit, 0) + value * changes[e]
        equations = tuple(tuple(Term(c, unit.factors) for unit, c in s.items()) for s in sums)
        reactions = (Reaction(form_of(self.rates[k].rate), self.rates[k].changes) for k in own)
        structure = Structure(orders, equations, reactions=frozenset(reactions))
        structure = structure.by_run() if self.trial.written.per_run else structure
        return Proposal(structure, starts=self.trial.proposal.starts)
