"""What simulating, importing, reading and a model's methods cost, and how limits are enforced."""

import argparse
import gzip
import io
import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sympy
import torch
from common import main, side_by_side
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.optimize import root

import pcutools as pcu
from pcutools.terms import Power, Term

Call = Callable[[], Any]
MIB = 2**20


def ratio(label: str, ours: Call, peer: str, theirs: Call, *, memory: bool = False) -> None:
    print(label)
    mine, other = side_by_side({"pcutools": ours, peer: theirs}).values()
    peaks = f"; peak memory {peak(ours):.0f} MiB against {peak(theirs):.0f}" if memory else ""
    print(f"  ratio {mine / other:.2f}{peaks}", flush=True)


def peak(call: Call) -> float:
    """The most memory that Python and NumPy hold during a call, in MiB."""
    tracemalloc.start()
    call()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most / MIB


def lorenz63(state: Any) -> list[Any]:
    x, y, z = state
    return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]


def lorenz63_jacobian(states: np.ndarray) -> np.ndarray:
    x, y, z = states.T
    result = np.tile([[-10, 10, 0], [0, -1, 0], [0, 0, -8 / 3]], (len(states), 1, 1))
    result[:, 1, 0], result[:, 1, 2], result[:, 2, 0], result[:, 2, 1] = 28 - z, -x, y, x
    return result


def lorenz96(x: Any) -> Any:
    roll = torch.roll if isinstance(x, torch.Tensor) else np.roll
    return (roll(x, -1, -1) - roll(x, 2, -1)) * roll(x, 1, -1) - x + 8


def lorenz96_jacobian(x: np.ndarray) -> np.ndarray:
    n, d = x.shape
    result, i = np.zeros((n, d, d)), np.arange(d)
    result[:, i, i], result[:, i, i - 1] = -1, np.roll(x, -1, 1) - np.roll(x, 2, 1)
    result[:, i, (i + 1) % d], result[:, i, i - 2] = np.roll(x, 1, 1), -np.roll(x, 1, 1)
    return result


def lorenz96_model(d: int) -> pcu.Model:
    def term(coefficient: float, *variables: int) -> Term:
        return Term(coefficient, tuple(Power(j % d, 1) for j in variables))

    equations = [
        [term(1.0, i + 1, i - 1), term(-1.0, i - 2, i - 1), term(-1.0, i), term(8.0)]
        for i in range(d)
    ]
    return pcu.Model(equations, [f"x{i}" for i in range(d)])


