"""Dataclasses, named tuples, enums and namespaces, in which models keep their settings."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from poolscope.reading.python.runtime import Runtime
from poolscope.reading.python.values import (
    MISSING,
    Class,
    Descriptor,
    Function,
    Instance,
    Native,
    Unknown,
)

_RECORD = "__dataclass_fields__"


def _fields(cls: Class) -> list[str]:
    records = (it for it in reversed(cls.ancestry) if _RECORD in it.attributes or NAMED_TUPLE in it.bases)
    return list(dict.fromkeys(name for ancestor in records for name in ancestor.fields))


def required_fields(cls: Class) -> list[str]:
    """Those of a dataclass that have no default."""
    return [name for name in _fields(cls) if cls.find(name) is MISSING]


def set_fields(run: Runtime, instance: Instance, /, *args: Any, **keywords: Any) -> None:
    names = _fields(instance.cls)
    taken = [it for it in names if getattr(instance.cls.find(it), "kind", "") != "preset"]
    given = dict(zip(taken, args, strict=False)) | keywords
    if len(args) > len(taken) or given.keys() - set(taken):
        run.throw("TypeError", f"{instance.cls.name} takes {', '.join(taken)}")
    for name in names:
        value = given[name] if name in given else run.attribute(instance.cls, name)
        value = value if name in taken else value.function
        is_factory = isinstance(value, Descriptor) and value.kind == "factory"
        instance.attributes[name] = run.call(value.function) if is_factory else value
    if (finish := run.method(instance, "__post_init__")) is not MISSING:
        run.call(finish)


def _dataclass(run: Runtime, cls: Any = None, /, **options: Any) -> Any:
    if cls is None:
        return Native("dataclass", partial(_dataclass, **options))
    if run.known(cls).line:
        cls.attributes.setdefault("__init__", Native("__init__", set_fields))
        cls.attributes[_RECORD] = Unknown("It describes a dataclass's fields.", run.line)
        if run.truth(options.get("eq", True)):
            cls.attributes.setdefault("__eq__", Native("__eq__", _has_same_fields))
    return cls


def _has_same_fields(run: Runtime, instance: Instance, other: Any) -> Any:
    is_alike = isinstance(run.known(other), Instance) and other.cls is instance.cls
    other = _values(run, other) if is_alike else other if instance.is_a(NAMED_TUPLE) else None
    return run.binary("eq", _values(run, instance), other)


def _field(run: Runtime, default: Any = None, default_factory: Any = None, **options: Any) -> Any:
    default = Descriptor("factory", default_factory) if default_factory else default
    return default if run.truth(options.get("init", True)) else Descriptor("preset", default)


def _values(run: Runtime, instance: Instance) -> tuple[Any, ...]:
    return tuple(instance.attributes[name] for name in _fields(instance.cls))


def _as_dict(run: Runtime, instance: Any) -> dict[str, Any]:
    return {name: run.attribute(instance, name) for name in _fields(run.attribute(instance, "__class__"))}


def _replace(run: Runtime, instance: Any, /, **changes: Any) -> Any:
    return run.call(run.attribute(instance, "__class__"), **(_as_dict(run, instance) | changes))


def _make_members(run: Runtime, cls: Class) -> None:
    # The members of one that is also a str or an int act as their values do.
    for name, value in () if cls.unknown_base else cls.attributes.items():
        if not name.startswith("_") and not isinstance(value, Function | Descriptor):
            cls.attributes[name] = Instance(cls, run.line, {"name": name, "value": value})
    cls.attributes["__new__"] = Native("__new__", _member)


def _member(run: Runtime, cls: Class, value: Any) -> Any:
    members = (it for it in cls.attributes.values() if isinstance(it, Instance))
    return next(it for it in members if it is value or run.truth(run.binary("eq", it.attributes["value"], value)))


NAMED_TUPLE = Class.native(
    "NamedTuple",
    {
        "__init__": set_fields,
        "__iter__": _values,
        "__eq__": _has_same_fields,
        "__len__": lambda run, instance: len(instance.attributes),
        "__getitem__": lambda run, instance, key: run.item(_values(run, instance), key),
        "_asdict": lambda run, instance: dict(instance.attributes),
        "_replace": lambda run, instance, **changes: run.call(instance.cls, **(instance.attributes | changes)),
    },
)
ENUM = Class.native("Enum", {"__init_subclass__": _make_members})
NAMESPACE = Class.native("namespace", {"__init__": lambda run, instance, **named: instance.attributes.update(named)})


def _named_tuple(run: Runtime, name: Any, fields: Any, defaults: Any = ()) -> Class:
    names = fields.replace(",", " ").split() if isinstance(run.data(fields), str) else list(map(str, fields))
    last = dict(zip(reversed(names), reversed(run.items(defaults)), strict=False))
    cls = Class(str(run.data(name)), [NAMED_TUPLE], last | {"_fields": tuple(names)}, run.line, fields=names)

    def set_defaults(run: Runtime, _: Instance, attribute: str, values: Any) -> None:
        if attribute == "__defaults__":
            cls.attributes |= dict(zip(reversed(names), reversed(run.items(values)), strict=False))

    # Older code gives the defaults afterwards, as `Pair.__new__.__defaults__`.
    cls.attributes["__new__"] = Instance(Class.native("function", {"__setattr__": set_defaults}), run.line)
    return cls


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "collections.namedtuple": _named_tuple,
    "dataclasses.dataclass": _dataclass,
    "dataclasses.replace": _replace,
    "dataclasses.asdict": _as_dict,
    "dataclasses.field": _field,
}
RECORDS: Mapping[str, Any] = {
    **{path: Native(path, function) for path, function in _FUNCTIONS.items()},
    "typing.NamedTuple": NAMED_TUPLE,
    "enum.Enum": ENUM,
    "types.SimpleNamespace": NAMESPACE,
    "argparse.Namespace": NAMESPACE,
}
