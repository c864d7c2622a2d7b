"""A whole model. Its operators are put in ONNX's terms, and followed as an ONNX graph is.

Its convolutions have their channels last, and so are those of Keras.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

from poolscope.errors import SpecError, quote, short_listing
from poolscope.frameworks.keras import convolutions, resizing
from poolscope.frameworks.litert import FRAMEWORK
from poolscope.frameworks.litert.file import FileOperator, FileTensor, read_file
from poolscope.frameworks.litert.idioms import rejoined
from poolscope.frameworks.litert.pools import are_spatial, quantisation
from poolscope.frameworks.litert.rules import RULES
from poolscope.frameworks.onnx.graph import OnnxGraph
from poolscope.frameworks.onnx.nodes import GraphNode, Saved
from poolscope.frameworks.onnx.opsets import NEWEST_OPSET
from poolscope.frameworks.onnx.values import Declared, Value, element_named
from poolscope.geometry.numbers import finite_range, is_integer
from poolscope.models import operators
from poolscope.models.forward import Model
from poolscope.ops.operator import Operator

_FIX = "Convert the model again."
_ALIKE = """
    ADD:Add SUB:Sub MUL:Mul DIV:Div POW:Pow MAXIMUM:Max MINIMUM:Min ADD_N:Sum SQUARED_DIFFERENCE:BitShift FLOOR_MOD:Mod
    EQUAL:Equal NOT_EQUAL:Xor LESS:Less GREATER:Greater LESS_EQUAL:LessOrEqual GREATER_EQUAL:GreaterOrEqual
    LOGICAL_AND:And LOGICAL_OR:Or LOGICAL_NOT:Not SELECT_V2:Where FLOOR:Floor CEIL:Ceil ROUND:Round SQRT:Sqrt ABS:Abs
    NEG:Neg LEAKY_RELU:LeakyRelu CONCATENATION:Concat SQUEEZE:Squeeze EXPAND_DIMS:Unsqueeze TILE:Tile RANGE:Range
    SHAPE:Shape BROADCAST_TO:Expand GATHER_ND:GatherND TOPK_V2:TopK BATCH_MATMUL:Gemm MEAN:ReduceMean SUM:ReduceSum
    REDUCE_MAX:ReduceMax REDUCE_MIN:ReduceMin REDUCE_PROD:ReduceProd REDUCE_ANY:ReduceMax REDUCE_ALL:ReduceMin
    STRIDED_SLICE:Index SLICE:Index UNPACK:Index GATHER:Gather PAD:Pad PADV2:Pad MIRROR_PAD:Pad
"""
_KINDS = {word.partition(":")[0]: word.partition(":")[2] for word in _ALIKE.split()}
"""ONNX's name for each that has the same inputs, or at least the same shape rule."""
_CELL_BY_CELL = """
    RELU RELU6 PRELU ELU GELU TANH HARD_SWISH SOFTMAX LOG_SOFTMAX EXP LOG SIN COS RSQRT SQUARE SIGN ZEROS_LIKE SIGN_BIT
    LOGISTIC:sigmoid RELU_N1_TO_1:clip RELU_0_TO_1:clip L2_NORMALIZATION:unit_norm LOCAL_RESPONSE_NORMALIZATION:lrn
    QUANTIZE:cast DEQUANTIZE:cast FAKE_QUANT:cast DENSIFY:cast
"""
_FUNCTIONS = {word.partition(":")[0]: word.rpartition(":")[2].lower() for word in _CELL_BY_CELL.split()}
"""What the frameworks call each."""
_ELEMENTS = {"float32": "float", "float64": "double"}
_RANGE = "saturation"
"""What an output does whose quantised range starts at 0. That may stand for a ReLU, or only fit the data."""
_NAMED = 4


