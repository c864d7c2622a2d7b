"""A .tflite file as plain records: the tensors and the operators of its first subgraph. Weights are not read."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeVar

from poolscope.errors import SpecError
from poolscope.frameworks.litert.flatbuffer import File, Table
from poolscope.frameworks.litert.pools import ACTIVATIONS, PADDINGS
from poolscope.frameworks.litert.schema import OPERATORS, OPTIONS, TYPES
from poolscope.inputs import Shape
from poolscope.limits import MAX_LIST, MAX_RANK
from poolscope.models.forward import refuse_many_layers
from poolscope.reading.protobuf import Damaged

T = TypeVar("T")

_MODEL = "version operator_codes subgraphs description buffers metadata_buffer metadata signature_defs"
_TENSOR = "shape type buffer name quantization is_variable sparsity shape_signature has_rank"
_ENUMS = {"padding": list(PADDINGS), "fused_activation_function": list(ACTIVATIONS)}
_VERSION = 3


@dataclass(frozen=True)
class FileTensor:
    name: str
    """No other tensor has it."""
    shape: Shape | None
    dtype: str
    scale: float = 0
    """0 unless it is quantised."""
    zero_point: int = 0
    raw: bytes = b""
    """Its cells, if it is a small constant."""

    @property
    def integers(self) -> tuple[int, ...]:
        """Its cells, if it is a small constant that can hold sizes."""
        code = {"int32": "<i", "int64": "<q"}.get(self.dtype)
        is_whole = code and not len(self.raw) % struct.calcsize(code)
        return tuple(it for (it,) in struct.iter_unpack(code, self.raw)) if code and is_whole else ()


@dataclass(frozen=True)
class FileOperator:
    kind: str
    inputs: Sequence[FileTensor]
    """Without those that are left out."""
    outputs: Sequence[FileTensor]
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Subgraph:
    inputs: Sequence[FileTensor]
    outputs: Sequence[FileTensor]
    operators: Sequence[FileOperator]
    signatures: Mapping[str, int]
    """The subgraph of each of the file's entry points."""


def read_file(file: BinaryIO, name: str) -> Subgraph:
    try:
        return _subgraph(File(file))
    except Damaged:
        problem = f"{name} is not a whole LiteRT model: it is cut short, damaged, or of another kind."
        fix = "Copy or convert it again. From Git LFS, fetch the file and not its pointer."
        raise SpecError(problem, fix) from None


def _subgraph(file: File) -> Subgraph:
    if file.read(4, 4) != b"TFL3" or (model := Table(file, file.follow(0), _MODEL)).number("version", "I") != _VERSION:
        raise Damaged
    graph = _at(model.tables("subgraphs", "tensors inputs outputs operators"), 0)
    refuse_many_layers(graph.vector("operators", 4)[1])
    kinds = list(map(_kind, model.tables("operator_codes", "small_code custom_code version code")))
    buffers = list(map(_small_contents, model.tables("buffers", "data offset size")))
    by_name: dict[str, FileTensor] = {}
    for table in graph.tables("tensors", _TENSOR):
        # The converter joins the names of all that it fuses.
        name = table.text("name").partition(";")[0] or f"tensor {len(by_name)}"
        while name in by_name:
            name += f" ({len(by_name)})"
        by_name[name] = _tensor(table, name, buffers)
    tensors = list(by_name.values())

    def ends(table: Table) -> tuple[list[FileTensor], list[FileTensor]]:
        inputs, outputs = ([_at(tensors, i) for i in table.numbers(it, "i") if i != -1] for it in ("inputs", "outputs"))
        return inputs, outputs

    operators = []
    for table in graph.tables("operators", "opcode_index inputs outputs options_type options"):
        kind = _at(kinds, table.number("opcode_index", "I"))
        operators.append(FileOperator(kind, *ends(table), _options(table, OPTIONS.get(kind, ()))))
    signatures = model.tables("signature_defs", "inputs outputs key tag subgraph")
    return Subgraph(*ends(graph), operators, {it.text("key"): it.number("subgraph", "I") for it in signatures})


def _at(entries: Sequence[T], place: int) -> T:
    if not 0 <= place < len(entries):
        raise Damaged
    return entries[place]


def _kind(table: Table) -> str:
    # The first field was a byte, and ran out of numbers.
    code = max(table.number("small_code", "b"), table.number("code", "i"))
    kind = _at(OPERATORS, code) if code < len(OPERATORS) else f"operator {code}"
    return f"CUSTOM {table.text('custom_code')}" if kind == "CUSTOM" else kind


def _small_contents(buffer: Table) -> bytes:
    # In a file of more than 2 GB, the weights come after the FlatBuffer.
    offset = buffer.number("offset", "Q")
    start, length = (offset, buffer.number("size", "Q")) if offset > 1 else buffer.vector("data")
    buffer.file.check(start, length)
    return buffer.file.read(start, length) if length <= 8 * MAX_LIST else b""


def _tensor(table: Table, name: str, buffers: Sequence[bytes]) -> FileTensor:
    sizes = table.numbers("shape_signature", "i", MAX_RANK + 1) or table.numbers("shape", "i", MAX_RANK + 1)
    if len(sizes) > MAX_RANK or min(sizes, default=0) < -1:
        raise Damaged
    raw = _at(buffers, place) if (place := table.number("buffer", "I")) else b""
    is_ranked = sizes or raw or table.number("has_rank", "?")
    shape = tuple(None if size < 0 else size for size in sizes) if is_ranked else None
    quantization = table.table("quantization", "min max scale zero_point")
    scale, zero_point = (sum(quantization.numbers(*it, 1)) for it in (("scale", "f"), ("zero_point", "q")))
    return FileTensor(name, shape, dict(enumerate(TYPES)).get(table.number("type", "b"), ""), scale, zero_point, raw)


def _options(operator: Table, fields: Sequence[str]) -> dict[str, Any]:
    table = operator.table("options", " ".join(field.partition(":")[0] for field in fields))
    options: dict[str, Any] = {}
    for name, code, *default in (field.split(":") for field in fields):
        if code == "[i]":
            options[name] = list(table.numbers(name, "i", MAX_LIST))
        else:
            value = table.number(name, code, *map(int, default))
            options[name] = _at(_ENUMS[name], value) if name in _ENUMS else value
    return options
