"""A model in ONNX's operators, followed node by node. What only computes sizes or weights is no layer of the trace."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Self

from poolscope.errors import SpecError, listing, quote
from poolscope.frameworks.onnx.folding import constant, folded
from poolscope.frameworks.onnx.inference import inferred
from poolscope.frameworks.onnx.nodes import GraphNode, Saved
from poolscope.frameworks.onnx.opsets import TRIM_OPSET
from poolscope.frameworks.onnx.protos import not_a_model
from poolscope.frameworks.onnx.rules import Applied, UnknownCells, operators_of
from poolscope.frameworks.onnx.values import Declared, Value, is_small
from poolscope.frameworks.onnx.weights import Parameters
from poolscope.inputs import Shape, shapes_match
from poolscope.models import operators
from poolscope.models.forward import ForwardPass, Model, Node, Stop, Stopped
from poolscope.models.indexing import Index
from poolscope.models.operators import ShapeOperator
from poolscope.models.tensors import Dim, Tensor, UnknownShape, cell_count, shape_of
from poolscope.ops.operator import Operator
from poolscope.ops.pool import Pool

_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, AssertionError)
_RESHAPES = ("Reshape", "Squeeze", "Unsqueeze", "Flatten")

Values = dict[str, Value | None]
"""`None` for a constant whose shape is not known."""


class OnnxGraph(Model):
    needs_batch = True

    def __init__(self, saved: Saved, name: str = "This") -> None:
        if not saved.nodes:
            raise not_a_model(name)
        self.saved, self.weights = saved, dict(saved.weights)
        self.inputs = {name: kind for name, kind in saved.inputs.items() if name not in self.weights}
        if not self.inputs:
            raise SpecError(f"{name} has no input but its weights.", "Give the whole model, with its inputs.")
        ranks = {name: len(kind.shape or ()) for name, kind in self.inputs.items()}
        self.input = next((name for name, rank in ranks.items() if rank > 2), next(iter(ranks)))
        self.shape = self.inputs[self.input].sizes
        self.fixed_shapes = self.shapes_at(self.shape)
        self._read: dict[GraphNode, tuple[Sequence[object], list[Operator]]] = {}
        """Each node's inputs in the last pass, and its operators for them. Many have the same in every pass."""
        nodes = list(saved.inlined())
        self.nodes = [node for node in nodes if not self._is_weight(node)]
        self._parameters = Parameters(nodes, self.weights, self.inputs)

    def taking(self, shapes: Sequence[Shape] | Mapping[str, Shape]) -> Self:
        named = shapes if isinstance(shapes, Mapping) else dict(zip(self.inputs, shapes, strict=False))
        if len(named) < len(shapes) or named.keys() - self.inputs.keys():
            raise SpecError(f"The model takes {listing(map(quote, self.inputs), 'and')}.", "Give the shapes of those.")
        twin = copy(self)
        others = {name: self.inputs[name]._replace(shape=it) for name, it in named.items() if name != self.input}
        twin.text, twin.inputs, twin.shape = "", self.inputs | others, named.get(self.input, self.shape)
        return twin

    def shapes_at(self, shape: Shape | None) -> Mapping[str, Shape | None]:
        return {name: kind.sizes for name, kind in self.inputs.items()} | {self.input: shape}

    def _is_weight(self, node: GraphNode) -> bool:
        """Whether the node only makes weights. If so they are made now, once for all passes."""
        try:
            return all(name in self.weights for name in node.inputs if name) and self._fold(node, self.weights)
        except (SpecError, *_MALFORMED):
            return False

    def follow(self, forward: ForwardPass) -> None:
        forward.weigh, forward.is_optimised = self._parameters.in_all, self.saved.is_optimised
        values = self.weights | self._fed(forward)
        for node in self.nodes:
            self._add(forward, node, values)
        if missing := next((name for name in self.saved.outputs[:1] if not values.get(name)), None):
            op = operators.Unsupported(f"Nothing gives the shape of the output {quote(missing)}.", "Give all nodes.")
            forward.add(Node(missing, "output", op), [forward.output])
        if outputs := [value.tensor for name in self.saved.outputs if (value := values.get(name))]:
            forward.output, *forward.other_outputs = outputs

    def _fed(self, forward: ForwardPass) -> Values:
        declared = self.inputs[self.input]
        pairs = zip(declared.shape or (), forward.input.dims, strict=False)
        named = {size: dim for size, dim in pairs if isinstance(size, str) and size != "?"}
        fed: Values = {self.input: Value(forward.input, declared.element, is_traced=True)}
        for name, kind in self.inputs.items():
            if name == self.input or kind.shape is None or kind.sizes is None:
                continue
            dims = [named.get(str(size), Dim(known)) for size, known in zip(kind.shape, kind.sizes, strict=True)]
            if dims and dims[0].size is None and forward.shape:
                dims[0] = Dim(forward.shape[0])
            shape, is_shared = shape_of(dims), any(size in named for size in kind.shape[1:])
            cells = (None,) * (cell_count(shape) or 0) if is_small(shape) else None
            fed[name] = Value(Tensor(tuple(dims), input_name=name), kind.element, cells, is_shared or len(dims) > 2)
            if is_shared:
                forward.note(f"{quote(name)} has sizes of the same name as {quote(self.input)}, so it is {shape}.")
            elif len(dims) > 2:
                forward.note(f"The shape is that of {quote(self.input)}; {quote(name)} keeps its own, {shape}.")
        return fed

    def _fold(self, node: GraphNode, values: Values) -> bool:
        """Work out a node that reads only weights and sizes, unless it is to be seen as a layer all the same."""
        it = Applied(node, [values.get(name) for name in node.inputs])
        if node.has_subgraph or node.operator or (node.kind not in ("Shape", "Size") and _is_traced(it.inputs)):
            return False
        outputs: Sequence[Value | None]
        try:
            if node.kind == "Constant":
                outputs = [constant(node.attributes.items()) or self._stated(node.outputs[0])]
            elif ops := self._operators(it):
                if isinstance(ops[0], Pool):
                    return False
                outputs = folded(it, [_output(op, it).shape for op in ops])
            else:
                outputs = [_typed(kind) for kind in inferred(it)]
        except UnknownCells:
            outputs = [None] * len(node.outputs)
        values.update(zip(node.outputs, outputs, strict=False))
        return True

    def _operators(self, it: Applied) -> list[Operator]:
        node = it.node
        if node.has_subgraph:
            raise UnknownShape(
                f"poolscope does not look inside {quote(node.kind)}.", "Export the branch that is taken."
            )
        if hidden := next((name for name, value in zip(node.inputs, it.inputs, strict=True) if name and not value), ""):
            raise UnknownCells(f"Its input {quote(hidden)} comes from a constant whose cells are not given.")
        key = [value and (value.shape, value.data) for value in it.inputs]
        last = self._read.get(node)
        # An operator with windows is slow to make, and the same at any size.
        is_same = last and (last[0] == key or (_slides(node, last[1]) and last[0][1:] == key[1:]))
        if not (last and is_same):
            self._read[node] = key, operators_of(it)
        return self._read[node][1]

    def _add(self, forward: ForwardPass, node: GraphNode, values: Values) -> None:
        it, elements = Applied(node, [values.get(name) for name in node.inputs]), []
        try:
            if not node.operator and (unknown := next((n for n in node.inputs if n and n not in values), None)):
                raise UnknownShape(f"Nothing before it gives the shape of its input {quote(unknown)}.")
            try:
                if self._fold(node, values):
                    return
                if ops := self._operators(it):
                    ops = self._at_stated_opset(forward, it, ops)
                    elements = list(map(it.element, range(len(ops))))
                else:
                    typed = list(takewhile(bool, map(_typed, inferred(it))))
                    ops = [operators.Inferred(value.shape) for value in typed if value]
                    elements = [value.element for value in typed if value]
            except UnknownShape as error:
                ops, elements = self._as_stated(forward, it, error)
        except SpecError as error:
            ops = [operators.refusal(error)]
        except _MALFORMED as error:
            problem = f"The node is malformed: reading it failed with {quote(error)}."
            ops = [operators.Refused(problem, self.saved.to_check)]
        name = node.name or next(iter(node.outputs), node.kind)
        layer = Node(name, node.title or node.kind, ops[0], line=node.line, weigh=partial(self._parameters.of, node))
        layer = replace(layer, built_channels=node.built_channels) if node.built_channels else layer
        tensor = forward.add(layer, [value.tensor for value in it.inputs if value] or [forward.output])
        self._check(forward, node, tensor)
        for name, op, element in zip(node.outputs, ops, elements, strict=False):
            made = tensor if op is ops[0] else replace(_output(op, it), source=tensor.source)
            if op is not ops[0] and isinstance(op, Index):  # Each part of a split is a layer of its own.
                made = forward.add(replace(layer, operator=op), [it.input(0).tensor])
            values[name] = Value(made, element, is_traced=True)

    def _stated(self, name: str) -> Value | None:
        return _typed(self.saved.stated.get(name, Declared(None)))

    def _is_as_declared(self, forward: ForwardPass) -> bool:
        """Whether the shapes that the model states are for this input."""
        declared = self.saved.inputs[self.input].sizes
        pairs = zip(declared or (), forward.shape, strict=False)
        return declared is not None and len(declared) == len(forward.shape) and all(a in (None, b) for a, b in pairs)

    def _as_stated(self, forward: ForwardPass, it: Applied, error: UnknownShape) -> tuple[list[Operator], list[int]]:
        """The outputs of a node that cannot be followed, if the model states them."""
        node, lacks_cells = it.node, isinstance(error, UnknownCells)
        stated = [self._stated(name) for name in node.outputs]
        is_vague = not (stated and stated[0]) or (lacks_cells and stated[0].shape.count(None) > 1)
        if is_vague or not self._is_as_declared(forward):
            raise UnknownShape(error.problem, self.saved.to_show_values) if lacks_cells else error
        known = [value for value in takewhile(bool, stated) if value]
        forward.note(f"{quote(node.title or node.kind)} is not followed: its shape is the one that the model states.")
        if node.kind in _RESHAPES and lacks_cells:
            return [operators.Reshape(tuple(-1 if n is None else n for n in known[0].shape))], [known[0].element]
        family = operators.Inferred if lacks_cells and "Pool" not in node.kind else operators.Unread
        return [family(value.shape) for value in known], [value.element for value in known]

    def _at_stated_opset(self, forward: ForwardPass, it: Applied, ops: list[Operator]) -> list[Operator]:
        """Where a text has no opset, the shape that it states for a pool may tell which rule it was exported by."""
        if it.node.opset or not it.get("ceil_mode") or not (stated := self._stated(it.node.outputs[0])):
            return ops
        declared = self._stated(it.node.inputs[0]) or _typed(self.saved.inputs.get(it.node.inputs[0], Declared(None)))
        if not declared or shapes_match(ops[0].output_shape(declared.shape), stated.shape):
            return ops
        forward.note(f"The shape stated for {quote(it.node.outputs[0])} is that of an opset below {TRIM_OPSET}.")
        return operators_of(Applied(replace(it.node, opset=TRIM_OPSET - 1), it.inputs))

    def _check(self, forward: ForwardPass, node: GraphNode, tensor: Tensor) -> None:
        stated = self._stated(node.outputs[0]) if self.saved.is_checked and node.outputs else None
        if stated and not shapes_match(stated.shape, tensor.shape) and self._is_as_declared(forward):
            if self.inputs != {name: self.saved.inputs[name] for name in self.inputs}:
                return  # It is no longer the model that the shapes were stated for.
            layer = forward.layers.pop()
            problem = f"Its output is stated as {stated.shape}, but its inputs and attributes give {tensor.shape}."
            error = UnknownShape(problem, "Paste the text as it was printed, or give the model's file.")
            raise Stopped(Stop(layer.name, layer.kind, layer.operator, layer.inputs, error, line=layer.line))


def _is_traced(inputs: Sequence[Value | None]) -> bool:
    return any(value and value.is_traced for value in inputs)


def _slides(node: GraphNode, ops: Sequence[Operator]) -> bool:
    return bool(ops) and not node.rule and not isinstance(ops[0], ShapeOperator)


def _typed(kind: Declared) -> Value | None:
    return None if kind.sizes is None else Value.stored(kind.sizes, kind.element)


def _output(op: Operator, it: Applied) -> Tensor:
    if isinstance(op, ShapeOperator):
        return Tensor(op.apply(*[value.tensor.dims for value in it.inputs if value] or [()]))
    return Tensor.constant(op.output_shape(it.shape))
