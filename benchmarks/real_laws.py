"""How often the default call finds the accepted law of a real recording."""

import argparse
import json
import statistics
import time
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from common import data_file, main
from peers import weak_sindy

import pcutools as pcu
from pcutools.terms import AbsPower, Cosine, Logarithm, Power, SignedPower, Term

SLACK = 0.05  # of an exponent
EXTRA = 3  # terms beyond those that are needed, and alternatives that are looked at


def exponents(term: Term, columns: tuple[str, ...]) -> dict[str, float]:
    """A term's factors under the labels that the accepted laws use."""
    found = {}
    for factor in term.factors:
        if isinstance(factor, Power | AbsPower | SignedPower):
            spelling = {Power: "{}", AbsPower: "|{}|", SignedPower: "±{}"}[type(factor)]
            found[spelling.format(columns[factor.variable])] = factor.exponent.real
        elif isinstance(factor, Cosine | Logarithm) and len(factor.variables) == 1:
            function = "sin" if isinstance(factor, Cosine) else "ln"
            found[f"{function}({columns[factor.variables[0]]})"] = 1
        else:
            found["other"] = 1
    return found


def fits(term: dict[str, float], pattern: str) -> bool:
    """A pattern is "1", or labels with an exponent or a range of them, as in "x y^0.4:0.6"."""
    ranges = {}
    for label, _, limits in (word.partition("^") for word in pattern.split() if word != "1"):
        ends = [float(end) for end in (limits or "1").split(":")]
        ranges[label] = ends[0] - SLACK, ends[-1] + SLACK
    return {*ranges} == {*term} and all(a <= term[key] <= b for key, (a, b) in ranges.items())


def obeys(model: pcu.Model, name: str, rule: dict[str, Any]) -> bool:
    if model.orders.get(name) != rule["order"]:
        return False
    terms = [exponents(term, model.columns) for term in model.equations[model.names.index(name)]]
    needed = [choice.split(" or ") for choice in rule["need"]]
    allowed = [*rule.get("may", ()), *(pattern for choice in needed for pattern in choice)]
    return (
        len(terms) <= len(needed) + EXTRA
        and all(any(fits(t, pattern) for t in terms for pattern in choice) for choice in needed)
        and all(any(fits(term, pattern) for pattern in allowed) for term in terms)
    )


def outcome(model: pcu.Model, forms: list[dict[str, Any]]) -> str:
    def is_right(candidate: pcu.Model) -> bool:
        return any(all(obeys(candidate, *item) for item in form.items()) for form in forms)

    if model.status == "found":
        return "found" if is_right(model) else "wrong"
    if model.status == "no_law":
        return "missed"
    if is_right(model):
        return "right, but ambiguous"
    closest = sorted(model.alternatives, key=lambda other: other.report.score)[:EXTRA]
    return "among the alternatives" if any(map(is_right, closest)) else "missed"


def laws(options: argparse.Namespace) -> None:
    pcu.discover(pcu.datasets.lynx_hare())
    lorenz = np.asarray(pcu.systems.lorenz63().sample(3000, noise=0.05, seed=0))
    counts, seconds, peer = Counter[str](), [], []
    for name, case in json.loads(data_file("real/cases.json").read_text()).items():
        if not case.get("forms"):
            continue
        table = pd.read_csv(data_file(f"real/{name}.csv"))
        data = pcu.Trajectories(table, group="run" if "run" in table else None)
        start = time.perf_counter()
        model = pcu.discover(data, inputs=case.get("inputs") or None)
        seconds.append(time.perf_counter() - start)
        counts[word := outcome(model, case["forms"])] += 1
        print(f"{name:24}{word:24}{seconds[-1]:5.1f} s", model if options.verbose else "")
        if len(seconds) % 4 == 1:  # in between, since a machine's speed wanders
            start = time.perf_counter()
            weak_sindy(lorenz, 0.01, K=1000, H_xt=0.2)
            peer.append(time.perf_counter() - start)
    median, unit = statistics.median(seconds), statistics.median(peer)
    print(
        f"{dict(counts)}; median {median:.2f} s, longest {max(seconds):.1f} s. That is "
        f"{median / unit:.2f} and {max(seconds) / unit:.1f} times PySINDy's weak fit of noisy "
        f"Lorenz63, {unit:.2f} s."
    )


if __name__ == "__main__":
    main(laws)
