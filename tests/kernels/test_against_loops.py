"""Random plans, with every rule, against the plain loops."""

import math
import random

import ml_dtypes
import numpy as np
import pytest

from poolscope import kernels
from poolscope.geometry.axis import Adaptive, Rounding, Sliding
from poolscope.geometry.plan import Plan
from poolscope.geometry.reduction import Divisor, Empty, Indexing, IntegerRounding, Nan, Reduce, Reduction
from poolscope.kernels import tiles
from support import loops

FLOATS = [np.float16, np.float32, np.float64, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn]
INTEGERS = [np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64]
CASES = 300

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True, params=["one tile", "many tiles"])
def draw(request, monkeypatch):
    if request.param == "many tiles":
        monkeypatch.setattr(tiles, "TILE_BYTES", 128)
        monkeypatch.setattr(tiles, "SHORTEST_ROW", 1)
    return random.Random(request.node.name)


def random_axis(draw, name, most):
    size, kind = draw.randint(draw.random() > 0.03, most), draw.random()
    if kind < 0.2:
        return Sliding(name, size)
    if kind < 0.35:
        return Adaptive(name, size, draw.choice([1, 1, 2, draw.randint(0, most)]))
    kernel, stride = draw.choice([1, 2, 3, draw.randint(1, most)]), draw.choice([1, 1, 2, 2, 3, draw.randint(1, most)])
    if kind < 0.55:
        # The shapes that real networks use have quick paths of their own.
        pad = draw.choice([0, kernel // 2])
        axis = Sliding(name, -(-size // stride) * stride, kernel, draw.choice([stride, kernel]), 1, pad, pad)
    else:
        pads = [draw.choice([0, 1, draw.randint(-2, kernel + 2)]) for _ in "ab"]
        axis = Sliding(name, size, kernel, stride, draw.choice([1, 1, 2, 3]), *pads, draw.choice(list(Rounding)))
    return axis if axis.count > 0 or (axis.count == 0 and draw.random() < 0.1) else random_axis(draw, name, most)


def random_plan(draw, kind, **rules):
    names = draw.choice(["W", "W", "CW", "WC", "HW", "NCW", "HWC", "NCHW", "NHWC"])
    axes = tuple(random_axis(draw, name, {1: 60, 2: 13, 3: 6, 4: 4}[len(names)]) for name in names)
    indexing = Indexing(
        draw.randrange(len(axes)), draw.random() < 0.3, draw.random() < 0.5, draw.choice([-1, 0]), "int32"
    )
    usual = {"divisor": draw.choice([*Divisor, *Divisor, 3, -2]), "nan": draw.choice(list(Nan))}
    reduction = Reduction(kind, empty=draw.choice(list(Empty)), indexing=indexing, **usual | rules)
    squeezed = tuple(i for i, axis in enumerate(axes) if axis.count == 1 and draw.random() < 0.3)
    return Plan(axes, reduction, squeezed=squeezed)


def random_array(draw, shape, dtype, extras=(-0.0, -math.inf, math.inf, math.nan)):
    if dtype in INTEGERS:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        pot = draw.choice([range(max(low, -9), 10), [low, low + 1, high - 1, high, high, 0]])
    else:
        pot = draw.choice([range(-9, 10), [-3, -1.5], [*range(-6, 7), *extras], [-2, *extras]])
    array = np.array(draw.choices(pot, k=math.prod(shape)), dtype).reshape(shape, order=draw.choice("CCF"))
    array.flags.writeable = False
    return array


def assert_same(plan, x, found, expected, rtol=0.0):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype), plan
    assert not np.shares_memory(found, x)
    if found.dtype.kind in "iu":
        assert found.tolist() == expected.tolist(), (plan, x)
    else:
        assert np.allclose(found.astype(float), expected.astype(float), rtol, rtol, equal_nan=True), (plan, x)


def test_maxima_and_their_indices(draw):
    for _ in range(CASES):
        plan = random_plan(draw, Reduce.MAX)
        x = random_array(draw, plan.input_shape, draw.choice(FLOATS * 2 + INTEGERS))
        assert_same(plan, x, kernels.pool(plan, x), loops.pool(plan, x))
        assert_same(plan, x, kernels.indices(plan, x), loops.indices(plan, x))


def test_averages_of_floats(draw):
    for _ in range(CASES):
        plan = random_plan(draw, Reduce.AVERAGE)
        x = random_array(draw, plan.input_shape, draw.choice(FLOATS))
        assert_same(plan, x, kernels.pool(plan, x), loops.pool(plan, x), rtol=1e-6)


def test_averages_in_a_narrow_accumulator(draw):
    for _ in range(CASES // 2):
        plan = random_plan(draw, Reduce.AVERAGE, accumulator="float16")
        x = random_array(draw, plan.input_shape, np.float16, extras=(2048, 60000, -60000, 0.1))
        assert_same(plan, x, kernels.pool(plan, x), loops.pool(plan, x))


def test_averages_of_integers(draw):
    for _ in range(CASES):
        rules = {"integer_rounding": draw.choice(list(IntegerRounding))}
        dtype = draw.choice(INTEGERS)
        if rules["integer_rounding"] in (IntegerRounding.FIXED_POINT, IntegerRounding.TWICE):
            rules["divisor"] = draw.choice(list(Divisor))
        if dtype is np.int8:
            rules["zero_points"] = (draw.randint(-128, 127), draw.randint(-128, 127))
        if dtype in (np.int16, np.int32):
            rules["accumulator"] = draw.choice([None, "int32"])
        plan = random_plan(draw, Reduce.AVERAGE, **rules)
        x = random_array(draw, plan.input_shape, dtype)
        assert_same(plan, x, kernels.pool(plan, x), loops.pool(plan, x))


def test_norms(draw):
    for _ in range(CASES):
        power, like_torch = draw.choice([1, 2, 3, 0.5, -2, math.inf, -math.inf]), draw.random() < 0.5
        rules = {"absolute": not like_torch, "rescaled": like_torch, "divisor": Divisor.PADDED}
        plan = random_plan(draw, Reduce.LP, power=power, **rules)
        x = random_array(draw, plan.input_shape, draw.choice([np.float32, np.float64]))
        assert_same(plan, x, kernels.pool(plan, x), loops.pool(plan, x), rtol=1e-6)


@pytest.mark.parametrize("kind", [Reduce.MAX, Reduce.AVERAGE])
def test_gradients(draw, kind):
    for _ in range(CASES // 2):
        plan = random_plan(draw, kind)
        x = random_array(draw, plan.input_shape, draw.choice([np.float32, np.float64]))
        dy = random_array(draw, plan.output_shape, np.float32, extras=(0.25,))
        assert_same(plan, x, kernels.backward(plan, x, dy), loops.backward(plan, x, dy).astype(x.dtype), rtol=1e-5)
