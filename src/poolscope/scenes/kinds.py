"""Every kind of scene, loaded only when asked for.

A kind is a module with `DEFAULT`, its first state, and `draw(state, given)`, which gives a `Scene`. It may have
`change(state, id, value)`, where a change does more than set a field, and `start(thing, *inputs, **options)`, which
gives a state and a `given` for `ps.explore`. `given` is what stays out of links, such as the user's array;
`written_out(state, given)` puts it into the state, for a page that has no kernel to keep it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import Any

from poolscope.drawing import links
from poolscope.drawing.figure import figure_svg
from poolscope.drawing.html import scene_html
from poolscope.drawing.scene import OPEN, Control, Controls, Scene, State, in_words
from poolscope.drawing.states import refuse_unknown
from poolscope.errors import SpecError, quote, suggestion
from poolscope.frameworks.registry import FRAMEWORKS, record_of
from poolscope.inputs import integer
from poolscope.ops.operator import Operator

# Links hold these names, so they never change.
_MODULES = {
    "pool": "operator.explorer",
    "compare": "debug.comparison",
    "convolution": "convolution",
    "debug": "debug.box",
    "exercise": "exercises.exercise",
    "side-by-side": "side_by_side",
    "stack": "stack",
    "trace": "trace",
    "worksheet": "exercises.worksheet",
}
KINDS = {kind: f"poolscope.scenes.{module}" for kind, module in _MODULES.items()} | {
    kind: module for framework in FRAMEWORKS.values() for kind, module in framework.scene_modules.items()
}
"""The module of each kind, the frameworks' own among them."""

_OPENS = {"Windowed": "pool", "Trace": "trace", "Comparison": "compare", "ModelComparison": "compare"}
"""The kind that shows an object, by the name of its class or of a base class."""

Given = Mapping[str, Any]
"""Each kind's `given`, so that a reader who opens another kind and comes back still has it."""


def module_for(kind: object) -> ModuleType:
    if not isinstance(kind, str) or kind not in KINDS:
        raise SpecError(f"There is no kind of picture named {quote(kind)}.", suggestion(kind, KINDS))
    return import_module(KINDS[kind])


def complete(state: object) -> State:
    """The state with every field of its kind, each of the type that its default has."""
    if not isinstance(state, Mapping):
        raise SpecError(f"A state is a dict, not {quote(state)}.", "Start from an explorer's .state.")
    if state.get("v", links.VERSION) != links.VERSION:
        raise SpecError(f"This state has format {quote(state['v'])}, not {links.VERSION}.", "Upgrade poolscope.")
    kind = state.get("kind", "pool")
    defaults = module_for(kind).DEFAULT
    fields = {name: _like(name, state.get(name, default), default) for name, default in defaults.items()}
    if (shown := state.get("controls")) is not None:
        fields["controls"] = [_like("A name in controls", name, "") for name in _like("controls", shown, [])]
    if pin := _like("pin", state.get("pin", ""), ""):
        fields["pin"] = pin
    return {"v": links.VERSION, "kind": kind, **fields}


def _like(name: str, value: Any, default: Any) -> Any:
    value = integer(name, value) if type(default) is int else list(value) if isinstance(value, tuple) else value
    if default is None or type(value) is type(default) or (type(value), type(default)) == (int, float):
        return value
    problem = f"{name} must be of type {type(default).__name__}, but it is {quote(value)}."
    raise SpecError(problem, f"Write it like {quote(default)}, or leave it out.")


def start(thing: object, *inputs: object, **options: Any) -> tuple[State, Given]:
    """The state that shows an object, a link, a state or a kind's name; and what must stay out of that state."""
    shown = options.pop("controls", None)
    state, given = _opened(thing, inputs, options)
    if shown is not None:
        state = {**state, "controls": [shown] if isinstance(shown, str) else shown}
    return complete(state), given


def _opened(thing: object, inputs: tuple[object, ...], options: dict[str, Any]) -> tuple[State, Given]:
    common = [_OPENS[cls.__name__] for cls in type(thing).__mro__ if cls.__name__ in _OPENS]
    # An operator that the common explorer cannot draw opens in the first of its framework's own kinds.
    own = record_of(thing).scene_modules if isinstance(thing, Operator) else ()
    if kind := next(iter(common or own), None):
        state, given = module_for(kind).start(thing, *inputs, **options)
        return {**state, "kind": kind}, {kind: given}
    if not isinstance(thing, str | Mapping) or inputs:
        raise SpecError(
            f"There is no explorer for {quote(thing)}{' with an input' * bool(inputs)}.",
            "Pass an operator from ps.op or ps.parse with its input; or a comparison, a trace or a link alone.",
        )
    if isinstance(thing, str):
        state = complete({"kind": thing} if thing in KINDS else links.read(thing))
    else:
        state = complete(thing)
        # Any other dict, such as a layer's config, would quietly give the default picture.
        if thing and not state.keys() & thing.keys():
            raise SpecError(f"{quote(thing)} is not an explorer's state.", "If it is a layer, read it with ps.parse.")
    refuse_unknown(options, module_for(state["kind"]).DEFAULT)
    return state | options, {}


