"""The answers that an erratum sets side by side: the text's, the right one, and those recorded from real programs."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

import poolscope as ps
from poolscope.frameworks.errata import Erratum, Example, Sizes, Values
from tools.conformance import record
from tools.conformance.errata import question

_ROOM = 64


class Outcome(NamedTuple):
    shape: Sequence[int] | None
    """`None` for an error."""
    values: Sequence[float]

    def agrees_with(self, other: "Outcome") -> bool:
        if self.shape != other.shape:
            return False
        return not (self.values and other.values) or np.allclose(self.values, other.values, rtol=1e-3, equal_nan=True)


def right(example: Example) -> Outcome:
    return Outcome(None if example.output_shape is None else list(example.output_shape), example.values)


def by_the_text(example: Example) -> str:
    op = ps.op(example.op, **example.args) if not isinstance(example.text_gives, str) else None
    match example.text_gives:
        case Sizes(formula, words, arithmetic):
            # The example's own input may be refused, so its axes come from a roomy one, with their sizes put back.
            roomy = op.plan([size + _ROOM for size in example.shapes[0]]).spatial
            axes = [{it: getattr(axis, it) - _ROOM * (it == "size") for it in formula.names.values()} for axis in roomy]
            sizes = [_number(formula.count(SimpleNamespace(**axis), arithmetic)) for axis in axes]
            return words.format(*sizes, width=sizes[-1])
        case Values(formula):
            axis = op.plan(example.shapes[0]).spatial[-1]
            windows = (example.cells[i * axis.stride :][: axis.kernel] for i in range(axis.count))
            return ", ".join(_number(formula(cells, axis.kernel)) for cells in windows)
    return example.text_gives


def _number(value: float) -> str:
    return f"{float(value):.4g}".replace("-", "−")


def recorded(framework: str, erratum: Erratum) -> dict[str, Outcome]:
    """What each program gave for the example, by its name. It is empty where none was run."""
    cases = record.recorded(f"errata/{framework}") if (record.RECORDINGS / f"errata/{framework}.jsonl").exists() else []
    if not (case := next((it for it in cases if it["anchor"] == erratum.anchor), None)):
        return {}
    if case["question"] != question(erratum.example):
        raise ValueError(f"{erratum.anchor} has changed: python -m tools.conformance.record {framework} --only errata")
    return {name: Outcome(**outcome) for name, outcome in case["gives"].items()}
