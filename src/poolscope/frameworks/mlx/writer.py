"""A port as a function that calls MLX."""

from functools import partial

from poolscope.ops.windowed import Windowed
from poolscope.writing import ARRAY_METHODS, EVERY_STAGE, Library, Recipe, Writer, pad_by_pairs


def _call(recipe: Recipe, op: Windowed) -> str:
    return op.native_call().removeprefix("mlx.")


_LIBRARY = Library(
    "import mlx.core as mx\nimport mlx.nn as nn",
    "mx",
    partial(pad_by_pairs, "mx.pad", ""),
    _call,
    gather="mx.take(x, mx.array(cells), axis={axis})",
)
WRITER = Writer(_LIBRARY.write, EVERY_STAGE, stand_ins=ARRAY_METHODS)
