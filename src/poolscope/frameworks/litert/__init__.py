"""LiteRT, once TensorFlow Lite: its built-in pools, and its model files.

Start with `pools`. `writer` writes the TensorFlow code that converts to them, and `reader` reads them in MLIR.
A model is read by `file`, from a `flatbuffer` with its `schema`, and `graph` follows it by its `idioms` and `rules`.
"""

from typing import TYPE_CHECKING

from poolscope.frameworks.record import Framework

if TYPE_CHECKING:
    from poolscope.frameworks.litert.pools import *  # noqa: F403

FRAMEWORK = Framework(
    "litert",
    "LiteRT",
    ("pools",),
    summary="TensorFlow Lite's built-in pools, with their integer rounding and fused activations.",
    aliases=("tflite",),
    modules=("tflite", "tfl"),
    marks=r"tfl\.[a-z]",
    files={".tflite": rb"....TFL3"},
)
