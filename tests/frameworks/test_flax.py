"""Flax's formulas and reading. Its values are replayed in `test_recordings`."""

import math

import pytest

import poolscope as ps
from support import proofs

IMPORTS = """import flax.linen as nn, jax.numpy as jnp, numpy as np
from flax import nnx
from jax import lax
"""
DILATED = ps.flax.reduce_window(-math.inf, "max", (1, 3, 1), (1, 2, 1), ((0, 0), (1, 2), (0, 0)), None, (1, 2, 1))


@pytest.mark.parametrize(
    ("op", "size", "exists", "assume"),
    [
        (ps.flax.max_pool((3,), (2,), ((1, 2),)), 8, proofs.fits, proofs.undilated),
        (ps.flax.max_pool((9,), (2,)), 2, proofs.fits, proofs.plain),
        (ps.flax.max_pool((3,), (2,), "SAME"), 8, proofs.starts_in_input, proofs.undilated),
        (DILATED, 8, proofs.fits, lambda axis: []),
    ],
)
def test_the_formula_counts_the_windows_that_exist(op, size, exists, assume):
    axis = op.plan((1, size, 1)).spatial[0]
    assert op.formula(axis).count(axis) == axis.count
    assert proofs.counterexample(op.formula(axis), exists, assume, crops=True) is None


@pytest.mark.parametrize(
    ("code", "op"),
    [
        ("y = nn.max_pool(x, (2, 2))", ps.flax.max_pool((2, 2))),
        ("nnx.avg_pool(x, (3,), (2,), 'same', False)", ps.flax.avg_pool((3,), (2,), "SAME", False)),
        ("pool = partial(nnx.avg_pool, window_shape=(2, 2), strides=(2, 2))", ps.flax.avg_pool((2, 2), (2, 2))),
        ("lax.reduce_window(x, -jnp.inf, lax.max, [2])", ps.flax.reduce_window(-math.inf, "max", (2,))),
        ("lax.reduce_window(x, 0.0, lax.add, (2, 3))", ps.flax.reduce_window(0, "add", (2, 3))),
        (
            "w = (2, 3)\ny = lax.reduce_window(x, 0.0, lax.add, w)\ny = y / np.prod(w)",
            ps.flax.reduce_window(0, "add", (2, 3), divide_by=6),
        ),
    ],
)
def test_a_call_is_read(code, op):
    found = ps.parse(IMPORTS + code)
    assert (found, found.assumed) == (op, ())


@pytest.mark.parametrize("rest", ["y / 2.5", "4 / y", "y / 4 + y", "y / n", "y // 4"])
def test_other_arithmetic_on_a_sum_is_said_to_be_left_out(rest):
    found = ps.parse(f"{IMPORTS}y = lax.reduce_window(x, 0.0, lax.add, (2, 2))\nz = {rest}")
    assert found.divide_by == 1
    assert "and not the arithmetic" in found.assumed[0]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("nn.max_pool(x, [2, 2])", r"Write the tuple \(2, 2\)"),
        ("nn.max_pool(x, 2)", "takes a tuple"),
        ("nnx.min_pool(x, (2, 2))", "min_pool"),
        ("pool = partial(nn.max_pool, window_shape=(2, 2))\npool(x, window_shape=(3, 3))", "later call"),
        ("lax.reduce_window(x, 0.0, lax.max, (2, 2))", "init_value=0.0"),
        ("lax.reduce_window(x, jnp.inf, lax.min, (2, 2))", "lax.min"),
        ("lax.reduce_window(x, 0.0, mine.add, (2, 2))", "mine.add"),
        ("lax.reduce_window(x, 0.0, lax.add, (2,), base_dilation=(2,))", "base_dilation"),
        ("from jax.example_libraries import stax\nstax.AvgPool((2, 2))", "AvgPool"),
        ("import haiku as hk\nhk.max_pool(x, 2, 2, 'SAME')", "from haiku"),
        ("from equinox import nn\nnn.MaxPool2d(2)", "from equinox"),
    ],
)
def test_what_is_no_such_pool_is_refused_by_name(code, words):
    with pytest.raises(ps.SpecError, match=words):
        ps.parse(IMPORTS + code)


def test_several_batch_axes_join_the_batch_of_another_framework():
    pool, shape = ps.flax.max_pool((2, 2)), (2, 3, 8, 8, 4)
    assert "NCHW: (6, 4, 8, 8)" in str(ps.compare(pool, "torch.nn.MaxPool2d(2, 1)", shape))
    assert ps.port(pool, "torch", shape).recipe.shape == (6, 4, 8, 8)


def test_a_global_pool_is_ported_for_every_size():
    found = ps.port("torch.nn.AdaptiveAvgPool2d(1)", "flax")
    assert found.sizes.every
    assert found.code.endswith("return x.mean(axis=(1, 2), keepdims=True)\n")
