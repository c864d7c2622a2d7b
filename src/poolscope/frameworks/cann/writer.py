"""A recipe as one of CANN's pools with its attributes. Any other stage is said in words: poolscope models no other."""

from collections.abc import Iterator
from contextlib import suppress

from poolscope import writing as stages
from poolscope.errors import SpecError, listing
from poolscope.frameworks.cann.pools import MaxPool3D, MaxPoolV3
from poolscope.writing import Recipe, Stage, Writer, slices


def write(recipe: Recipe) -> str:
    lines = [f"# x is {recipe.layout}", *(_line(recipe, stage) for stage in recipe.stages), *_without_depth(recipe)]
    return "\n".join(lines) + "\n"


def _line(recipe: Recipe, stage: Stage) -> str:
    match stage:
        case stages.Slice(cuts):
            return f"# First slice it to x[{slices(recipe, cuts)}]."
        case stages.Pad(pads, fill):
            return f"# First pad it with {fill:g} by {list(map(list, recipe.layout.spread(pads, (0, 0))))}."
        case stages.Apply(op):
            return f"y = {op.native_call()}"
        case stages.Scale(factor):
            return f"# Then multiply it by {factor}."
    return f"# Then leave out axes {listing(recipe.layout.spatial_names, 'and')}."


def _without_depth(recipe: Recipe) -> Iterator[str]:
    """A maximum goes to MaxPool3D, which alone has a dilation. Where MaxPoolV3 does the same, that is said too."""
    if len(recipe.stages) == 1 and isinstance(op := recipe.op, MaxPool3D):
        with suppress(SpecError):
            depth, *axes = op.plan(recipe.shape).spatial
            if depth.is_identity and depth.size == 1:
                yield f"# With no axis D, it is {MaxPoolV3.spell(axes, data_format='NHWC').native_call()}"


WRITER = Writer(
    write,
    (*stages.PLAIN_STAGES, stages.Scale),
    aliases=("ascend",),
    note=lambda _: "This has not been run on an Ascend device.",
)
