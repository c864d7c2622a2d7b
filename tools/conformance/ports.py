"""The code that `ps.port` writes, and what it gives in the real frameworks."""

import math
from functools import partial

import numpy as np

import poolscope as ps
from tools.conformance import frameworks

# Between them they need every step that a port can take. Each is run at these spatial sizes.
SOURCES = {
    "plain": ("torch.max_pool2d", {"kernel_size": [2, 3], "stride": [2, 1]}, (5, 4)),
    "padded": ("torch.max_pool2d", {"kernel_size": 3, "stride": 2, "padding": [1, 0]}, (6, 5)),
    "ceil": ("torch.max_pool2d", {"kernel_size": [3, 2], "stride": 2, "padding": 1, "ceil_mode": True}, (6, 5)),
    "dilated": ("torch.max_pool2d", {"kernel_size": [2, 3], "stride": [3, 2], "dilation": [3, 2]}, (8, 9)),
    "dilated-rows": ("torch.max_pool2d", {"kernel_size": 2, "padding": 1, "dilation": [2, 1]}, (7, 4)),
    "dilated-1d": ("torch.max_pool1d", {"kernel_size": 3, "stride": 2, "dilation": 2}, (10,)),
    "dilated-3d": ("torch.max_pool3d", {"kernel_size": 2, "dilation": [1, 2, 3]}, (4, 5, 7)),
    "only-padding": ("torch.max_pool1d", {"kernel_size": 2, "stride": 1, "padding": 1, "dilation": 3}, (2,)),
    "pads-counted": ("torch.avg_pool2d", {"kernel_size": 3, "stride": 2, "padding": [0, 1]}, (5, 6)),
    "pads-not-counted": (
        "torch.avg_pool2d",
        {"kernel_size": [3, 4], "stride": 2, "padding": 1, "count_include_pad": False},
        (6, 7),
    ),
    "ceil-average": ("torch.avg_pool2d", {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}, (6, 5)),
    "divisor": ("torch.avg_pool2d", {"kernel_size": [2, 3], "divisor_override": 4}, (5, 7)),
    "average-3d": ("torch.avg_pool3d", {"kernel_size": [2, 3, 2], "padding": [1, 0, 0]}, (3, 4, 5)),
    "norm": ("torch.lp_pool2d", {"norm_type": 2, "kernel_size": [2, 3]}, (5, 7)),
    "negative-norm": ("torch.lp_pool1d", {"norm_type": -2, "kernel_size": 2}, (5,)),
    "fractional-norm": ("torch.lp_pool2d", {"norm_type": 1.5, "kernel_size": [2, 3]}, (5, 7)),
    "least-norm": ("torch.lp_pool2d", {"norm_type": -math.inf, "kernel_size": [2, 3]}, (5, 7)),
    "adaptive-max": ("torch.adaptive_max_pool2d", {"output_size": [3, 4]}, (5, 7)),
    "adaptive-average": ("torch.adaptive_avg_pool2d", {"output_size": [3, 2]}, (7, 5)),
    "adaptive-uneven-max": ("torch.adaptive_max_pool2d", {"output_size": [4, 2]}, (6, 9)),
    "adaptive-uneven-average": ("torch.adaptive_avg_pool2d", {"output_size": [3, 5]}, (8, 3)),
    "adaptive-even": ("torch.adaptive_avg_pool2d", {"output_size": [2, 3]}, (4, 9)),
    "adaptive-one": ("torch.adaptive_max_pool2d", {"output_size": 1}, (3, 4)),
    "same-max": ("tf.nn.max_pool2d", {"ksize": [3, 2], "strides": 2, "padding": "SAME"}, (6, 5)),
    "same-average": ("tf.nn.avg_pool2d", {"ksize": [3, 4], "strides": [2, 3], "padding": "SAME"}, (6, 7)),
    "same-1d": ("keras.AveragePooling1D", {"pool_size": 4, "strides": 1, "padding": "same"}, (5,)),
    "global-max": ("keras.GlobalMaxPooling2D", {}, (3, 4)),
    "global-average": ("keras.GlobalAveragePooling3D", {}, (2, 3, 4)),
    "global-kept": ("onnx.GlobalAveragePool", {}, (3, 4)),
    "global-norm": ("onnx.GlobalLpPool", {"p": 3}, (3, 4)),
    "same-lower": ("onnx.MaxPool", {"kernel_shape": [2, 3], "strides": [1, 2], "auto_pad": "SAME_LOWER"}, (3, 6)),
    "uneven": ("onnx.MaxPool", {"kernel_shape": [3, 4], "strides": [2, 3], "pads": [2, 0, 1, 3]}, (5, 7)),
    "uneven-average": ("onnx.AveragePool", {"kernel_shape": [3, 4], "strides": [2, 3], "pads": [2, 0, 1, 3]}, (5, 7)),
    "dilated-average": ("onnx.AveragePool", {"kernel_shape": [2, 2], "strides": [2, 3], "dilations": [3, 2]}, (7, 9)),
    "odd-norm": ("onnx.LpPool", {"kernel_shape": [2, 3], "strides": [2, 2], "pads": [1, 0, 0, 2], "p": 3}, (5, 6)),
    "wide-pads": ("onnx.MaxPool", {"kernel_shape": [2, 2], "strides": [2, 3], "pads": [3, 0, 0, 4]}, (3, 4)),
    "wide-pads-average": (
        "onnx.AveragePool",
        {"kernel_shape": [2, 2], "strides": [2, 3], "pads": [3, 0, 0, 4]},
        (3, 4),
    ),
}
OTHER_TYPES = {"uneven": ("float16", "float64", "int8"), "pads-counted": ("float16",)}


