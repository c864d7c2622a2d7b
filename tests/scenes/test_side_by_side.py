import random
from itertools import combinations

import numpy as np
import pytest

from poolscope import scenes
from poolscope.drawing.scene import Prose, Roster
from poolscope.frameworks.registry import FRAMEWORKS
from poolscope.geometry.axis import Padding, Rounding, Sliding
from poolscope.geometry.reduction import Divisor, Reduce
from poolscope.scenes.side_by_side import Question, survey


def drawn(**fields):
    return scenes.draw(scenes.kinds.complete({"kind": "side-by-side", **fields}))


def texts(scene, block):
    return [it.text for it in scene.blocks if isinstance(it, block)]


def test_the_trim_splits_the_frameworks():
    found = survey(Question([Sliding("W", 5, 2, 2, 1, 1, 1, Rounding.CEIL)], Reduce.MAX))
    trims, keeps = ({reply.framework for reply in group} for group in found.groups)
    assert trims >= {"PyTorch", "ONNX 22", "onnxruntime", "OpenVINO (ceil_torch)", "CANN", "Caffe"}
    assert keeps >= {"ONNX before 22", "OpenVINO (ceil)"}
    assert found.refusals.keys() >= {"TensorFlow", "Keras", "TOSA"}
    assert trims.isdisjoint(keeps)
    assert found.refusals.keys().isdisjoint(trims | keeps)
    scene = drawn()
    assert texts(scene, Roster)[0].startswith("A: PyTorch, ONNX 22, onnxruntime, OpenVINO (ceil_torch), CANN")
    assert scene.status == f"2 answers: A has size 3 and B has size 4. Refused by {len(found.refusals)}."


def test_each_name_opens_its_own_framework_with_its_groups_answer():
    scene = drawn()
    *groups, refusers = (it for it in scene.blocks if isinstance(it, Roster))
    for group, size in zip(groups, (3, 4), strict=True):
        for name, change in group.names.items():
            opened = scenes.draw(change.value)
            title = FRAMEWORKS[opened.values["framework"]].title
            assert name.lower().startswith(title.lower())
            assert str(size) in opened.status
    assert refusers.text.startswith("Refused: TensorFlow, Keras")
    assert scene.blocks[-1].is_shut


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({}, "trim"),
        ({"pool": "average", "k": 3, "axes": 2, "ceil": False}, "divisor"),
        ({"default_stride": True, "before": 0, "after": 0, "ceil": False}, "default-stride"),
    ],
)
def test_the_rule_is_named(fields, rule):
    assert texts(drawn(**fields), Prose)[0].startswith(f"Split by `{rule}`")


def test_a_third_group_is_called_by_its_own_letter():
    scene = drawn(pool="average", n=2, k=1, s=2, before=0, after=0)
    last = texts(scene, Prose)[-1]
    assert texts(scene, Roster)[2].startswith("C: ")
    assert " C " in last
    assert " B " not in last


def test_groups_are_those_whose_kernels_agree():
    draw, split = random.Random(0), 0
    for seed in range(120):
        sizes = [draw.randint(least, most) for least, most in ((2, 7), (1, 3), (1, 3), (1, 2), (0, 1), (0, 1))]
        axis = Sliding("W", *sizes, draw.choice([Rounding.FLOOR, Rounding.CEIL]))
        axes = [axis.padded_as(draw.choice([Padding.EXPLICIT, *list(Padding)[:4]]))]
        divisor = draw.choice([None, Divisor.CELLS, Divisor.PADDED])
        question = draw.choice([Question(axes, Reduce.MAX), Question(axes, Reduce.AVERAGE, divisor)])
        rows = np.random.default_rng(seed).normal(size=(6, axis.size)).astype("float32")
        outputs = [
            [np.array([reply.op(row.reshape(reply.shape)).ravel() for row in rows]) for reply in group]
            for group in survey(question).groups
        ]
        for first, *others in outputs:
            for other in others:
                np.testing.assert_allclose(other, first, rtol=1e-5, atol=1e-6)
        for (a, *_), (b, *_) in combinations(outputs, 2):
            split += 1
            assert a.shape != b.shape or not np.allclose(a, b, equal_nan=True), question
    assert split > 20


def test_a_bad_change_is_refused_and_the_picture_stays():
    state = scenes.kinds.complete({"kind": "side-by-side"})
    for name, value in [("k", 0), ("k", 2.5), ("axes", 9), ("padding", "<b>"), ("kk", 1), ("n", 10**30)]:
        scene = scenes.respond(state, [{"id": name, "value": value}])
        assert scene["message"]
        assert scene["state"] == state
