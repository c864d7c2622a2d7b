"""What holds for every operator, whatever its framework."""

import dataclasses
import inspect
import pickle
import random

import numpy as np
import pytest

import poolscope as ps
from poolscope.frameworks.registry import FRAMEWORKS
from poolscope.geometry.axis import Padding, Rounding, Sliding
from poolscope.geometry.plan import Role
from poolscope.ops.pool import Pool

HUGE = 10**12
SLIDING = [
    it
    for name in FRAMEWORKS
    for it in FRAMEWORKS[name].operators.values()
    if issubclass(it, Pool) and it.named(Role.KERNEL)
]


def random_pools(family, number):
    """Operators of this family that take a shape, each with that shape and the windows asked for."""
    draw = random.Random(0)
    for _ in range(number):
        padding = draw.choice([Padding.EXPLICIT, *list(Padding)[:4]])
        rounding, dilated = (
            draw.choice([Rounding.FLOOR, Rounding.FLOOR, Rounding.CEIL, Rounding.CEIL_TRIM]),
            draw.random() < 0.3,
        )
        axes = []
        for _ in range(draw.choice(family.spatial_ranks[:3])):
            kernel, pad = draw.randint(2, 4), draw.randint(0, 1)
            axis = Sliding("", draw.randint(4, 12), kernel, draw.randint(1, 3), 1 + dilated, pad, pad, rounding)
            axes.append(axis.padded_as(padding))
        try:
            op = family.spell(axes, edition=draw.choice(list(family.editions)))
            layout, sizes = op.usual_layout(len(axes)), iter(axis.size for axis in axes)
            shape = tuple(next(sizes) if i in layout.spatial else 2 for i in range(len(layout)))
            op.output_shape(shape)
        except ps.SpecError:
            continue
        yield op, shape, axes


@pytest.mark.parametrize("family", SLIDING, ids=lambda family: family.family)
def test_spelt_windows_come_back_and_the_formula_shown_gives_the_size(family):
    pools = list(random_pools(family, 150))
    assert pools
    for op, shape, asked in pools:
        for axis, wanted in zip(op.plan(shape).spatial, asked, strict=True):
            assert (axis.kernel, axis.stride, axis.dilation) == (wanted.kernel, wanted.stride, wanted.dilation), op
            assert op.padding_rule().is_same or (axis.before, axis.after) == (wanted.before, wanted.after), op
            assert op.formula(axis).count(axis) == axis.count, (op, shape)
    op, shape, _ = pools[0]
    assert eval(repr(op)) == pickle.loads(pickle.dumps(op)) == op
    assert str(op.explain(shape)).endswith(f"Output shape: {op.output_shape(shape)}")


def test_explain_says_which_window_was_dropped_and_which_cells_are_never_read():
    trimmed = str(ps.textbook.max_pool(k=2, s=2, p=1, rounding="ceil-trim").explain((5,)))
    assert "⌈(5 + 2 × 1 − 2) / 2⌉ + 1 = 4" in trimmed
    assert "would start in the padding (6 ≥ 5 + 1), so it is dropped: 3" in trimmed
    floored = str(ps.textbook.max_pool(k=2, s=3).explain((7,)))
    assert "One more window would overhang the end by 1 cell" in floored
    assert "Cells 2 and 5 to 6 are never read" in floored


@pytest.mark.parametrize(("size", "cause"), [(2, "window-too-large"), (3, "dilation"), (4, "dilation")])
def test_dilation_is_blamed_when_the_plain_kernel_would_fit(size, cause):
    with pytest.raises(ps.SpecError, match=f"spans 5 cells, but the input has {size}") as refusal:
        ps.textbook.max_pool(k=3, d=2).output_shape((size,))
    assert refusal.value.cause == cause


def test_any_number_of_axes_with_uneven_padding():
    assert ps.textbook.max_pool(k=2, p=[[0, 1], 0, [2, 0], 1]).output_shape((5, 5, None, 5)) == (5, 4, None, 6)


@pytest.mark.parametrize(
    ("args", "size", "wanted"),
    [
        ({"k": 2, "s": 2}, HUGE, HUGE // 2),
        ({"k": HUGE}, HUGE + 1, 2),
        ({"k": 1, "s": HUGE}, 3 * HUGE, 3),
        ({"k": 2, "d": HUGE}, HUGE + 5, 5),
        ({"k": 1, "p": HUGE}, 1, 2 * HUGE + 1),
        ({"k": HUGE, "d": HUGE, "s": 7, "padding": "same"}, 7 * HUGE, HUGE),
    ],
)
def test_huge_numbers_get_a_shape_and_a_short_explanation(args, size, wanted):
    explanation = ps.textbook.max_pool(**args).explain((size,))
    assert explanation.output_shape == (wanted,)
    assert len(str(explanation)) < 1000


@pytest.mark.parametrize(
    "value", [2.0, 2.5, True, np.True_, "2", None, [2.0], [[2]], {2}, np.float32(2), 10**5000], ids=type
)
def test_only_an_integer_will_do_for_an_integer(value):
    with pytest.raises(ps.SpecError, match=r"^k"):
        ps.textbook.max_pool(k=value)


def test_numpy_integers_and_arrays_are_made_plain():
    pool = ps.textbook.max_pool(k=np.array([2, 3]), s=np.int8(2))
    assert pool == ps.textbook.max_pool((2, 3), 2)
    assert pool.output_shape(np.array([4, -1])) == (2, None)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ps.op("cann.Maxpool3d"), "Did you mean cann.MaxPool3D"),
        (lambda: ps.op("torch.maxpool2d"), "Did you mean torch.max_pool2d"),
        (lambda: ps.op("cann.MaxPool3D@atlas"), "atlas-a2"),
        (lambda: ps.op(None), "name is text"),
        (lambda: ps.cann.MaxPool3D(ksize=[2], stride=[2], padding="SAME"), "Did you mean strides"),
        (lambda: ps.cann.MaxPool3D(ksize=[2], padding="SAME"), "needs strides"),
        (lambda: ps.textbook.max_pool(2, k=2), "twice"),
        (lambda: ps.textbook.max_pool(2).output_shape(8), "tuple of sizes"),
        (lambda: ps.textbook.max_pool(2).output_shape((8,), (8,)), "one input"),
        (lambda: ps.textbook.max_pool(2).output_shape((8, -2)), "negative"),
        (lambda: ps.textbook.max_pool(2).output_shape((8.0,)), "Write 8"),
        (lambda: ps.textbook.max_pool(2).output_shape([2] * 33), "limit of 32"),
        (lambda: ps.textbook.max_pool(2).output_shape(np.ones((2, 2))), r"Pass its \.shape"),
        (lambda: ps.textbook.max_pool(2).output_shape((8,), dtype="flaot32"), "Did you mean float32"),
    ],
)
def test_bad_input_is_told_its_mend(call, words):
    with pytest.raises(ps.SpecError, match=words):
        call()


def test_an_operator_is_immutable_and_an_editor_sees_its_arguments():
    ksize = [2]
    pool = ps.cann.MaxPool3D(ksize, [2], "SAME")
    ksize[0] = 9
    assert {pool} == {ps.op("cann.MaxPool3D@corrected", ksize=(2,), strides=(2,), padding="SAME")}
    with pytest.raises(dataclasses.FrozenInstanceError):
        pool.padding = "VALID"
    assert list(inspect.signature(ps.cann.MaxPool3D).parameters)[:3] == ["ksize", "strides", "padding"]
