"""Run a task in .venv, which is first created and given what the task needs."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
TORCH = os.environ.get("TORCH", "torch==2.16.0")


def python(*arguments: str | Path, folder: Path = ROOT) -> None:
    """Run the environment's Python, and end with its exit status if it fails."""
    if status := subprocess.call([PYTHON, *arguments], cwd=folder):
        sys.exit(status)


def install(extra: str = "") -> None:
    """Install the package with an extra, unless that was done since pyproject.toml changed."""
    stamp = VENV / (f".extra-{extra}" if extra else ".package")
    if stamp.exists() and stamp.stat().st_mtime >= (ROOT / "pyproject.toml").stat().st_mtime:
        return
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=sys.platform != "win32")
    # The tested release goes first. A build that the user has put there stays.
    if not any(VENV.glob("[Ll]ib/**/site-packages/torch")):
        python("-m", "pip", "install", TORCH)
    python("-m", "pip", "install", "-e", f".[{extra}]" if extra else ".")
    (VENV / ".package").touch()
    stamp.touch()


def demo(*arguments: str) -> None:
    """Discover and fit three examples or, given a file and options, the equations behind it."""
    install()
    command = ("-m", "pcutools", *arguments) if arguments else (ROOT / "examples" / "demo.py",)
    python(*command, folder=Path.cwd())


def lab(*arguments: str) -> None:
    """Open the notebooks in JupyterLab."""
    install("lab")
    # After a reload, JupyterLab shows widgets only in a notebook that it trusts.
    python("-m", "jupyter", "trust", *sorted(ROOT.glob("notebooks/[0-9][0-9]_*.ipynb")))
    python("-m", "jupyterlab", "notebooks/10_sweep_explorer.ipynb", *arguments)


def test(*arguments: str) -> None:
    """Run the tests and the notebooks on two cores. Arguments go to pytest."""
    install("test")
    # The tests' problems are small, and threads only get in each other's way.
    os.environ.update(OMP_NUM_THREADS="1", PYTHONUTF8="1")
    notebooks = ("--nbval-lax", "--nbval-current-env", "--nbval-cell-timeout=300")
    # A file stays on one worker, since a notebook's cells depend on each other.
    workers = ("--numprocesses=2", "--dist=loadfile")
    python("-m", "pytest", "-o", "testpaths=tests notebooks", *notebooks, *workers, *arguments)


def lint() -> None:
    """Check all code with ruff, and the package's types with mypy."""
    install("test")
    python("-m", "ruff", "check", ".")
    python("-m", "ruff", "format", "--check", ".")
    python("-m", "mypy", "pcutools")


def docs() -> None:
    """Build the manual as a site in build/manual. Any warning is an error."""
    install("docs,cells")  # the reference imports the single-cell tools
    for stale in ("docs/api", "build/manual"):
        shutil.rmtree(ROOT / stale, ignore_errors=True)
    python("-m", "sphinx", "--fail-on-warning", "--quiet", "--conf-dir=docs", ".", "build/manual")
    print("The manual is at", (ROOT / "build" / "manual" / "index.html").as_uri())


def main() -> None:
    tasks = {task.__name__: task for task in (demo, lab, test, lint, docs, install)}
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:8} {task.__doc__}" for name, task in tasks.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("task", choices=tasks)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    if sys.version_info < (3, 14):
        parser.error(f"pcutools needs Python 3.14 or newer, and this is {sys.version.split()[0]}")
    # Ctrl-C reaches the task too, which decides how to end.
    signal.signal(signal.SIGINT, lambda *_: None)
    tasks[given.task](*given.arguments)


if __name__ == "__main__":
    main()
