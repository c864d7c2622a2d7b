"""A model's class, whose children are those of its attributes that are modules, and the containers of them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from poolscope.errors import quote
from poolscope.models.forward import Weights
from poolscope.models.operators import EVALUATION, refusal
from poolscope.ops.operator import Operator
from poolscope.reading.python.layered.calls import class_of, name_here
from poolscope.reading.python.standard import BUILTINS, first
from poolscope.reading.python.tensors import Recorder, Symbol, leaves
from poolscope.reading.python.values import (
    CALLED,
    MISSING,
    Class,
    Descriptor,
    External,
    Function,
    Instance,
    Native,
    Unknown,
)

_MANNER = "its manner"


@dataclass(frozen=True)
class Manner:
    """How a framework's models are written."""

    method: str
    """The one in which a model's class applies its layers."""
    needs_start: bool = True
    """Whether a class must call its base's `__init__`."""
    holds_lists: bool = False
    """Whether the modules in a plain list or dict are children too."""


def is_module(value: Any) -> bool:
    return isinstance(value, Instance) and value.is_a(_ANY_MODULE)


def _entries(module: Instance) -> dict[str, Any]:
    """Its children, and whatever may be one."""
    kinds = Unknown | External | (Symbol if module.state.get("holds_weights") else Unknown)
    holds_lists = module.cls is not _TABLE and module.cls.find(_MANNER).holds_lists
    held = _spread(module.attributes) if holds_lists else module.attributes.items()
    return {name: it for name, it in held if is_module(it) or isinstance(it, kinds)}


def _spread(table: dict[Any, Any], prefix: str = "", depth: int = 2) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if depth and isinstance(value, list | dict):
            yield from _spread(
                value if isinstance(value, dict) else dict(enumerate(value)), f"{prefix}{key}.", depth - 1
            )
        elif isinstance(key, str | int):
            yield f"{prefix}{key}", value


def _is_started(module: Instance) -> bool:
    return bool(
        module.state.get("is_initialized") or module.cls.unknown_base or not module.cls.find(_MANNER).needs_start
    )


def _base_name(module: Instance) -> str:
    return next(it.name for it in module.cls.ancestry if _MANNER in it.attributes)


