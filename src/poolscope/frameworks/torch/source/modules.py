"""`nn.Module` and its containers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from poolscope.frameworks.torch.source.tensors import PARAMETER
from poolscope.reading.python.layered.modules import (
    DICT,
    LIST,
    Manner,
    add_module,
    by_name,
    chain_class,
    extend,
    hook,
    is_module,
    module_base,
    named_children,
    named_modules,
    property_of,
    set_attribute,
    start,
    start_sequence,
    table_of_children,
    update,
)
from poolscope.reading.python.standard import first, ignore
from poolscope.reading.python.tensors import Recorder, Symbol
from poolscope.reading.python.values import MISSING, Class, Instance, Unknown

_UNCHANGED = "to cuda cpu eval train float half double bfloat16 type requires_grad_ share_memory to_empty"
_UNFOLLOWED = "buffers named_buffers _buffers num_batches_tracked _reversed_padding_repeated_twice"
_IGNORED = """
    zero_grad load_state_dict reset_parameters flatten_parameters register_backward_hook register_full_backward_hook
    _register_load_state_dict_pre_hook _register_state_dict_hook
"""


def _weights(run: Recorder, module: Instance, recurse: Any = True) -> Iterator[tuple[str, Symbol]]:
    for part, path in (named_modules(run, module) if run.truth(recurse) else {module: ""}).items():
        for name, value in part.attributes.items() if is_module(part) else ():
            if isinstance(value, Symbol) and value.is_a(PARAMETER):
                yield f"{path}.{name}" if path else name, value


def _initialize(run: Recorder, module: Instance, /, *args: Any, **keywords: Any) -> None:
    if args or keywords:
        run.throw("TypeError", f"{module.cls.name} passes arguments to Module.__init__")
    module.state["is_initialized"] = True


def _register_buffer(run: Recorder, module: Instance, name: Any, tensor: Any, persistent: Any = True) -> None:
    set_attribute(run, module, name, tensor)
    module.state.setdefault("buffers", set()).add(run.data(name))  # Even the data of a parameter is then none.


def _get_attribute(run: Recorder, module: Instance, name: Any) -> Any:
    if name not in module.attributes and name in _UNFOLLOWED.split():
        run.give_up(f"poolscope has no rule for a module's {name}.")
    is_wrapper = run.data(name) == "module" and module.state.get("is_wrapped")
    return module.attributes.get(name, module if is_wrapper else MISSING)


def _submodule(run: Recorder, module: Any, target: Any) -> Any:
    for name in filter(None, run.data(target).split(".")):
        module = run.attribute(module, name)
    return module


def _own_weights(run: Recorder, module: Instance) -> Instance:
    """`_parameters`, through which a wrapper such as a spectral norm swaps a layer's weight."""
    return Instance(_WEIGHT_TABLE, module.line, module.attributes)


MODULE = module_base(
    "Module",
    Manner("forward"),
    {
        **dict.fromkeys(_UNCHANGED.split(), first),
        **dict.fromkeys(_IGNORED.split(), ignore),
        **dict.fromkeys(("add_module", "register_module"), add_module),
        **dict.fromkeys(("register_forward_hook", "register_forward_pre_hook"), hook),
        "__init__": _initialize,
        "__getattr__": _get_attribute,
        "register_buffer": _register_buffer,
        "register_parameter": lambda run, it, name, param: set_attribute(run, it, name, param),
        "named_children": named_children,
        "children": lambda run, it: [child for _, child in named_children(run, it)],
        "named_modules": lambda run, it: [(path, part) for part, path in named_modules(run, it).items()],
        "modules": lambda run, it: list(named_modules(run, it)),
        "named_parameters": lambda run, it, recurse=True: list(_weights(run, it, recurse)),
        "parameters": lambda run, it, recurse=True: [weight for _, weight in _weights(run, it, recurse)],
        "state_dict": lambda run, it, **_: Unknown("It is the weights' values.", run.line),
        "get_submodule": _submodule,
        "_get_name": lambda run, it: it.cls.name,
    },
)
MODULE.attributes |= {"_modules": property_of(table_of_children)}
MODULE.attributes["_parameters"] = property_of(_own_weights)


_WEIGHT_TABLE = Class.native(
    "dict",
    {
        "__getitem__": by_name,
        "__setitem__": lambda run, it, name, weight: it.attributes.update({run.data(name): weight}),
        "__delitem__": DICT["__delitem__"],
        "pop": DICT["pop"],
    },
)
SEQUENTIAL = chain_class("Sequential", MODULE, start_sequence)
MODULE_LIST: Class = Class.native("ModuleList", {**LIST, "__init__": partial(start, extend)}, MODULE)
CONTAINERS = (
    MODULE,
    SEQUENTIAL,
    MODULE_LIST,
    Class.native("ModuleDict", {**DICT, "__init__": partial(start, update)}, MODULE),
    Class.native("ParameterList", {**LIST, "__init__": partial(start, extend, holds_weights=True)}, MODULE),
    Class.native("ParameterDict", {**DICT, "__init__": partial(start, update, holds_weights=True)}, MODULE),
)
