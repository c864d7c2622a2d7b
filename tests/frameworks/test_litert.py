"""LiteRT's pools. The values are those of LiteRT 2.4.1's reference kernels; `test_recordings` replays many more."""

import numpy as np
import pytest

import poolscope as ps
from poolscope.frameworks.registry import TARGETS
from support import proofs

WINDOW = {"padding": "VALID", "stride_h": 1, "stride_w": 1, "filter_height": 1, "filter_width": 2}
PLAIN = ps.litert.MAX_POOL_2D("VALID", 2, 2, 2, 2)
RELU6 = PLAIN.replace(fused_activation_function="RELU6")


def row(cells, dtype):
    return np.array(cells, dtype).reshape(1, 1, -1, 1)


@pytest.mark.parametrize(("padding", "exists"), [("VALID", proofs.fits), ("SAME", proofs.starts_in_input)])
def test_the_formula_counts_the_windows_that_exist(padding, exists):
    op = ps.litert.MAX_POOL_2D(padding, 2, 2, 3, 3)
    assert proofs.counterexample(op.formula(op.plan((1, 8, 8, 1)).spatial[1]), exists, proofs.plain) is None


@pytest.mark.parametrize(
    ("name", "args", "cells", "dtype", "wanted"),
    [
        ("AVERAGE_POOL_2D", {**WINDOW, "zero_point": 5}, [1, 2, -1, -2], "int16", [2, 1, -2]),
        ("MAX_POOL_2D", {**WINDOW, "fused_activation_function": "TANH"}, [-3, -2, 9], "float32", [-2, 9]),
        ("MEAN", {}, [1, 0, 0, 0], "int8", [1]),
        ("MEAN", {}, [-1, 0], "int8", [0]),
        ("MEAN", {}, [1, 2, 3, 4], "int32", [2]),
    ],
)
def test_values(name, args, cells, dtype, wanted):
    assert ps.op(f"tflite.{name}", **args)(row(cells, dtype)).ravel().tolist() == wanted


def test_tflite_is_another_name():
    assert ps.port("MaxPool2d(2)", "TFLite").target == ps.audit(["MaxPool2d(2)"], (1, 1, 4, 4), target="tflite").target
    assert ps.port("MaxPool2d(2)", "tflite").target == "litert"


def test_a_fused_activation_is_a_difference_with_an_example_and_a_fix():
    found = ps.compare(PLAIN, RELU6, (1, 4, 4, 1))
    assert (found.verdict, found.causes) == ("values", ["activation"])
    assert found.example.outputs[0] != found.example.outputs[1]
    assert ps.parse(found.fix.code) == PLAIN


@pytest.mark.parametrize(
    ("dtype", "scale", "zero_point", "verdict"),
    [("uint8", 6 / 255, 0, "identical"), ("int8", 6 / 255, -128, "identical"), ("int8", 0.025, -128, "values")],
)
def test_a_clamp_as_wide_as_the_type_is_none(dtype, scale, zero_point, verdict):
    found = ps.compare(RELU6.replace(scale=scale, zero_point=zero_point), PLAIN, (1, 4, 4, 1), dtype)
    assert found.verdict == verdict
    assert bool(found.example) == (verdict == "values")


@pytest.mark.parametrize("target", TARGETS)
def test_a_port_keeps_the_clamp_or_says_that_it_cannot(target):
    found, plain = (ps.port(op, target, (1, 4, 4, 1)) for op in (RELU6, PLAIN))
    if found.code:
        assert "6." in found.code and "6." not in plain.code
    else:
        assert (found.ok, found.causes) == (False, ["activation"])


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("size", range(1, 7))
def test_mean_is_called_identical_to_the_average_pool_just_when_it_is(size, dtype):
    mean, pool = ps.litert.MEAN(keepdims=True), ps.litert.AVERAGE_POOL_2D("VALID", 1, 1, 1, size)
    x = np.zeros((1, 1, size, 256), dtype)
    x[0, 0, 0] = np.arange(256).astype(dtype)
    assert ps.compare(mean, pool, x.shape, dtype).ok == np.array_equal(mean(x), pool(x))


def test_no_port_is_called_exact_where_the_converted_file_differs():
    assert ps.port(ps.litert.AVERAGE_POOL_2D("SAME", 2, 2, 3, 3), "litert", dtype="uint8").causes == [
        "integer-rounding"
    ]
    # At an even size its last window is empty, and so NaN.
    pool = ps.textbook.avg_pool(k=1, s=2, rounding="ceil")
    assert ps.port(pool, "litert", (4, 4)).causes == ["pad-value"]
    assert (4, 4) not in ps.port(pool, "litert", (5, 5)).sizes
    # At a width of 9, its last window lies in the padding.
    padded = ps.op("tosa.AVG_POOL2D@2020-11", kernel=[3, 1], stride=[2, 3], pad=[1, 1, 0, 1])
    sizes = ps.port(padded, "litert").sizes
    assert (3, 8) in sizes and (3, 9) not in sizes


def test_l2_pool_is_not_an_l2_norm():
    found = ps.compare(ps.litert.L2_POOL_2D("VALID", 2, 2, 2, 2), "nn.LPPool2d(2, 2)", (1, 4, 4, 1))
    assert found.verdict == "values"
    assert "root mean square" in found.findings[0].sentence
