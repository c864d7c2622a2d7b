"""Small .tflite files, built with LiteRT's own schema, and its interpreter with each set of kernels."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

KERNELS = {
    "reference": OpResolverType.BUILTIN_REF,
    "optimized": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "xnnpack": OpResolverType.AUTO,
}


def tensor(shape, dtype, scale=1.0, zero_point=0, buffer=0):
    made = schema.TensorT(shape=list(shape), type=getattr(schema.TensorType, dtype.upper()), buffer=buffer)
    if dtype in ("int8", "uint8", "int16"):
        made.quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[zero_point])
    return made


def one_operator(name, options, inputs, output, constant=()):
    """A model of one operator. `constant` is its last input, as int32, if it has one."""
    tensors = [*inputs, *[tensor([len(constant)], "int32", buffer=1)] * bool(constant), output]
    kind, code = type(options).__name__.removesuffix("T"), getattr(schema.BuiltinOperator, name)
    last = len(tensors) - 1
    operator = schema.OperatorT(0, list(range(last)), [last], getattr(schema.BuiltinOptions, kind), options)
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code)],
        subgraphs=[schema.SubGraphT(tensors, list(range(len(inputs))), [last], [operator])],
        buffers=[schema.BufferT(), schema.BufferT(np.array(constant, "int32").view("uint8"))],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def pool(name, shape, dtype, **args):
    """A model of one pool, from the arguments as poolscope names them."""
    scale, zero_point = args.get("scale", 1.0), args.get("zero_point", 0)
    x = tensor(shape, dtype, scale, zero_point)
    y = tensor([1], dtype, args.get("output_scale", scale), args.get("output_zero_point", zero_point))
    if "POOL" not in name:
        options = schema.ReducerOptionsT(args.get("keepdims", False))
        return one_operator(name, options, [x], y, list(range(1, len(shape) - 1)))
    options = schema.Pool2DOptionsT(
        getattr(schema.Padding, args["padding"]),
        *(args[name] for name in ("stride_w", "stride_h", "filter_width", "filter_height")),
        getattr(schema.ActivationFunctionType, args.get("fused_activation_function", "NONE")),
    )
    return one_operator(name, options, [x], y)


def run(model, *arrays, kernels="reference"):
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=KERNELS[kernels], num_threads=1)
    interpreter.allocate_tensors()
    for given, array in zip(interpreter.get_input_details(), arrays, strict=True):
        if array.size:
            interpreter.set_tensor(given["index"], array)
    interpreter.invoke()
    output = interpreter.get_output_details()[0]
    return interpreter.get_tensor(output["index"]) if all(output["shape"]) else np.zeros(output["shape"])