def simulate(options: argparse.Namespace) -> None:
    """Against solve_ivp on a hand-written function, with the errors of both."""

    def case(
        label: str, model: Any, rates: Any, x0: Any, t: Any, method: str, **inputs: Any
    ) -> None:
        def peer(rtol: float = 1e-9) -> np.ndarray:
            return solve_ivp(rates, t[[0, -1]], x0, method, t, rtol=rtol, atol=rtol / 1000).y.T

        ours = partial(model.simulate, x0, t, rtol=1e-9, **inputs)
        ratio(label, ours, f"solve_ivp, {method}", peer)
        # Over a third of the run, before chaos has made every error as large as the attractor.
        exact = peer(1e-12)
        errors = [np.abs(run - exact)[: len(t) // 3].max() for run in (np.asarray(ours()), peer())]
        print("  error {:.0e} against {:.0e}".format(*errors))

    system, t = pcu.systems.lorenz63(), np.linspace(0, 30, 3001)
    case("Lorenz63", system.truth, lambda _, s: lorenz63(s), [-8, 8, 27], t, "DOP853")
    start = np.random.default_rng(options.seed).normal(size=100)
    case("Lorenz96, 100", lorenz96_model(100), lambda _, s: lorenz96(s), start, t / 3, "DOP853")

    x, v, u = sympy.symbols("x v u")
    duffing = pcu.System({x: v, v: u - x - x**3 - 0.2 * v}, inputs={u: 0}).truth
    forces = {"a function": (np.cos, np.cos), "samples": (np.cos(t), CubicSpline(t, np.cos(t)))}
    for form, (given, force) in forces.items():

        def driven(time: float, s: Any, force: Any = force) -> list[float]:
            return [s[1], force(time) - s[0] - s[0] ** 3 - 0.2 * s[1]]

        case(f"Duffing, driven by {form}", duffing, driven, [1, 0], t, "DOP853", inputs=given)

    def relaxing(_: float, s: Any) -> list[float]:
        return [s[1], 1000 * (1 - s[0] ** 2) * s[1] - s[0]]

    stiff = pcu.System({x: v, v: 1000 * (1 - x**2) * v - x}).truth
    case("van der Pol, mu = 1000", stiff, relaxing, [2, 0], 100 * t, "LSODA")
    peer = partial(solve_ivp, lambda _, s: lorenz63(s), (0, 30), [-8, 8, 27], "DOP853", t)
    tight = partial(peer, rtol=1e-12, atol=1e-14)
    ratio("lorenz63().sample(3000)", partial(system.sample, 3000), "solve_ivp, DOP853", tight)


def importing(options: argparse.Namespace) -> None:
    """In fresh processes. The package imports on first use, so that is timed as well."""

    def fresh(code: str) -> Call:
        return partial(subprocess.run, [sys.executable, "-c", code], check=True)

    peer = "import torch, scipy.integrate, pandas"
    for code in ("import pcutools", "from pcutools import discover, load, read, systems"):
        ratio(code, fresh(code), peer, fresh(peer))


def numbers(n: int, d: int, seed: int) -> Iterator[str]:
    """Yield `n` lines of `d` values. They repeat, which makes no difference to a parser."""
    rows = np.random.default_rng(seed).normal(size=(min(n, 1000), d))
    lines = [",".join(f"{value:.9g}" for value in row) for row in rows]
    return (lines[i % len(lines)] for i in range(n))


def timed_table(n: int, d: int, seed: int) -> str:
    header = ",".join(["t", *(f"x{j}" for j in range(d))])
    return f"{header}\n" + "".join(f"{i / 100},{s}\n" for i, s in enumerate(numbers(n, d, seed)))


def tables(seed: int) -> Iterator[tuple[str, str, dict[str, Any], dict[str, Any]]]:
    """Yield texts of about 100 MB, with the options for `read` and for pandas."""
    long = timed_table(2_250_000, 3, seed)
    yield "long", long, {}, {}
    yield "wide", timed_table(8300, 1000, seed), {}, {}
    yield "comments and CRLF", f"# Trial 1\n{long}".replace("\n", "\r\n"), {}, {"skiprows": 1}
    commas = long.replace(",", ";").replace(".", ",")
    yield "decimal commas", commas, {}, {"sep": ";", "decimal": ","}
    rows = enumerate(numbers(2_100_000, 3, seed))
    grouped = "".join(f"run{i // 2000},{i % 2000 / 100},{row}\n" for i, row in rows)
    yield "1050 runs", f"run,t,x,y,z\n{grouped}", {"group": "run"}, {}
    stamps = np.datetime_as_string(np.datetime64("2024-01-01", "ms") + 10 * np.arange(1_660_000))
    dated = "".join(map("{},{}\n".format, stamps, numbers(len(stamps), 3, seed)))
    yield "ISO dates", f"time,x,y,z\n{dated}", {}, {"parse_dates": ["time"]}


def read(options: argparse.Namespace) -> None:
    """From version 3.1, pandas reads a path on several cores."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for shape, text, ours, theirs in tables(options.seed):
            label = f"read, {shape}, {path.write_bytes(text.encode()) / 1e6:.0f} MB"
            calls = partial(pcu.read, path, **ours), partial(pd.read_csv, path, **theirs)
            ratio(label, calls[0], "pandas.read_csv", calls[1], memory=True)


def oversized(seed: int) -> Iterator[tuple[str, bytes, tuple[str, ...]]]:
    """Yield contents that are just past a limit, with the entries that the limit applies to."""

    def zipped(files: dict[str, bytes]) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    fits = ("discover", "discover_map", "command")
    readers = ("read", *fits)
    yield "501 variables in 100 MB", timed_table(16_500, 501, seed).encode(), fits
    yield "10,001 columns", timed_table(800, 10_000, seed).encode(), readers
    yield "100 million cells", b"t,x\n" + b"1,2.25\n" * 50_000_001, readers
    large = b"1\n" * (256 * MIB + 1)
    yield "512 MiB", large, (*readers, "load")
    for name in ("a.csv", "a.npy", "xl/workbook.xml"):
        yield f"512 MiB unzipped, as {name}", zipped({name: large}), readers
    yield "512 MiB unzipped, as gzip", gzip.compress(large, 1), readers
    yield "10,001 files in a zip", zipped({f"{i}.csv": b"1" for i in range(10_001)}), readers
    cells = b"".join(b'<c r="A%d"><v>1</v></c>' % row for row in range(1, 10**6))
    sheet = b'<dimension ref="A1:U1000000"/>' + cells * 10 + b'<c r="U1000000"/>'
    yield "20 million cells in a sheet", zipped({"xl/workbook.xml": b"", "1.xml": sheet}), readers
    yield "32 MiB of JSON", b"[" + b"0," * (16 * MIB) + b"0]", ("load",)
    yield "JSON nested a million deep", b"[" * 10**6 + b"]" * 10**6, ("load",)


_CAP = "import resource, sys, time; resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)\n"
_COMMAND = "from pcutools.__main__ import main; sys.exit(main(sys.argv[2:]) != 1)"
_FUNCTION = """
import pcutools
function, start = getattr(pcutools, sys.argv[1]), time.perf_counter()
try:
    function(sys.argv[2])
except ValueError as error:
    print(time.perf_counter() - start)
    print(error, file=sys.stderr)
else:
    sys.exit("accepted")
"""


def refusals(options: argparse.Namespace) -> None:
    """Each in a process with 2 GB of address space. The command's time includes its start."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for label, content, entries in oversized(options.seed):
            path.write_bytes(content)
            times = []
            for entry in entries:
                code = _CAP + (_COMMAND if entry == "command" else _FUNCTION)
                start = time.perf_counter()
                run = subprocess.run(
                    [sys.executable, "-c", code, entry, path], capture_output=True, text=True
                )
                seconds = float(run.stdout or time.perf_counter() - start)
                times.append(f"{entry} {'FAILED' if run.returncode else f'{seconds:.2f} s'}")
                if options.verbose or run.returncode:
                    print(f"  {run.stderr.strip()}")
            print(f"{label}: {', '.join(times)}", flush=True)


def evaluation(options: argparse.Namespace) -> None:
    """Against hand-written NumPy and torch."""
    rng = np.random.default_rng(options.seed)

    def stacked(x: Any) -> Any:
        return (torch if isinstance(x, torch.Tensor) else np).stack(lorenz63(x.T), -1)

    for model, rates, jacobian, n, n_jacobians in (
        (pcu.systems.lorenz63().truth, stacked, lorenz63_jacobian, 10**6, 10**6),
        (lorenz96_model(100), lorenz96, lorenz96_jacobian, 10**5, 2000),
    ):
        x = rng.normal(size=(n, len(model.names)))
        for name, ours, theirs, rows in (
            ("predict", model.predict, rates, x[:1]),
            ("predict", model.predict, rates, x),
            ("jacobian", model.jacobian, jacobian, x[:1]),
            ("jacobian", model.jacobian, jacobian, x[:n_jacobians]),
            ("to_torch()(x)", model.to_torch(), rates, torch.tensor(x[: n // 10])),
        ):
            label, memory = f"{name}, {tuple(rows.shape)}", len(rows) > 1 and name[:2] != "to"
            with torch.no_grad():
                ratio(label, partial(ours, rows), "by hand", partial(theirs, rows), memory=memory)

    def henon(steps: int) -> None:
        x = np.full(steps + 2, 0.1)
        for n in range(2, len(x)):
            x[n] = 1 - 1.4 * x[n - 1] ** 2 + 0.3 * x[n - 2]

    terms = [Term(1.0), Term(-1.4, (Power(0, 2),)), Term(0.3, (Power(1, 1),))]
    forecast = partial(pcu.DelayMap([terms], ["x"], lags=[1, 2]).forecast, [0.1, 0.1], 20_000)
    ratio("forecast, 20,000 steps", forecast, "by hand", partial(henon, 20_000))


def tangent_flow(rates: Any, jacobian: Any, x: np.ndarray, duration: int) -> np.ndarray:
    """The textbook method: integrate a frame beside the state, and orthonormalise it."""
    d = len(x)

    def both(_: float, s: np.ndarray) -> np.ndarray:
        return np.append(rates(s[:d]), jacobian(s[None, :d])[0] @ s[d:].reshape(d, d))

    frame, total = np.eye(d), np.zeros(d)
    for _ in range(2 * duration):
        s = solve_ivp(both, (0, 0.5), np.append(x, frame), "DOP853", rtol=1e-6).y[:, -1]
        x, (frame, stretch) = s[:d], np.linalg.qr(s[d:].reshape(d, d))
        total += np.log(np.abs(stretch.diagonal()))
    return total / duration


def dynamics(options: argparse.Namespace) -> None:
    """Against scipy on hand-written rates and Jacobians."""
    rng = np.random.default_rng(options.seed)

    def roots(rates: Any, jacobian: Any, starts: np.ndarray) -> None:
        for start in starts:
            root(rates, start, jac=lambda s: jacobian(s[None])[0])

    for model, rates, jacobian, duration in (
        (pcu.systems.lorenz63().truth, lorenz63, lorenz63_jacobian, 100),
        (lorenz96_model(100), lorenz96, lorenz96_jacobian, 20),
    ):
        starts = 10 * rng.normal(size=(300, len(model.names)))
        ratio(
            f"lyapunov_spectrum, {len(model.names)} variables, {duration} time units",
            partial(model.lyapunov_spectrum, starts[0], duration=duration),
            "solve_ivp with a tangent frame",
            partial(tangent_flow, rates, jacobian, starts[0], duration),
        )
        ratio(
            f"fixed_points, {len(model.names)} variables",
            model.fixed_points,
            "scipy.optimize.root from 300 starts",
            partial(roots, rates, jacobian, starts),
        )


def exports(options: argparse.Namespace) -> None:
    """Against sympy's parser and printers on the same equations, and plain JSON."""
    for model in (pcu.systems.lorenz63().truth, lorenz96_model(100)):
        with tempfile.TemporaryDirectory() as folder:
            _exports(model, Path(folder, "model.json"))


def _exports(model: pcu.Model, path: Path) -> None:
    sides, symbols = list(model.to_sympy().values()), sympy.symbols(model.names)
    model.save(path)
    document, text = json.loads(path.read_text()), str(sides)

    def uncached(call: Call) -> Call:
        return lambda: (sympy.core.cache.clear_cache(), call())

    def display() -> tuple[str, ...]:
        return repr(model), model._repr_markdown_(), model._repr_latex_()

    latex, lambdify = partial(sympy.latex, sides), partial(sympy.lambdify, symbols, sides)
    for name, ours, peer, theirs in (
        ("to_sympy", uncached(model.to_sympy), "sympify", uncached(partial(sympy.sympify, text))),
        ("to_latex", model.to_latex, "sympy.latex", latex),
        ("to_python", model.to_python, "sympy.lambdify", lambdify),
        ("to_torch", model.to_torch, "sympy.lambdify", lambdify),
        ("display", display, "str and sympy.latex", lambda: (str(sides), latex())),
        ("save", partial(model.save, path), "json", lambda: path.write_text(json.dumps(document))),
        ("load", partial(pcu.load, path), "json", lambda: json.loads(path.read_text())),
    ):
        ratio(f"{name}, {len(sides)} equations", ours, peer, theirs)


if __name__ == "__main__":
    main(simulate, importing, read, refusals, evaluation, dynamics, exports)
