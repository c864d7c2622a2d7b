"""Errors in the headers of MaxPool3D, MaxPoolV3 and AvgPool3D."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from poolscope.frameworks.cann.formulas import as_printed, corrected
from poolscope.frameworks.errata import (
    Document,
    Erratum,
    Example,
    Known,
    Reading,
    Sizes,
    ambiguity,
    contradiction,
    listed,
    omission,
    row,
    slip,
    wrong,
)
from poolscope.geometry.axis import Padding
from poolscope.geometry.formula import Arithmetic, Formula

_RIGHT, _PRINTED = (text("W", Padding.EXPLICIT, ceil_mode=True) for text in (corrected, as_printed))
_OPEN = "Not fixed as of e5c3fa9327ea (August 2026)."
_FIXED = "Fixed in a56ebe541ed0."
_EVEN_SO = ", even with the first misprint fixed"


def _width(formula: Formula, remark: str = "") -> Sizes:
    return Sizes(formula, "width {width}" + remark)


def _rounded_down(*, dilates: bool = True) -> Formula:
    return as_printed("W", Padding.EXPLICIT, dilates=dilates)


def _in_c(formula: Formula) -> Sizes:
    return replace(_width(formula, ", by C's division"), arithmetic=Arithmetic(lambda a, b: int(a / b)))


def _row(width: int, ksize: int, stride: int, text_gives: Reading, out: int | None, **more: Any) -> Example:
    """One row of cells, pooled along W alone."""
    args = {"ksize": [1, 1, 1, ksize, 1], "strides": [1, 1, 1, stride, 1], "padding": "CALCULATED", **more}
    shape = None if out is None else (1, 1, 1, out, 1)
    return Example("cann.MaxPool3D", args, ((1, 1, 1, width, 1),), text_gives, shape)


_FOUND = {
    "ceil-width": wrong(
        "The ceil_mode width adds the input twice",
        "The formula for out_width when ceil_mode is 1",
        "in_width + in_width + pad_right",
        "`in_width + pad_left + pad_right`, like the lines for depth and height.",
        "z3 proves the corrected formula and refutes the printed one. CANN's shape inference and its tiling code "
        "both add the left pad, so the error is in the comment alone.",
        _row(2, 1, 1, _width(_PRINTED), 2, ceil_mode=1),
        (replace(_RIGHT, expression=_PRINTED.expression), _RIGHT),
        known=(Known.PROVED, Known.READ),
    ),
    "trim-width": wrong(
        "The width's trim compares with twice the input",
        "The test that drops the last window along W",
        ">= in_width + in_width",
        "`>= in_width + pad_left`. A window is dropped when it starts past the last input cell.",
        "z3 refutes this line even with the formula above it corrected. CANN's code compares with the left pad.",
        _row(2, 1, 2, _width(replace(_RIGHT, drop_if=_PRINTED.drop_if), _EVEN_SO), 1, ceil_mode=1),
        (replace(_RIGHT, drop_if=_PRINTED.drop_if), _RIGHT),
        known=(Known.PROVED, Known.READ),
    ),
    "size-zero": wrong(
        "An output size of 0 seems allowed",
        "The last line of the formulas",
        "out_height < 0 or out_width < 0",
        "An input that has cells needs an output of at least 1 along depth, height and width.",
        "The Ascend 950 tiling code refuses an empty output unless the input is empty too. AvgPool3D's header "
        "names depth as well.",
        _row(1, 2, 1, _width(_rounded_down()), None),
    ),
    "division": ambiguity(
        "Division must round down, not towards zero",
        "Every formula, in a block marked as C",
        "/",
        "Floor division. C's differs when the window is wider than the padded input, and then invents a window.",
        "The tiling code divides with a helper that rounds down.",
        _row(1, 2, 2, _in_c(_rounded_down()), None),
    ),
    "pad-limit": ambiguity(
        "Pads are limited by the span, not by ksize",
        "pads",
        "smaller than the corresponding kernel size",
        "Smaller than the dilated span, `(ksize - 1) * dilation + 1`.",
        "The tiling code compares each pad with the span.",
        _row(3, 2, 1, "a refusal", 3, dilation=[1, 1, 1, 2, 1], pads=[0, 0, 0, 0, 2, 0]),
    ),
    "same-split": omission(
        "SAME gives sizes, but not where the padding goes",
        "The formulas for SAME",
        "The padding is `max(0, (out - 1) * stride + span - in)`. Half goes before, and the odd cell goes after.",
        "The tiling code splits it so.",
        replace(_row(3, 2, 1, "the size alone", 3, padding="SAME"), cells=(1, 2, 3), values=(2, 3, 3)),
    ),
    "values": omission(
        "Nothing is said of padding, NaN or empty windows",
        "The output y",
        "Padding never wins. A NaN anywhere in a window gives NaN. A window of only padding gives minus infinity.",
        "The Ascend 950 fallback kernel starts from minus infinity and visits input cells only.",
        replace(_row(2, 2, 1, "no rule", 2, pads=[0, 0, 0, 0, 1, 0]), cells=(-5, -7), values=(-5, -5)),
    ),
    "short-lists": omission(
        "Lists of 1 and 3 have no stated order",
        "ksize, strides and dilation",
        "One entry serves D, H and W. Three are D, H and W in either format. Five follow `data_format`. "
        "`dilation` has the same three lengths, is positive on D, H and W, and is ignored on N and C.",
        "The tiling code reads them so.",
        printed="length 1, 3, or 5",
    ),
    "ksize-depth": omission(
        "ksize must be positive along depth too",
        "The constraints on ksize",
        "The D, H and W dimensions.",
        "The tiling code checks all three.",
        printed="ksize of the H and W dimensions",
    ),
    "unknown-sizes": omission(
        "Nothing is said of unknown sizes",
        "The output shape",
        "In CANN one unknown size makes all five output sizes unknown. poolscope keeps those that it can work out.",
        "The shape inference returns before it reads any attribute.",
    ),
    "nd": ambiguity(
        "ND is not a data_format",
        "The input x",
        "Additional support for ND",
        "ND is a storage tag on the tensor. `data_format` is still NDHWC or NCDHW.",
        "The operator's definition lists ND among the tensor formats, and the tiling code takes only the two words.",
    ),
    "stride-limit": ambiguity(
        "A second rule for strides names no product",
        "The constraints on strides",
        "should be greater than 0",
        "This bare rule most likely lost its prefix, and is the one for Ascend 950.",
        "The headers of AvgPool3D and MaxPoolV3 have the prefix.",
    ),
    "double": ambiguity(
        "double is registered, yet refused",
        "The registered types",
        "DT_DOUBLE",
        "No product takes double.",
        "The comment calls it reserved, and the tiling code refuses it.",
    ),
    "nhdwc": slip("The input x", "NHDWC", "NDHWC", _FIXED),
    "produce": slip("The constraints on ksize", "produce", "product", _FIXED),
    "ouput": slip("The constraints on y", "ouput", "output", _FIXED),
    "grammar": slip("The attributes", "An required ... It support", "A required, It supports", _FIXED),
    "backend": slip("pads, and the formulas", "backend ... pad_backend", "back, pad_back"),
    "only-support": slip("The constraints on data_format", "only support", "only supports"),
}


def _repeated(name: str, example: Callable[..., Example]) -> dict[str, Erratum]:
    """The two misprints, in a sibling's header."""
    right, printed = (text("W", Padding.EXPLICIT, ceil_mode=True, dilates=False) for text in (corrected, as_printed))
    parts = {
        "ceil-width": (
            replace(right, expression=printed.expression),
            example((1, 2), 1, 1, _width(printed), (1, 2), ceil_mode=True),
        ),
        "trim-width": (
            replace(right, drop_if=printed.drop_if),
            example((1, 2), 1, 2, _width(replace(right, drop_if=printed.drop_if), _EVEN_SO), (1,), ceil_mode=True),
        ),
    }
    found = {}
    for anchor, (formula, call) in parts.items():
        first = _FOUND[anchor]
        title, where = f"{name}: t{first.title[1:]}", first.where.replace(" is 1", " is true")
        found[f"{name.lower()}-{anchor}"] = replace(
            first, title=title, where=where, example=call, formulas=(formula, right)
        )
    return found


