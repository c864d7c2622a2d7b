"""A recipe as Python that builds an ONNX `model`, with input `x`, a convolution's `W` and `B`, and output `y`."""

from collections.abc import Sequence
from typing import Any

from poolscope import writing as stages
from poolscope.frameworks.onnx.common import OnnxOperator
from poolscope.frameworks.onnx.convolutions import Conv, ConvTranspose
from poolscope.frameworks.onnx.pools import GlobalLpPool
from poolscope.frameworks.onnx.resizing import Pad
from poolscope.geometry.borders import Border
from poolscope.geometry.plan import Role
from poolscope.ops.operator import keywords, literal
from poolscope.ops.spelling import choose
from poolscope.writing import EVERY_STAGE, Recipe, Stage, Writer

_TYPES = {"float32": "FLOAT", "float64": "DOUBLE"}


def write(recipe: Recipe) -> str:
    graph = _Graph(recipe)
    last = graph.run(recipe.stages, "x")
    graph.nodes[-1] = graph.nodes[-1].replace(f'["{last}"]', '["y"]')
    rank = len(recipe.layout) - len(recipe.layout.spatial) * (stages.Squeeze() in recipe.stages)
    names = ", ".join(map(literal, recipe.layout.names))
    inputs = ", ".join(["x", *graph.weights])
    # onnxruntime has no kernel for the GlobalLpPool of opset 22, which adds only a type.
    opset = 21 if any(isinstance(op, GlobalLpPool) for op in recipe.ops) and recipe.dtype != "bfloat16" else 22
    lines = [
        "from onnx import TensorProto, helper\n",
        *_listed("constants", graph.constants),
        *_listed("nodes", graph.nodes),
        f'x = helper.make_tensor_value_info("x", {graph.type}, [{names}])',
        *(
            f'{name} = helper.make_tensor_value_info("{name}", {graph.type}, {it})'
            for name, it in graph.weights.items()
        ),
        f'y = helper.make_tensor_value_info("y", {graph.type}, [None] * {rank})',
        f'graph = helper.make_graph(nodes, "{recipe.name}", [{inputs}], [y]{", constants" * bool(graph.constants)})',
        f'model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", {opset})], ir_version=10)',
    ]
    return "\n".join(lines) + "\n"


def _listed(name: str, entries: Sequence[str]) -> list[str]:
    if len(entries) < 2:
        return [f"{name} = [{entry}]" for entry in entries]
    return [f"{name} = [", *(f"    {entry}," for entry in entries), "]"]


class _Graph:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.type = f"TensorProto.{_TYPES.get(recipe.dtype, recipe.dtype.upper())}"
        self.nodes: list[str] = []
        self.constants: list[str] = []
        self.weights: dict[str, list[int | None]] = {}
        self._names: dict[str, str] = {}

    def run(self, wanted: Sequence[Stage], x: str) -> str:
        for stage in wanted:
            x = self._stage(stage, x)
        return x

    def _stage(self, stage: Stage, x: str) -> str:
        layout = self.recipe.layout
        match stage:
            case stages.Slice():
                starts, ends = self._integers("starts", stage.starts), self._integers("ends", stage.stops)
                return self._node("Slice", x, starts, ends, self._integers("axes", layout.spatial))
            case stages.Pad(pads, fill, border):
                by_side = [pad for side in zip(*layout.spread(pads, (0, 0)), strict=True) for pad in side]
                inputs = [self._integers("pads", by_side), *([self._number("fill", fill)] if fill else [])]
                mode = {} if border is Border.CONSTANT else choose(Pad, Role.BORDER, [border])
                return self._node("Pad", x, *inputs, **mode)
            case stages.Gather(axis):
                cells = self._constant("cells", f"TensorProto.INT64, [{axis.count * stage.width}], {stage.cells}")
                return self._node("Gather", x, cells, axis=layout.names.index(axis.name))
            case stages.Apply(op):
                assert isinstance(op, OnnxOperator)
                return self._node(type(op).__name__, x, *self._inputs(op), **op.attributes())
            case stages.Scale(factor):
                return self._node("Mul", x, self._number("scale", float(factor)))
            case stages.Magnitude():
                return self._node("Abs", x)
            case stages.Power(exponent):
                return self._node("Pow", x, self._number("power", exponent))
            case stages.Clamp():
                return self._node("Clip", x, *map(self._number, ("low", "high"), stage.bounds(self.recipe.dtype)))
            case stages.Squeeze():
                return self._node("Squeeze", x, self._integers("axes", layout.spatial))
            case stages.MaskedAverage(inner, least):
                sums, counts = self.run(inner, x), self.run(inner, self._like(x, 1))
                return self._node(
                    "Div", sums, self._node("Max", counts, self._number("least", least)) if least else counts
                )
            case stages.RestoreInfinity(inner):
                return self._node("Add", self.run(inner, x), self.run(inner, self._like(x, 0)))

    def _inputs(self, op: OnnxOperator) -> list[str]:
        """Those of its node after the first."""
        if isinstance(op, Conv | ConvTranspose):
            self.weights = {"W": list(op.weights_shape), "B": [op.out_channels]}
            return list(self.weights)
        if scales := op.args.get("scales"):
            return ["", self._constant("scales", f"TensorProto.FLOAT, [{len(scales)}], {scales}")]
        return ["", "", self._integers("sizes", op.args["sizes"])] if "sizes" in op.args else []

    def _like(self, x: str, value: int) -> str:
        return self._node("Expand", self._number("mask", value), self._node("Shape", x))

    def _node(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        output = f"{op_type.lower()}{len(self.nodes)}"
        parts = [literal(op_type), f"[{', '.join(map(literal, inputs))}]", f'["{output}"]', *keywords(attributes)]
        self.nodes.append(f"helper.make_node({', '.join(parts)})")
        return output

    def _integers(self, name: str, values: Sequence[int]) -> str:
        return self._constant(name, f"TensorProto.INT64, [{len(values)}], {list(values)}")

    def _number(self, name: str, value: float) -> str:
        return self._constant(name, f"{self.type}, [], [{literal(value)}]")

    def _constant(self, name: str, contents: str) -> str:
        if contents not in self._names:
            self._names[contents] = f"{name}_{len(self._names)}" if name in self._names.values() else name
            self.constants.append(f'helper.make_tensor("{self._names[contents]}", {contents})')
        return self._names[contents]


WRITER = Writer(
    write,
    EVERY_STAGE,
    tuple(Border),
    keeps_infinity=False,
    is_exported=True,
    runtime="onnxruntime",
    aliases=("onnxruntime",),
)
