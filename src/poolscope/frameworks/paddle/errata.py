"""Errors in the docstrings of Paddle's pools, which are also its English reference pages."""

from poolscope.frameworks.errata import Document, Example, Known, listed, omission, row, slip, wrong

_RUN = "The example was run in Paddle 3.3.1, on a CPU."
_FOUND = {
    "divisor-override": wrong(
        "divisor_override is not the divisor at a border",
        "avg_pool2d and avg_pool3d, and their layers: divisor_override",
        "it will be used as divisor",
        "The mean is multiplied by the kernel's cells and divided by it. That is the sum over `divisor_override` only "
        "where the mean's own divisor is the whole kernel: not beside padding, unless `exclusive=False`, and never "
        "where a window overhangs.",
        _RUN,
        row(
            "paddle.avg_pool2d", (1, 2), "1, 2", (2, 4), "NCHW", kernel_size=[1, 2], padding=[0, 1], divisor_override=1
        ),
    ),
    "same-with-mask": wrong(
        "With return_mask, SAME does not pad",
        "The three max_pool functions and their layers: padding",
        "A string in ['valid', 'same']",
        "With `return_mask=True`, `'same'` is taken for no padding, with no warning, and uneven pads are refused.",
        _RUN,
        row("paddle.max_pool1d", (1, 2, 3), "2, 3", (2,), kernel_size=2, padding="SAME", return_mask=True),
    ),
    "uneven-divisor": wrong(
        "With exclusive=False, the pad after an axis is not always counted",
        "The three avg_pool functions and their layers: exclusive",
        "Whether to exclude padding points in average pooling",
        "The divisor takes the pad after each axis to be as wide as the one before it. So the odd cell of `'same'` "
        "is left out, even with `exclusive=False`.",
        _RUN,
        row("paddle.avg_pool1d", (2, 4, 6), "3, 3", (3, 6), kernel_size=2, padding="SAME", exclusive=False),
    ),
    "adaptive-max-types": wrong(
        "An adaptive maximum takes no integers",
        "adaptive_max_pool2d: x",
        "float16, float32, float64, int32 or int64",
        "On a CPU it takes float32 and float64.",
        _RUN,
        Example("paddle.adaptive_max_pool2d", {"output_size": 1}, ((1, 1, 2, 2),), "1 × 1", None, dtype="int32"),
    ),
    "empty-window": omission(
        "ceil_mode may add a window that holds no cell",
        "Every pool with a window: ceil_mode",
        "A last window is kept even if it starts past the input. Its maximum is `-FLT_MAX`, and its mean NaN or 0.",
        _RUN,
        row("paddle.avg_pool1d", (1, 2), "no value", (1, float("nan")), kernel_size=1, stride=2, ceil_mode=True),
        status="Reported as PaddlePaddle/Paddle#51542. Not fixed as of Paddle 3.3.1.",
    ),
    "window-too-wide": wrong(
        "Without ceil_mode, the size is not always rounded down",
        "The 1-D pools and their layers: ceil_mode. The others do the same.",
        "the floor function will be used",
        "The quotient is rounded towards zero. So a window that is wider than the padded input, by less than a "
        "stride, gives one output.",
        _RUN,
        row("paddle.max_pool1d", (7,), "no window", (7,), kernel_size=2),
    ),
    "pad-weight": slip("The 2-D and 3-D pools: padding", "pad_weight", "pad_width"),
}

_FUNCTIONS = Document(
    "PaddlePaddle/Paddle",
    "7688495538f4d6c1893f084dd238a402e8f68ab6",
    "python/paddle/nn/functional/pooling.py",
    "Paddle 3.3.1",
)
_LINES = {
    "divisor-override": _FUNCTIONS.at(359),
    "same-with-mask": _FUNCTIONS.at(598),
    "uneven-divisor": _FUNCTIONS.at(229, 230),
    "adaptive-max-types": _FUNCTIONS.at(1920),
    "empty-window": _FUNCTIONS.at(231, 232),
    "window-too-wide": _FUNCTIONS.at(605, 606),
    "pad-weight": _FUNCTIONS.at(352),
}
ERRATA = listed(_FOUND, _LINES, (Known.RUN,), "Not fixed as of Paddle 3.3.1.")
