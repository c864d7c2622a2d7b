"""The built-in functions, the methods of plain data, and what models use of other libraries for sizes."""

import itertools
import math
import re
import string
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial, reduce
from numbers import Integral, Number
from typing import Any

from poolscope.reading.python.arrays import ARRAYS, cast
from poolscope.reading.python.mappings import EASY_DICT
from poolscope.reading.python.records import NAMED_TUPLE, NAMESPACE, RECORDS
from poolscope.reading.python.runtime import Runtime
from poolscope.reading.python.values import (
    MISSING,
    OBJECTS,
    Class,
    Descriptor,
    External,
    Function,
    Instance,
    Native,
    Partial,
    Stream,
    Unknown,
    entries,
)
from poolscope.reading.python.versions import VERSIONS

Implementation = Callable[..., Any]


def _of_data(function: Callable[..., Any]) -> Implementation:
    """A function of Python's own that looks at all of its arguments, which must be plain data."""

    def apply(run: Runtime, /, *args: Any, **keywords: Any) -> Any:
        run.check_format("", run.data([args, keywords]))
        return function(*args, **keywords)

    return apply


def _of_items(function: Callable[..., Iterable[Any]]) -> Implementation:
    """A function of iterables that gives another, and does not look at their items."""

    def apply(run: Runtime, /, *iterables: Any, **keywords: Any) -> Stream:
        run.spend(len(iterables))
        return Stream(iter(function(*map(run.iterate, iterables), **run.data(keywords))))

    return apply


def ignore(run: Runtime, /, *args: Any, **keywords: Any) -> None:
    """A function that changes no shape, and whose result no one uses."""


def first(run: Runtime, value: Any, /, *args: Any, **keywords: Any) -> Any:
    """A function that gives back its first argument, or a method that gives back its instance."""
    return value


# Built-in functions.


def _number(kind: type) -> Implementation:
    def convert(run: Runtime, value: Any = 0) -> Any:
        special = run.method(run.known(value), f"__{kind.__name__}__")
        return _of_data(kind)(run, value) if special is MISSING else run.call(special)

    return convert


def _dict(run: Runtime, pairs: Any = (), /, **keywords: Any) -> dict[Any, Any]:
    pairs = entries(run.known(pairs))
    listed = (
        run.items(pairs) if not isinstance(run.known(pairs), dict) else [(key, pairs[key]) for key in run.items(pairs)]
    )
    return {run.data(key): value for key, value in map(run.items, listed)} | keywords


def _length(run: Runtime, value: Any) -> Any:
    return run.call(run.attribute(value, "__len__")) if isinstance(run.known(value), Instance) else len(value)


def _ordered(function: Callable[..., Any]) -> Implementation:
    def apply(run: Runtime, *values: Any, key: Any = None, **keywords: Any) -> Any:
        items = run.items(values[0]) if len(values) == 1 else list(values)
        return function(items, key=lambda it: run.data(it if key is None else run.call(key, it)), **keywords)

    return apply


def _fold(run: Runtime, function: Any, values: Any, *start: Any) -> Any:
    return reduce(partial(run.call, function), run.items(values), *start)


def _total(name: str, start: int) -> Implementation:
    return lambda run, values, start=start: reduce(partial(run.binary, name), run.items(values), start)


def _round(run: Runtime, value: Any, digits: Any = None) -> Any:
    return round(run.data(value), None if digits is None else max(-400, min(run.data(digits), 400)))


def _is_instance(run: Runtime, value: Any, kinds: Any) -> bool:
    run.known(value)
    if isinstance(kinds, tuple):
        run.spend(len(kinds))
        return any(_is_instance(run, value, kind) for kind in kinds)
    if (
        isinstance(kinds, External)
        and kinds.is_imported
        and not (isinstance(value, Instance) and value.cls.unknown_base)
    ):
        # Whatever is known is plain data or of a class that is known, and this is no base of those.
        return run.known(kinds) if kinds.path.startswith(("collections.", "typing.", "numbers.", "types.")) else False
    if isinstance(run.known(kinds), Class):
        return kinds is BUILTINS["object"] or (isinstance(value, Instance) and value.is_a(kinds))
    if isinstance(value, Instance) and value.is_a(NAMED_TUPLE):
        return isinstance((), kinds.instances)
    if kinds.instances is Iterable and isinstance(value, Instance | Stream):
        return isinstance(value, Stream) or value.cls.find("__iter__") is not MISSING
    return isinstance(entries(value), kinds.instances)