def cells(case):
    """One image of two channels, in no order. Negative cells show a zero pad, but have no fractional power."""
    sign = 1 if case["args"].get("norm_type") == 1.5 else -1
    x = 1 + np.arange(2 * math.prod(case["sizes"])) ** 3 * 37 % 101
    return (sign * x).reshape(1, 2, *case["sizes"]).astype(case["dtype"])


def _in_layout(layout, function, x):
    """Call a function of this layout on an array whose channels come first."""
    if layout.names[-1] != "C":
        return function(x)
    return np.moveaxis(function(np.ascontiguousarray(np.moveaxis(x, 1, -1))), -1, 1)


def run(found, x):
    """What a port gives in the real framework. Both arrays are (N, C, *spatial), whatever the target's layout."""
    layout, run_port = found.recipe.layout, partial(frameworks.load(found.target).run_port, found.code)
    if (rank := len(layout.spatial)) == x.ndim - 2:
        return _in_layout(layout, run_port, x)
    # The target has one rank. Axes that it lacks join the channels, and those that the source lacks have size 1.
    kept = x.shape[2:][-rank:]
    y = _in_layout(layout, run_port, x.reshape(len(x), -1, *[1] * (rank - len(kept)), *kept))
    return y.reshape(*x.shape[: -len(kept)], *y.shape[2:][-len(kept) :]) if y.ndim > 2 else y


def _source(case):
    op = ps.op(case["op"], **case["args"])
    return op, op.usual_layout(len(case["sizes"]))


def source_output(case):
    op, layout = _source(case)
    return _in_layout(layout, op, cells(case))


def ported(case, target):
    op, layout = _source(case)
    sizes = [None] * len(case["sizes"]) if case["any_size"] else case["sizes"]
    return ps.port(op, target, (1, *sizes, 2) if layout.names[-1] == "C" else (1, 2, *sizes), case["dtype"])


def cases(target):
    """Each source that has a port, for its own sizes, and for every size where that gives other code."""
    for name, (op, args, sizes) in SOURCES.items():
        for dtype in ("float32", *OTHER_TYPES.get(name, ())):
            codes = set()
            for any_size in (False, True):
                case = {"op": op, "args": args, "sizes": sizes, "dtype": dtype, "any_size": any_size}
                found = ported(case, target)
                if found.code in codes or not found.ok:
                    continue
                codes.add(found.code)
                output = _output(found, cells(case))
                yield {"name": f"{name}-{dtype}{'-any-size' * any_size}", **case, "code": found.code, "output": output}


def _output(found, x):
    try:
        y = run(found, x)
    except Exception as error:  # Each framework has its own kinds. The replay fails on it.
        return {"error": str(error)[:200]}
    return {"dtype": y.dtype.name, "shape": y.shape, "values": [float(f"{it:.6g}") for it in y.flat]}
