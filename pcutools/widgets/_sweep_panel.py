"""Running a sweep over points and units, and looking into its cells."""

from __future__ import annotations

import re
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import ipywidgets as widgets

from pcutools.experiments import Sweep, System, Trial, sweep
from pcutools.experiments._marks import mark_terms
from pcutools.experiments.recorded import Recorded
from pcutools.widgets._buttons import CopyButton, SaveButton
from pcutools.widgets._code import call
from pcutools.widgets._equations import equations_html, verdict
from pcutools.widgets._heatmap import Heatmap, heat_panels, method_title
from pcutools.widgets._parts import Message, count, fitted, flag, paragraphs, render, row, styled
from pcutools.widgets._settings import Settings
from pcutools.widgets._worker import Job, Worker

_MEASURES = ("exact", "correct_terms", "wrong_terms", "prediction_time", "seconds")
_MOST_SHOWN = 12  # trials of a picked cell


class SweepPanel(widgets.VBox):
    """The heat map with its controls. All that it does not vary comes from `settings`."""

    def __init__(
        self, settings: Settings, points: Sequence[int], units: Sequence[int], *, trials: int
    ) -> None:
        self.sweep: Sweep | None = None
        self._settings = settings
        self._code = ""
        self._earlier: dict[System, Sweep] = {}
        self._lock, self._drawing = threading.RLock(), threading.Lock()
        self.message, self.caption = Message(settings.guide), Message()
        self._runner = Worker(self._lock, self._fail)
        self._painter = Worker(self._lock, self.message.fail)
        self.workers = [self._runner, self._painter]

        self.points = widgets.Text(", ".join(map(str, points)), description="Points", **fitted(205))
        self.units = widgets.Text(", ".join(map(str, units)), description="Units", **fitted(112))
        self.trials = widgets.BoundedIntText(
            trials, min=1, max=1000, description="Trials", **fitted(88)
        )
        measures = {name.replace("_", " "): name for name in _MEASURES}
        self.measure = widgets.Dropdown(options=measures, description="Measure", **fitted(180))
        self.start = widgets.Button(description="Run sweep", button_style="primary")
        self.stop = widgets.Button(description="Cancel", disabled=True)
        self.progress = widgets.IntProgress(layout={"width": "160px", "height": "14px"})
        self.heatmap, self.picked = Heatmap(), widgets.HTMLMath()
        self.copy_code = CopyButton(label="Copy sweep code")
        fail = self.message.fail
        self._saves = [
            SaveButton("Save CSV", "sweep.csv", make=self.to_csv, on_error=fail),
            SaveButton("Save PDF", "sweep.pdf", make=self.to_pdf, on_error=fail),
        ]
        self._footer = row(*self._saves, self.copy_code, self.progress)
        self._results = widgets.VBox([self.caption, self.heatmap, self._footer, self.picked])
        controls = row(self.start, self.stop, self.points, self.units, self.trials, self.measure)
        super().__init__([controls, self.message, styled(self._results, "gone")])
        styled(self, "card")

        self.start.on_click(lambda _: self.run())
        self.stop.on_click(lambda _: self.cancel())
        self.measure.observe(self._redraw, "value")
        self.heatmap.observe(self._show_picked, "picked")

    def run(self) -> None:
        """Start a sweep. Trials that an earlier one finished are not run again."""
        with self._lock:
            try:
                result = self._prepare()
            except ValueError as error:
                self.message.fail(error)
                return
            self.message.say()
            self._running(True)
            self._runner.submit(partial(self._fill, result))

    def cancel(self) -> None:
        """Stop the sweep, and keep the trials that are finished."""
        with self._lock:
            self._runner.stop()
            if self.start.disabled:
                self._running(False)
                self.message.say("Cancelled. The finished trials are kept for the next sweep.")
                self._redraw()

    def to_csv(self) -> bytes:
        """The sweep's table, as Save CSV gives it."""
        return self._started().to_csv().encode()

    def to_pdf(self) -> bytes:
        """The heat map, as Save PDF gives it."""
        figure = self._started().plot_heatmap(self.measure.value, x="n_points", y="n_units")
        return render(figure, "pdf")

    def _started(self) -> Sweep:
        if self.sweep is None:
            raise ValueError("There is no sweep yet. Press Run sweep first.")
        return self.sweep

    def _prepare(self) -> Sweep:
        choice, points, units = self._settings.choice, _numbers(self.points), _numbers(self.units)
        system, runs = choice.source.system, choice.n_trajectories
        if isinstance(system, Recorded) and points[-1] > (most := system.most_points(runs)):
            more = ", or raise “Trajectories”" * (runs < system.data.n_runs)
            raise ValueError(
                f"“Points” has {points[-1]}, but your data has {most} in {count(runs, 'run')}. "
                f"Take that number out{more}."
            )
        options: dict[str, Any] = {
            "n_points": points,
            "n_units": units,
            "n_trajectories": choice.n_trajectories,
            "noise": choice.noise,
            "derivatives": choice.derivatives,
            "method": [*self._settings.methods.values()] if len(units) > 1 else choice.method,
            "trials": self.trials.value,
            "seed": choice.seed,
        }
        code = f"{choice.source.script.text}\nsweep = {call('pcu.sweep', 'system', **options)}\n"
        if self.sweep is None or code != self._code:
            self._painter.stop()
            self.sweep, self._code = sweep(system, run=False, **options), code
            self.sweep._continue_from(self._earlier.setdefault(system, self.sweep))
            self.heatmap.picked, self.heatmap.panels = None, []
            self.caption.say()
            self.progress.max = len(self.sweep.cells) * len(self.sweep.seeds)
            self.progress.value = len(self.sweep.trials())
        flag(self._results, "gone", False)
        return self.sweep

    def _running(self, running: bool) -> None:
        self.start.disabled, self.stop.disabled = running, not running
        flag(self.progress, "gone", not running)

    def _fail(self, error: Exception) -> None:
        self._running(False)
        self.message.fail(error)

    def _fill(self, result: Sweep, job: Job) -> None:
        def advance(_: Trial) -> None:
            with job.showing():
                self.progress.value = len(result.trials())

        self._draw(result, job)
        for cell in sorted(result.cells, key=lambda cell: cell.method != "search"):  # quick first
            result.run([cell], n_jobs=1, progress=False, on_trial=advance, cancel=job.cancel)
            self._draw(result, job)
        errors = [trial.error for trial in result.trials() if trial.error]
        with job.showing():
            self._running(False)
            if errors:
                text = f"{len(errors)} trials failed and count as misses. The first: {errors[0]}"
                self.message.say(text, "error")

    def _redraw(self, _: object = None) -> None:
        with self._lock:
            if self.sweep is not None:
                self.caption.say("Measuring…", "title")
                self._painter.submit(partial(self._draw, self.sweep))

    def _draw(self, result: Sweep, job: Job) -> None:
        # Both workers draw. In turn, the last drawing is always of the latest state.
        with self._drawing:
            job.check()
            measure = self.measure.value
            with job.interruptible():
                view = result._view(measure)
            panels = heat_panels(view)
            with job.showing():
                if measure != self.measure.value:
                    return
                self.heatmap.panels = panels
                self.caption.say(f"{view.conditions}: {view.title}", "title")
                figure = call("sweep.plot_heatmap", repr(measure), x="n_points", y="n_units")
                self.copy_code.text = f"{self._code}{figure}\n"
                for button in self._saves:
                    button.enabled = bool(result.trials())
                self._show_picked()

    def _show_picked(self, _: object = None) -> None:
        with self._lock:
            if self.sweep is None or self.heatmap.picked is None:
                self.picked.value = paragraphs([("note", "Pick a cell to see its equations.")])
                return
            cell = self.sweep.cells[self.heatmap.picked]
            trials = self.sweep.trials(cell)
            units = count(cell.n_units, "unit")
            title = f"{method_title(cell.method)}: {cell.n_points} points, {units}"
            if len(trials) > _MOST_SHOWN:
                title += f"; the first {_MOST_SHOWN} of {len(trials)} trials"
            cards = "".join(f"<div>{self._card(trial)}</div>" for trial in trials[:_MOST_SHOWN])
            heading = paragraphs([("title", title)])
            self.picked.value = f'{heading}<div class="pcu-trials">{cards}</div>'

    def _card(self, trial: Trial) -> str:
        seed = ("note", f"Seed {trial.seed}")
        if trial.model is None:
            return paragraphs([seed, ("error", self._settings.guide.words(trial.error))])
        system, cell = self._started().system, trial.cell
        marks = mark_terms(trial.model, system, system._protocol(cell.noise, cell.derivatives))
        return paragraphs([seed, *verdict(trial.model, marks)]) + equations_html(trial.model, marks)


def _numbers(field: widgets.Text) -> list[int]:
    words = re.findall(r"[^\s,;]+", field.value)
    if not words or not all(word.isdecimal() and int(word) for word in words):
        raise ValueError(
            f"“{field.description}” must be whole numbers above 0, such as 4, 8, 16; "
            f"got {field.value!r}."
        )
    return sorted(set(map(int, words)))
