"""Errors in the docstrings of MindSpore 2.10.0, from which its API pages are made."""

from poolscope.frameworks.errata import Document, Example, Known, listed, omission, row, slip, wrong

_RUN = "The example was run in MindSpore 2.10.0."

_FOUND = {
    "same-divisor": wrong(
        'With "same", AvgPool1d and AvgPool2d do not count the padding',
        "`nn.AvgPool1d` and `nn.AvgPool2d`, under `count_include_pad`, which is `True` by default",
        "averaging calculation will include the zero-padding",
        'With `pad_mode="same"` it is left out, unless `ceil_mode` or `divisor_override` is set too. `nn.AvgPool3d` '
        "does count it.",
        _RUN,
        row("mindspore.AvgPool1d", (3, 3, 3, 3), "2, 3, 3, 2", (3, 3, 3, 3), kernel_size=3, pad_mode="same"),
    ),
    "same-short": wrong(
        'AvgPool1d ignores "same" on a short input',
        "`nn.AvgPool1d`, under `pad_mode`",
        "the shape of input and output are the same when `stride` is set to 1",
        "On fewer than `kernel_size + stride` cells it gives one unpadded window, and on fewer than `kernel_size` it "
        "fails.",
        _RUN,
        row("mindspore.AvgPool1d", (1, 2, 3), "three windows", (2,), kernel_size=3, pad_mode="same"),
    ),
    "same-depth": wrong(
        'The odd cell of "same" goes to the back',
        "`nn.MaxPool3d`, `nn.AvgPool3d`, `ops.MaxPool3D` and `ops.AvgPool3D`, under `pad_mode`",
        "the excess amount goes to the front/right/bottom side",
        "It goes to the back, the right and the bottom: the end of each axis.",
        _RUN,
        Example(
            "mindspore.MaxPool3d",
            {"kernel_size": [2, 1, 1], "pad_mode": "same"},
            ((1, 1, 3, 1, 1),),
            "1, 2, 3",
            (1, 1, 3, 1, 1),
            (1, 2, 3),
            (2, 3, 3),
        ),
    ),
    "zero-padding": wrong(
        "A maximum is not padded with zeros",
        '`nn.MaxPool1d`, `2d` and `3d`, under `pad_mode`; `ops.max_pool2d` says "Implicit zero padding"',
        "with a padding value of 0",
        "Padding never wins a maximum.",
        _RUN,
        row("mindspore.MaxPool1d", (-3, -2, -1), "-2, -1, 0", (-2, -1, -1), kernel_size=2, pad_mode="same"),
    ),
    "stride-none": wrong(
        "The 3-D layers do not take stride=None",
        "`nn.MaxPool3d` and `nn.AvgPool3d`, under `stride`",
        "If the value is None, the default value `kernel_size` is used",
        "`None` is a `TypeError`. Write the stride out.",
        "`nn.MaxPool3d(1, None)` and `nn.AvgPool3d(1, None)` were run in MindSpore 2.10.0.",
    ),
    "tuple-of-one": wrong(
        "A tuple of one is refused",
        "`nn.MaxPool3d`, under `kernel_size` and `stride`; `ops.avg_pool1d` says the like of its `stride`",
        "or a single element tuple",
        "Give the integer alone.",
        _RUN,
        Example("mindspore.MaxPool3d", {"kernel_size": [2]}, ((1, 1, 2, 2, 2),), "one window", None),
    ),
    "trim": omission(
        "With ceil_mode, a last window may be dropped",
        "Every pool that has `ceil_mode`",
        "After rounding up, a last window that starts past the input is dropped.",
        _RUN,
        row("mindspore.MaxPool1d", (1, 2), "two windows", (1,), stride=2, pad_mode="pad", ceil_mode=True),
        printed="use ceil to compute the output shape instead of floor",
    ),
    "false-is-floor": slip("`nn.MaxPool3d`, under `ceil_mode`", "If False, use ceil", "If False, use floor"),
}

_LAYERS = Document(
    "mindspore-ai/mindspore_test",
    "a05ce58802d47fba782ecef8d971e05a078727c1",
    "mindspore/python/mindspore/nn/layer/pooling.py",
)
_LINES = {
    "same-divisor": _LAYERS.at(1336, 1337),
    "same-short": _LAYERS.at(1318, 1319),
    "same-depth": _LAYERS.at(317, 318),
    "zero-padding": _LAYERS.at(716),
    "stride-none": _LAYERS.at(309),
    "tuple-of-one": _LAYERS.at(302),
    "trim": _LAYERS.at(740),
    "false-is-floor": _LAYERS.at(340),
}
ERRATA = listed(_FOUND, _LINES, (Known.RUN,), "Printed in MindSpore 2.10.0.")
