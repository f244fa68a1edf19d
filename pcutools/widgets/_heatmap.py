"""A sweep's summary as a table of coloured cells that can be picked."""

from __future__ import annotations

import math
from typing import Any

import anywidget
import traitlets
from matplotlib import colormaps
from matplotlib.colors import to_hex

from pcutools.experiments._summary import View
from pcutools.widgets._parts import count


class Heatmap(anywidget.AnyWidget):
    """Draws `panels`. `picked` is an index into the sweep's cells, or None."""

    panels: Any = traitlets.List().tag(sync=True)
    picked = traitlets.Int(None, allow_none=True).tag(sync=True)

    _esm = """
function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}
function render({ model, el }) {
  const root = add(el, "div", { className: "pcu-heat" });
  const mark = () => root.querySelectorAll("button").forEach((node) =>
    node.setAttribute("aria-pressed", node.value === String(model.get("picked"))));
  const draw = () => {
    root.replaceChildren();
    for (const { title, columns, rows } of model.get("panels")) {
      const table = add(root, "table");
      add(table, "caption", { textContent: title });
      for (const { label, cells } of rows) {
        const line = table.insertRow();
        add(line, "th", { scope: "row", textContent: label });
        for (const { index, text, hint, fill, ink, unfinished } of cells) {
          const node = add(line.insertCell(), "button",
            { textContent: text, title: hint, value: index, disabled: !text });
          if (unfinished) add(node, "small", { textContent: unfinished });
          else Object.assign(node.style, { background: fill, color: ink });
          node.onclick = () => { model.set("picked", index); model.save_changes(); };
        }
      }
      const foot = table.insertRow();
      add(foot, "th", { scope: "row", textContent: "points" });
      for (const label of columns) add(foot, "th", { scope: "col", textContent: label });
    }
    mark();
  };
  model.on("change:panels", draw);
  model.on("change:picked", mark);
  draw();
}
export default { render };
"""


def method_title(method: str) -> str:
    """Name a method, with what the unit count means to it."""
    if method == "search":
        return "Search (units are a cap)"
    return "Adam (units are its width)" if "polish=False" in method else "Adam and polish"


def heat_panels(view: View) -> list[dict[str, Any]]:
    """Lay out a panel per method, with points across and units upwards."""

    def cell(index: Any, entry: Any) -> dict[str, Any]:
        value = entry[view.measure]
        if math.isnan(value):
            return {"index": int(index), "text": "", "hint": "not run", "fill": "", "ink": ""}
        low, high = view.number(entry["low"]), view.number(entry["high"])
        return {
            "index": int(index),
            "text": view.number(value),
            "hint": f"{entry['trials']} trials; 95% interval {low} to {high}",
            "fill": to_hex(colormaps["viridis"](float(value / view.top))),
            "ink": view.ink(value),
            "unfinished": view.unfinished(entry["trials"]),
        }

    return [
        {
            "title": method_title(str(method)),
            "columns": [str(n) for n in own["n_points"].unique()],
            "rows": [
                {
                    "label": count(n_units, "unit"),
                    "cells": [cell(*pair) for pair in line.iterrows()],
                }
                for n_units, line in reversed(list(own.groupby("n_units")))
            ],
        }
        for method, own in view.frame.groupby("method", sort=False)
    ]
