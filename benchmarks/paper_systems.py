"""Six chaotic systems that played no part in the choice of Adam's settings."""

import sympy

import pcutools as pcu


def chaotic_systems() -> dict[str, pcu.System]:
    x, y, z = sympy.symbols("x y z")
    rates_and_steps = {
        "Chen": ((35 * (y - x), -7 * x - x * z + 28 * y, x * y - 3 * z), 0.005),
        "Burke-Shaw": ((-10 * (x + y), -y - 10 * x * z, 10 * x * y + 4.272), 0.01),
        "Rucklidge": ((-2 * x + 6.7 * y - y * z, x, -z + y**2), 0.05),
        "Shimizu-Morioka": ((y, x - 0.75 * y - x * z, -0.45 * z + x**2), 0.1),
        "Sprott B": ((y * z, x - y, 1 - x * y), 0.05),
        "Halvorsen": (
            tuple(-1.4 * a - 4 * b - 4 * c - b**2 for a, b, c in ((x, y, z), (y, z, x), (z, x, y))),
            0.01,
        ),
    }
    return {
        name: pcu.System(
            dict(zip((x, y, z), rates, strict=True)), dt=dt, starts=(-1, 1), transient=1000 * dt
        )
        for name, (rates, dt) in rates_and_steps.items()
    }
