"""A port as a function that calls Paddle."""

from poolscope.geometry.reduction import Reduce
from poolscope.ops.windowed import Windowed
from poolscope.writing import EVERY_STAGE, Library, Pad, Recipe, RestoreInfinity, Stage, Writer, padding_keyword


def _pad(recipe: Recipe, pad: Pad) -> str:
    # A list with two entries for every axis starts at the first axis, whatever the layout.
    sides = [side for pair in recipe.layout.spread(pad.pads, (0, 0)) for side in pair]
    return f"F.pad(x, {sides}{padding_keyword(pad, 'value', {})})"


def _call(recipe: Recipe, op: Windowed) -> str:
    return op.native_call().replace("paddle.nn.functional.", "F.")


class _Paddle(Library):
    def expression(self, recipe: Recipe, stage: Stage) -> str:
        if isinstance(stage, RestoreInfinity) and recipe.dtype == "float64":
            # Twice float32's lowest value does not overflow there.
            is_empty = "windows(paddle.zeros_like(x)) < 0"
            return f'windows(x).masked_fill({is_empty}, float("-inf"))  # a window of only padding gives -inf'
        return super().expression(recipe, stage)


def _note(recipe: Recipe) -> str:
    is_bounded = recipe.dtype == "float64" and any(op.reduce is Reduce.MAX for op in recipe.ops)
    return "Even in float64, Paddle's maximum never goes below float32's lowest value." * is_bounded


_LIBRARY = _Paddle(
    "import paddle\nimport paddle.nn.functional as F",
    "paddle",
    _pad,
    _call,
    gather="paddle.gather(x, paddle.to_tensor(cells), axis={axis})",
    at_least="{}.clip(min={})",
)
WRITER = Writer(_LIBRARY.write, EVERY_STAGE, keeps_infinity=False, aliases=("paddlepaddle",), note=_note)