def _is_subclass(run: Runtime, cls: Any, kinds: Any) -> bool:
    if not isinstance(run.known(cls), Class):
        run.give_up(f"It asks for the bases of {run.describe(cls)}.")
    return _is_instance(run, Instance(cls, run.line), kinds)


_NONE_TYPE = Native("NoneType", lambda run: None, type(None))


def _type(run: Runtime, value: Any) -> Any:
    if isinstance(run.known(value), Instance):
        return value.cls
    if value is None:
        return _NONE_TYPE
    return BUILTINS.get(type(value).__name__) or run.give_up(f"It asks for the type of {run.describe(value)}.")


def _has_attribute(run: Runtime, value: Any, name: Any) -> bool:
    absent = object()
    found = run.attribute(value, str(run.data(name)), absent)
    if found is absent and not isinstance(value, OBJECTS):
        return name in dir(type(value))
    return (run.known(found) if isinstance(found, External) else found) is not absent


def _next(run: Runtime, values: Any, *default: Any) -> Any:
    # A library gives a list where the real one gives a generator.
    if not isinstance(run.known(values), Stream | list):
        run.give_up("It takes the next item of something that is not followed.")
    return next(run.iterate(values), *default)


def _is_callable(run: Runtime, value: Any) -> bool:
    is_function = isinstance(run.known(value), Function | Native | Partial | Class)
    return is_function or run.method(value, "__call__") is not MISSING


_TYPES: dict[type, Implementation] = {
    int: _number(int),
    float: _number(float),
    str: _of_data(str),
    range: _of_data(range),
    slice: _of_data(slice),
    bool: lambda run, value=False: run.truth(value),
    list: lambda run, values=(): run.items(values),
    tuple: lambda run, values=(): tuple(run.items(values)),
    set: lambda run, values=(): set(run.data(run.items(values))),
    dict: _dict,
}
_FUNCTIONS: dict[str, Implementation] = {
    "len": _length,
    "abs": lambda run, value: run.unary("abs", value),
    "pow": lambda run, base, power: run.binary("pow", base, power),
    "divmod": _of_data(divmod),
    "chr": _of_data(chr),
    "ord": _of_data(ord),
    "round": _round,
    "sum": _total("add", 0),
    "min": _ordered(min),
    "max": _ordered(max),
    "sorted": _ordered(sorted),
    "any": lambda run, values: any(map(run.truth, run.iterate(values))),
    "all": lambda run, values: all(map(run.truth, run.iterate(values))),
    "zip": _of_items(zip),
    "reversed": lambda run, values: Stream(reversed(run.items(values))),
    "enumerate": lambda run, values, start=0: Stream(enumerate(run.iterate(values), run.data(start))),
    "map": lambda run, function, *lists: Stream(map(partial(run.call, function), *map(run.iterate, lists))),
    "filter": lambda run, test, values: Stream(
        filter(lambda it: run.truth(run.call(test, it) if test else it), run.iterate(values))
    ),
    "iter": lambda run, values: values if isinstance(values, Stream) else Stream(run.iterate(values)),
    "next": _next,
    "isinstance": _is_instance,
    "issubclass": _is_subclass,
    "callable": _is_callable,
    "getattr": lambda run, value, name, *default: run.attribute(value, str(run.data(name)), *default),
    "setattr": lambda run, target, name, value: run.set_attribute(target, str(run.data(name)), value),
    "delattr": lambda run, target, name: run.delete_attribute(target, name),
    "hasattr": _has_attribute,
    "vars": lambda run, value: run.attribute(value, "__dict__"),
    "print": ignore,
    **{
        kind: partial(lambda kind, _, it: Descriptor(kind, it), kind)
        for kind in ("staticmethod", "classmethod", "property")
    },
}
BUILTINS: Mapping[str, Any] = {
    **{kind.__name__: Native(kind.__name__, make, kind) for kind, make in _TYPES.items()},
    **{name: Native(name, function) for name, function in _FUNCTIONS.items()},
    "type": Native("type", _type, Class),
    "object": Class("object"),
    "xrange": Native("range", _TYPES[range]),
    "Ellipsis": ...,
}


