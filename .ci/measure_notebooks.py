"""Run notebooks on one core, and fail if one raises or needs too much memory."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil

LIMIT = 1.5e9  # bytes; a Binder session has 2 GB, of which the server needs some
NO_CODE = 5  # pytest's status for a notebook of text alone
NBVAL = [sys.executable, "-m", "pytest", "-q", "--nbval-lax", "--nbval-current-env"]


def measure(notebook: str) -> bool:
    """Print the time and the peak memory of the kernel together with its workers."""
    started, before, peak = time.monotonic(), os.times(), 0
    runner = psutil.Popen([*NBVAL, notebook], stdout=subprocess.DEVNULL)
    while runner.poll() is None:
        with suppress(psutil.Error):  # a process can end while it is being looked at
            peak = max(peak, sum(map(_high_water_mark, runner.children(recursive=True))))
        time.sleep(0.2)
    processor = sum(os.times()[2:4]) - sum(before[2:4])
    failed = runner.returncode not in (0, NO_CODE)
    outcome = "FAILED" if failed else "too large" if peak > LIMIT else "passed"
    print(
        f"{notebook}: {outcome}, {time.monotonic() - started:.0f} s "
        f"({processor:.0f} s of processor time), peak {peak / 1e6:.0f} MB",
        flush=True,
    )
    return outcome == "passed"


def _high_water_mark(process: psutil.Process) -> int:
    with suppress(OSError), open(f"/proc/{process.pid}/status") as status:
        return sum(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return 0


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    passed = [measure(notebook) for notebook in sys.argv[1:]]
    sys.exit(not all(passed))
