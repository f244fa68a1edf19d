"""Systems with known equations, to sample from and to score against."""

from pcutools.experiments._system import System
from pcutools.model import Model
from pcutools.terms import Power, Term

__all__ = ["System", "four_wing", "lorenz63", "lorenz84", "lorenz_fract"]


def lorenz63(*, sigma: float = 10.0, rho: float = 28.0, beta: float = 8 / 3) -> System:
    """Lorenz's convection model: x' = σ(y − x), y' = ρx − y − xz, z' = xy − βz.

    Parameters
    ----------
    sigma, rho, beta : float
        The Prandtl number σ, the scaled Rayleigh number ρ and the geometric factor β.

    Examples
    --------
    >>> pcu.systems.lorenz63().sample(500, noise=0.01).names
    ('x', 'y', 'z')
    """
    return lorenz_fract(sigma=sigma, rho=rho, beta=beta, eta=1)


def lorenz_fract(
    *, sigma: float = 10.0, rho: float = 28.0, beta: float = 8 / 3, eta: float = 0.8
) -> System:
    """`lorenz63` with a fractional power: z' = xy − β·z^η.

    These equations are our own stand-in for the fractional system of the product-unit paper.

    Parameters
    ----------
    sigma, rho, beta : float
        As in `lorenz63`.
    eta : float
        The exponent η.
    """
    truth = _truth(
        [_term(-sigma, x=1), _term(sigma, y=1)],
        [_term(rho, x=1), _term(-1, y=1), _term(-1, x=1, z=1)],
        [_term(1, x=1, y=1), _term(-beta, z=eta)],
    )
    name, starts = "Lorenz63" if eta == 1 else "Fractional Lorenz", ([-10, -10, 20], [10, 10, 35])
    return System(truth, dt=0.01, starts=starts, transient=10.0, name=name)


def lorenz84(*, a: float = 0.25, b: float = 4.0, F: float = 8.0, G: float = 1.0) -> System:
    """Lorenz's model of the general circulation.

    x' = −y² − z² − ax + aF, y' = xy − bxz − y + G, z' = bxy + xz − z.

    Parameters
    ----------
    a, b : float
        The damping of the westerly wind x, and how strongly it carries the eddies y and z.
    F, G : float
        The symmetric and the asymmetric heating.
    """
    truth = _truth(
        [_term(a * F), _term(-a, x=1), _term(-1, y=2), _term(-1, z=2)],
        [_term(G), _term(-1, y=1), _term(1, x=1, y=1), _term(-b, x=1, z=1)],
        [_term(-1, z=1), _term(b, x=1, y=1), _term(1, x=1, z=1)],
    )
    return System(truth, dt=0.02, starts=([0, -1, -1], [2, 1, 1]), transient=30.0, name="Lorenz84")


def four_wing(*, a: float = 0.2, b: float = -0.01, c: float = -0.4) -> System:
    """The four-wing attractor: x' = ax + yz, y' = bx + cy − xz, z' = −z − xy.

    Parameters
    ----------
    a, b, c : float
        The constants in these equations.
    """
    truth = _truth(
        [_term(a, x=1), _term(1, y=1, z=1)],
        [_term(b, x=1), _term(c, y=1), _term(-1, x=1, z=1)],
        [_term(-1, z=1), _term(-1, x=1, y=1)],
    )
    return System(truth, dt=0.1, starts=(-1, 1), transient=150.0, name="Four-Wing")


def _term(coefficient: float, **exponents: float) -> Term:
    factors = tuple(Power("xyz".index(name), w) for name, w in exponents.items())
    return Term(float(coefficient), factors)


def _truth(*equations: list[Term]) -> Model:
    return Model([[term for term in terms if term.coefficient] for terms in equations], "xyz")