def read_model(file: BinaryIO, name: str) -> Model:
    graph = read_file(file, name)
    saved = Saved(to_show_values="Give the model that it was converted from.", to_check=_FIX, is_optimised=True)
    saved.inputs = {it.name: _declared(it) for it in graph.inputs}
    saved.outputs = [it.name for it in graph.outputs]
    saved.stated = {it.name: _declared(it) for op in graph.operators for it in op.outputs}
    for op in rejoined(graph.operators, graph.outputs):
        stored = (it for it in op.inputs if it.name not in saved.stated and it.name not in saved.inputs)
        saved.weights |= {it.name: _constant(it) for it in stored}
        saved.nodes += _translated(op)
    if not (saved.nodes and saved.inputs and saved.outputs):
        raise SpecError(f"{name} has no operator between an input and an output.", _FIX)
    model = OnnxGraph(saved, name)
    model.usual_shape = (1, 224, 224, 3)
    if others := [quote(key) for key, place in graph.signatures.items() if place]:
        model.which = f"Only the file's first subgraph is read, and not that of {short_listing(others, _NAMED, 'or')}."
    return model


def _declared(tensor: FileTensor) -> Declared:
    return Declared(tensor.shape, element_named(_ELEMENTS.get(tensor.dtype, tensor.dtype)))


def _constant(tensor: FileTensor) -> Value | None:
    """A quantised one holds floats, and their values only roughly."""
    if tensor.shape is None:
        return None
    if tensor.scale:
        return Value.stored(tensor.shape, element_named("float"))
    return Value.packed(tensor.shape, _declared(tensor).element, tensor.raw)


def _translated(op: FileOperator) -> list[GraphNode]:
    inputs, outputs = ([it.name for it in tensors] for tensors in (op.inputs, op.outputs))
    node = GraphNode(op.kind, inputs, outputs, op.options, NEWEST_OPSET, title=op.kind)
    try:
        return list(_nodes(op, node)) if inputs and outputs else [replace(node, domain=FRAMEWORK.name)] * bool(outputs)
    except SpecError as error:
        return [replace(node, operator=operators.refusal(error))]
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        return [replace(node, operator=operators.Unsupported("Its inputs are not those of its kind.", _FIX))]


def _nodes(op: FileOperator, node: GraphNode) -> Iterator[GraphNode]:
    def as_onnx(kind: str, *inputs: FileTensor, **attributes: Any) -> GraphNode:
        names, named = [it.name for it in inputs], {**op.options, **attributes}
        return replace(node, op_type=kind, inputs=names, attributes=named, rule=RULES.get(op.kind))

    (x, *others), y, activation = op.inputs, op.outputs[0], _activation(op)
    match op.kind, others:
        case "MAX_POOL_2D" | "AVERAGE_POOL_2D" | "L2_POOL_2D", []:
            yield replace(node, operator=_pool(op))
        case "MEAN" | "REDUCE_MAX", [axes] if are_spatial(axes.integers, len(x.shape or ())):
            yield replace(node, inputs=[x.name], operator=_pool(op))
        case "CONV_2D" | "DEPTHWISE_CONV_2D" | "CONV_3D", [weights, *_] if not _has_both_steps(op):
            convolution, channels = _convolution(op, weights)
            yield replace(node, op_type="Conv", operator=convolution.applying(activation), built_channels=channels)
        case "TRANSPOSE_CONV", [weights, cells, *bias]:
            yield as_onnx("ConvTranspose", cells, weights, x, *bias, activation=activation)
        case "FULLY_CONNECTED", [weights, *_]:
            if not op.options["keep_num_dims"] and len(x.shape or ()) != 2:
                flatten = as_onnx("Reshape", x, shape=[-1, (weights.shape or ())[1]])
                x = replace(x, name=f"{y.name} (rows)")
                yield replace(flatten, outputs=[x.name], title="RESHAPE", rule=None)
            yield as_onnx("Gemm", x, *others, activation=activation)
        case "RESHAPE", _:
            # An old file has the new shape among its options.
            sizes = [it for it in others if not op.options["shape"] or len(it.shape or ()) == 1]
            yield as_onnx("Reshape", x, *sizes, allowzero=1)
        case "TILE", [] if factors := op.options.get("factors"):
            upsampling = getattr(resizing, f"UpSampling{len(factors)}D")
            yield replace(node, operator=upsampling(factors if factors[1:] else factors[0]))
        case "PACK", _:
            parts = [replace(it, name=f"{y.name} (part {i})") for i, it in enumerate(op.inputs)]
            for whole, part in zip(op.inputs, parts, strict=True):
                yield replace(as_onnx("Unsqueeze", whole, axes=[op.options["axis"]]), outputs=[part.name])
            yield as_onnx("Concat", *parts)
        case "SPLIT", [cells]:
            yield as_onnx("Split", cells, axis=x.integers[0])
        case "SPLIT_V", [sizes, axis]:
            yield as_onnx("Split", x, sizes, axis=axis.integers[0], takes_rest=True)
        case "FILL", [fill]:
            yield as_onnx("Expand", fill, x)
        case "EMBEDDING_LOOKUP", [table]:
            yield as_onnx("Gather", table, x)
        case "FLOOR_DIV", [divisor]:
            yield as_onnx("Div", x, divisor, floors=True)
        case "SELECT", [_, _]:
            yield as_onnx("Where", x, *others) if x.shape == y.shape else replace(node, domain=FRAMEWORK.name)
        case "CAST", []:
            yield as_onnx("Cast", x, to=_declared(y).element)
        case kind, _ if kind in _FUNCTIONS:
            yield _cell_by_cell(node, _FUNCTIONS[kind])
        case kind, _ if kind in _KINDS and activation:
            yield replace(as_onnx(_KINDS[kind], x, *others), outputs=[before := f"{y.name} (before {activation})"])
            fused = replace(node, inputs=[before], title=activation.upper())
            yield _cell_by_cell(fused, activation)
        case kind, _ if kind in _KINDS or kind in RULES:
            yield as_onnx(_KINDS.get(kind, kind), x, *others)
        case _:
            yield replace(node, domain=FRAMEWORK.name)


