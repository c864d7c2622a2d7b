"""What each implementation of a framework gives for its errata's examples. The errata pages print the recording."""

import re
from math import prod

from poolscope.frameworks.registry import FRAMEWORKS
from tools.conformance import frameworks
from tools.conformance.cases import Call, Tensor

NOT_IN_NUMPY = {"qint8"}
"""An example in such a type is run by a test of its own."""


def call_of(example):
    """Where the example gives no cells, each input holds 1, 2, 3 and so on."""
    cells = [list(range(1, prod(shape) + 1)) for shape in example.shapes]
    cells[0] = list(example.cells) or cells[0]
    inputs = [Tensor(list(shape), example.dtype, values=it) for shape, it in zip(example.shapes, cells, strict=True)]
    return Call(example.op, dict(example.args), inputs)


def question(example):
    """What a recording is the answer to, so that it cannot outlive a change to the example."""
    return f"{example.op}{dict(example.args)} on {example.dtype} {example.shapes} {example.cells}"


def cases(name):
    driver, found = frameworks.load(name), []
    release = re.split("[:,]| on a CPU", driver.CHECKED_AGAINST)[0]
    runtimes = getattr(driver, "RUNTIMES", {release: driver.answer})
    for erratum in FRAMEWORKS[name].errata:
        if (example := erratum.example) and example.dtype not in NOT_IN_NUMPY:
            answers = {runtime: run(call_of(example)) for runtime, run in runtimes.items()}
            if gives := {runtime: _brief(answer, example) for runtime, answer in answers.items() if answer}:
                found.append({"anchor": erratum.anchor, "question": question(example), "gives": gives})
    return found


def _brief(answer, example):
    """The shape, which is `None` for an error; and the values, where the example is about them."""
    values = answer.values if example.cells else None
    return {"shape": answer.shape, "values": [float(f"{value:.4g}") for value in values or ()]}
