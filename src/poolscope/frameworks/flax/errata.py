"""Errors in the docstrings of `flax/linen/pooling.py` in Flax 0.12.8, and of `reduce_window` in JAX 0.10.2."""

from dataclasses import replace

from poolscope.frameworks.errata import Document, Example, Known, listed, omission, row, wrong

_SAME_SUM = {"init_value": 0, "computation": "add", "window_dimensions": [2], "padding": "SAME"}
_PAIRS = {"window_shape": [2], "padding": [[1, 1]]}

_FOUND = {
    "strides-list": wrong(
        "strides must be a tuple",
        "`strides` of `max_pool` and `avg_pool`",
        "a sequence of n integers",
        "A tuple of n integers. So must `window_shape` be, though `padding` may be a list.",
        '`max_pool(x, (2,), [2])` raises `TypeError: can only concatenate tuple (not "list") to tuple`.',
    ),
    "same-needs-strides": wrong(
        "With SAME, the strides cannot be left out",
        "`window_strides` of `jax.lax.reduce_window`",
        "indicates a unit stride in each window dimension",
        "`None` means a stride of 1 only with `VALID` or with pairs. With `SAME` or `SAME_LOWER`, give the strides.",
        "The pads are worked out before the default is filled in, so the example raises a `ValueError`.",
        Example("flax.reduce_window", _SAME_SUM, ((4,),), "4 cells", None),
        status="Not fixed as of JAX 0.10.2.",
    ),
    "integer-average": wrong(
        "An average of integers wraps around",
        "The result of `avg_pool`",
        "The average for each window slice",
        "The sum is taken in the input's own type. Convert an image to a float type first.",
        "In uint8, 200 + 200 is 144.",
        replace(row("flax.avg_pool", (200, 200), "200", (), "NWC", window_shape=[2]), dtype="uint8"),
    ),
    "batch-axes": omission(
        "Several batch axes work only with a named padding",
        "`inputs` of `max_pool` and `avg_pool`",
        "The batch may have no axis, or several. With several, pairs for `padding` fail.",
        "The code adds a pair of zeros for one batch axis, however many there are, and JAX raises a `ValueError`.",
        Example("flax.max_pool", _PAIRS, ((2, 2, 4, 1),), "one batch axis, and is silent on more", None),
    ),
    "same-lower": omission(
        "SAME_LOWER is taken too",
        "`padding` of `max_pool` and `avg_pool`",
        "`SAME_LOWER` puts the odd cell at the start. All three names may be in lower case.",
        "The name is passed to JAX as it is.",
        row("flax.max_pool", (1, 2, 3), "no such name", (1, 2, 3), "NWC", window_shape=[2], padding="SAME_LOWER"),
    ),
    "no-window": omission(
        "A window that does not fit gives an empty array",
        "The result of `max_pool` and `avg_pool`",
        "The axis has size 0, and there is no error.",
        "The example was run.",
        Example("flax.max_pool", {"window_shape": [5]}, ((1, 2, 1),), "no rule for the size", (1, 0, 1)),
    ),
}

_FLAX = Document("google/flax", "9877bea7f892a54b02df9fc24727b56aee2d2717", "flax/linen/pooling.py")
_JAX = Document("jax-ml/jax", "990e6a0b84138346e6a38785412f36356e0e5dc3", "jax/_src/lax/windowed_reductions.py")
_LINES = {
    "strides-list": _FLAX.at(116),
    "same-needs-strides": _JAX.at(137, 139),
    "integer-average": _FLAX.at(95),
    "batch-axes": _FLAX.at(114),
    "same-lower": _FLAX.at(118, 120),
    "no-window": _FLAX.at(121, 122),
}
ERRATA = listed(_FOUND, _LINES, (Known.RUN,), "Not fixed as of Flax 0.12.8.")