# The methods of plain data.


def _format(run: Runtime, template: str, /, *args: Any, **keywords: Any) -> str:
    fields = [(name, spec) for _, name, spec, _ in string.Formatter().parse(template) if name is not None]
    if any("." in name or "[" in name or "{" in (spec or "") for name, spec in fields):
        run.give_up("It formats a part of a value.")
    for _ in fields:
        run.check_format(template, run.data([args, keywords]))
    return template.format(*args, **keywords)


def _join(run: Runtime, between: str, parts: Any) -> str:
    texts = run.data(run.items(parts))
    run.make_room(sum(len(between) + len(text) for text in texts))
    return between.join(texts)


def _replace(run: Runtime, text: str, old: Any, new: Any, *count: Any) -> str:
    run.make_room(len(text) + text.count(run.data(old)) * len(run.data(new)))
    return text.replace(old, new, *run.data(count))


def _extend(run: Runtime, target: list[Any], values: Any) -> None:
    added = run.items(values)
    run.make_room(len(target) + len(added))
    target.extend(added)


def _keyed(method: Callable[..., Any]) -> Implementation:
    """A method that looks at its first argument, and only keeps or gives back the others."""
    return lambda run, target, *args: method(target, *run.data(args[:1]), *args[1:])


def _searching(method: Callable[..., Any]) -> Implementation:
    return lambda run, *args: method(*run.data(args))


def _of_scalar(name: str, run: Runtime, number: Any, *dtype: Any) -> Any:
    """NumPy's functions give plain numbers here."""
    run.assume(f"A number whose {name}() is called is assumed to be NumPy's.")
    return cast(run, number, *dtype) if dtype else number


_TEXT_METHODS = """
    lower upper strip lstrip rstrip split rsplit partition rpartition startswith endswith isdigit isalpha isnumeric find
    rfind index count isalnum isupper islower title capitalize removeprefix removesuffix
"""
METHODS: Mapping[tuple[type, str], Implementation] = {
    **{(str, name): _of_data(getattr(str, name)) for name in _TEXT_METHODS.split()},
    **{(kind, name): _searching(getattr(kind, name)) for kind in (list, tuple) for name in ("index", "count")},
    **{(list, name): _keyed(getattr(list, name)) for name in ("insert", "pop", "clear")},
    **{(dict, name): _keyed(getattr(dict, name)) for name in ("get", "pop", "setdefault", "clear")},
    (tuple, "numel"): _total("mul", 1),  # A tensor's shape is a tuple.
    (tuple, "as_list"): _TYPES[list],
    (str, "format"): _format,
    (str, "join"): _join,
    (str, "replace"): _replace,
    (list, "append"): lambda run, target, value: target.append(value),
    (list, "extend"): _extend,
    (list, "remove"): _searching(list.remove),
    (list, "reverse"): lambda run, target: target.__setitem__(slice(None), run.items(target)[::-1]),
    (list, "sort"): lambda run, target, **how: target.__setitem__(slice(None), _ordered(sorted)(run, target, **how)),
    (list, "copy"): _TYPES[list],
    (dict, "copy"): _dict,
    (dict, "update"): lambda run, target, *args, **keywords: target.update(_dict(run, *args, **keywords)),
    (dict, "keys"): lambda run, target: run.view(target, target.keys()),
    (dict, "values"): lambda run, target: run.view(target, target.values()),
    (dict, "items"): lambda run, target: run.view(target, target.items()),
    (set, "add"): _keyed(set.add),
    **{(kind, "astype"): partial(_of_scalar, "astype") for kind in (int, float)},
    **{(kind, "item"): partial(_of_scalar, "item") for kind in (int, float)},
    (float, "is_integer"): _of_data(float.is_integer),
}
_CHANGING = """
    append extend insert pop popitem remove clear reverse sort update setdefault add add_module register_module discard
    difference_update intersection_update symmetric_difference_update move_to_end __setitem__ __delitem__ __iadd__
"""
RESHAPING = ("squeeze_", "unsqueeze_", "transpose_", "t_", "resize_", "resize_as_")
"""The methods that give a tensor another shape in place."""
CHANGING = frozenset(_CHANGING.split())
"""The methods that change a list, a dict, a set or a container of layers."""
CHANGING_THE_FIRST = ("setattr", "delattr", "setitem", "delitem", "shuffle", "heappush", "heappop", "heapify", "insort")
"""The functions of Python's library that change their first argument. Any other from elsewhere is taken not to."""


