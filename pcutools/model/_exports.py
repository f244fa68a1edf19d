"""The methods of `Model` that hand its equations to other programs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pcutools import terms
from pcutools.model import _display, _export_python
from pcutools.terms._expression import name as named
from pcutools.terms._symbolic import expression_to_sympy

if TYPE_CHECKING:
    import torch

    from pcutools.model._model import Model


def to_sympy(
    model: Model, *, numbers: bool | None = None, run: int | None = None
) -> dict[str, Any]:
    """Return each right-hand side as a sympy expression at full precision, by name.

    Parameters
    ----------
    numbers : bool, optional
        Put in the parameters' values. That is the default, except for a model from `fit`.
    run : int, optional
        Use the constants of this run, where they differ, and not their means.

    Examples
    --------
    >>> model = pcu.systems.lorenz63().truth
    >>> model.to_sympy()["x"]
    -10.0*x + 10.0*y
    """
    import sympy

    if run is not None:
        return model.for_run(run).to_sympy(numbers=numbers)
    if not _with_numbers(model, numbers):
        law = model._symbols[0]
        lefts = [key + "'" * law.orders.get(key, 0) for key in model.equation_names]
        sides = [expression_to_sympy(law.resolved(named(left)), {}) for left in lefts]
        return dict(zip(model.equation_names, sides, strict=True))
    symbols = [
        sympy.Symbol(column) + model.shifts.get(name, 0)
        for column, (name, _) in zip(model.columns, model.sources, strict=True)
    ]
    pairs = zip(model.equation_names, model.equations, strict=True)
    sums = {name: terms.to_sympy(own, symbols) for name, own in pairs}
    return sums | {name: sympy.re(sums[name], evaluate=False) for name in model.real_parts}


def to_latex(
    model: Model,
    *,
    digits: int = 4,
    notation: str = "auto",
    uncertainty: bool = False,
    symbols: Mapping[str, str] | None = None,
    width: int = 60,
    numbers: bool | None = None,
    run: int | None = None,
) -> str:
    r"""Return an ``aligned`` block that needs only amsmath.

    Parameters
    ----------
    digits : int
        Significant digits. A free exponent gets more if it would otherwise look exact.
    notation : {"auto", "dot", "fraction"}
        ``\dot{x}`` or ``\frac{dx}{dt}``. "auto" takes dots unless a name is a whole word.
    uncertainty : bool
        Add ± one standard error to coefficients and free exponents.
    symbols : mapping from name to LaTeX, optional
        Your own symbols, inserted as they are.
    width : int
        Break lines after about this many characters. Use 35 for two columns.
    numbers : bool, optional
        Put in the parameters' values. That is the default, except for a written law. In
        symbols, `uncertainty` adds a line for each parameter: see also `to_latex_table`.
    run : int, optional
        Use the constants of this run, where they differ, and not their means.

    Examples
    --------
    >>> model = pcu.systems.lorenz63().truth
    >>> print(model.to_latex(digits=3))
    \begin{aligned}
    \dot{x} &= -10\,x + 10\,y \\
    \dot{y} &= 28\,x - y - x\,z \\
    \dot{z} &= x\,y - 2.67\,z
    \end{aligned}
    """
    return _display.equations_as_latex(
        model._of(run),
        numbers=_with_numbers(model, numbers),
        digits=digits,
        notation=notation,
        uncertainty=uncertainty,
        symbols=symbols,
        width=width,
    )


def to_torch(
    model: Model, *, train_exponents: bool = True, run: int | None = None
) -> torch.nn.Module:
    """Return a float64 module whose ``forward(x, inputs=None)`` agrees with `predict`.

    Parameters
    ----------
    train_exponents : bool
        Train the exponents as well as the coefficients. An odd power stays odd and an even one
        even while its exponent moves.
    run : int, optional
        Use the constants of this run, where they differ, and not their means.

    Examples
    --------
    >>> model = pcu.systems.lorenz63().truth
    >>> model.to_torch()([1.0, 2.0, 3.0]).tolist()
    [10.0, 23.0, -6.0]
    """
    from pcutools.model._export_torch import ProductUnits

    return ProductUnits(
        model._of(run).first_order_equations,
        len(model.columns),
        train_exponents=train_exponents,
        shifts=model._offsets.tolist(),
        n_real=len(model.real_parts),
    )


def to_python(
    model: Model, name: str = "rhs", *, numbers: bool | None = None, run: int | None = None
) -> str:
    """Return the source of a NumPy function ``name(state[, inputs])`` equal to `predict`.

    Parameters
    ----------
    name : str
        The function's name.
    numbers : bool, optional
        Put in the parameters' values. That is the default, except for a model from `fit`.
        Otherwise each parameter is a keyword argument.
    run : int, optional
        Use the constants of this run, where they differ, and not their means.
    """
    return _export_python.to_python(model._of(run), name, numbers=_with_numbers(model, numbers))


def _with_numbers(model: Model, numbers: bool | None) -> bool:
    return not model.written if numbers is None else numbers
