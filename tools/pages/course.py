"""The course's printed pages: the worksheet, its key, and the formula sheet's picture and table."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from poolscope.debug.fitting import families_for
from poolscope.drawing.scene import Pictures
from poolscope.frameworks.record import Framework
from poolscope.frameworks.textbook.pools import max_pool
from poolscope.geometry.derivation import Step
from poolscope.geometry.plan import Role
from poolscope.geometry.reduction import Reduce
from poolscope.ops.arguments import Argument, Pads
from poolscope.scenes import static_html
from poolscope.scenes.exercises.problem import Problem
from poolscope.scenes.exercises.topics import TOPICS, problem_for
from poolscope.scenes.operator.pictures import PlanDrawing
from tools.site.blocks import explorer_link, table
from tools.site.inserts import raw
from tools.site.specs import DOCUMENTED

SEED = 100
"""Far from the lessons' own, so that the sheet's problems are new."""
SHEET = (
    "window-cell",
    "stride-shape",
    "stride-target",
    "padding-cell",
    "padding-same",
    "ceil-shape",
    "dilation-shape",
    "divisor-overhang",
    "layout-call",
    "adaptive-window",
    "indices-gradient",
    "stacks-linear",
)
_LESSONS = ("window", "stride", "padding", "ceil", "dilation", "divisor", "layout", "adaptive", "indices", "stacks")


def lesson_of(topic: str) -> int:
    return _LESSONS.index(topic.partition("-")[0]) + 1


def _problems() -> Iterator[tuple[int, str, Problem]]:
    return ((number, topic, problem_for(topic, SEED)) for number, topic in enumerate(SHEET, 1))


def worksheet() -> str:
    parts = []
    for number, topic, problem in _problems():
        live = explorer_link("Check it", "exercise", topic=topic, seed=SEED)
        code = "\n".join(["```text", *problem.code, "```"]) if problem.code else ""
        pictures = raw(static_html([Pictures(problem.pictures)])) if problem.pictures else ""
        question = f"**{number}.** {problem.question} {live}{{ .no-print }}"
        parts += ['<div class="problem" markdown>', question, code, pictures, '<p class="answer-space"></p>', "</div>"]
    return "\n\n".join(parts)


def _working(problem: Problem) -> str:
    """Each equation on a line of its own, with the sentences run on between them."""
    steps = [Step(step) if isinstance(step, str) else step for step in problem.working]
    runs = groupby(steps, key=lambda step: step.is_formula)
    lines = (("<br>" if is_formula else " ").join(step.text for step in run) for is_formula, run in runs)
    return "<br>".join(lines).replace("<br>=", " =")


def key() -> str:
    def entry(number: int, topic: str, problem: Problem) -> str:
        wrong = (slip for slip in problem.slips if list(slip.answer) != list(problem.answer))
        usual = next((f"<br>*A likely slip:* {problem.write(slip.answer)} is {slip.what}." for slip in wrong), "")
        return f"**{number}. {problem.solution}** (Lesson {lesson_of(topic)})<br>{_working(problem)}{usual}"

    return "\n\n".join(entry(*it) for it in _problems())


def topics() -> str:
    """A link to every exercise, lesson by lesson."""
    links: dict[int, list[str]] = {}
    for topic in TOPICS:
        links.setdefault(lesson_of(topic), []).append(explorer_link(f"`{topic}`", "exercise", topic=topic))
    return table(["Lesson", "Topics"], [[lesson, ", ".join(each)] for lesson, each in links.items()])


def anatomy() -> str:
    """A row with every kind of cell in it."""
    drawing = PlanDrawing(max_pool(k=2, s=3, p=1, rounding="ceil-trim").plan((8,)))
    pictures = Pictures([drawing.picture("x", "n = 8, k = 2, s = 3, p = 1, rounded up"), drawing.picture("y")])
    return raw(static_html([pictures], drawing.points()[drawing.tour()[0]]))


def names() -> str:
    """What each framework calls the textbook's symbols."""

    def on_every_axis(arguments: Mapping[str, Argument]) -> list[str]:
        return [name for name, it in arguments.items() if not it.kind.axis][:1] or list(arguments)

    def row(framework: Framework) -> list[str]:
        rank = min(framework.spatial_ranks, key=lambda it: abs(it - 2))
        maxima, averages = (families_for(framework.pools.values(), kind, rank) for kind in (Reduce.MAX, Reduce.AVERAGE))
        family = (maxima or averages)[0]
        pads = [name for name, it in family.arguments.items() if isinstance(it.kind, Pads) and not it.kind.axis]
        words = [
            *(on_every_axis(family.with_role(role)) for role in (Role.KERNEL, Role.STRIDE)),
            pads,
            *([family.named(role)] for role in (Role.PADDING, Role.DILATION, Role.ROUNDING)),
            [average.named(Role.DIVISOR) for average in averages[:1]],
        ]
        return [framework.title, *(" ".join(f"`{name}`" for name in each if name) or "none" for each in words)]

    header = ["", "$k$", "$s$", "$p$", "SAME", "$d$ (max)", "Round up", "Divisor"]
    return table(header, map(row, DOCUMENTED))
