"""The one record that each framework's `__init__` holds, and from which every table of frameworks is derived."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from poolscope.geometry.plan import Role
from poolscope.geometry.reduction import Reduce
from poolscope.ops.operator import Operator
from poolscope.ops.pool import Pool

if TYPE_CHECKING:
    from poolscope.frameworks.errata import Erratum
    from poolscope.reading.crashes import Frame, Suspect
    from poolscope.reading.editor import Editor
    from poolscope.reading.messages import Message
    from poolscope.reading.python.tensors import Library
    from poolscope.reading.reader import Reader
    from poolscope.writing import Writer


@dataclass(frozen=True)
class Framework:
    """It is cheap to load. The modules of its folder load when first asked for, since a browser waits for each."""

    name: str
    """Its folder, and the first part of its operators' names."""
    title: str
    """Its name in prose."""
    operator_modules: tuple[str, ...]
    """The modules that declare its operators, in the order of a menu. A base class there has a private name."""
    summary: str = ""
    """What poolscope has of it, in a line of Markdown for the spec index."""
    page: str = ""
    """The address of its pages under specs/ and errata/, where that is not its name."""
    aliases: tuple[str, ...] = ()
    """Its other names, which serve wherever a framework is named."""
    modules: tuple[str, ...] = ()
    """Patterns for the modules, besides its name, that source calls it by."""
    packages: tuple[str, ...] = ()
    """The packages that source imports it from, if its folder has a `source` module."""
    companions: tuple[str, ...] = ()
    """Other packages of which its library knows a few names. Where their own text is at hand, that is followed."""
    tells: str = ""
    """A pattern for how only its own names start, such as `nn.Cell`, or its calls, as `nn.Dense(has_bias)` lists them.

    One that has this takes no name that is not imported, unless something in the text gives it away.
    """
    hints: str = ""
    """A pattern for code that points to it no more surely than its name in a comment does."""
    usual: Mapping[str, str] = field(default_factory=dict)
    """What such a text then means by `nn` and the like; and under `""`, the module of a class that stands alone."""
    printed: str = ""
    """A pattern that only its print-out of a model has. That looks like torch's, and is refused."""
    printed_layer: str = ""
    """A pattern for its print-out of one layer, where that is a call of torch's too. The answer names both."""
    marks: str = ""
    """A pattern that any text in a format of its own has. No other text needs its reader, unless by a call's name."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The suffix of each kind of model file that its reader opens, and a pattern for its start; none for text."""
    containers: tuple[str, ...] = ()
    """Patterns for its classes, besides `Sequential`, that run the layers inside them in order."""
    scenes: tuple[str, ...] = ()
    """The modules in its scenes/ folder. The first shows those of its operators that have no windows."""
    rival_editions: Mapping[str, str] = field(default_factory=dict)
    """The editions that stand side by side under titles of their own, where the default cannot speak for them all."""

    @cached_property
    def spellings(self) -> Mapping[str, type[Operator]]:
        """Its operators by each name that `ps.op` takes: their own, and any other that their module binds them to."""
        return {
            it.family if name == it.__name__ else f"{self.name}.{name}": it
            for module in map(self._module, self.operator_modules)
            for name, it in vars(module).items()
            if isinstance(it, type) and issubclass(it, Operator) and it.__module__ == module.__name__
            if not name.startswith("_")
        }

    @cached_property
    def operators(self) -> Mapping[str, type[Operator]]:
        return {name: family for name, family in self.spellings.items() if name == family.family}

    @cached_property
    def pools(self) -> Mapping[str, type[Pool]]:
        return {name: family for name, family in self.operators.items() if issubclass(family, Pool)}

    @cached_property
    def errata(self) -> Sequence[Erratum]:
        """The known errors in its documents."""
        return self._part("errata", "ERRATA") or ()

    @cached_property
    def messages(self) -> Sequence[Message]:
        """The errors that it prints, from its `messages.toml`. Their meanings are shared, or in its `messages.py`."""
        from pkgutil import get_data

        from poolscope.reading.messages import read_table

        try:
            table = get_data(f"{__package__}.{self.name}", "messages.toml") or b""
        except OSError:
            return ()
        return read_table(table.decode(), self._part("messages", "__dict__") or {})

    @property
    def scene_modules(self) -> Mapping[str, str]:
        """The module of each kind of scene that is its own, by the name that links hold."""
        return {f"{self.name}-{scene}": f"{__package__}.{self.name}.scenes.{scene}" for scene in self.scenes}

    @cached_property
    def writer(self) -> Writer:
        """How a port is written for it. Only one that `has("writer")` may be asked."""
        writer: Writer = self._part("writer", "WRITER")
        return writer

    @cached_property
    def editor(self) -> Editor:
        """How a fix is written for it. Only one that `has("editing")` may be asked."""
        editor: Editor = self._part("editing", "EDITOR")
        return editor

    @cached_property
    def spatial_ranks(self) -> list[int]:
        """The numbers of axes, up to three, along which it can slide both a maximum and an average."""
        sliding = [family for family in self.pools.values() if family.has(Role.KERNEL)]
        kinds = {(rank, kind) for it in sliding for rank in it.spatial_ranks[:3] for kind in it.reductions}
        return [rank for rank in (1, 2, 3) if {(rank, Reduce.MAX), (rank, Reduce.AVERAGE)} <= kinds]

    def has(self, module: str) -> bool:
        """Whether its folder has this module, which is not loaded to find out."""
        return find_spec(f"{__package__}.{self.name}.{module}") is not None

    @cached_property
    def reader(self) -> Reader:
        """Its table of layers, and the reading of its own formats and objects."""
        from poolscope.reading.reader import Reader

        return self._part("reader", "READER") or Reader(self.spellings)

    @cached_property
    def library(self) -> Library:
        """What it supplies to source. Only one that has `packages` may be asked."""
        library: Library = self._part("source", "LIBRARY")
        return library

    def suspects(self, frames: Sequence[Frame]) -> Iterator[Suspect]:
        """Its live models in a traceback, likeliest first. There are none unless the program has loaded it."""
        if not sys.modules.keys().isdisjoint(self.packages) and self.has("crashes"):
            yield from self._module("crashes").suspects(frames)

    def namespace(self) -> ModuleType:
        """Its package with its constructors in it, as `ps.NAME` gives it."""
        package = import_module(f"{__package__}.{self.name}")
        for spelling, family in self.spellings.items():
            if spelling.count(".") == 1:
                setattr(package, spelling.partition(".")[2], family)
        return package

    def _module(self, name: str) -> ModuleType:
        return import_module(f"{__package__}.{self.name}.{name}")

    def _part(self, module: str, name: str) -> Any:
        """What a module of its folder holds under this name, or `None` if the folder has no such module."""
        return getattr(self._module(module), name) if self.has(module) else None
