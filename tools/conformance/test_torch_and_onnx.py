"""What needs the real torch and onnxruntime, besides the random calls: the errata and the generated source."""

import random

import numpy as np
import pytest
import torch

import poolscope as ps
from poolscope.frameworks.torch.errata import ERRATA as TORCH_ERRATA
from tools.conformance import errata, frameworks
from tools.conformance.record import recorded


@pytest.mark.parametrize("name", ["torch", "onnx"])
def test_the_framework_answers_the_errata_as_recorded(name):
    assert errata.cases(name) == recorded(f"errata/{name}")


@pytest.mark.parametrize("erratum", [it for it in TORCH_ERRATA if it.printed], ids=lambda it: it.anchor)
def test_the_words_of_an_erratum_are_on_torchs_page(erratum):
    page = getattr(torch.nn, erratum.where.split("`")[1]).__doc__
    assert erratum.printed in " ".join(page.replace(":attr:", "").replace("`", "").split())


def test_torch_runs_each_native_call():
    driver, rng, ran = frameworks.load("torch"), random.Random(0), set()
    for call in (driver.draw(rng) for _ in range(600)):
        if call.inputs[0].dtype == "float32" and (answer := driver.answer(call)) and answer.shape:
            result = eval(
                ps.op(call.op, **call.args).native_call(), {"torch": torch, "x": torch.tensor(*call.arrays())}
            )
            values = result[0] if isinstance(result, tuple) else result
            np.testing.assert_array_equal(values.ravel(), answer.values)
            ran.add(call.op)
    assert ran == set(ps.torch.FRAMEWORK.pools)
