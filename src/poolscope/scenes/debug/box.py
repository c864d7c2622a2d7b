"""The kind "debug": one box that takes any text or file, and shows only the fields that bear on it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from poolscope.debug.compare import is_whole_model
from poolscope.drawing.scene import Control, Heading, Scene, State, Status
from poolscope.drawing.states import is_another_text, refuse_unknown
from poolscope.errors import SpecError, listing
from poolscope.frameworks.registry import TARGETS
from poolscope.loading.layers import read_padded
from poolscope.loading.messages import read_error
from poolscope.loading.tracing import is_model
from poolscope.reading.text import refuse_long
from poolscope.scenes.debug import files, layers, models
from poolscope.scenes.debug.examples import EXAMPLES
from poolscope.scenes.debug.reply import Reply, refusal
from poolscope.scenes.model.graph import FOLDS, graph_blocks
from poolscope.scenes.trace import table_blocks

# A link of format 1 may leave out any of these, so their defaults never change.
DEFAULT = {"a": "", "b": "", "shape": "", "seen": "", "to": "", "model": "", "file": "", "compares": False, **FOLDS}

_TAKES = "Source, a layer, print(model), a summary, JSON, graph text or a traceback; or several at once."
_TAKES_B = 'A layer, like MaxPooling2D(3, 2, padding="same"); or a whole model, in any framework.'
_LONGEST_PAIR = 1000
"""A longer text is not worth reading once more, to see if it is only a pad and a layer."""
_TARGETS = {"": "(none)", **{name: target.title for name, target in TARGETS.items()}}


def change(state: State, name: str, value: Any) -> State:
    if name == "example":
        refuse_unknown([str(value)], EXAMPLES)
        return {**DEFAULT, **EXAMPLES[value]}
    refuse_unknown([name], DEFAULT)
    if isinstance(value, Path):
        models.forget()
        kept = {it: state[it] for it in ("b", "compares")} if _awaits_model(state) else {}
        return {**DEFAULT, **kept, **files.fields(value)}
    if name == "compares" and not value:
        return {**state, name: value, "b": ""}
    if isinstance(value, str):
        refuse_long(len(value))
        if name == "a":
            return _with_text(state, value) | {"opened": []}
    return {**state, name: value} | ({"opened": []} if name in ("model", "unfolded") else {})


def _with_text(state: State, text: str) -> State:
    """What was filled in for another text must not override what this one states."""
    is_replaced = state["file"] or is_another_text(state["a"], text)
    dropped = ["file", "model", "shape", "seen"] if is_replaced else []
    if (is_replaced or not state["a"]) and _is_model(text) and not _is_padded(text):
        dropped += ["to"] if _awaits_model(state) else ["b", "compares", "to"]
    return {**state, **{name: DEFAULT[name] for name in dropped}, "a": text}


def _awaits_model(state: State) -> bool:
    """Whether what is in B can be compared with a whole model."""
    return is_whole_model(state["b"]) if state["b"].strip() else bool(state["compares"])


def draw(state: State, folder: Path | None) -> Scene:
    try:
        reply = _reply(state, folder)
    except SpecError as error:
        reply = refusal(error, {})
    blocks = list(reply.blocks)
    if found := reply.trace:
        blocks += [Heading("The trace"), *graph_blocks(found, state), *table_blocks(found)]
    controls = list(_controls(state, reply))
    scene = Scene("Debug", blocks, controls, points=reply.points, tour=reply.tour, problem=reply.problem, wide=True)
    return replace(scene, left_out="the file's name, but not the file" if state["file"] else "")


def _reply(state: State, folder: Path | None) -> Reply:
    asked = [state[name].strip() for name in ("model", "shape", "seen", "to")]
    if state["file"]:
        path = files.find(state["file"], folder)
        if state["b"].strip():
            return models.compared(path, state["b"], *asked[:2])
        reply = models.reply(path, *asked)
        if reply.problem and not reply.fields and path.suffix.lower() not in files.SUFFIXES:
            raise SpecError(reply.problem.problem, f"Choose a model's {listing(files.SUFFIXES)} file.")
        return reply
    a, b = layers.texts(state)
    if not a:
        return Reply([Status("Paste a layer, a model or an error, and the answer appears here.", "plain")])
    if b and not read_error(b) and any(wholes := [bool(state["model"]) or is_whole_model(a), is_whole_model(b)]):
        # A text with one layer among other code may be meant either way.
        if all(wholes) or (reply := layers.reply(a, b, state)).problem:
            return models.compared(a, b, *asked[:2])
        return reply
    if b or not (state["model"] or _is_model(a)):
        return layers.reply(a, b, state)
    if not _is_padded(a):
        return models.reply(a, *asked)
    # A pad and a layer are traced as two, but compared and ported as one.
    if state["to"] or state["seen"].strip():
        return layers.reply(a, b, state)
    reply = models.reply(a, *asked)
    return replace(reply, fields={**layers.FIELDS, **reply.fields}, is_model=False)


def _is_model(text: str) -> bool:
    with suppress(SpecError):  # Whichever reader comes next says what is wrong.
        return is_model(text)
    return False


def _is_padded(text: str) -> bool:
    with suppress(SpecError):
        return len(text) < _LONGEST_PAIR and read_padded(text) is not None
    return False


def _controls(state: State, reply: Reply) -> Iterator[Control]:
    yield from (Control("example", label, "button", label, row="Examples") for label in EXAMPLES)
    hint = f"The answer is about {state['file']}. Paste here to ask about something else." if state["file"] else _TAKES
    compares = state["compares"] or bool(state["b"])
    yield Control("a", "Paste A, the original" if compares else "Paste what you have", "paste", state["a"], hint=hint)
    if compares:
        yield Control("b", "B, to compare with it", "paste", state["b"], hint=_TAKES_B)
    yield files.control(state["file"])
    # A model takes too long to follow at each half-typed shape.
    optional = [
        Control("model", "model", "text", state["model"], on_enter=True),
        Control("shape", "input shape", "text", state["shape"], on_enter=reply.is_model),
        Control("seen", "output seen", "text", state["seen"], on_enter=reply.is_model),
        Control("to", "audit for" if reply.is_model else "port to", "select", state["to"], options=_TARGETS),
        Control("compares", f"compare with another {'model' if reply.is_model else 'layer'}", "checkbox", compares),
    ]
    yield from (replace(it, hint=reply.fields.get(it.id, "")) for it in optional if it.value or it.id in reply.fields)
