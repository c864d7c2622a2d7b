"""A trace as a graph and as a table, in both of which choosing a layer opens its windows in the explorer."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from heapq import nlargest
from typing import Any

from poolscope.debug.answer import formulas
from poolscope.drawing.scene import Block, Control, Prose, Row, Scene, State, Status, Table, Verdict
from poolscope.drawing.states import is_another_text, refuse_unknown
from poolscope.errors import SpecError, counted
from poolscope.loading.opening import read_pasted
from poolscope.loading.tracing import trace
from poolscope.models.trace import Trace
from poolscope.scenes.model.graph import FOLDS, graph_blocks, windows_of

LENET = """\
nn.Sequential(nn.Conv2d(1, 6, 5), nn.ReLU(), nn.MaxPool2d(2),
              nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2),
              nn.Flatten(), nn.Linear(400, 120))"""
# A link of format 1 may leave out any of these, so their defaults never change.
DEFAULT = {"layers": LENET, "shape": "1x1x28x28", **FOLDS}
"""`layers` is empty for a model that is not text: that one stays in Python, and out of links."""

_MOST_ROWS = 400


def start(found: Trace, *inputs: object, **options: Any) -> tuple[State, Trace]:
    refuse_unknown(options, FOLDS)
    if len(inputs) > 1:
        raise SpecError(f"A trace takes one input, not {len(inputs)}.", "Pass one shape, or none.")
    found = trace(found, *inputs) if inputs else found
    return {"layers": found.model.text, "shape": str(found.input_shape), **options}, found


def change(state: State, name: str, value: Any) -> State:
    """The shape of the old layers must not override one that the new layers state."""
    refuse_unknown([name], DEFAULT)
    if name == "layers" and isinstance(value, str):
        is_replaced, stated = is_another_text(state[name], value), _stated_shape(value)
        is_new = stated and (is_replaced or stated != _stated_shape(state[name]))
        state = (FOLDS if is_replaced else state) | {"shape": stated if is_new else state["shape"]}
    return {**state, name: value} | ({"opened": []} if name in ("layers", "unfolded") else {})


@lru_cache(maxsize=2)
def _stated_shape(text: str) -> str:
    with suppress(SpecError):
        return str(read_pasted(text).shape or "")
    return ""


def draw(state: State, given: Trace | None) -> Scene:
    controls = [Control("shape", "input shape", "text", state["shape"], hint="1x3x224x224", on_enter=True)]
    is_given = given is not None and state["layers"] == given.model.text
    if state["layers"] or not is_given:
        controls.insert(0, Control("layers", "layers", "paste", state["layers"], hint="Paste print(model)"))
    if not is_given and not state["layers"].strip():
        return Scene("Trace", [Status("Paste a Sequential or a list of layers.")], controls, wide=True)
    try:
        if given and is_given:
            found = given if state["shape"] == str(given.input_shape) else trace(given.model, state["shape"] or None)
        else:
            found = _traced(state["layers"], state["shape"])
    except SpecError as error:
        return Scene("Trace", [Status("Nothing is traced.")], controls, problem=error, wide=True)
    status = (
        f"Output shape: {found.output_shape}"
        if not found.stop
        else f"Stopped after {counted(len(found.layers), 'layer')}."
    )
    blocks = [*trace_blocks(found, graph_blocks(found, state)), Status(status)]
    left_out = "" if state["layers"] else "no model, since this one is not text"
    return Scene("Trace", blocks, controls, wide=True, left_out=left_out)


@lru_cache(maxsize=2)
def _traced(text: str, shape: str) -> Trace:
    """Opening a fold, or coming back from a layer's windows, asks the same again."""
    return trace(read_pasted(text), shape or None)


def trace_blocks(found: Trace, graph: Sequence[Block]) -> list[Block]:
    is_failure = found.stop is not None and found.stop.is_failure
    advice = found.mend if found.stop else found.size_advice
    verdict = Verdict(
        found.headline, "bad" if is_failure else "warn" if not found.ok or found.details else "good", advice
    )
    notes = [Prose(f"Note: {note}", quiet=True) for note in found.notes]
    details = [formulas(found.details[:_MOST_ROWS])] if found.details else []
    return [verdict, *details, *graph, *table_blocks(found), *notes]


def table_blocks(found: Trace) -> list[Block]:
    layers, cells = found.layers, found.rows()
    culprit = found.culprit
    marked = {place for place, layer in enumerate(layers) if layer is culprit or any(layer.lost)} | {len(layers)}

    def weight(place: int) -> tuple[int, int]:
        if place in marked or place == len(cells) - 1:
            return 3, place
        return bool(layers[place].plan) + bool(layers[place].op), layers[place].parameters or 0

    shown = sorted(nlargest(_MOST_ROWS, range(len(cells)), key=weight))
    notes = [found.total]
    if len(shown) < len(cells):
        notes.append(f"Of {len(cells):,} layers, {len(shown)} are shown; print the trace for them all.")
    if any(it.pad for it in found.pools):
        notes.append("What a pad layer adds before a pool is drawn among its windows as input, with sample numbers.")
    rows = [Row(cells[it], it in marked, windows_of(layers[it]) if it < len(layers) else None) for it in shown]
    table = Table(found.columns, [Row(found.input_row()), *rows], "The layers, in running order", wraps=False)
    return [table, *[Prose(" ".join(notes).strip(), quiet=True)] * any(notes)]