def _v3(
    cells: Sequence[float], ksize: int, stride: int, text: Reading, values: Sequence[float], **more: Any
) -> Example:
    return row("cann.MaxPoolV3", cells, text, values, "NCHW", ksize=[1, 1, 1, ksize], strides=[1, 1, 1, stride], **more)


def _mean(
    cells: Sequence[float], ksize: int, stride: int, text: Reading, values: Sequence[float], **more: Any
) -> Example:
    args = {"ksize": [1, 1, ksize], "strides": [1, 1, stride], "pads": [0], **more}
    return row("cann.AvgPool3D", cells, text, values, "NDHWC", **args)


_OF_V3 = {
    **_repeated("MaxPoolV3", _v3),
    "maxpoolv3-pads-zero": wrong(
        "MaxPoolV3: SAME does not pad with 0",
        "padding_mode",
        "pads 0",
        "The padding is the type's lowest value, or minus infinity, so it never wins.",
        "The Ascend 950 kernels fill their buffers with that value, and CANN's own test takes its answers from "
        "TensorFlow's `max_pool2d`.",
        _v3((-5, -7), 2, 1, "-5 and 0", (-5, -7), padding_mode="SAME"),
    ),
    "maxpoolv3-size-zero": wrong(
        "MaxPoolV3: an output size of 0 seems allowed",
        "The last line of the formulas",
        "out_height < 0 or out_width < 0",
        "An input that has cells needs an output of at least 1 along height and width.",
        "The Ascend 950 tiling code refuses an empty output unless the input is empty too.",
        _v3((1,), 2, 1, _width(_rounded_down(dilates=False)), ()),
    ),
    "maxpoolv3-types": omission(
        "MaxPoolV3: Ascend 950 takes neither double nor qint8",
        "The input x",
        "Those two are not for Ascend 950.",
        "Its operator definition does not list them, and its tiling code refuses them.",
        printed="double ... qint8",
    ),
    "maxpoolv3-calculate": slip("MaxPoolV3's padding_mode", "CALCULATE", "CALCULATED"),
    "maxpoolv3-spelling": slip("MaxPoolV3's constraints", "produce ... ouput", "product, output"),
}
_OF_THE_AVERAGE = {
    **_repeated("AvgPool3D", _mean),
    "avgpool3d-division": ambiguity(
        "AvgPool3D: division must round down, and its shape inference does not",
        "Every formula, in a block marked as C",
        "/",
        "Floor division. An output size below 1 is refused.",
        "The shape inference divides as C does, and so can invent a window. The Ascend 950 tiling code rounds down, "
        "and then rejects that shape.",
        _mean((1,), 2, 2, _in_c(_rounded_down(dilates=False)), ()),
    ),
    "avgpool3d-products": contradiction(
        "AvgPool3D: the header and the code differ on Atlas A2 and A3",
        "The input x",
        "Additional support for float32, bfloat16 in Ascend 950",
        "The code has float32, bfloat16 and NCDHW for A2 and A3 too. `@atlas-a2` keeps to the header, as it also "
        "stands for the older Atlas Training Series.",
        "The operator's definition registers all three types for both, and their tiling code reads both formats.",
    ),
    "avgpool3d-pads": omission(
        "AvgPool3D: pads has no stated order or limit",
        "pads",
        "Three entries are for both sides of D, H and W. Six are front, back, top, bottom, left and right. Each is "
        "smaller than the window.",
        "The shape inference reads them so, and the Ascend 950 tiling code checks the limit.",
        _mean((4, 8), 2, 1, "no order", (2, 6), pads=[0, 0, 0, 0, 1, 0]),
        printed="length 1, 3 or 6",
    ),
    "avgpool3d-divisor": omission(
        "AvgPool3D: nothing is said of an overhang in the divisor",
        "count_include_pad and divisor_override",
        "The divisor never counts what a window overhangs past the padding.",
        "The Ascend 950 fallback kernel cuts each window at the padding's end before it counts.",
        _mean((2, 4, 6), 2, 2, "3, and then 3 or 6", (3, 6), ceil_mode=True),
        printed="size of the pooling region",
    ),
    "avgpool3d-spelling": slip("AvgPool3D's constraints", "produce ... ouput", "product, output"),
}

