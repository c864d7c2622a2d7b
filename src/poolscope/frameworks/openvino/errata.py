"""Errors in `operation-specs/pooling/` of openvinotoolkit/openvino, read at the commits that each status names."""

from functools import partial

from poolscope.frameworks.errata import Document, Known, Sizes, listed, row, slip, wrong
from poolscope.geometry.formula import Formula, Quantity

_SINCE = "It may have been fixed since."
_PROVED_AND_RUN = (Known.PROVED, Known.RUN)

# The formulas for auto_pad in the shape rules, in their own variable names.
_NAMES: dict[str, Quantity] = {"H": "size", "kernel[0]": "kernel", "strides[0]": "stride", "dilations[0]": "dilation"}
_SPAN = "((kernel[0] - 1) * dilations[0] + 1)"
SAME = Formula("H_out", "ceil(H / strides[0])", _NAMES)
VALID_CEIL = Formula("H_out", f"ceil((H - {_SPAN}) / strides[0] + 1)", _NAMES)
PRINTED_SAME = Formula("H_out", "H", _NAMES)
PRINTED_VALID = Formula("H_out", f"ceil((H - {_SPAN} + 1) / strides[0])", _NAMES)


_row = partial(row, "openvino.MaxPool", kernel=[2], strides=[2], pads_begin=[0], pads_end=[0], dilations=[1])

_FOUND = {
    "same-size": wrong(
        "same_upper and same_lower still divide by the stride",
        "The shape rules for `same_upper` and `same_lower`",
        "H_out = H",
        "Divide by the stride and round up. The XML examples of MaxPool-14 and AvgPool-14 repeat the error: at a "
        "stride of 2, their 32 should be 16.",
        "z3 proves the corrected formula and refutes the printed one, which holds at a stride of 1.",
        _row([1, 2], Sizes(PRINTED_SAME, "size {}"), [2], auto_pad="same_upper"),
        (PRINTED_SAME, SAME),
        known=_PROVED_AND_RUN,
    ),
    "valid-rounding": wrong(
        "The formula for valid ignores rounding_type",
        "The shape rules for `valid`",
        "H_out = ceil((H - ",
        "The printed formula is another way to write the floor. With `ceil` or `ceil_torch`, use the formula for "
        "explicit padding, with no pads.",
        "z3 proves that the printed formula counts exactly the windows that fit whole. The page's own sixth example "
        "rounds up, as does the sentence below the formulas.",
        _row([1, 2, 3], Sizes(PRINTED_VALID, "size {}"), [2, 3], auto_pad="valid", rounding_type="ceil"),
        (PRINTED_VALID, VALID_CEIL),
        known=_PROVED_AND_RUN,
    ),
    "first-example": wrong(
        "The first worked example has a wrong maximum",
        "The shape rules, example 1: the second row of both outputs",
        "[4, 5, 5, -6]",
        "The row ends in 3, and its index is 2, not 5. That window holds the 3 as well as the −6 below it.",
        "The example here is the last column of the page's input.",
        _row([3, -6, 9], "3, −6, 9 and 9", [3, 3, 9, 9], strides=[1], pads_begin=[1], pads_end=[1]),
    ),
    "zero-stride": wrong(
        "A stride or a dilation cannot be 0",
        "The range of `strides` in MaxPool-14 and AvgPool-14, and of `dilations` in MaxPool-14",
        "starting from 0",
        "They start from 1.",
        "Shape inference refuses 0 for either.",
        _row([1, 2], "accepted", [], strides=[0]),
        status=f"Printed in MaxPool-14 at b60b315120ab, and in AvgPool-14 at 00ff2fd3f3f2. {_SINCE}",
    ),
    "wchich": slip("The shape rules for `valid`", "wchich", "which"),
}

_FOLDER = "docs/articles_en/documentation/openvino-ir-format/operation-sets/operation-specs/pooling"
_RULES, _MAX_POOL = (
    Document("openvinotoolkit/openvino", commit, f"{_FOLDER}/{name}.rst")
    for commit, name in [
        ("aaeda4c0c52d8cf88661d37230739a3b8a4c57cc", "pooling_shape_rules"),
        ("b60b315120ab671a15d8bb5c7a9ea4ede7de139b", "max-pool-14"),
    ]
)
_LINES = {
    "same-size": _RULES.at(27, 30),
    "valid-rounding": _RULES.at(21, 25),
    "first-example": _RULES.at(52, 56),
    "zero-stride": _MAX_POOL.at(19, 29),
    "wchich": _RULES.at(22),
}
ERRATA = listed(_FOUND, _LINES, (Known.RUN,), f"Printed at 8fcb2c0d040b and at aaeda4c0c52d. {_SINCE}")
