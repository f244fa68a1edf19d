"""The time from a slider to new equations in the browser, beside the bare `discover` call.

It needs chromium on PATH and the test extra. The Points slider goes from 100 to 3000 on clean
Lorenz63, in one move that is released at once. The clock runs in the page: from that move, which
is before the release, to the first frame that has the new equations typeset.
"""

import statistics
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from jupyter_lab import expect, jupyter_lab, slide

REPEATS = 9
STEPS = 9  # of the slider, from 100 to 3000 points

BARE = """
import statistics, timeit
import pcutools as pcu

data = pcu.systems.lorenz63().sample(3000)
times = timeit.repeat(lambda: pcu.discover(data), number=1, repeat=6)
print(1e3 * statistics.median(times[1:]))
"""
STOPWATCH = """(widget) => {
  window.elapsed = new Promise((resolve) => {
    let moved;
    const start = (event) => { if (event.buttons) moved ??= event.timeStamp };
    addEventListener("mousemove", start, true);
    const observer = new MutationObserver(() => {
      const math = widget.querySelector(":not(.pcu-stale) > .widget-htmlmath:has(.pcu-equations)");
      const terms = math?.querySelectorAll(".pcu-correct > mjx-container").length;
      if (terms === 7 && math.textContent.includes("on 3000 samples")) {
        observer.disconnect();
        requestAnimationFrame(() => resolve(performance.now() - moved));
      }
    });
    observer.observe(widget, { subtree: true, childList: true, attributes: true });
  });
}"""


def latency(widget) -> float:
    """Go to 3000 points and back, and return the milliseconds that the way there took."""
    page = widget.page
    expect(widget).to_contain_text("on 100 samples")
    # By now the figure or the prediction time is under way, and has to be interrupted.
    page.wait_for_timeout(500)
    widget.evaluate(STOPWATCH)
    slide(widget, "Points", STEPS)
    page.mouse.up()
    elapsed = page.evaluate("window.elapsed")
    slide(widget, "Points", -STEPS)
    page.mouse.up()
    return elapsed


def report(label: str, first: float, *times: float) -> None:
    print(
        f"{label}: median {statistics.median(times):.0f} ms, from {min(times):.0f} to "
        f"{max(times):.0f} ms (first {first:.0f} ms)"
    )


if __name__ == "__main__":
    with jupyter_lab() as lab:
        bare = float(lab.open(BARE).locator("pre").inner_text())
        print(f"Bare discover: {bare:.1f} ms, so the limit is {3 * bare + 150:.0f} ms")
        widget = lab.run("pcu.widgets.SweepExplorer(n_points=100)").locator(".pcu")
        report("Data sampled before", *(latency(widget) for _ in range(REPEATS + 1)))
        times = []
        for seed in range(1, REPEATS + 2):
            widget.get_by_label("Seed").fill(str(seed))
            widget.get_by_label("Seed").press("Enter")
            times.append(latency(widget))
        report("New data", *times)
