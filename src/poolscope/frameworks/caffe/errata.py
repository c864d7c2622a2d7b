"""Errors in `docs/tutorial/layers/` of BVLC/caffe."""

from collections.abc import Sequence
from dataclasses import replace

from poolscope.frameworks.errata import Document, Example, Known, Reading, Sizes, listed, omission, row, wrong
from poolscope.geometry.formula import Formula

PRINTED = Formula(
    "h_o",
    "floor((h_i + 2 * pad_h - kernel_h) / stride_h) + 1",
    {"h_i": "size", "pad_h": "before", "kernel_h": "kernel", "stride_h": "stride"},
)
"""The convolution's page divides as C does, which is the floor wherever a window fits."""
CORRECTED = replace(PRINTED, expression=PRINTED.expression.replace("floor", "ceil"))

_PARAMETERS = "The tutorial's page on the Pooling layer, under Parameters"
_RUN = "The example was run in Caffe 1.0."


def _row(cells: Sequence[float], text_gives: Reading, values: Sequence[float], **args: object) -> Example:
    return row("caffe.Pooling", cells, text_gives, values, "NCHW", **args)


_FOUND = {
    "size-as-convolution": wrong(
        "The output size is not a convolution's",
        "The tutorial's page on the Pooling layer, under Output",
        "computed in the same way as convolution",
        "A convolution rounds down, and a pool rounds up. If either pad is above 0, the pool then drops a last window "
        "that starts past the input.",
        "z3 proves the corrected formula and refutes the printed one.",
        Example(
            "caffe.Pooling",
            {"kernel_size": 2, "stride": 2},
            ((1, 1, 3, 3),),
            Sizes(PRINTED, "{} by {}"),
            (1, 1, 2, 2),
            tuple(range(1, 10)),
            (5, 6, 8, 9),
        ),
        (PRINTED, CORRECTED),
        known=(Known.PROVED, Known.RUN),
    ),
    "inner-product-axes": wrong(
        "An InnerProduct's output has two axes",
        "The tutorial's page on the Inner Product layer, under Output",
        "n * c_o * 1 * 1",
        "`n * c_o`. So a pool cannot follow it, and a Concat cannot join it to a global pool's output.",
        "In Caffe 1.0 an InnerProduct of 10 outputs takes (1, 16, 5, 5) to (1, 10). The example is a pool on that.",
        Example("caffe.Pooling", {"kernel_size": 1}, ((1, 10),), "(1, 10, 1, 1)", None),
    ),
    "divisor": omission(
        "Nothing is said of what an average divides by",
        _PARAMETERS,
        "It counts the padding, but not what the last window overhangs past the padding.",
        _RUN,
        _row((3, 6, 9, 12), "no rule", (3, 9, 6), pool="AVE", kernel_h=1, kernel_w=3, stride=2, pad_h=0, pad_w=1),
    ),
    "pad-limit": omission(
        "A pad must be smaller than the window",
        _PARAMETERS,
        "Caffe aborts if it is not. A convolution has no such limit.",
        _RUN,
        _row((1, 2), "3 × 4", (), kernel_size=1, pad=1),
    ),
    "global-pooling": omission(
        "A global pool needs no kernel_size, and takes none",
        _PARAMETERS,
        "`kernel_size` is required only without `global_pooling`, and is refused with it.",
        _RUN,
        _row((1, 2), "a refusal", (2,), global_pooling=True),
        printed="Required",
    ),
}

_POOLING = Document("BVLC/caffe", "9b891540183ddc834a02b2bd81b31afae71b2153", "docs/tutorial/layers/pooling.md")
_LINES = {
    "size-as-convolution": _POOLING.at(15),
    "inner-product-axes": replace(_POOLING, path="docs/tutorial/layers/innerproduct.md").at(15, 16),
    "divisor": _POOLING.at(23),
    "pad-limit": _POOLING.at(24),
    "global-pooling": _POOLING.at(20, 21),
}
ERRATA = listed(_FOUND, _LINES, (Known.RUN,), "Printed at 9b891540183d, the last commit of the main branch.")