def _cell_by_cell(node: GraphNode, function: str) -> GraphNode:
    op = operators.Keep().applying(function)
    return replace(node, op_type="CastLike" if function == "cast" else "Relu", rule=lambda _: op)


def _activation(op: FileOperator) -> str:
    """That which is fused into it. A converter drops one that the output's range does the work of."""
    fused, y = op.options.get("fused_activation_function"), op.outputs[0]
    if fused != "NONE":
        return _FUNCTIONS.get(fused or "", "")
    starts_at_zero = y.scale and is_integer(y.dtype) and y.zero_point == finite_range(y.dtype)[0]
    return _RANGE if starts_at_zero and op.kind not in ("CONCATENATION", "MUL") else ""


def _pool(op: FileOperator) -> Operator:
    family = FRAMEWORK.reader.operators[op.kind]
    scales = [(it.scale, it.zero_point) for it in (op.inputs[0], op.outputs[0]) if it.scale]
    return family(**op.options, **quantisation(family, *scales))


def _has_both_steps(op: FileOperator) -> bool:
    """A stride with a dilation, which LiteRT takes and Keras's layer does not."""
    strides, dilations = ({n for name, n in op.options.items() if word in name} for word in ("stride", "dilation"))
    return op.kind != "DEPTHWISE_CONV_2D" and min(max(strides), max(dilations)) > 1


def _convolution(op: FileOperator, weights: FileTensor) -> tuple[Operator, int | None]:
    """Keras's layer, and the channels that it takes."""
    shape: Any = weights.shape
    axes, channels = "dhw" if op.kind == "CONV_3D" else "hw", (op.inputs[0].shape or (None,))[-1]
    strides, dilations = ([op.options[f"{name}_{axis}"] for axis in axes] for name in ("stride", "dilation"))
    window = {"strides": strides, "dilation_rate": dilations, "padding": op.options["padding"].lower()}
    if op.kind == "CONV_3D":
        return convolutions.Conv3D(shape[4], shape[:3], **window), shape[3]
    if op.kind == "CONV_2D":
        groups = (channels or 0) // shape[3] or 1
        return convolutions.Conv2D(shape[0], shape[1:3], groups=groups, **window), groups * shape[3]
    multiplier = shape[3] // channels if channels else op.options["depth_multiplier"]
    return convolutions.DepthwiseConv2D(shape[1:3], depth_multiplier=multiplier, **window), shape[3] // multiplier