# Other libraries.


def _deep_copy(run: Runtime, value: Any, copies: dict[int, Any] | None = None) -> Any:
    copies = {} if copies is None else copies
    run.spend(1)
    if isinstance(value, Unknown | External):
        return value
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(run.known(value), Instance) and value.can_change:
        twin = copies[id(value)] = Instance(value.cls, value.line)
        twin.attributes, twin.state = (_deep_copy(run, it, copies) for it in (value.attributes, value.state))
        run.instances.append(twin)
        return twin
    if getattr(value, "is_weight", False):
        copies[id(value)] = copy(value)  # The two no longer share it.
    elif isinstance(value, dict):
        copies[id(value)] = {key: _deep_copy(run, entry, copies) for key, entry in value.items()}
    elif isinstance(value, list | tuple | set):
        copies[id(value)] = type(value)(_deep_copy(run, it, copies) for it in value)
    return copies.get(id(value), value)


def _shallow_copy(run: Runtime, value: Any) -> Any:
    if isinstance(run.known(value), list | dict | set):
        run.make_room(len(value))
        return value.copy()
    if not (isinstance(value, Instance) and value.can_change):
        return value
    if any(it.line is None and it.attributes for it in value.cls.ancestry):
        run.give_up(f"It copies {run.describe(value)}, and shares its parts.")
    return Instance(value.cls, value.line, dict(value.attributes))


def _split(run: Runtime, pattern: Any, text: Any) -> list[Any]:
    """Only with a pattern that cannot take long: a few repeats, none of them of a group."""
    repeats = re.findall(r"[*+?|]", run.data(pattern))
    if len(repeats) > 3 or re.search(r"\)[*+?]|\{", pattern) or max(len(pattern), len(run.data(text))) > 40:
        run.give_up("It splits by a pattern that is not followed.")
    try:
        return re.split(pattern, text)
    except re.error as error:
        run.throw("error", str(error))


def _product(run: Runtime, *lists: Any) -> Stream:
    factors = list(map(run.items, lists))
    run.make_room(math.prod(map(len, factors)) * len(factors))
    return Stream(itertools.product(*factors))


def _accumulate(run: Runtime, values: Any) -> Iterator[Any]:
    return itertools.accumulate(run.items(values), partial(run.binary, "add"))


def _lru_cache(run: Runtime, maxsize: Any = 128, typed: Any = False) -> Any:
    if isinstance(maxsize, Function):
        return _cached(128, run, maxsize)
    return Native("cache", partial(_cached, run.data(maxsize)))


def _cached(size: int | None, run: Runtime, function: Any) -> Function:
    if not isinstance(run.known(function), Function):
        run.give_up(f"It caches {run.describe(function)}.")
    run.caches.append({})
    return replace(function, cache=run.caches[-1], cache_size=size)  # type: ignore[no-any-return]


def _is_kind(kind: type, run: Runtime, value: Any) -> bool:
    if isinstance(run.known(value), Native):
        run.give_up(f"It asks what kind of object {value.name} is.")
    return isinstance(value, kind)


def _abstract(name: str, kinds: Any) -> dict[str, Native]:
    def refuse(run: Runtime, /, *args: Any) -> None:
        run.give_up(f"{name} is abstract.")

    modules = ("numbers",) if kinds in (Number, Integral) else ("collections", "collections.abc", "typing")
    return {f"{module}.{name}": Native(name, refuse, kinds) for module in modules}


