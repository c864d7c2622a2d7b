"""The functions of `torch` and `torch.nn.functional` that take tensors. Most are a tensor's methods too."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from poolscope.errors import SpecError, quote
from poolscope.frameworks.torch.constants import constants_of
from poolscope.frameworks.torch.functions import RULES, fractional, own_names
from poolscope.frameworks.torch.reader import READER
from poolscope.inputs import integer, integers
from poolscope.models import operators
from poolscope.models.constants import with_constants
from poolscope.models.tensors import Tensor
from poolscope.ops.arguments import bind
from poolscope.ops.operator import Operator
from poolscope.ops.windowed import Windowed
from poolscope.reading.python.layered.calls import (
    applied,
    class_of,
    numbers,
    overwritten,
    plain,
    typed,
)
from poolscope.reading.python.layered.functions import (
    combined,
    even_sizes,
    pieces,
    size_along,
    unary,
    unbind,
    with_indices,
)
from poolscope.reading.python.layered.values import COMPARISONS, of_all, result_type, unique
from poolscope.reading.python.records import NAMED_TUPLE
from poolscope.reading.python.tensors import Recorder, Symbol, leaves
from poolscope.reading.python.values import Class

FRACTIONAL = "A fractional pool draws its windows at random, so only its shape is followed, and not the cells it reads."
_PAIR = Class("return_types", [NAMED_TUPLE], fields=("values", "indices"))
_WEIGHTS = ("weight", "bias", "indices")
_UNARY = """
    sin cos tan asin acos atan sinh cosh erf sign floor ceil round reciprocal log2 log10 log1p expm1 exp2 fliplr flipud
    tril triu nan_to_num bernoulli gumbel_softmax contiguous
    isnan isinf isfinite logical_not invert scatter scatter_add fill zero normal uniform trunc frac
    log exp sqrt neg abs absolute negative asinh acosh atanh arcsin arccos arctan erfc erfinv lgamma digamma logit
    sinc sgn deg2rad rad2deg bitwise_not real imag angle conj index_add index_copy index_fill masked_scatter renorm
"""
_OPTIONS = """
    inplace p training train dtype negative_slope alpha beta k size threshold value min_val max_val lower upper lambd
    eps approximate memory_format running_mean running_var weight bias use_input_stats momentum _stacklevel
"""
"""The keywords, of one function or another, that change no shape."""
_BINARY = f"""
    {COMPARISONS} floordiv floor_divide true_divide divide mod remainder fmod atan2 and or xor logical_and logical_or
    logical_xor bitwise_and bitwise_or bitwise_xor masked_fill addcmul addcdiv copy fmax fmin hypot logaddexp complex
    polar
"""


def from_table(callee: str, named: Mapping[str, Any]) -> Operator:
    """The operator of a row of the reader's table. A model repeats its layers, and is followed at many sizes."""
    arguments = tuple(named.items())
    try:
        hash(arguments)
    except TypeError:
        return READER.operator(callee, (), named)
    return _remembered(callee, arguments, repr(arguments))


@lru_cache(maxsize=1024)
def _remembered(callee: str, arguments: tuple[tuple[str, Any], ...], printed: str) -> Operator:
    """`printed` tells 2 from 2.0, which are equal."""
    return READER.operator(callee, (), dict(arguments))


