"""The kind "worksheet": a problem or two from each lesson, to print, or their key."""

from collections.abc import Iterator
from typing import Any

from poolscope.drawing.scene import Actions, Block, Control, Heading, Prose, Scene, State, Steps, opening
from poolscope.drawing.states import refuse_unknown
from poolscope.scenes.exercises.exercise import question_blocks, seed_control, typed_seed
from poolscope.scenes.exercises.problem import Problem
from poolscope.scenes.exercises.topics import lesson_of, problem_for

# A link of format 1 may leave out any of these, so their defaults never change. The seed is far from the lessons' own.
DEFAULT = {"seed": 100, "key": False}
# Printed sheets have these numbers, so a new topic goes last.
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
    "convolution-cell",
    "transposed-shape",
    "unet-join",
)


def change(state: State, name: str, value: Any) -> State:
    refuse_unknown([name], DEFAULT)
    return state | {name: typed_seed(value) if name == "seed" else value}


def draw(state: State, given: None) -> Scene:
    seed, blocks = state["seed"], list[Block]()
    for number, topic in enumerate(SHEET, 1):
        problem = problem_for(topic, seed)
        if state["key"]:
            blocks += [Heading(f"{number}. {problem.solution} (Lesson {lesson_of(topic)})"), *_key(problem)]
        else:
            check = Actions({"Check it": opening({"kind": "exercise", "topic": topic, "seed": seed})})
            blocks += [Heading(f"Problem {number}"), *question_blocks(problem), check]
    controls = [seed_control(seed), Control("key", "show the key", "checkbox", state["key"])]
    return Scene(f"{'Key' if state['key'] else 'Worksheet'}, seed {seed}", blocks, controls, wide=True)


def _key(problem: Problem) -> Iterator[Block]:
    yield Steps("", problem.working)
    if slip := next((it for it in problem.slips if list(it.answer) != list(problem.answer)), None):
        yield Prose(f"A likely slip: {problem.write(slip.answer)} is {slip.what}.", quiet=True)
