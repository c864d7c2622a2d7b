"""Which of a notebook's statements a cell needs, and which cannot run in a browser.

The build asks, so that a page can say so, and kernel.py asks inside Pyodide. Both go by names alone.
"""

import ast
import symtable
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

AT_HAND = {"numpy", "poolscope", *sys.stdlib_module_names}


class Cell(NamedTuple):
    code: str
    is_edited: bool = False


class Statement:
    def __init__(self, node: ast.stmt, cell: int):
        self.node, self.cell = node, cell
        self.binds, self.reads = set(), set()
        # The compiler reports this better, when the statement runs.
        with suppress(SyntaxError):
            self._note_globals(symtable.symtable(ast.unparse(node), "", "exec"))
        self.imports = {name.partition(".")[0] for name in _imported(node)}

    def _note_globals(self, table: symtable.SymbolTable) -> None:
        for symbol in table.get_symbols():
            if symbol.is_global() and (symbol.is_assigned() or symbol.is_imported()):
                self.binds.add(symbol.get_name())
            if symbol.is_global() and symbol.is_referenced():
                self.reads.add(symbol.get_name())
        for child in table.get_children():
            self._note_globals(child)


def _imported(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


def _statements(cells: Sequence[Cell]) -> Iterator[Statement]:
    """Without the published assertions and last expressions above the last cell, which only check and show."""
    for number, cell in enumerate(cells):
        try:
            body = ast.parse(cell.code).body
        except SyntaxError:  # IPython's own syntax
            continue
        for node in body:
            is_idle = isinstance(node, ast.Assert) or (isinstance(node, ast.Expr) and node is body[-1])
            if cell.is_edited or number == len(cells) - 1 or not is_idle:
                yield Statement(node, number)


def _lacks(cells: Sequence[Cell]) -> dict[Statement, set[str]]:
    """The packages that each statement lacks, itself or through a name that it reads."""
    by_name: dict[str, set[str]] = {}
    lacks = {}
    for it in _statements(cells):
        # What a reader imports may fail as it will, since they may be ready for that.
        own = set() if cells[it.cell].is_edited else it.imports - AT_HAND
        lacks[it] = own.union(*(by_name.get(name, ()) for name in it.reads))
        by_name |= dict.fromkeys(it.binds, lacks[it])
    return lacks


def lacking(cells: Sequence[Cell]) -> set[str]:
    """The packages for want of which the last cell cannot run."""
    return set().union(*(packages for it, packages in _lacks(cells).items() if it.cell == len(cells) - 1))


def excuse(packages: set[str]) -> str:
    *others, last = sorted(packages, key=str.lower)
    names = f"{', '.join(others)} and {last}" if others else last
    return f"This cell cannot run here: it needs {names}, which this site's Python does not have."


def needed(cells: Sequence[Cell]) -> list[Statement]:
    """What to run before the last cell: the reader's own cells, and all that shares a name with what is run.

    To read a name may be to change its object, so that counts too, unless it is poolscope or a builtin.
    """
    statements = [it for it, packages in _lacks(cells).items() if not packages]
    changeable = {name for it in statements if it.imports != {"poolscope"} for name in it.binds}
    chosen = {it for it in statements if cells[it.cell].is_edited or it.cell == len(cells) - 1}
    while True:
        names = {name for it in chosen for name in it.reads | it.binds}
        more = {it for it in statements if names & (it.binds | (it.reads & changeable))} - chosen
        if not more:
            return [it for it in statements if it in chosen and it.cell < len(cells) - 1]
        chosen |= more
