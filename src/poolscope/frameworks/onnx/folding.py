"""The cells of a small output, for the nodes with which exporters compute sizes."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import product
from typing import Any

from poolscope.frameworks.onnx.rules import Applied, operators_of, slices
from poolscope.frameworks.onnx.values import FLOAT, INT64, Cell, Value, is_small
from poolscope.inputs import Shape
from poolscope.models.tensors import cell_count


def _divided(a: Any, b: Any) -> Any:
    """Integers are rounded towards 0."""
    return a / b if isinstance(a, float) else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": _divided,
    "Mod": operator.mod,
    "FMod": math.fmod,
    "FloorDiv": operator.floordiv,
    "Pow": math.pow,
    "Neg": operator.neg,
    "Abs": abs,
    "Max": lambda *cells: max(cells),
    "Min": lambda *cells: min(cells),
    "Floor": math.floor,
    "Ceil": math.ceil,
    "Round": round,
    "Sqrt": math.sqrt,
    "Reciprocal": lambda cell: 1 / cell,
    "Equal": operator.eq,
    "Less": operator.lt,
    "Greater": operator.gt,
    "LessOrEqual": operator.le,
    "GreaterOrEqual": operator.ge,
    "Not": operator.not_,
    "And": operator.and_,
    "Or": operator.or_,
    "Where": lambda condition, a, b: a if condition else b,
}
_REDUCTIONS = {"ReduceProd": "Mul", "ReduceSum": "Add", "ReduceMax": "Max", "ReduceMin": "Min"}
_IN_ORDER = ("Identity", "Cast", "CastLike", "Squeeze", "Unsqueeze", "Reshape", "Flatten")


def constant(named: Iterable[tuple[str, Any]]) -> Value | None:
    """The output of a Constant, from its attributes."""
    match list(named):
        case [(_, Value() as value)]:
            return value
        case [(name, value)] if name.startswith(("value_int", "value_float")):
            element = INT64 if "int" in name else FLOAT
            return Value.stored(*(((len(value),), element, value) if name.endswith("s") else ((), element, [value])))
    return None


def folded(it: Applied, shapes: Sequence[Shape]) -> list[Value | None]:
    """The outputs, which have these shapes, of a node that reads only weights and sizes."""
    outputs: list[Value | None] = []
    for output, shape in enumerate(shapes):
        try:
            cells = _cells(it, shape, shapes[:output]) if is_small(shape) else None
        except (ArithmeticError, ValueError):
            cells = None  # Whatever needs them says so.
        outputs.append(Value.stored(shape, it.element(output), cells))
    return outputs


def _cells(it: Applied, shape: Shape, earlier: Sequence[Shape]) -> Sequence[Cell] | None:
    kind, x = it.node.kind, it.input(0)
    if kind == "Shape":
        return x.shape[it.get("start") : it.get("end")]
    if kind == "Size":
        return [cell_count(x.shape)]
    if x.data is None or any(value and value.data is None for value in it.inputs):
        return None
    if kind in _IN_ORDER:
        return x.data
    if kind in _REDUCTIONS and cell_count(shape) == 1 and x.data:
        return [None if None in x.data else reduce(_ARITHMETIC[_REDUCTIONS[kind]], x.data)]
    cell = _cell_at(it, earlier)
    return cell and [cell(index) for index in product(*(range(size or 0) for size in shape))]


def _cell_at(it: Applied, earlier: Sequence[Shape]) -> Callable[[Sequence[int]], Cell] | None:
    """How a cell of the output follows from its index."""
    kind, x, given = it.node.kind, it.input(0), [value for value in it.inputs if value]
    axis = it.place(it.get("axis", 0)) if kind in ("Concat", "Gather", "Split") else 0
    match kind:
        case "Expand" | "Tile":
            return x.at
        case "ConstantOfShape" if (fill := it.get("value")) is None or fill.data:
            return lambda index: fill.data[0] if fill else 0
        case "Range":
            (start,), (delta,) = it.listed("start", 0), it.listed("delta", 2)
            return lambda index: start + index[0] * delta
        case "Transpose":
            order = list(it.get("perm") or range(len(x.shape))[::-1])
            return lambda index: x.at([index[order.index(place)] for place in range(len(order))])
        case "Slice":
            taken = [range(size or 0)[part or slice(0)] for size, part in zip(x.shape, slices(it), strict=True)]
            return lambda index: x.at([places[step] for places, step in zip(taken, index, strict=True)])
        case "Index" if len(x.shape) == 1:
            op: Any = operators_of(it)[len(earlier)]
            (entry,), places = op.key, range(x.shape[0] or 0)
            return lambda index: x.at([places[slice(*entry)][index[0]] if index else entry])
        case "Split":
            before = sum(shape[axis] or 0 for shape in earlier)
            return lambda index: x.at((*index[:axis], before + index[axis], *index[axis + 1 :]))
        case "Concat":
            rows = [(value, step) for value in given for step in range(value.shape[axis] or 0)]
            return lambda index: rows[index[axis]][0].at((*index[:axis], rows[index[axis]][1], *index[axis + 1 :]))
        case "Gather" if None not in it.listed("indices", 1):
            end = axis + len(given[1].shape)
            return lambda index: x.at((*index[:axis], int(given[1].at(index[axis:end]) or 0), *index[end:]))
        case _ if kind in _ARITHMETIC:
            work = _ARITHMETIC["FMod" if it.get("fmod") else "FloorDiv" if it.get("floors") else kind]
            return lambda index: None if None in (cells := [value.at(index) for value in given]) else work(*cells)
    return None
