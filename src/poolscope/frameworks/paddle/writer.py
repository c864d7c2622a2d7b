"""A port as a function that calls Paddle."""

from poolscope.ops.windowed import Windowed
from poolscope.writing import EVERY_STAGE, Library, Pad, Recipe, Writer, padding_keyword


def _pad(recipe: Recipe, pad: Pad) -> str:
    # A list with two entries for every axis starts at the first axis, whatever the layout.
    sides = [side for pair in recipe.layout.spread(pad.pads, (0, 0)) for side in pair]
    return f"F.pad(x, {sides}{padding_keyword(pad, 'value', {})})"


def _call(recipe: Recipe, op: Windowed) -> str:
    return op.native_call().replace("paddle.nn.functional.", "F.")


_LIBRARY = Library(
    "import paddle\nimport paddle.nn.functional as F",
    "paddle",
    _pad,
    _call,
    gather="paddle.gather(x, paddle.to_tensor(cells), axis={axis})",
    at_least="{}.clip(min={})",
)
WRITER = Writer(_LIBRARY.write, EVERY_STAGE, keeps_infinity=False, aliases=("paddlepaddle",))