def _input(run: Recorder, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
    """The arguments by position, which begin with the input even if that is given by name."""
    if args:
        return args
    name = next((it for it in ("input", "tensors", "query", "theta") if it in keywords), None)
    return (keywords.pop(name),) if name else run.throw("TypeError", "a function is given no tensor")


def _listed(callee: str, run: Recorder, /, *args: Any, **keywords: Any) -> Any:
    """A function that the reader's table has."""
    x, *others = _input(run, args, keywords)
    name, signature = callee.rpartition(".")[2], READER.layers[callee]
    is_windowed = issubclass(signature.family, Windowed)
    given = dict(zip(signature.positions, others, strict=False)) | own_names(keywords)

    def read() -> Operator:
        named = bind(name, signature.positions, others, keywords) if is_windowed else given
        needed = {key: it for key, it in named.items() if (is_windowed or key in signature.positions) and key != "bias"}
        op = from_table(callee, {key: (plain if key in _WEIGHTS else numbers)(run, it) for key, it in needed.items()})
        if isinstance(bias := named.get("bias"), Symbol) and run.shape(bias) != (
            wanted := op.args.get("out_channels"),
        ):
            raise SpecError(f"It gives {wanted} channels, but its bias is {run.shape(bias)}.", cause="channels")
        if not is_windowed and (strange := named.keys() - {*signature.positions, *_OPTIONS.split()}):
            run.give_up(f"poolscope knows no argument {quote(min(strange))} of {name}.")
        return with_constants(op, constants_of(name, [x, *others], keywords))

    output = applied(run, name, read, [x, *(given[key] for key in ("indices",) if key in given)])
    overwritten(x, output, given.get("inplace"))
    return with_indices(run, output) if run.truth(given.get("return_indices", False)) else output


def _ruled(rule: str, run: Recorder, /, *args: Any, **keywords: Any) -> Any:
    args, name = _input(run, args, keywords), rule.rpartition(".")[2]
    keywords = {key: it for key, it in own_names(keywords).items() if key not in ("dtype", "dropout_p", "eps")}
    if name in ("cat", "concat", "concatenate", "stack"):
        # torch skips a tensor that has one axis and no cells.
        if isinstance(args[0], Symbol):
            run.throw("TypeError", f"{name} takes a list of tensors, and not one", is_certain=True)
        given = run.items(args[0])
        args = ([it for it in given if name == "stack" or not _is_empty(it)] or given, *args[1:])
    tensors = list(leaves(args[1:] if name == "einsum" else args[0]))
    rest = [] if name == "einsum" else [it for it in leaves([args[1:], keywords]) if isinstance(it, Symbol)]
    # A size may be a number that a tensor holds.
    takes_sizes = name in ("view", "reshape", "expand", "repeat", "narrow", "repeat_interleave", "topk", "affine_grid")
    convert = numbers if takes_sizes else plain

    def read() -> Operator:
        given = plain(run, args[0]), *convert(run, args[1:])
        return run.computed(partial(_by_rule, rule), given, convert(run, keywords))  # type: ignore[no-any-return]

    if not tensors:
        run.throw("RuntimeError", f"{name} is given no tensor")
    output = applied(run, name, read, [*tensors, *([] if takes_sizes else rest)])
    if name in ("std_mean", "var_mean"):
        return output, run.beside(output)
    if name in ("topk", "sort", "cummax", "cummin") or (
        name in ("max", "min", "median") and not rest and (args[1:] or "dim" in keywords)
    ):
        return _pair(run, output)
    is_whole = (*args[1:], *keywords.values()) in ((), (0,) if name == "cumsum" else ())
    dtype = result_type(name, [output, *([0] if name in ("sum", "prod", "cumsum") else [])])  # These count truths.
    return typed(output, dtype, of_all(run, name, tensors[0]) if is_whole else None)


def _is_empty(x: Any) -> bool:
    return isinstance(x, Symbol) and isinstance(x.now.tensor, Tensor) and x.now.tensor.shape == (0,)


def _by_rule(rule: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> Operator:
    try:
        return RULES[rule](*args, **keywords)
    except SpecError as error:
        return operators.refusal(error)


def _pair(run: Recorder, output: Symbol) -> Any:
    return run.call(_PAIR, *with_indices(run, output))


def _unary(name: str, run: Recorder, /, *args: Any, **keywords: Any) -> Any:
    return unary(name, run, *_input(run, args, keywords), *keywords.values())


def broadcast(name: str, run: Recorder, /, *args: Any, is_in_place: bool = False, **keywords: Any) -> Symbol:
    """Tensors and numbers that are combined cell by cell."""
    operands = [*_input(run, args, keywords), *(keywords[key] for key in ("other", "mask") if key in keywords)]
    return combined(name, run, *operands, is_in_place=is_in_place, options=keywords)


def _clamp(run: Recorder, /, *args: Any, **keywords: Any) -> Symbol:
    x, *bounds = (*_input(run, args, keywords), *keywords.values())
    return applied(run, "clamp", operators.Broadcast, [x, *(it for it in bounds if isinstance(it, Symbol))])


def _split(run: Recorder, x: Any, split_size_or_sections: Any = None, dim: Any = 0, split_size: Any = None) -> Any:
    sizes, dim = numbers(run, split_size or split_size_or_sections), numbers(run, dim)
    if not isinstance(sizes, tuple):
        sizes = even_sizes(run, size_along(run, x, dim), integer("split_size", sizes))
    return pieces(run, "split", run.as_symbol(class_of(run), x), dim, integers("split_size", sizes))


def _chunk(run: Recorder, x: Any, chunks: Any, dim: Any = 0) -> Any:
    size = size_along(run, x, dim := numbers(run, dim))
    return pieces(run, "chunk", x, dim, even_sizes(run, size, -(-size // integer("chunks", numbers(run, chunks)))))


def _share(run: Recorder, x: Any, sections: Any, dim: Any = 0) -> Any:
    if not isinstance(sections := numbers(run, sections), int):
        run.give_up("It splits at a list of places.")
    each, spare = divmod(size_along(run, x, dim := numbers(run, dim)), sections)
    return pieces(run, "tensor_split", x, dim, [each + (place < spare) for place in run.items(range(sections))])


def _fractional(rank: int, run: Recorder, /, *args: Any, **keywords: Any) -> Any:
    name, order = f"fractional_max_pool{rank}d", ("input", "kernel_size", "output_size", "output_ratio")
    given = bind(name, (*order, "return_indices"), args, keywords)
    x, has_indices = given.pop("input"), given.pop("return_indices", False)
    run.assume(FRACTIONAL)
    output = applied(run, name, lambda: fractional(rank, run.shape(x), **numbers(run, given)), [x])
    return with_indices(run, output) if run.truth(has_indices) else output


def _with_own_names(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda run, /, *args, **keywords: function(run, *_input(run, args, keywords), **own_names(keywords))


def _row(callee: str) -> Callable[..., Any]:
    family, name = READER.layers[callee].family, callee.rpartition(".")[2]
    return partial(broadcast, name) if family is operators.Broadcast else partial(_listed, callee)


FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    **{callee.rpartition(".")[2]: _row(callee) for callee in READER.layers if callee.rpartition(".")[2].islower()},
    **{name: partial(_unary, name) for name in _UNARY.split()},
    **{name: partial(broadcast, name) for name in _BINARY.split()},
    **{name: partial(_ruled, name) for name in RULES},
    **dict.fromkeys(("clamp", "clip", "clamp_min", "clamp_max"), _clamp),
    "split": _with_own_names(_split),
    "split_with_sizes": _with_own_names(_split),
    **{f"fractional_max_pool{rank}d": partial(_fractional, rank) for rank in (2, 3)},
    "unique": unique,
    "chunk": _with_own_names(_chunk),
    "tensor_split": _with_own_names(_share),
    **{
        f"{pool}{n}d_with_indices": partial(_listed, f"{pool}{n}d", return_indices=True)
        for pool in ("max_pool", "adaptive_max_pool")
        for n in (1, 2, 3)
    },
    "unbind": _with_own_names(unbind),
    "upsample_bilinear": partial(_listed, "UpsamplingBilinear2d"),
    "upsample_nearest": partial(_listed, "interpolate"),
}
