"""The box's reply to one or two layers, or to an error message alone."""

from collections.abc import Iterator
from dataclasses import replace

from poolscope.debug.answer import Answer
from poolscope.debug.compare import Comparison, compare_layers
from poolscope.debug.diagnose import diagnose
from poolscope.debug.port import port
from poolscope.drawing.scene import Actions, State, Status, opening
from poolscope.errors import SpecError
from poolscope.loading.layers import names_a_layer, read
from poolscope.loading.messages import read_error
from poolscope.ops.operator import framework_of
from poolscope.scenes import kinds
from poolscope.scenes.debug.reply import Reply, refusal

FIELDS = {"compares": "", "shape": "any size", "seen": "if it surprised you", "to": ""}


def texts(state: State) -> tuple[str, str]:
    """People use the second box alone, or put both layers in the first, a line each."""
    a, b = state["a"], state["b"].strip()
    if not a.strip() or b:
        return (a, b) if a.strip() else (b, "")
    lines = [line for line in a.splitlines() if line.strip()]
    if len(lines) != 2 or lines[0].startswith(("import ", "from ")):
        return a, ""
    try:
        frameworks = {framework_of(read(line).op) for line in lines}
    except SpecError:
        return a, ""
    return (lines[0], lines[1]) if len(frameworks) == 2 else (a, "")


def reply(a: str, b: str, state: State) -> Reply:
    if read_error(a):
        return _reply(diagnose(a))
    try:
        answers = list(_answers(a, b, state))
    except SpecError as error:
        return refusal(error, FIELDS)
    return replace(_reply(*answers), fields=FIELDS if answers[0].ok or answers[0].findings or names_a_layer(a) else {})


def _answers(a: str, b: str, state: State) -> Iterator[Answer]:
    shape, seen = (state[name].strip() or None for name in ("shape", "seen"))
    if b:
        yield diagnose(b) if read_error(b) else compare_layers(a, b, shape)
    if seen or not (b or state["to"]):
        yield diagnose(a, shape, seen=seen)
    if state["to"]:
        yield port(a, state["to"], shape)


def _reply(first: Answer, *others: Answer) -> Reply:
    status = Status(first.headline, first.banner().tone)
    rest = [block for answer in others for block in (answer.banner(), *answer.body())]
    if not isinstance(first, Comparison):
        return Reply([status, *first.body(), *rest])
    from poolscope.scenes.debug.comparison import glance

    both, more = glance(first), Actions({"Try other sizes and numbers": opening(kinds.start(first)[0])})
    return Reply([status, *both.blocks, *first.body(), more, *rest], points=both.points, tour=both.tour)