_MATHS = (
    "ceil",
    "floor",
    "sqrt",
    "log",
    "log2",
    "log10",
    "exp",
    "pow",
    "gcd",
    "trunc",
    "fabs",
    "sin",
    "cos",
    "isqrt",
    "tan",
    "tanh",
    "isnan",
    "isinf",
    "radians",
    "modf",
)
_OTHERS: dict[str, Implementation] = {
    **{f"math.{name}": _of_data(getattr(math, name)) for name in _MATHS},
    "math.prod": _total("mul", 1),
    **{
        f"operator.{name}": partial(lambda name, run, a, b: run.binary(name, a, b), name)
        for name in ("add", "sub", "mul", "floordiv")
    },
    "functools.partial": lambda run, function, /, *args, **keywords: Partial(function, args, keywords),
    "functools.reduce": _fold,
    "functools.wraps": lambda run, wrapped: Native("wraps", first),
    "functools.lru_cache": _lru_cache,
    "functools.cache": partial(_cached, None),
    "functools.cached_property": lambda run, function: Descriptor("cached_property", function),
    "itertools.chain": _of_items(itertools.chain),
    "itertools.islice": lambda run, values, *ends: Stream(itertools.islice(run.iterate(values), *run.data(ends))),
    "itertools.count": lambda run, start=0, step=1: Stream(itertools.count(*run.data((start, step)))),
    "itertools.cycle": lambda run, values: Stream(itertools.cycle(run.items(values))),
    "itertools.zip_longest": _of_items(itertools.zip_longest),
    "inspect.isfunction": partial(_is_kind, Function),
    "inspect.isclass": partial(_is_kind, Class),
    "itertools.product": _product,
    "itertools.pairwise": _of_items(itertools.pairwise),
    "itertools.accumulate": lambda run, values: Stream(_accumulate(run, values)),
    "itertools.repeat": lambda run, value, times: run.binary("mul", [value], times),
    "copy.copy": _shallow_copy,
    "copy.deepcopy": lambda run, value: _deep_copy(run, value),
    "re.split": _split,
    "typing.cast": lambda run, kind, value: value,
    "abc.abstractmethod": first,
    "warnings.warn": ignore,
}


def _signature(run: Runtime, function: Any) -> Instance:
    """Code for several releases of a library asks which arguments it has."""
    found = function.function if isinstance(run.known(function), Partial) and len(function.args) == 1 else function
    if not (isinstance(found, Native) and found.parameters) or (found is not function and "__init__" not in found.name):
        run.give_up("poolscope has no rule for this signature.")
    return Instance(
        NAMESPACE, run.line, {"parameters": dict.fromkeys(found.parameters, Unknown("It is a parameter.", run.line))}
    )


LIBRARY: Mapping[str, Any] = {
    "inspect.signature": Native("signature", _signature),
    **{path: Native(path, function) for path, function in _OTHERS.items()},
    **ARRAYS,
    **RECORDS,
    **VERSIONS,
    **_abstract("Iterable", Iterable),
    **_abstract("Sequence", Sequence),
    **_abstract("Mapping", Mapping),
    **_abstract("Number", Number),
    **_abstract("Integral", Integral),
    # What code for both Python 2 and Python 3 imports.
    **{
        f"{module}.{name}": BUILTINS[name]
        for module in ("six.moves", "builtins")
        for name in ("range", "xrange", "zip", "map", "filter")
    },
    "collections.OrderedDict": BUILTINS["dict"],
    "easydict.EasyDict": EASY_DICT,
    "typing.List": BUILTINS["list"],
    "typing.Tuple": BUILTINS["tuple"],
    "typing.TYPE_CHECKING": False,
    "abc.ABC": Class("ABC"),
    **{f"{module}.{name}": getattr(math, name) for module in ("math", "numpy") for name in ("pi", "e", "inf")},
    "numpy.newaxis": None,
}
USUAL_NAMES = {"np": "numpy", "math": "math", "OrderedDict": "collections.OrderedDict", "partial": "functools.partial"}
"""What a fragment most likely means by a name that it does not import."""