def named_modules(run: Recorder, root: Instance, prefix: str = "") -> dict[Any, str]:
    paths: dict[Any, str] = {}
    pending: list[tuple[str, Any]] = [(prefix, root)]
    while pending:
        path, module = pending.pop()
        if module not in paths:
            paths[module] = path
            children = _entries(run.known(module)) if is_module(module) and not run.is_changed(module) else {}
            pending += [(f"{path}.{name}" if path else name, it) for name, it in reversed(children.items())]
    run.spend(len(paths) // 4)
    return paths


def named_children(run: Recorder, module: Instance) -> list[tuple[str, Any]]:
    names: dict[Any, str] = {}
    for name, child in _entries(module).items():
        names.setdefault(run.known(child), name)
    return [(name, child) for child, name in names.items()]


def _apply(run: Recorder, module: Instance, fn: Any) -> Instance:
    # A function from elsewhere is taken to fill weights, which is what `apply` is for.
    if not isinstance(fn, Unknown | External):
        for part in reversed(named_modules(run, module)):
            run.call(fn, part)
    return module


def _call(run: Recorder, module: Instance, /, *args: Any, **keywords: Any) -> Any:
    if module.cls.line and not _is_started(module):
        run.throw("AttributeError", f"{module.cls.name} never calls {_base_name(module)}.__init__()")
    is_root = not run.inside
    if is_root:
        run.names = named_modules(run, module)
    if module.state.get("has_hooks"):
        run.assume("The module's forward hooks were not run.")
    run.inside.append(module)
    try:
        output = run.call(run.attribute(module, module.cls.find(_MANNER).method), *args, **keywords)
    finally:
        run.inside.pop()
    if is_root:
        _refuse_unbuilt(run, output)
    return output


def _refuse_unbuilt(run: Recorder, output: Any) -> None:
    """A framework refuses some layers as they are made, even if they are never applied."""
    for part, path in run.names.items():
        if isinstance(part, Instance) and (error := part.state.get("error")):
            inputs = [it for it in leaves(output) if isinstance(it, Symbol)][:1]
            read, cls = partial(refusal, error), class_of(run, *inputs)
            run.apply(cls, path, part.cls.name, read, inputs, made_at=part.line, line=part.line)


def set_attribute(run: Recorder, module: Instance, name: Any, value: Any, persistent: Any = True) -> None:
    if is_module(value) and not is_module(module.attributes.get(run.data(name))):
        if not _is_started(module):
            problem = f"cannot assign module before {_base_name(module)}.__init__() call"
            run.throw("AttributeError", problem, is_certain=True)
        module.attributes.pop(name, None)
    if name != "training":
        module.attributes[run.data(name)] = value


def add_module(run: Recorder, owner: Instance, name: Any, module: Any) -> None:
    if not isinstance(run.data(name), str) or "." in name or not name:
        run.throw("KeyError", f"{quote(name)} cannot be a module's name", is_certain=True)
    if not (module is None or is_module(module) or isinstance(module, Unknown | External)):
        if isinstance(module, Instance) and module.cls.unknown_base:
            module = module.cls.unknown_base
        elif not owner.state.get("holds_weights"):
            run.throw("TypeError", f"{run.describe(module)} is not a {_base_name(owner)} subclass", is_certain=True)
    owner.attributes[name] = module


def _is_training(run: Recorder, module: Instance) -> bool:
    # Dropout keeps the shape in either mode.
    if "drop" not in run.line.text.lower():
        run.assume(EVALUATION)
    return False


def hook(run: Recorder, module: Instance, /, *args: Any, **keywords: Any) -> Unknown:
    module.state["has_hooks"] = True
    return Unknown("It is a hook's handle.", run.line)


def _no_forward(run: Recorder, module: Instance, /, *args: Any, **keywords: Any) -> None:
    if module.cls.unknown_base:
        run.known(module.cls.unknown_base)
    method = module.cls.find(_MANNER).method
    # A class with no __call__ may be used through a method of its own.
    run.throw("NotImplementedError", f"{module.cls.name} has no {method}", is_certain=method != "__call__")


def property_of(getter: Callable[..., Any]) -> Descriptor:
    return Descriptor("property", Native(getter.__name__, getter))


def layer_applied(
    run: Recorder,
    layer: Instance,
    read: Callable[[], Operator],
    inputs: Sequence[Any],
    weigh: Callable[[Any], Weights | None] = lambda _: None,
) -> Symbol:
    kind = next(it.name for it in layer.cls.ancestry if it.line is None)
    name = run.names.get(layer) or name_here(run, kind)
    # With no forward of the text's own around it, the line that made it is the only one that it has.
    is_chained = len(run.inside) > 1 and all(it.cls.line is None for it in run.inside)
    if error := layer.state.get("error"):
        read = partial(refusal, error)
    line = layer.line if is_chained else None
    return run.apply(class_of(run, *inputs), name, kind, read, inputs, made_at=layer.line, line=line, weigh=weigh)


_ANY_MODULE = Class.native(
    "Module",
    {
        "__setattr__": set_attribute,
        "__delattr__": lambda run, it, name: run.delete_attribute(it, name),
        "apply": _apply,
    },
)
_ANY_MODULE.attributes["training"] = property_of(_is_training)


def module_base(name: str, manner: Manner, methods: Mapping[str, Callable[..., Any]]) -> Class:
    """The class that a framework's models and layers inherit from."""
    called = CALLED if manner.method == "__call__" else "__call__"
    base = Class.native(name, {called: _call, manner.method: _no_forward, **methods}, _ANY_MODULE)
    base.attributes[_MANNER] = manner
    return base


def method_of(base: Class) -> str:
    return base.find(_MANNER).method  # type: ignore[no-any-return]


def started(run: Recorder, module: Instance, /, *args: Any, **keywords: Any) -> None:
    """The `__init__` of a base whose arguments change no shape."""
    module.state["is_initialized"] = True


def decorator(run: Recorder, function: Any = None, /, *args: Any, **keywords: Any) -> Any:
    """It leaves a function or a module as it is, with or without arguments of its own."""
    return function if isinstance(function, Function | Instance | Class) else Native("decorator", first)


def unfollowed_attribute(words: str, run: Recorder, module: Instance, name: str) -> Any:
    """A `__getattr__`. The real base has more than its stand-in: these `words`, and names that are private or long."""
    may_have = "_" in name or name in words.split()
    if may_have and not any(re.search(rf"\.{re.escape(name)}\s*=[^=]", it) for it in run.module.lines):
        run.give_up(f"poolscope has no rule for a model's {quote(name)}, and the text does not set it.")
    return MISSING


def opaque(names: str) -> dict[str, Callable[..., Any]]:
    """The methods that give a model's weights, or whatever else is not followed."""
    return {
        name: lambda run, *_, name=name, **__: Unknown(f"poolscope has no rule for a model's {name}.", run.line)
        for name in names.split()
    }


# Containers.


def _own_kind(container: Instance) -> Class:
    """The framework's class of it."""
    return next(it for it in reversed(container.cls.ancestry) if it.line is None and "__add__" in it.attributes)


def _is_chain(container: Instance) -> bool:
    return container.cls.find(_MANNER).method in _own_kind(container).attributes


def _members(run: Recorder, container: Instance) -> dict[str, Any]:
    run.spend(len(container.attributes) // 20)
    # A list may hold None, or anything at all if it is one of weights.
    entries = _entries(container)
    return {name: it for name, it in container.attributes.items() if name in entries or name.isdecimal()}


def _listed(run: Recorder, container: Instance) -> list[Any]:
    return list(_members(run, container).values())


def extend(run: Recorder, container: Instance, modules: Any) -> Instance:
    for place, module in enumerate(run.items(modules), len(_members(run, container))):
        add_module(run, container, str(place), module)
    return container


def _renumber(run: Recorder, container: Instance, change: Callable[[list[Any]], Any]) -> Any:
    members = _members(run, container)
    result = change(modules := list(members.values()))
    for name in members:
        del container.attributes[name]
    extend(run, container, modules)
    return result


def update(run: Recorder, container: Instance, modules: Any) -> None:
    pairs = _members(run, modules) if is_module(modules) else run.call(BUILTINS["dict"], modules)
    for name, module in pairs.items():
        add_module(run, container, name, module)


def start(fill: Callable[..., Any], run: Recorder, container: Instance, modules: Any = None, **state: bool) -> None:
    container.state |= {"is_initialized": True, **state}
    if modules is not None:
        fill(run, container, modules)


def start_sequence(run: Recorder, container: Instance, /, *modules: Any) -> None:
    is_named = len(modules) == 1 and isinstance(modules[0], dict)
    start(*((update, run, container, modules[0]) if is_named else (extend, run, container, modules)))


def _at(run: Recorder, container: Instance, key: Any) -> Any:
    found = run.item(list(_members(run, container).items()), key)
    if not isinstance(key, slice):
        return found[1]
    if _is_chain(container):
        return Instance(_own_kind(container), container.line, dict(found), {"is_initialized": True})
    return run.call(_own_kind(container), [module for _, module in found])


def in_order(run: Recorder, container: Instance, input: Any) -> Any:
    for module in _listed(run, container):
        input = run.call(module, input)
    return input


def _joined(run: Recorder, container: Instance, other: Any) -> Any:
    modules = [*_listed(run, container), *run.items(other)]
    return run.call(_own_kind(container), *modules) if _is_chain(container) else run.call(_own_kind(container), modules)


def chain_class(name: str, base: Class, start: Callable[..., None]) -> Class:
    """A container that runs its modules in order."""
    methods: dict[str, Callable[..., Any]] = {"__init__": start, method_of(base): in_order}
    return Class.native(name, LIST | methods, base)


def by_name(run: Recorder, container: Instance, name: Any) -> Any:
    return run.item(container.attributes, name)


LIST: dict[str, Callable[..., Any]] = {
    "__len__": lambda run, it: len(_members(run, it)),
    "__iter__": _listed,
    "__getitem__": _at,
    "__setitem__": lambda run, it, key, new: add_module(run, it, run.item(list(_members(run, it)), key), new),
    "__delitem__": lambda run, it, key: _renumber(run, it, lambda modules: modules.__delitem__(run.data(key))),
    "__add__": _joined,
    "__iadd__": extend,
    "append": lambda run, it, module: extend(run, it, [module]),
    "extend": extend,
    "insert": lambda run, it, key, new: _renumber(run, it, lambda modules: modules.insert(run.data(key), new)),
    "pop": lambda run, it, key: _renumber(run, it, lambda modules: modules.pop(run.data(key))),
}


DICT: Mapping[str, Callable[..., Any]] = {
    "__len__": LIST["__len__"],
    "__iter__": lambda run, it: list(_members(run, it)),
    "__getitem__": by_name,
    "__setitem__": add_module,
    "__delitem__": lambda run, it, name: it.attributes.__delitem__(run.data(name)),
    "keys": lambda run, it: list(_members(run, it)),
    "values": _listed,
    "items": lambda run, it: list(_members(run, it).items()),
    "get": lambda run, it, name, default=None: _members(run, it).get(run.data(name), default),
    "pop": lambda run, it, name: it.attributes.pop(run.data(name)),
    "update": update,
}


_TABLE = Class.native("dict", DICT)


def table_of_children(run: Recorder, module: Instance) -> Instance:
    """The dict through which its children are read and changed."""
    return Instance(_TABLE, module.line, module.attributes)