# A state and some changes in, a scene out: all that a host asks for.

FIGURE = "@figure"
"""The id of the request for a figure to save. Its value is the key of the cell pointed at."""
PIN = "@pin"
"""The id of the change that pins a cell. Its value is the cell's key, or empty."""
_IS_DEFAULT = "This is the default picture."

Changes = Sequence[Mapping[str, Any]]


def _changed(state: object, changes: Changes = ()) -> tuple[State, str]:
    """The state after these changes, and what its kind has to say about them. Bad input raises `SpecError`."""
    current, message = complete(state), ""
    for change in changes:
        if not isinstance(change, Mapping) or not isinstance(name := change.get("id"), str):
            raise SpecError(f"A change has an id and a value, but this is {quote(change)}.")
        if name != FIGURE:
            after: Any = change.get("value") if name == OPEN else _apply(current, name, change.get("value"))
            current = complete(after)
            message = str(after.get("message", message))
    return current, message


def _apply(state: State, name: str, value: object) -> State:
    kind = module_for(state["kind"])
    if name == PIN:
        return {**state, "pin": value}
    if hasattr(kind, "change"):
        return {"kind": state["kind"], "controls": state.get("controls"), **kind.change(dict(state), name, value)}
    refuse_unknown([name], kind.DEFAULT)
    return {**state, name: value}


def draw(state: object, given: Given | None = None) -> Scene:
    """The scene for a state, with all of its controls. Bad input raises `SpecError`."""
    whole = complete(state)
    scene: Scene = module_for(whole["kind"]).draw(whole, (given or {}).get(whole["kind"]))
    return replace(scene, pin=whole.get("pin", ""))


def answer(state: object, changes: Changes = (), given: Given | None = None, message: str = "") -> dict[str, Any]:
    """What `respond` gives, but bad input raises `SpecError`."""
    current, said = _changed(state, changes)
    scene = draw(current, given)
    points = {
        key: [point.says, " ".join(point.taps), " ".join(point.winners), " ".join(point.results)]
        for key, point in scene.points.items()
    }
    reply = {
        "state": current,
        "link": links.write(current),
        "left_out": scene.left_out,
        "title": scene.title,
        "status": scene.status,
        "problem": scene.refusal,
        "message": message or said,
        "values": scene.values,
        "html": scene_html(_only(scene, current.get("controls")), message or said),
        "points": points,
        "tour": list(scene.tour),
    }
    if asked := [change for change in changes if change["id"] == FIGURE]:
        reply["figure"] = figure_svg(scene, str(asked[-1].get("value")))
    return reply


def standalone(state: State, given: Given | None) -> dict[str, Any]:
    """The answer for a page that keeps nothing but the state. What cannot go into that is said."""
    kind, scene = module_for(state["kind"]), answer(state, given=given)
    if not given or not scene["left_out"]:
        return scene
    if hasattr(kind, "written_out"):
        with suppress(SpecError):
            return answer(kind.written_out(state, given[state["kind"]]))
    return answer(state, given=given, message=f"After any change, and in Save, this page has {scene['left_out']}.")


def _only(scene: Scene, names: Sequence[str] | None) -> Scene:
    if names is None:
        return scene

    def kept(controls: Sequence[Control]) -> list[Control]:
        return [control for control in controls if not control.names.isdisjoint(names)]

    blocks = [Controls(kept(block.controls)) if isinstance(block, Controls) else block for block in scene.blocks]
    return replace(scene, blocks=blocks, controls=kept(scene.controls), selectors=kept(scene.selectors))


def respond(state: object, changes: Changes = (), given: Given | None = None) -> dict[str, Any]:
    """The scene after these changes, as JSON. It never raises: a refused change leaves the picture, with a message."""
    try:
        return answer(state, changes, given)
    except Exception as error:
        message = _message(error)
    if isinstance(changes, list) and len(changes) > 1:
        return _each_alone(state, changes, given)
    try:
        return answer(state, (), given, message)
    except Exception:
        return answer({}, message=f"{message} {_IS_DEFAULT}")


def _each_alone(state: object, changes: Changes, given: Given | None) -> dict[str, Any]:
    """Changes go together only because Python was busy, so one that is refused must not take the others with it."""
    scene: dict[str, Any] = {"state": state}
    messages = []
    for change in changes:
        scene |= respond(scene["state"], [change], given)
        messages.append(scene["message"])
    return scene | answer(scene["state"], (), given, " ".join(filter(None, dict.fromkeys(messages))))


def open_link(fragment: str) -> dict[str, Any]:
    """The scene that a link describes. A damaged link gets a message and the default picture."""
    try:
        return answer(links.read(fragment))
    except Exception as error:
        return answer({}, message=f"{_message(error)} {_IS_DEFAULT}")


def _message(error: Exception) -> str:
    # Even a fault of poolscope's own must leave the explorer alive.
    return in_words(error) if isinstance(error, SpecError) else f"poolscope could not draw that: {quote(error)}."
