"""Errors in the text of ONNX's pooling operators, read in the schemas of onnx 1.24.0."""

from dataclasses import replace
from typing import Any

from poolscope.frameworks.errata import (
    Document,
    Example,
    Known,
    Sizes,
    ambiguity,
    contradiction,
    listed,
    omission,
    row,
    slip,
    wrong,
)
from poolscope.frameworks.onnx.common import SPAN, corrected, size_formula
from poolscope.geometry.axis import Padding, Rounding

_FIXED_AT_19 = "Fixed in AveragePool-19. Opsets 11 to 18 still use this text."
_PROVED = (Known.RUN, Known.PROVED)
_HALVING: dict[str, Any] = {"kernel_shape": [2], "strides": [2]}
_SPARSE: dict[str, Any] = {"kernel_shape": [1], "strides": [3], "auto_pad": "SAME_UPPER"}
_PADDED: dict[str, Any] = {"kernel_shape": [3], "strides": [2], "pads": [1, 1], "ceil_mode": 1, "count_include_pad": 1}

_SAME_PAD = "(ceil(input_shape[i] / strides[i]) - 1) * strides[i] + span - input_shape[i]"
SAME_PAD_AS_PRINTED = replace(size_formula(_SAME_PAD), output="pad_shape[i]")
SAME_PAD = replace(SAME_PAD_AS_PRINTED, expression=f"max(0, {_SAME_PAD})")
VALID_CEIL_AS_PRINTED = size_formula(f"ceil((input_shape[i] - {SPAN} + 1) / strides[i])")
VALID_FLOOR_AS_PRINTED_AT_11 = size_formula(f"floor((input_shape[i] - {SPAN} + 1) / strides[i])")
SAME_FLOOR_AS_PRINTED_AT_11 = size_formula("floor(input_shape[i] / strides[i])")
_UNTRIMMED = corrected(Padding.EXPLICIT, Rounding.CEIL)

