"""Whose a name is that a text does not import. Several frameworks have an `nn`, and one spelling decides for all."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from poolscope.errors import SpecError, listing, quote
from poolscope.frameworks.record import Framework
from poolscope.frameworks.registry import FRAMEWORKS
from poolscope.models.tensors import UnknownShape
from poolscope.reading.python.values import MISSING

_FOREIGN = {
    "mxnet": r"nn\.(?:Hybrid\w++|Block|Global\w+[123]D)\b"
    r"|nn\.\w+[123]D\(.*\b(?:pool_size|strides|channels|use_bias|activation)\b|mx\.(?:nd|sym|symbol|gluon)\."
}
"""The same for libraries that poolscope does not have, and whose names are much like those of one that it has."""
_COMMON_BASE = "nn.Module"
_USUAL = {package for it in FRAMEWORKS.values() if not it.tells for package in it.packages}


def spelling_of(callee: str, keywords: Iterable[str | None]) -> str:
    """A call as a record's `tells` matches it."""
    return f"{callee}({' '.join(filter(None, keywords))})"


def told_by(spellings: Iterable[str]) -> tuple[Framework, str] | None:
    """The framework that only is written so, and the first of these spellings that is its own."""
    found: dict[str, str] = {}
    tells = {**_FOREIGN, **{name: it.tells for name, it in FRAMEWORKS.items() if it.tells}}
    for spelling in spellings:
        if name := next((name for name, pattern in tells.items() if re.match(pattern, spelling[:400])), None):
            found.setdefault(name, spelling.partition("(")[0])
    for name in found.keys() & _FOREIGN:
        raise not_ours(found[name], name)
    match [(FRAMEWORKS[name], it) for name, it in found.items()]:
        case [first, (_, other), *_]:
            raise _mixed(*first, other)
        case [only]:
            return only
    return None


@lru_cache(maxsize=8)
def told(tree: ast.Module) -> Framework | None:
    """The one framework that this code imports or is spelt as, unless that is one of the usual ones."""
    nodes = list(ast.walk(tree))
    names = list(_free_names(nodes))
    imports = (it for it in nodes if isinstance(it, ast.Import | ast.ImportFrom))
    paths = [*names, *(getattr(it, "module", None) or alias.name for it in imports for alias in it.names)]
    packages = {re.split("[.(]", it)[0] for it in paths}
    # A name with no module says only whose that one layer is, as in a print-out.
    if spelt := told_by(it for it in names if "." in it):
        if _COMMON_BASE in names and not _has(spelt[0], _COMMON_BASE):
            raise _mixed(*spelt, _COMMON_BASE)
        if usual := packages.isdisjoint(spelt[0].packages) and packages & _USUAL:
            raise _mixed(*spelt, min(usual))
        return spelt[0]
    named = [it for it in FRAMEWORKS.values() if it.tells and not packages.isdisjoint(it.packages)]
    return named[0] if len(named) == 1 and packages.isdisjoint(_USUAL) else None


def taken_for(name: str, framework: Framework) -> str:
    return f"With no import, {name} is taken for {framework.title}'s."


def _has(framework: Framework, path: str) -> bool:
    return bool(framework.packages) and framework.library.member(path, is_imported=False) is not MISSING


def _free_names(nodes: list[ast.AST]) -> Iterator[str]:
    """The dotted names and the calls whose first name the text never sets."""
    own = {(it.asname or it.name).partition(".")[0] for it in nodes if isinstance(it, ast.alias)}
    own |= {it.id for it in nodes if isinstance(it, ast.Name) and not isinstance(it.ctx, ast.Load)}
    own |= {it.name for it in nodes if isinstance(it, ast.ClassDef | ast.FunctionDef)}
    own |= {it.arg for it in nodes if isinstance(it, ast.arg)}
    for node in (it for it in nodes if isinstance(it, ast.Call | ast.Attribute)):
        parts: list[str] = []
        root = node.func if isinstance(node, ast.Call) else node
        while isinstance(root, ast.Attribute) and len(parts) < 5:
            parts, root = [root.attr, *parts], root.value
        if isinstance(root, ast.Name) and root.id not in own:
            path = ".".join([root.id, *parts])
            yield spelling_of(path, (it.arg for it in node.keywords)) if isinstance(node, ast.Call) else path


def _mixed(framework: Framework, spelling: str, other: str) -> SpecError:
    problem = f"{quote(spelling)} is spelt as in {framework.title}, but the text also has {quote(other)}."
    hint = " In torch, its name ends in a small d." * spelling.endswith(("1D", "2D", "3D"))
    return UnknownShape(problem, f"Paste the imports too.{hint}")


def not_ours(callee: str, package: str) -> SpecError:
    verb = "is spelt as in" if callee.startswith("nn.") else "is from"
    problem = f"{quote(callee)} {verb} {package}, whose rules poolscope does not have."
    return UnknownShape(
        problem, f"Write the layer in {listing(it.name for it in FRAMEWORKS.values() if it.has('reader'))}."
    )