_MAX, _V3, _AVG = (
    Document("hicann/ops-nn", "e5c3fa9327ea95ba26d06227e746923580d10921", f"pooling/{name}/op_graph/{name}_proto.h")
    for name in ("max_pool3_d", "max_pool_v3", "avg_pool3_d")
)
_EARLIER = replace(_MAX, commit="b927bff23ec1294ff424eb6d11f8eb1419e5562e")
_LINES = {
    "ceil-width": _MAX.at(81),
    "trim-width": _MAX.at(83),
    "size-zero": _MAX.at(84),
    "division": _MAX.at(64, 85),
    "pad-limit": _MAX.at(37),
    "same-split": _MAX.at(65, 68),
    "values": _MAX.at(46, 47),
    "short-lists": _MAX.at(50, 56),
    "ksize-depth": _MAX.at(50),
    "unknown-sizes": _MAX.at(62, 63),
    "nd": _MAX.at(24, 25),
    "stride-limit": _MAX.at(60),
    "double": _MAX.at(90, 91),
    "nhdwc": _EARLIER.at(24),
    "produce": _EARLIER.at(53),
    "ouput": _EARLIER.at(61),
    "grammar": _EARLIER.at(32, 33),
    "backend": _MAX.at(36, 75),
    "only-support": _MAX.at(61),
    "maxpoolv3-ceil-width": _V3.at(86),
    "maxpoolv3-trim-width": _V3.at(89),
    "maxpoolv3-pads-zero": _V3.at(34),
    "maxpoolv3-size-zero": _V3.at(91),
    "maxpoolv3-types": _V3.at(23, 24),
    "maxpoolv3-calculate": _V3.at(33),
    "maxpoolv3-spelling": _V3.at(60, 67),
    "avgpool3d-ceil-width": _AVG.at(66),
    "avgpool3d-trim-width": _AVG.at(71),
    "avgpool3d-division": _AVG.at(58, 74),
    "avgpool3d-products": _AVG.at(25, 26),
    "avgpool3d-pads": _AVG.at(33, 34),
    "avgpool3d-divisor": _AVG.at(37, 40),
    "avgpool3d-spelling": _AVG.at(50, 56),
}
ERRATA = listed(_FOUND | _OF_V3 | _OF_THE_AVERAGE, _LINES, (Known.READ,), _OPEN)