_FOUND = {
    "valid-ceil": wrong(
        "The VALID formula for ceil_mode does not round up",
        "MaxPool-10 to 22, AveragePool-10 to 22, and LpPool-18 and 22: the size for `auto_pad=VALID`",
        "VALID: output_spatial_shape[i] = ceil(",
        "Use the formula for explicit padding, with no pads. The printed one is another way to write the floor.",
        "z3 proves that the printed formula counts exactly the windows that fit whole. That `ceil_mode` was meant "
        "to round up is our reading: the reference evaluator keeps to the printed formula.",
        row(
            "onnx.MaxPool@22",
            [1, 2, 3],
            Sizes(VALID_CEIL_AS_PRINTED, "size {}"),
            [2, 3],
            **_HALVING,
            auto_pad="VALID",
            ceil_mode=1,
        ),
        (VALID_CEIL_AS_PRINTED, corrected(Padding.VALID, Rounding.CEIL_TRIM)),
        known=_PROVED,
    ),
    "valid-floor-11": wrong(
        "AveragePool-11 loses a window under VALID",
        "AveragePool-11: the size for `auto_pad=VALID` without `ceil_mode`",
        "+ 1) / strides_spatial_shape[i])",
        "The last `+ 1` belongs outside the division.",
        "z3 proves the corrected formula and refutes the printed one.",
        row(
            "onnx.AveragePool@11",
            [1, 2],
            Sizes(VALID_FLOOR_AS_PRINTED_AT_11, "size {}"),
            [1.5],
            **_HALVING,
            auto_pad="VALID",
        ),
        (VALID_FLOOR_AS_PRINTED_AT_11, corrected(Padding.VALID)),
        known=_PROVED,
        status=_FIXED_AT_19,
    ),
    "same-floor-11": wrong(
        "AveragePool-11 rounds SAME down",
        "AveragePool-11: the size for SAME without `ceil_mode`",
        "floor(input_spatial_shape[i] / strides_spatial_shape[i])",
        "SAME always rounds up, as the same page says under `auto_pad`.",
        "z3 proves the corrected formula and refutes the printed one.",
        row(
            "onnx.AveragePool@11",
            [1, 2, 3],
            Sizes(SAME_FLOOR_AS_PRINTED_AT_11, "size {}"),
            [1.5, 3],
            **_HALVING,
            auto_pad="SAME_UPPER",
        ),
        (SAME_FLOOR_AS_PRINTED_AT_11, corrected(Padding.SAME_UPPER)),
        known=_PROVED,
        status=_FIXED_AT_19,
    ),
    "same-keeps-size": contradiction(
        "SAME does not keep the size under a stride",
        "MaxPool-1 to 11, AveragePool-1 to 10, and LpPool-2: the attribute `auto_pad`",
        "the output spatial size match the input",
        "The output is the input divided by the stride and rounded up, as MaxPool's and AveragePool's formulas say. "
        "LpPool-1 makes the same claim in other words.",
        "The formula and the attribute stand on the same page.",
        row("onnx.MaxPool@11", [1, 2, 3, 4], "4 windows", [2, 4], **_HALVING, auto_pad="SAME_UPPER"),
        status="Fixed in MaxPool-12, AveragePool-11 and LpPool-11.",
    ),
    "negative-same-pad": omission(
        "The padding for SAME can be negative",
        "Every version that prints a formula for `pad_shape[i]`",
        "It is never less than 0. Where the stride is longer than the window, the last cells just go unread.",
        "Shape inference stops at 0, which is the reading taken here. onnxruntime and the reference evaluator do not.",
        row("onnx.MaxPool@22", [1, 2, 3, 4, 5, 6], Sizes(SAME_PAD_AS_PRINTED, "a padding of {}"), [1, 4], **_SPARSE),
        (SAME_PAD_AS_PRINTED, SAME_PAD),
    ),
    "lp-trim": omission(
        "LpPool-22 does not mention the trim",
        "LpPool-22: the size with `ceil_mode`",
        "Windows that would start in the end padding are dropped, as in MaxPool-22 and AveragePool-22.",
        "z3 refutes the formula without the trim.",
        row(
            "onnx.LpPool@22", [1, 2, 3], Sizes(_UNTRIMMED, "size {}"), [1, 5], **_HALVING, pads=[1, 1], ceil_mode=1, p=1
        ),
        known=_PROVED,
    ),
    "oversized-window": omission(
        "Nothing covers a window wider than the padded input",
        "The size formulas of MaxPool, AveragePool and LpPool",
        "The formula may then give 0 or less, which needs a meaning. poolscope allows 0, and refuses less.",
        "Shape inference and onnxruntime round the negative quotient towards zero. For a still wider window, shape "
        "inference gives a negative size.",
        Example(
            "onnx.MaxPool@22",
            _HALVING,
            ((1, 1, 1),),
            Sizes(corrected(Padding.EXPLICIT), "size {}, with no word on whether that is legal"),
            (1, 1, 0),
        ),
    ),
    "overhang-divisor": ambiguity(
        "Does count_include_pad count the overhang?",
        "AveragePool-10 to 22: the divisor",
        "divided by the number of elements",
        "It counts input cells and padding, but not the cells that `ceil_mode` adds past the padding.",
        "This is the reading of onnxruntime and of torch. The reference evaluator takes the other.",
        row("onnx.AveragePool@22", [1, 2, 3, 4], "a last value of either 2 or 1.33", [1, 3, 2], **_PADDED),
    ),
    "maximum-number": slip("MaxPool, the last line", "maximum number of elements", "the largest of the elements"),
    "lp-placeholder": slip("LpPool-18 and 22, the formulas", "{kernelSpatialShape}", "the window's span"),
    "dilations-11": slip(
        "AveragePool-11, the formulas",
        "dilations[i]",
        "1: this version has no `dilations`",
        "The attribute arrives in 19.",
    ),
    "floor-is-used": slip(
        "MaxPool and AveragePool, the output", "Floor value of ... the dimension is used", "unless `ceil_mode` is 1"
    ),
}

_NEW = Document("onnx/onnx", "2bb50465112feca9003e1ed654d77f01ff1415ca", "onnx/defs/nn/defs.cc")
_OLD = replace(_NEW, path="onnx/defs/nn/old.cc")
_LINES = {
    "valid-ceil": _NEW.at(245, 247),
    "valid-floor-11": _OLD.at(2344),
    "same-floor-11": _OLD.at(2345),
    "same-keeps-size": _OLD.at(1943),
    "negative-same-pad": _NEW.at(255, 257),
    "lp-trim": _NEW.at(568, 570),
    "oversized-window": _NEW.at(237),
    "overhang-divisor": _NEW.at(340),
    "maximum-number": _NEW.at(361),
    "lp-placeholder": _NEW.at(564),
    "dilations-11": _OLD.at(2360),
    "floor-is-used": _NEW.at(306, 307),
}
ERRATA = listed(_FOUND, _LINES, (Known.RUN,), "Not fixed as of onnx 1.24.0.")
