"""A port as a function that adds nodes to an OpenVINO model."""

from poolscope import writing as stages
from poolscope.frameworks.openvino.pools import narrowing
from poolscope.geometry.reduction import Reduce
from poolscope.ops.operator import literal
from poolscope.ops.pool import Pool
from poolscope.ops.windowed import Windowed
from poolscope.writing import EVERY_STAGE, Library, Recipe, Stage, Writer


def _constant(value: float) -> str:
    return f"ops.constant({literal(value)}, x.get_element_type())"


def _pad(recipe: Recipe, pad: stages.Pad) -> str:
    before, after = map(list, zip(*recipe.layout.spread(pad.pads, (0, 0)), strict=True))
    return f'ops.pad(x, {before}, {after}, "constant", {_constant(pad.fill)})'


def _call(recipe: Recipe, op: Windowed) -> str:
    assert isinstance(op, Pool)
    # A maximum's second output is its indices.
    return op.native_call().replace(f"openvino.opset{op.edition}.", "ops.") + ".output(0)" * (op.reduce is Reduce.MAX)


class _Nodes(Library):
    """A node is no array, so each step that Python has a sign for is a call."""

    def expression(self, recipe: Recipe, stage: Stage) -> str:
        def on_all(value: float) -> str:
            return f"windows(ops.broadcast({_constant(value)}, ops.shape_of(x)))"

        match stage:
            case stages.Slice(cuts):
                return f"ops.slice(x, {stage.starts}, {stage.stops}, {[1] * len(cuts)}, {list(recipe.layout.spatial)})"
            case stages.Scale(factor):
                return f"ops.multiply(x, {_constant(float(factor))})"
            case stages.Power(exponent):
                return f"ops.power(x, {_constant(exponent)})"
            case stages.MaskedAverage(_, least):
                divisor = f"ops.maximum({on_all(1)}, {_constant(least)})" if least else on_all(1)
                return f"ops.divide(windows(x), {divisor})  # count only the cells of x"
            case stages.RestoreInfinity():
                return f"ops.add(windows(x), {on_all(0)})  # a window of only padding gives -inf"
        return super().expression(recipe, stage)


def write(recipe: Recipe) -> str:
    imports = f"import openvino.opset{recipe.op.edition} as ops"
    gather, clamp = "ops.gather(x, cells, {axis})", "ops.clamp(x, {}, {})"
    return _Nodes(imports, "ops", _pad, _call, gather=gather, clamp=clamp).write(recipe)


WRITER = Writer(
    write,
    EVERY_STAGE,
    keeps_infinity=False,
    settles_empty_windows=False,
    note=lambda recipe: narrowing(recipe.dtype),
)
