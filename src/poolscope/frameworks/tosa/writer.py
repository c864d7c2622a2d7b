"""A recipe as a TOSA 1.0 function in MLIR, in the generic form that does not change from one release to the next."""

from collections.abc import Sequence
from math import inf, isinf

from poolscope import writing as stages
from poolscope.frameworks.tosa.pools import ACCUMULATORS
from poolscope.geometry.numbers import finite_range
from poolscope.geometry.reduction import Reduce
from poolscope.inputs import Shape
from poolscope.ops.windowed import Windowed
from poolscope.writing import Recipe, Stage, Writer

Value = tuple[str, str]
"""A name and its type."""

_TYPES = {
    **{"float32": "f32", "float16": "f16", "bfloat16": "bf16", "int8": "i8", "int16": "i16"},
    **{"float8_e4m3fn": "f8E4M3FN", "float8_e5m2": "f8E5M2"},
}
_ACCUMULATORS = {"INT32": "i32", "FP16": "f16", "FP32": "f32"}
# MLIR has no word for an infinity, only its bits.
_MINUS_INFINITY = {"f32": "0xFF800000", "f16": "0xFC00", "bf16": "0xFF80", "f8E5M2": "0xFC", "f8E4M3FN": "0xFE"}


def write(recipe: Recipe) -> str:
    function = _Function(recipe)
    argument = function.x
    for stage in recipe.stages:
        function.apply(stage)
    name, result = function.x
    body = "".join(f"  {line}\n" for line in [*function.lines, f"return {name} : {result}"])
    return f"// %x is {recipe.layout}\nfunc.func @pool({argument[0]}: {argument[1]}) -> {result} {{\n{body}}}\n"


class _Function:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.element = recipe, _TYPES[recipe.dtype]
        self.lines: list[str] = []
        self.shape = recipe.shape
        self.x: Value = "%x", self._tensor(self.shape)

    def apply(self, stage: Stage) -> None:
        match stage:
            case stages.Slice(cuts):
                pairs = self.recipe.layout.spread(cuts, (0, 0))
                shape = tuple(size and size - sum(pair) for size, pair in zip(self.shape, pairs, strict=True))
                self._then("slice", shape, self._sizes([before for before, _ in pairs]), self._sizes(shape))
            case stages.Pad(pads, fill):
                pairs = self.recipe.layout.spread(pads, (0, 0))
                shape = tuple(size and size + sum(pair) for size, pair in zip(self.shape, pairs, strict=True))
                self._then("pad", shape, self._sizes([pad for pair in pairs for pad in pair]), self._number(fill))
            case stages.Apply(op):
                self._pool(op)
            case stages.Scale(factor):
                self._then("mul", self.shape, self._number(float(factor), rank=4), self._number(0, element="i8"))
            case stages.Magnitude():
                self._then("abs", self.shape)
            case stages.Power(exponent):
                self._then("pow", self.shape, self._number(exponent, rank=4))
            case stages.Clamp(low, high):
                ends = zip(("min_val", "max_val"), (low, high), finite_range(self.recipe.dtype), strict=True)
                bounds = [f"{name} = {_text(end if isinf(it) else it, self.element)}" for name, it, end in ends]
                self._then("clamp", self.shape, attributes=[f"{it} : {self.element}" for it in bounds])
            case stages.Squeeze():
                shape = self.shape[0], self.shape[-1]
                self._then("reshape", shape, self._sizes(shape))

    def _pool(self, op: Windowed) -> None:
        shape = op.output_shape(self.shape)
        arrays = [f"{name} = array<i64: {', '.join(map(str, op.args[name]))}>" for name in ("kernel", "stride", "pad")]
        if op.reduce is Reduce.MAX:
            self._then("max_pool2d", shape, attributes=arrays)
            return
        accumulator = _ACCUMULATORS[op.args.get("acc_type", ACCUMULATORS[self.recipe.dtype][0])]
        zero_points = [self._number(op.args.get(name, 0)) for name in ("input_zp", "output_zp")]
        self._then("avg_pool2d", shape, *zero_points, attributes=[*arrays, f"acc_type = {accumulator}"])

    def _then(self, name: str, shape: Shape, *others: Value, attributes: Sequence[str] = ()) -> None:
        self.shape, self.x = shape, self._line(name, [self.x, *others], attributes, self._tensor(shape))

    def _sizes(self, sizes: Sequence[int | None]) -> Value:
        values = f"values = dense<{[-1 if size is None else size for size in sizes]}> : tensor<{len(sizes)}xindex>"
        return self._line("const_shape", [], [values], f"!tosa.shape<{len(sizes)}>")

    def _number(self, value: float, rank: int = 1, element: str = "") -> Value:
        element = element or self.element
        tensor = f"tensor<{'1x' * rank}{element}>"
        return self._line("const", [], [f"values = dense<{_text(value, element)}> : {tensor}"], tensor)

    def _line(self, name: str, operands: Sequence[Value], attributes: Sequence[str], result: str) -> Value:
        names, types = (", ".join(operand[part] for operand in operands) for part in (0, 1))
        properties = f" <{{{', '.join(attributes)}}}>" if attributes else ""
        self.lines.append(f'%{len(self.lines)} = "tosa.{name}"({names}){properties} : ({types}) -> {result}')
        return f"%{len(self.lines) - 1}", result

    def _tensor(self, shape: Shape) -> str:
        return f"tensor<{'x'.join('?' if size is None else str(size) for size in shape)}x{self.element}>"


def _text(value: float, element: str) -> str:
    return _MINUS_INFINITY[element] if value == -inf else str(int(value)) if element[0] == "i" else f"{value:.9e}"


WRITER = Writer(write, (*stages.PLAIN_STAGES, stages.Scale, stages.Magnitude, stages.Power, stages.Clamp))
