"""A model as plain records, which is what every form of it is read into."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

from poolscope.errors import SpecError, quote
from poolscope.frameworks.onnx.values import Declared, Value
from poolscope.limits import MAX_NESTING
from poolscope.models.forward import SourceLine, refuse_many_layers
from poolscope.models.operators import Unsupported
from poolscope.ops.operator import Operator


class Reference(NamedTuple):
    """In a function, an attribute that its caller gives."""

    name: str


class Subgraph:
    """An attribute that is a graph. It is not read."""


@dataclass(frozen=True, eq=False)
class GraphNode:
    op_type: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Beside ONNX's own, OpenVINO's layers need two: a Div that `floors`, and a Split whose -1 `takes_rest`."""
    opset: int | None = None
    """That of its domain."""
    domain: str = ""
    overload: str = ""
    name: str = ""
    line: SourceLine | None = None
    title: str = ""
    """What a trace calls it, where that is not its kind."""
    operator: Operator | None = None
    """One that its reader has settled."""
    rule: Callable[[Any], Any] | None = None
    """Its reader's own, in place of one of `rules`. An `Index` is a slice of any sort that has one."""
    built_channels: int | None = None
    """Those that its weights are for, where its operator does not say."""

    @property
    def kind(self) -> str:
        return f"{self.domain}.{self.op_type}" if self.domain else self.op_type

    @property
    def has_subgraph(self) -> bool:
        return self.kind in ("If", "Loop", "Scan") or any(isinstance(it, Subgraph) for it in self.attributes.values())


class Function(NamedTuple):
    inputs: Sequence[str]
    outputs: Sequence[str]
    defaults: Mapping[str, Any]
    """For each of its attributes; `None` if it has none."""
    nodes: Sequence[GraphNode]


@dataclass
class Saved:
    nodes: list[GraphNode] = field(default_factory=list)
    inputs: dict[str, Declared] = field(default_factory=dict)
    """Old models list their weights here too."""
    outputs: list[str] = field(default_factory=list)
    weights: dict[str, Value | None] = field(default_factory=dict)
    """`None` for one whose shape is not shown."""
    stated: dict[str, Declared] = field(default_factory=dict)
    functions: dict[tuple[str, str], Function] = field(default_factory=dict)
    """By kind and overload."""
    is_checked: bool = False
    """Whether a stated shape that the trace does not give stops it. Runtimes pass over those of an ONNX file."""
    is_optimised: bool = False
    """As in a `ForwardPass`."""
    to_show_values: str = "Give the .onnx file, with its small tensors inside it."
    """The fix where the cells of a constant are needed, and are not there."""
    to_check: str = "Run onnx.checker on the model."
    """The fix where a node is malformed."""

    def inlined(self) -> Iterator[GraphNode]:
        """The nodes with the model's own functions written out, so that the pools inside them are seen."""
        seen, calls = count(1), count(1)

        def written_out(node: GraphNode, depth: int) -> Iterator[GraphNode]:
            refuse_many_layers(next(seen))
            if not (function := self.functions.get((node.kind, node.overload))):
                yield node
                return
            if depth == MAX_NESTING:
                raise SpecError(f"The model's functions call each other past poolscope's limit of {MAX_NESTING} deep.")
            for inner in _called(function, node, f"__{next(calls)}"):
                yield from written_out(inner, depth + 1)

        for node in self.nodes:
            yield from written_out(node, 0)


def _called(function: Function, call: GraphNode, suffix: str) -> Iterator[GraphNode]:
    names = dict.fromkeys(("", *function.inputs), "") | dict(zip(function.inputs, call.inputs, strict=False))
    names |= {own: name for own, name in zip(function.outputs, call.outputs, strict=False) if name}
    given = {**function.defaults, **call.attributes}
    for node in function.nodes:
        named = {key: given.get(it.name) if isinstance(it, Reference) else it for key, it in node.attributes.items()}
        wanted = {it.name for it in node.attributes.values() if isinstance(it, Reference)}
        if lost := sorted(wanted - given.keys()):
            problem = f"Its function's default for {quote(lost[0])} is not given, and onnx.printer leaves those out."
            node = replace(node, operator=Unsupported(problem, "Give the .onnx file."))
        yield replace(
            node,
            name=node.name and node.name + suffix,
            inputs=[names.get(name, name + suffix) for name in node.inputs],
            outputs=[names.get(name, name + suffix) for name in node.outputs],
            attributes={key: value for key, value in named.items() if value is not None},
        )


def own_domain(domain: str) -> str:
    """ONNX's own domain has three spellings, and is empty here."""
    return "" if domain in ("ai.onnx", "onnx") else domain
