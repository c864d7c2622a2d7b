"""Advice that turns on a framework's own defaults, layout and signatures."""

import re

import numpy as np
import pytest

import poolscope as ps

IMAGE = (1, 3, 8, 8)
MLX = "import mlx.core as mx\nimport mlx.nn as nn\n"
CAFFE = """input: "d" input_shape { dim: 1 dim: 8 dim: 30 dim: 30 }
layer { name: "p" type: "Pooling" bottom: "d" top: "p" pooling_param { pool: MAX kernel_size: 3 stride: 2 pad: 1 } }
"""


def module(head, base, method, result):
    return f"{head}class Net({base}):\n    def {method}(self, x):\n        return {result}\n"


def in_torch(result):
    return module("import torch\nfrom torch import nn\n", "nn.Module", "forward", result)


def in_mlx(result):
    return module(MLX, "nn.Module", "__call__", result)


def in_flax(result):
    return module("import jax\nimport flax.linen as nn\n", "nn.Module", "__call__", result)


def in_mindspore(result):
    return module("from mindspore import nn, ops\n", "nn.Cell", "construct", result)


@pytest.mark.parametrize(
    ("layer", "size", "target", "causes"),
    [
        ("MaxPool2d(3, 2, 1)", 112, "caffe", ["rounding"]),
        ("MaxPool2d(3, 2, 1)", 113, "caffe", []),
        ("MaxPool2d(3, 2, ceil_mode=True)", 112, "caffe", []),
        ("pooling_param { kernel_size: 3 stride: 2 }", 112, "torch", ["rounding"]),
        *(("MaxPool2d(2)", 8, it, ["default-stride"]) for it in ("mindspore", "flax", "caffe")),
        *(("MaxPool2d(2)", 8, it, []) for it in ("mlx", "paddle", "keras", "tf", "tosa", "onnx")),
        ("MaxPool2d(2, 2)", 8, "mindspore", []),
        ("AvgPool2d(7)", 7, "flax", []),
        ("MaxPool2d(3, 2, 1)", 8, "mindspore", ["same-vs-explicit"]),
        ("AvgPool2d(3, 1, 1, count_include_pad=False)", 8, "flax", []),
    ],
)
def test_a_copy_leaves_to_the_target_what_the_source_left_out(layer, size, target, causes):
    assert ps.audit([layer], (1, 2, size, size), target=target).causes == causes


def test_an_audit_says_why_it_leaves_out_convolutions():
    found = ps.audit(["Conv2d(3, 8, 3)"], IMAGE, target="mindspore")
    assert "poolscope ports no convolution to MindSpore, so only the pools are audited." in found.notes


@pytest.mark.parametrize(
    ("ours", "theirs", "is_same"),
    [
        ("nn.Upsample(scale_factor=2)(x)", in_mlx("nn.Upsample(2)(x)"), True),
        ("nn.Upsample(scale_factor=2)(x)", in_flax('jax.image.resize(x, (1, 16, 16, 3), "nearest")'), True),
        ("nn.Upsample(scale_factor=2)(x)", "keras.Sequential([layers.UpSampling2D(2)])", True),
        ("torch.cat([x, x.relu()], 1)", in_mlx("mx.concatenate([x, nn.relu(x)], -1)"), True),
        ("torch.cat([x, x.relu()], 1)", in_mlx("mx.concatenate([x, nn.relu(x)], 1)"), False),
        ("nn.Linear(8, 4)(x)", in_mlx("nn.Linear(8, 4)(x)"), True),
    ],
)
def test_a_framework_s_layout_decides_where_no_window_does(ours, theirs, is_same):
    assert ps.compare(in_torch(ours), theirs, IMAGE).ok == is_same


@pytest.mark.parametrize(
    "model",
    [
        MLX + "nn.Sequential(nn.MaxPool2d(2))",
        "keras.Sequential([layers.Conv2D(8, 3, padding='same'), layers.MaxPooling2D(2)])",
        in_flax("nn.max_pool(x, (2, 2), (2, 2))"),
    ],
)
def test_a_model_that_pools_the_colours_does_not_pass(model):
    found = ps.diagnose(model, (1, 3, 224, 224))
    assert not found.ok and found.causes == ["layout"] and "(1, 224, 224, 3)" in found.fix.advice
    assert ps.diagnose(model, (1, 224, 224, 3)).ok


