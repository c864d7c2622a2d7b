"""Errors in the pages of torch.nn's pooling layers, read in the docstrings of torch 2.13.0."""

from dataclasses import replace
from math import hypot

from poolscope.frameworks.errata import Document, Example, Known, Sizes, Values, listed, omission, row, wrong
from poolscope.frameworks.torch.common import sliding_formula

CEIL_1D = sliding_formula(1, "W", ceil_mode=True)
PRINTED_CEIL_1D = replace(
    CEIL_1D, expression="ceil((L_in + 2 * padding - dilation * (kernel_size - 1) - 1 + (stride - 1)) / stride) + 1"
)
_FLOOR_2D = sliding_formula(2, "H", ceil_mode=False)

_FOUND = {
    "rounds-up-twice": wrong(
        "MaxPool1d's ceil_mode formula rounds up twice",
        "`MaxPool1d`, under Shape",
        "+ (stride - 1)",
        "Leave that term out. Adding `stride - 1` is how a floor division rounds up; under a ceiling it does so again.",
        "z3 proves the corrected formula and refutes the printed one, trim included.",
        row(
            "torch.max_pool1d",
            [1, 2, 3, 4, 5],
            Sizes(PRINTED_CEIL_1D, "length {}"),
            [3, 5],
            kernel_size=3,
            stride=2,
            ceil_mode=True,
        ),
        (PRINTED_CEIL_1D, CEIL_1D),
        known=(Known.RUN, Known.PROVED),
        status="2.13.0 prints it. A correction was approved in July 2026, as pytorch/pytorch#188735.",
    ),
    "ceil-covers-all": wrong(
        "ceil_mode does not cover every element",
        "`MaxPool1d`, the argument `ceil_mode`",
        "ensures that every element in the input tensor is covered",
        "That holds only without dilation, and while `stride` is at most `kernel_size`. A longer stride leaves gaps.",
        "In the example, no window reads the second cell or the fourth.",
        row(
            "torch.max_pool1d", [1, 2, 3, 4], "some window holds the 4", [1, 3], kernel_size=1, stride=2, ceil_mode=True
        ),
    ),
    "average-divisor": wrong(
        "An average does not always divide by the kernel",
        "`AvgPool3d`, the argument `divisor_override`; and the value formulas of `AvgPool1d`, `2d` and `3d`",
        "otherwise kernel_size will be used",
        "The divisor leaves out the overhang that `ceil_mode` adds, even with `count_include_pad=True`.",
        "The last window of the example holds one cell, and torch divides it by 1.",
        row(
            "torch.avg_pool3d",
            [1, 2, 3],
            Values(lambda cells, kernel: sum(cells) / kernel),
            [1.5, 3],
            "NCDHW",
            kernel_size=[1, 1, 2],
            ceil_mode=True,
        ),
    ),
    "lp-overhang": wrong(
        "An Lp pool inflates a window that overhangs",
        "`LPPool1d`, `2d` and `3d`, the function on each window",
        r"\sqrt[p]{\sum_{x \in X} x^{p}}",
        "torch takes the mean of the powers, and multiplies it by the whole kernel's size. That is their sum only "
        "where the window is full. Under `ceil_mode` the last one may not be.",
        "The last window of the example holds only the 5, and torch gives the root of 2 × 25. The code may be the "
        "side to fix: ONNX's LpPool gives 5.",
        row(
            "torch.lp_pool1d",
            [3, 4, 5],
            Values(lambda cells, _: hypot(*cells)),
            [5, 7.071],
            norm_type=2,
            kernel_size=2,
            ceil_mode=True,
        ),
    ),
    "floor-formula-only": omission(
        "Most pages print only the formula that rounds down",
        "`MaxPool2d` and `3d`, and every `AvgPool` and `LPPool`, under Shape",
        "With `ceil_mode=True`, round up and then trim. The notes on those pages say so in words, but the "
        "`AvgPool` pages attach the trim to the formula that rounds down, where it never applies.",
        "z3 proves the corrected formula, and refutes the printed one for `ceil_mode=True`.",
        Example(
            "torch.max_pool2d",
            {"kernel_size": 2, "ceil_mode": True},
            ((1, 1, 3, 3),),
            Sizes(_FLOOR_2D, "{} by {}"),
            (1, 1, 2, 2),
        ),
        (_FLOOR_2D, sliding_formula(2, "H", ceil_mode=True)),
        known=(Known.RUN, Known.PROVED),
    ),
    "values-without-dilation": omission(
        "The formula for a maximum has no dilation",
        "`MaxPool1d`, `2d` and `3d`, the value formula",
        "Window `k` reads the cells `stride × k + dilation × m − padding`. The pages print only “the simplest case”, "
        "and leave dilation to an outside picture.",
        "In the example the windows are 1 and 3, then 2 and 4.",
        row(
            "torch.max_pool1d",
            [1, 2, 3, 4],
            Values(lambda cells, _: max(cells)),
            [3, 4],
            kernel_size=2,
            stride=1,
            dilation=2,
        ),
        printed=r"stride \times k + m",
    ),
    "short-volume": omission(
        "AvgPool3d refuses an input shorter than its kernel",
        "`AvgPool3d` and `LPPool3d`, under Shape",
        "Each of D, H and W must be at least `kernel_size` before padding. The 1-D and 2-D pools have no such rule.",
        "The check is `check_input_size` in `ATen/native/Pool.h`.",
        Example(
            "torch.avg_pool3d",
            {"kernel_size": 3, "padding": 1},
            ((1, 1, 2, 2, 2),),
            Sizes(sliding_formula(3, "D", ceil_mode=False, dilated=False), "{} by {} by {}"),
            None,
        ),
        known=(Known.RUN, Known.READ),
    ),
}

_PAGES = Document(
    "pytorch/pytorch", "cf30153c4c131c8164ee7798e5022d810682e2cb", "torch/nn/modules/pooling.py", "torch 2.13.0"
)
_LINES = {
    "rounds-up-twice": _PAGES.at(120, 121),
    "ceil-covers-all": _PAGES.at(104, 105),
    "average-divisor": _PAGES.at(827),
    "lp-overhang": _PAGES.at(1131),
    "floor-formula-only": _PAGES.at(196, 202),
    "values-without-dilation": _PAGES.at(86, 87),
    "short-volume": _PAGES.at(829, 844),
}
ERRATA = listed(_FOUND, _LINES, (Known.RUN,), "Not fixed as of 2.13.0.")
