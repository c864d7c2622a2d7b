"""The stored tensors that each node computes with. A file does not say which of them are trained."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from poolscope.frameworks.onnx.nodes import GraphNode
from poolscope.frameworks.onnx.values import BOOL, INT32, INT64, Value
from poolscope.models.forward import Layer, Weights, joined
from poolscope.models.tensors import cell_count
from poolscope.ops.windowed import Windowed

_SCALED = ("Resize", "Upsample", "Pad", "Clip", "Dropout", "Pow", "QuantizeLinear", "DequantizeLinear")
_SETTINGS = dict.fromkeys(_SCALED, range(1, 9)) | dict.fromkeys(("RNN", "GRU", "LSTM"), range(4, 7))
"""The places of the inputs that are scales, bounds or a first state."""
_NORMS = (f"{it}Normalization" for it in ("Batch", "Instance", "Layer", "Group"))
_NEED_WEIGHTS = ("Conv", "ConvTranspose", "Gemm", "PRelu", "RNN", "GRU", "LSTM", *_NORMS)


class Parameters:
    """A tensor that is transposed, cast or dequantised on its way to a node still counts as itself, and once."""

    def __init__(
        self, nodes: Iterable[GraphNode], constants: Mapping[str, Value | None], inputs: Iterable[str]
    ) -> None:
        """`constants` are the stored tensors, and those that are made from them alone."""
        self._nodes, self._constants, self._inputs = nodes, constants, inputs

    def of(self, node: GraphNode, layer: Layer) -> Weights | None:
        return self._by_node.get(node)

    def in_all(self) -> Weights | None:
        return joined(self._by_node.values())

    @cached_property
    def _by_node(self) -> dict[GraphNode, Weights | None]:
        found: dict[GraphNode, Weights | None] = {}
        made_from: dict[str, Weights | None] = {}
        data = set(self._inputs)
        for node in self._nodes:
            settings = _SETTINGS.get(node.kind, ())
            names = [it for place, it in enumerate(node.inputs) if it and place not in settings]
            weights = joined(made_from[it] if it in made_from else self._stored(it, node) for it in names)
            if node.kind in ("Shape", "Size"):
                continue
            if node.has_subgraph or node.operator or not data.isdisjoint(node.inputs):
                data.update(node.outputs)
                found[node] = weights if _is_known(node, weights) else None
            elif weights != {}:
                made_from |= dict.fromkeys(node.outputs, weights)
        return found

    def _stored(self, name: str, user: GraphNode) -> Weights | None:
        if name not in self._constants:
            return {}
        if not (value := self._constants[name]):
            return None
        is_size = value.element in (INT64, BOOL) or (value.element == INT32 and user.kind != "DequantizeLinear")
        count = 0 if is_size or not value.shape else cell_count(value.shape)
        return None if count is None else {name: count} if count else {}


def _is_known(node: GraphNode, weights: Weights | None) -> bool:
    """A file may be saved without its weights, and a quantised operator mixes them with its scales."""
    is_opaque = node.has_subgraph or (node.operator and not isinstance(node.operator, Windowed))
    return not (is_opaque or node.kind.startswith(("QLinear", "QGemm")) or (node.kind in _NEED_WEIGHTS and not weights))