@pytest.mark.parametrize(
    ("scale", "size", "cells"),
    [(1.5, 8, [0, 0, 1, 2, 2, 3, 4, 4, 5, 6, 6, 7]), (1.25, 4, [0, 1, 2, 2, 3]), (0.5, 5, [0, 2])],
)
def test_the_nearest_cell_in_mlx_is_the_even_one_of_two(scale, size, cells):
    (axis,) = ps.trace(in_mlx(f"nn.Upsample({scale})(x)"), (1, size, 1)).layers[0].plan.spatial
    assert [axis.window(i).cells.start for i in range(axis.count)] == cells


@pytest.mark.parametrize(
    ("ours", "theirs", "code"),
    [
        ("Upsample(size=12)", in_mlx("nn.Upsample(2)(x)"), "nn.Upsample(scale_factor=1.5)(x)"),
        ('Upsample(None, 2, "bilinear")', in_mlx("nn.Upsample(2)(x)"), 'nn.Upsample(scale_factor=2, mode="linear")(x)'),
        (
            "Upsample(None, 2)",
            in_mindspore("ops.ResizeNearestNeighbor((9, 9))(x)"),
            "ops.ResizeNearestNeighbor(size=[16, 16])(x)",
        ),
        ("ConvTranspose2d(4, 8, 3, groups=2)", in_mlx("nn.ConvTranspose2d(4, 8, 3)(x)"), None),
    ],
)
def test_a_fix_has_only_arguments_that_exist(ours, theirs, code):
    fix = ps.compare(in_torch(f"nn.{ours}(x)"), theirs, (1, 4, 8, 8)).fix
    assert (fix and fix.code) == code


def test_a_join_names_the_pool_that_rounds_up():
    rest = """layer { name: "c" type: "Convolution" bottom: "d" top: "c"
      convolution_param { num_output: 8 kernel_size: 3 pad: 1 stride: 2 } }
    layer { name: "e" type: "Eltwise" bottom: "p" bottom: "c" top: "e" }"""
    assert "Pool 1 (p) takes 30 to 16, as caffe.Pooling rounds up by default" in str(ps.diagnose(CAFFE + rest))


def test_a_fix_for_caffe_is_prototxt():
    ours = "nn.Sequential(nn.MaxPool2d(3, 2, 1))"
    fix = ps.compare(ours, CAFFE, (1, 8, 30, 30)).fix
    assert "`round_mode: FLOOR`" in fix.advice and "Caffe 1.0 has no round_mode" in fix.code
    assert "pooling_param {" in fix.code and ps.parse(fix.code).output_shape((1, 8, 30, 30)) == (1, 8, 15, 15)


@pytest.mark.parametrize(
    ("layer", "shape"),
    [("MaxPool1d(2)", (2, 3, 8)), ("MaxPool3d((1, 3, 3))", (2, 3, 4, 6, 9)), ("MaxPool2d(2)", (3, 4, 6))],
)
def test_a_port_to_another_rank_says_how_to_get_there_and_back(layer, shape):
    found, op = ps.port(layer, "litert", shape), ps.parse(layer)
    x = np.random.default_rng(0).random(shape, "float32")
    plan, wanted = op.plan(shape), op(x)
    sizes = dict(zip(plan.layout.names, shape, strict=True))
    sizes |= {f"{name}′": size for name, size in zip(plan.layout.names, wanted.shape, strict=True)} | {"1": 1}

    def follow(steps, x):
        for verb, entries in re.findall(r"(transpose|reshape) it \w+ \((.*?)\)", steps):
            if verb == "transpose":
                x = x.transpose([int(it) for it in entries.split(", ")])
            else:
                x = x.reshape([np.prod([sizes[name] for name in it.split(" * ")]) for it in entries.split(", ")])
        return x

    before, after = found.notes[0].split("For the output")
    assert np.array_equal(follow(after, found.recipe.op(follow(before, x))), wanted)


def test_a_group_norm_of_mlx_names_its_switch():
    found = ps.compare(in_torch("nn.GroupNorm(2, 8)(x)"), in_mlx("nn.GroupNorm(2, 8)(x)"), (1, 8, 4, 4))
    assert "pytorch_compatible=True" in found.findings[0].sentence


@pytest.mark.parametrize(
    ("text", "mend"),
    [
        (MLX + "nn.MaxPool2d(3, 2, ceil_mode=True)", "ps.port"),
        ("from mindspore import nn\nnn.MaxPool2d(3, 2, 1)", 'pad_mode="pad", padding=1'),
    ],
)
def test_a_habit_from_torch_gets_its_own_advice(text, mend):
    with pytest.raises(ps.SpecError, match=mend):
        ps.parse(text)
