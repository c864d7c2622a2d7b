"""Pooling layers as a specification that runs.

Each name loads on first use, so a shape calculation never waits for NumPy or a widget library.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from poolscope.display import Displayed as _Displayed
from poolscope.errors import SpecError as SpecError

if TYPE_CHECKING:
    from poolscope.debug.audit import audit as audit
    from poolscope.debug.check import check as check
    from poolscope.debug.compare import compare as compare
    from poolscope.debug.diagnose import diagnose as diagnose
    from poolscope.debug.port import port as port
    from poolscope.frameworks import *  # noqa: F403
    from poolscope.frameworks.registry import op as op
    from poolscope.frameworks.registry import operators as operators
    from poolscope.loading.parsing import parse as parse
    from poolscope.loading.tracing import input_sizes as input_sizes
    from poolscope.loading.tracing import trace as trace
    from poolscope.reading.shapes import parse_shape as parse_shape
    from poolscope.widgets import explore as explore

__version__ = "0.1.0"

# Where each function lives.
_HOMES = {
    "op": "frameworks.registry",
    "operators": "frameworks.registry",
    "parse": "loading.parsing",
    "parse_shape": "reading.shapes",
    "trace": "loading.tracing",
    "input_sizes": "loading.tracing",
    "audit": "debug.audit",
    "check": "debug.check",
    "compare": "debug.compare",
    "diagnose": "debug.diagnose",
    "port": "debug.port",
    "explore": "widgets",
}


def _as_html(result: _Displayed) -> str:
    from poolscope.scenes.results import as_html

    return as_html(result)


_Displayed.as_html = _as_html


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext poolscope` calls."""
    import_module("poolscope.debug.notebook").load(shell)


def unload_ipython_extension(shell: object) -> None:
    import_module("poolscope.debug.notebook").unload(shell)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from poolscope.frameworks.registry import FRAMEWORKS

        if name in _HOMES:
            globals()[name] = getattr(import_module(f"poolscope.{_HOMES[name]}"), name)
        elif name in FRAMEWORKS:
            globals()[name] = FRAMEWORKS[name].namespace()
        elif name == "__all__":
            return sorted(["SpecError", *_HOMES, *FRAMEWORKS])
        else:
            raise AttributeError(f"module 'poolscope' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return __getattr__("__all__")
