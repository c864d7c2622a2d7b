"""Errors in the docstrings of `mlx/nn/layers/pooling.py`, read in MLX 0.32.5."""

from dataclasses import replace

from poolscope.frameworks.errata import Document, Example, Known, listed, omission, row, wrong

_PADDED = row("mlx.MaxPool1d", (-3, -2), "-3 and -2", (), "NWC", kernel_size=2, padding=1)

_FOUND = {
    "integer-padding": wrong(
        "In some integer types the padding wins the maximum",
        "`padding` of `MaxPool1d`, `MaxPool2d` and `MaxPool3d`",
        "negative infinity padding",
        "Minus infinity is cast to the input's type, and the result of that cast is undefined. Pad such an input "
        "yourself, or pool it as int32.",
        "In int8 and int16 the padding came out as 0. In uint64 it beat small cells too.",
        replace(_PADDED, dtype="int8"),
    ),
    "layout": omission(
        "The channels come last",
        "All six layers",
        "The input is (N, W, C), (N, H, W, C) or (N, D, H, W, C). The text names no order of axes, though the "
        "layers have the names of PyTorch's, which take the channels first.",
        "An NCHW image is taken with no error, and its channels are pooled.",
        Example("mlx.MaxPool2d", {"kernel_size": 2}, ((1, 6, 4, 4),), "no order of axes", (1, 3, 2, 4)),
    ),
    "no-window": omission(
        "A window that does not fit can give an empty array",
        "All six layers",
        "A window that is too wide by up to a stride gives an empty array. One that is wider still raises "
        "`[as_strided] Negative dimensions not allowed`.",
        "The size is rounded down, and is not checked.",
        Example("mlx.MaxPool1d", {"kernel_size": 2}, ((1, 1, 1),), "no rule for the size", (1, 0, 1)),
    ),
}

_LAYERS = Document("ml-explore/mlx", "3a6219917e4535575ce5bce2fc2ba27a483a709b", "python/mlx/nn/layers/pooling.py")
_LINES = {
    "integer-padding": _LAYERS.at(208, 209),
    "layout": _LAYERS.at(261, 264),
    "no-window": _LAYERS.at(199, 202),
}
ERRATA = listed(_FOUND, _LINES, (Known.RUN,), "Not fixed as of MLX 0.32.5.")
