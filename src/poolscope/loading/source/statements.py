"""A text with no model, whose own statements apply the layers."""

import ast
from collections.abc import Sequence
from itertools import islice
from typing import Any

from poolscope.errors import SpecError
from poolscope.loading.source.script import FindFile, Script, unfollowed
from poolscope.models.forward import ForwardPass, Model, Stop, Stopped
from poolscope.models.tensors import Tensor
from poolscope.ops.windowed import Windowed
from poolscope.reading.python.effects import own_nodes
from poolscope.reading.python.tensors import Symbol, leaves
from poolscope.reading.python.values import External, Unknown

_MOST_NAMES = 8
"""How many free names are tried as the input."""


def give_outputs(run: Script, forward: ForwardPass, result: Any, pasted_error: str) -> None:
    """End a pass with the tensors in this value. If any part of it is unknown, the pass stops where that was made."""
    outputs = [it for it in leaves(result) if isinstance(it, Symbol | Unknown | External)]
    if not outputs:
        line = next((it.line for it in reversed(forward.layers) if it.line), run.line)
        outputs = [Unknown("No tensor is returned after it. The code may be cut off.", line)]
    forward.steps += run.steps_spent
    run.renew()
    symbols = [run.as_symbol(run.main_library.tensor, it) for it in outputs]
    for stop in (it.tensor for it in symbols if isinstance(it.tensor, Stop)):
        raise Stopped(stop)  # It failed while the model was built.
    # An error of another kind shows that the program got further, so that the text is only a part of it.
    if (not pasted_error or "NameError" in pasted_error) and (unset := run.unset.first()):
        run.stop_at(run.main_library.tensor, unset, symbols[:1])
    forward.output, *forward.other_outputs = [it.tensor for it in symbols if isinstance(it.tensor, Tensor)]


class Statements(Model):
    """The text is followed anew at each shape, since it may compute with its sizes."""

    def __init__(self, first: Script, find_file: FindFile) -> None:
        if first.unread:
            raise unfollowed(first.unread[0])
        self.main, self.find_file, self.library = first.main, find_file, first.main_library
        self.framework = first.framework_of(self.library)
        self.needs_batch, self.usual_shape = self.library.needs_batch, self.library.usual_shape
        self.input: int | str | None = None
        """The place of the input among the tensors that the text makes, or else its free name."""
        if source := _source(first):
            self.input, self.shape = first.made.index(source), source.declared
            self.shape = first.shape(source) if self.shape is None else self.shape or None
            return
        owners = _owners(first.main.tree)
        names = [name for name, is_free in first.free.items() if is_free and name not in owners][:_MOST_NAMES]
        self.input = next((name for name in names if self._is_input(name)), None)

    def _is_input(self, name: str) -> bool:
        run = Script(self.main, self.find_file)
        given = run.scope.names[name] = run.symbol(self.library.tensor, ForwardPass((1,) * 4).input)
        run.run()
        return any(given in it.sources for it in run.symbols)

    def follow(self, forward: ForwardPass) -> None:
        run = Script(self.main, self.find_file)
        with run.tracing(forward):
            if isinstance(self.input, str):
                run.scope.names[self.input] = run.symbol(self.library.tensor, forward.input)
            elif self.input is not None:
                run.swapped[self.input] = forward.input
            try:
                give_outputs(run, forward, _last_result(run), self.error)
            finally:
                forward.note(*run.notes, *(run.supposed(self.library) if run.told else ()))
        if self.input is None and not forward.layers:
            problem = "The text applies its layers to constants alone, so no shape of an input can change its result."
            raise SpecError(problem, "Apply them to an input, such as x.")


def _owners(tree: ast.Module) -> set[str]:
    """The names that are called, or that hold a class, and so are no tensors."""
    callees = [it.func for it in ast.walk(tree) if isinstance(it, ast.Call)]
    owners = [it.value if isinstance(it, ast.Attribute) and it.attr[0].isupper() else it for it in callees]
    return {"self", *(it.id for it in owners if isinstance(it, ast.Name))}


def ancestry(symbols: Sequence[Symbol]) -> set[Symbol]:
    """These, and all that they are made from."""
    found, pending = set(), list(symbols)
    while pending:
        if (symbol := pending.pop()) not in found:
            found.add(symbol)
            pending += symbol.sources
    return found


def _windowed(symbols: Sequence[Symbol]) -> list[Symbol]:
    return [it for it in symbols if it.node and isinstance(it.node.operator, Windowed)]


def _source(run: Script) -> Symbol | None:
    """The tensor, made by the text, that its first window is applied to; failing that, its last layer.

    A text may apply layers to several tensors. Those count first that lead to its failure, or else to its end.
    """
    windowed = _windowed(run.symbols)
    if not (first := _root(run, [*windowed, *run.applied[-1:]])):
        return None
    failed = [it for it in run.symbols if isinstance(it.tensor, Stop) and it.tensor.is_failure and it.sources][:1]
    leading = ancestry(failed or windowed[-1:])
    return _root(run, [*(it for it in windowed if it in leading), *failed]) or first


def _root(run: Script, symbols: Sequence[Symbol]) -> Symbol | None:
    """That of the first of these, if the text makes it."""
    symbol = next(iter(symbols), None)
    while symbol and symbol.sources:
        symbol = symbol.sources[0]
    return symbol if symbol in run.made else None


def _last_result(run: Script) -> Any:
    """Follow each statement, up to the first that is given a tensor and cannot be followed."""
    last: Any = None
    for statement in run.main.tree.body:
        names = [it.id for it in own_nodes(statement) if isinstance(it, ast.Name)]
        has_tensor = any(isinstance(it, Symbol) for it in leaves([run.scope.names.get(name) for name in names]))
        skipped, results, symbols = len(run.skipped), len(run.results), len(run.symbols)
        run.run([statement])
        values = [it.value for it in run.results[results:]]
        unknown = [it for it in (*leaves(values), *run.skipped[skipped:]) if isinstance(it, Unknown)]
        if has_tensor and unknown:
            return unknown[0]
        if has_tensor and isinstance(statement, ast.Assign) and values and isinstance(values[-1], External):
            return values[-1]
        seen: set[int] = set()  # A loop's values may each hold all the earlier ones.
        holders = (it for it in values[::-1] if any(isinstance(x, Symbol) and x.node for x in leaves(it, seen)))
        tensors = list(islice(holders, 1))
        if isinstance(statement, ast.AugAssign | ast.AnnAssign) and has_tensor:
            tensors = [run.attempt(lambda: run.evaluate(statement.target, run.scope))]  # noqa: B023
        if not tensors and (last is None or _windowed(run.symbols[symbols:])):
            # Its result is kept nowhere, as in `print(pool(x).shape)`.
            tensors = [it for it in run.symbols[symbols:] if it.node]
        last = tensors[-1] if tensors else last
    return last
