"""A chain from a list of layers, each an operator, a live layer, a config or a text."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from poolscope.errors import SpecError, quote
from poolscope.frameworks.registry import FRAMEWORKS, frameworks_for
from poolscope.inputs import Shape
from poolscope.loading.code import code_of
from poolscope.loading.layers import operator_of, read
from poolscope.loading.modules import module_of
from poolscope.loading.printed import Printed
from poolscope.models.forward import Graph, Node
from poolscope.models.operators import Input
from poolscope.ops.operator import Operator, omissions
from poolscope.reading.syntax import Call


def read_list(layers: Iterable[object]) -> Graph:
    graph = Printed()
    for number, layer in enumerate(layers):
        _add(graph, layer, str(number))
    if not graph.nodes:
        raise SpecError("There are no layers to follow.", "Give a list with one or more.")
    return graph


def is_layer(thing: object) -> bool:
    """Whether this object could be an entry of a list of layers."""
    return isinstance(thing, Operator) or bool(_as_call(thing) or operator_of(thing))


def _as_call(layer: object) -> Call | None:
    if isinstance(layer, Call):
        return layer
    return next(filter(None, (framework.reader.as_call(layer) for framework in frameworks_for(layer))), None)


def _written(text: str) -> Call | None:
    """The call that is all of this text."""
    code = code_of(text)
    if len(code.steps) == 1 and not code.around(code.steps[0]) and "{" not in text:
        return code.run.call_of(code.steps[0])
    match code.source.values():
        case [Call() as call]:
            return replace(call, line=0)
    return None


def _add(graph: Printed, layer: Any, name: str) -> None:
    if isinstance(layer, Operator):
        graph.add(Node(name, layer.family.rpartition(".")[2], layer))
    elif call := _written(layer) if isinstance(layer, str) else _as_call(layer):
        _add_call(graph, call, name)
    elif op := read(layer).op if isinstance(layer, str) else operator_of(layer):
        if omitted := omissions(op):
            raise SpecError(f"Entry {name} of the list is more than one layer. {omitted[0]}", "Give each an entry.")
        _add(graph, op, name)
    else:
        raise SpecError(f"Entry {name} of the list, {quote(layer)}, is not a layer.", "Give layers, or their text.")


def _add_call(graph: Printed, call: Call, name: str) -> None:
    module = module_of(call)
    if not graph.nodes and graph.shape is None:
        graph.shape = module.operator.shape if isinstance(module.operator, Input) else _stated_shape(call)
    if not isinstance(module.operator, Input):
        given = call.keywords.get("name")
        graph.add_module(module, given if isinstance(given, str) else name)


def _stated_shape(call: Call) -> Shape | None:
    readers = (it.reader for it in FRAMEWORKS.values() if any("shape" in name for name in call.keywords))
    return next(filter(None, (reader.input_shape(call) for reader in readers)), None)
