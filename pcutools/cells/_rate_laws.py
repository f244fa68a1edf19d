"""A gene's fitted rate as a `Model`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy
import torch

from pcutools.cells._product_units import ProductUnits
from pcutools.model import FitReport, Model
from pcutools.model._arguments import states
from pcutools.model._export_latex import to_latex
from pcutools.model._latex_names import latex_symbols
from pcutools.model._printer import text_symbol
from pcutools.model._report import Status
from pcutools.terms import Power, Term

_LEAST_EXPLAINED = 0.1
_RIVALLED = 0.02  # in ln RSS


class Saturation(NamedTuple):
    """The Hill factor z/(1 + z) with z = (x/K)^n, or x itself when `threshold` is None."""

    regulator: int
    exponent: float = 1.0
    threshold: float | None = None

    def of(self, x: Any) -> Any:
        """The factor of an array, a tensor or a symbol."""
        if self.threshold is None:
            return x
        power = (x / self.threshold) ** abs(self.exponent)
        return (power if self.exponent > 0 else 1) / (1 + power)

    def slope(self, x: np.ndarray) -> np.ndarray:
        if self.threshold is None:
            return np.ones_like(x)
        n, share = abs(self.exponent), x / self.threshold
        return self.exponent / self.threshold * share ** (n - 1) / (1 + share**n) ** 2

    def written(self, x: str, *, latex: bool = False, digits: int = 3) -> str:
        if self.threshold is None:
            return x
        threshold, n = (
            np.format_float_positional(value, digits, fractional=False, trim="-")
            for value in (self.threshold, abs(self.exponent))
        )
        power = f"({x}/{threshold})" + ("" if n == "1" else f"^{{{n}}}" if latex else f"^{n}")
        above = power if self.exponent > 0 else "1"
        return rf"\frac{{{above}}}{{1 + {power}}}" if latex else f"{above}/(1 + {power})"


class _Saturating(torch.nn.Module):
    def __init__(self, saturations: Sequence[Saturation]) -> None:
        super().__init__()
        self.saturations = saturations

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.stack([s.of(x[..., s.regulator]) for s in self.saturations], dim=-1)


class RateLaw(Model):
    """A `Model` whose product units multiply Hill factors of the `regulators`.

    `predict`, `jacobian` and the ``to_`` exports take the regulators' levels. `names`, `terms` and
    the file that `save` writes treat each Hill factor as a variable, named by its formula.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        regulators: Sequence[str],
        saturations: Sequence[Saturation],
        *,
        gene: str,
        report: FitReport,
    ) -> None:
        self.gene, self.regulators, self.saturations = gene, tuple(regulators), tuple(saturations)
        names: list[str] = []
        for one in saturations:
            x = regulators[one.regulator]
            name = x if one.threshold is None else one.written(text_symbol(x))
            names.append(name + " " * sum(name == other.rstrip() for other in names))
        super().__init__([terms], names, outputs=[f"u_{gene}"], report=report)

    def _factors(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        levels = states(x, self.regulators, "x")
        if (levels < 0).any():
            raise ValueError("x has negative values. Give expression levels, such as .levels.")
        return levels, np.stack([s.of(levels[..., s.regulator]) for s in self.saturations], -1)

    def predict(self, x: Any, *, inputs: Any = None) -> np.ndarray:
        """Evaluate the rate. `x` has named columns, or one for each of `regulators`."""
        return super().predict(self._factors(x)[1], inputs=inputs)

    def jacobian(self, x: Any, *, inputs: Any = None, conjugate: bool = False) -> np.ndarray:
        """Differentiate `predict` by each of `regulators`."""
        levels, factors = self._factors(x)
        inner = np.zeros((*factors.shape, len(self.regulators)))
        for i, one in enumerate(self.saturations):
            inner[..., i, one.regulator] = one.slope(levels[..., one.regulator])
        return super().jacobian(factors, inputs=inputs, conjugate=conjugate) @ inner

    def to_sympy(self) -> dict[str, Any]:
        """Return the rate at full precision, in symbols of the regulators."""
        x = [sympy.Symbol(name) for name in self.regulators]
        pairs = zip(self.names, self.saturations, strict=True)
        factors = {sympy.Symbol(name): one.of(x[one.regulator]) for name, one in pairs}
        return {name: rate.xreplace(factors) for name, rate in super().to_sympy().items()}

    def to_python(self, name: str = "rhs") -> str:
        """Return the source of a NumPy function of the regulators' levels, equal to `predict`."""
        source = super().to_python(name)
        x = sympy.symbols(f"x:{len(self.regulators)}")
        factors = ", ".join(
            sympy.sstr(s.of(x[s.regulator]), full_prec=True) for s in self.saturations
        )
        signature = f"def {name}(state):\n"
        head, body = source.split(signature)
        lines = [
            f"[{', '.join(map(str, x))}] = np.moveaxis(np.asarray(state, float), -1, 0)",
            f"state = np.stack([{factors}], -1)",
        ]
        start = f'    """Evaluate the rate at the levels of its {len(x)} regulators."""\n'
        return (
            head + signature + start + "".join(f"    {s}\n" for s in lines) + body.split("\n", 1)[1]
        )

    def to_torch(self, *, train_exponents: bool = True) -> torch.nn.Module:
        """Return a module that agrees with `predict`. The Hill factors stay fixed."""
        units = super().to_torch(train_exponents=train_exponents)
        return torch.nn.Sequential(_Saturating(self.saturations), units)

    def to_latex(self, *, digits: int = 3, symbols: Any = None, **options: Any) -> str:
        """Return an ``aligned`` block. `symbols` may rename the gene and its regulators."""
        known = latex_symbols(list(dict.fromkeys([*self.regulators, self.gene])))
        if unknown := set(symbols or ()) - set(known):
            raise ValueError(f"symbols has the unknown names {unknown}. Choose from {list(known)}.")
        plain = {name: str(symbol) for name, symbol in known.items()} | dict(symbols or {})
        table = {
            name: one.written(plain[self.regulators[one.regulator]], latex=True, digits=digits)
            for name, one in zip(self.names, self.saturations, strict=True)
        }
        table[self.equation_names[0]] = f"u_{{{plain[self.gene]}}}"
        options.setdefault("width", 110)
        return to_latex(self, digits=digits, symbols=table, **options)

    def _typeset(self, display: str) -> str:
        return display.replace(to_latex(self, notebook=True), self.to_latex(notebook=True))

    def _repr_markdown_(self) -> str:
        return self._typeset(super()._repr_markdown_())

    def _repr_latex_(self) -> str:
        return self._typeset(super()._repr_latex_())


def rate_law(fit: ProductUnits, gene: int) -> RateLaw:
    """Write one gene's law in the data's own units."""
    law, names = fit.laws[gene].best, [*fit.data.genes, *fit.inputs]
    variables = sorted(law.variables) or [gene]  # a constant still needs one column
    saturations: list[Saturation] = []
    factors: list[list[Power]] = [[] for _ in law.coefficients]
    coefficients = fit.rates[gene] * law.coefficients
    for i, j in enumerate(law.variable.tolist()):
        exponent, unit = float(law.exponent[i]), 1 + law.unit[i]
        threshold = float(fit.scales[j] * np.exp(law.log_threshold[i]))
        one = Saturation(variables.index(j))
        if law.saturates[i]:
            one, exponent = Saturation(one.regulator, exponent, threshold), 1
        else:
            coefficients[unit] /= threshold**exponent
        if one not in saturations:
            saturations.append(one)
        factors[unit].append(Power(saturations.index(one), exponent))
    terms = [Term(float(c), tuple(f)) for c, f in zip(coefficients, factors, strict=True) if c]
    regulators = [names[j] for j in variables]
    report = _report(fit, gene, names)
    return RateLaw(
        terms, regulators, saturations or [Saturation(0)], gene=names[gene], report=report
    )


def _report(fit: ProductUnits, gene: int, names: Sequence[str]) -> FitReport:
    result, trust = fit.laws[gene], fit.trust[gene]
    notes = [f"It explains {result.explained:.1%} of the variance of the unspliced level."]
    status: Status = "found"
    if rivalled := [names[j] for j, rise in result.irreplaceable.items() if rise < _RIVALLED]:
        status = "ambiguous"
        notes.append(f"A law without {' or '.join(rivalled)} fits as well.")
    if trust < 1:
        status = "ambiguous"
        notes.append(
            "The gene's own spliced level holds much that this law lacks, so a driver is missing "
            f"and these regulators partly stand in for it. Jacobians take {trust:.0%} of it."
        )
    if result.explained < _LEAST_EXPLAINED:
        status = "no_law"
    return FitReport(status, tuple(notes), "product_units", fit.n_fitted)
