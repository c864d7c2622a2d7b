"""Where the documents in google-ai-edge/LiteRT leave out, or go against, what its kernels do."""

from dataclasses import replace
from functools import partial

from poolscope.frameworks.errata import Document, Known, listed, omission, row, wrong

_RUN = "The example was run in LiteRT 2.4.1."
_PAIRS = {"padding": "VALID", "stride_h": 1, "stride_w": 2, "filter_height": 1, "filter_width": 2}

_FOUND = {
    "oversized-window": wrong(
        "Unlike TensorFlow, it takes a window that does not fit",
        "`tflite/kernels/padding.h`, above the output size",
        "Matching GetWindowedOutputSize in TensorFlow",
        "Where a `VALID` window is so wide that TensorFlow refuses it, LiteRT's own kernels "
        "give an empty tensor. XNNPACK, which the interpreter uses by default, gives one window.",
        "In LiteRT 2.4.1, a maximum over 5 cells of the row 1, 2 was empty, and was 2 with XNNPACK.",
    ),
    "mean-rounds-twice": wrong(
        "A quantised mean is not the nearest cell to the mean",
        "`tfl.mean` in `tflite/converter/ir/tfl_ops.td`",
        "Computes the mean of elements",
        "The reference kernel rounds twice, so a mean of a quarter can become 1.",
        _RUN,
        replace(row("litert.MEAN", [1, 0, 0, 0], "0.25, or 0", [1], "NHWC", keepdims=True), dtype="int8"),
    ),
    "average-ties": omission(
        "Which way a quantised average rounds a half",
        "`AVERAGE_POOL_2D` in the 8-bit quantization specification",
        "Away from the stored 0, and not from the zero point. After a ReLU the zero point is −128, so a real half "
        "rounds down in the lower half of the range, and up in the upper.",
        f"{_RUN} The cells stand for 0, 1, 200 and 201, and the outputs for 0 and 201.",
        replace(
            row(
                "litert.AVERAGE_POOL_2D", [-128, -127, 72, 73], "no rule", [-128, 73], "NHWC", zero_point=-128, **_PAIRS
            ),
            dtype="int8",
        ),
    ),
    "fused-tanh": omission(
        "A fused TANH or SIGN_BIT is not applied",
        "`Pool2DOptions` in `schema.fbs`, and `tfl.max_pool_2d`, which take all six activations",
        "A pool applies only the three that are clamps. It passes over the others, with no error.",
        _RUN,
        row("litert.MAX_POOL_2D", [-3, 9], "tanh(9), about 1", [9], "NHWC", fused_activation_function="TANH", **_PAIRS),
    ),
}

_litert = partial(Document, "google-ai-edge/LiteRT", "f67457790c9c2ab67347d6fe53270e8d3df20868")
_LINES = {
    "oversized-window": _litert("tflite/kernels/padding.h").at(92),
    "mean-rounds-twice": _litert("tflite/converter/ir/tfl_ops.td").at(2414),
    "average-ties": _litert("tflite/g3doc/performance/quantization_spec.md").at(124, 133),
    "fused-tanh": _litert("tflite/converter/schema/schema.fbs").at(885, 892),
}
ERRATA = listed(_FOUND, _LINES, (Known.RUN,), "Printed so at commit f67457790c9c.")
