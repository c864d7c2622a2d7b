"""Source followed with no library at all, for a question about one layer: each call that leaves the text is kept."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from poolscope.reading.python.effects import forget, own_nodes
from poolscope.reading.python.expressions import OPERATORS
from poolscope.reading.python.interpreter import File, Interpreter
from poolscope.reading.python.tensors import leaves
from poolscope.reading.python.values import (
    MISSING,
    OBJECTS,
    Class,
    External,
    Function,
    Import,
    Instance,
    Raised,
    Scope,
    Unfollowed,
    Unknown,
)
from poolscope.reading.syntax import WORDS, Bracketed, Call, Expression, in_full, unwrapped

ARITHMETIC = "arithmetic"
"""The name of a step that is written with a sign."""


def _not_known(run: Interpreter, step: Step) -> None:
    run.give_up(f"It needs what {step.name} gives.")


_STEP = Class.native("result", dict.fromkeys(("__bool__", "__len__", "__iter__"), _not_known))


@dataclass(eq=False)
class Step(Instance):
    """What a call or a sign gives, where the text does not define it."""

    name: str = ""
    text: str = ""
    """As it is written."""
    given: Sequence[Any] = ()
    """What it is made from, with any tensor that it is applied to first."""
    written: Call | None = None
    layer: Step | None = None
    """What is called, if that is the result of another call."""
    sign: str = ""
    """Which arithmetic it is, such as `truediv`."""
    is_imported: bool = False
    is_printed: bool = False
    is_partial: bool = False
    """Whether it is a function with its keywords bound, to which a later call may add."""
    later: list[dict[str | int, Any]] = field(default_factory=list)
    """The arguments of each call of it, by keyword or by position."""
    results: list[Step] = field(default_factory=list)
    """What each of those calls gives."""

    @property
    def kind(self) -> str:
        return self.name.rpartition(".")[2]


class CallReader(Interpreter):
    def __init__(self, main: File, usual: Mapping[str, str] = {}) -> None:
        """`usual` is what the names mean that the text does not import, if it gives its framework away."""
        super().__init__(main)
        self.usual = usual
        self.supposed: dict[str, str] = {}
        """The callees that were taken so, each as it is written."""
        self.steps: list[Step] = []
        self.lists: list[list[Any]] = [[]]
        """Each list that the text writes. The first has the lines that end in a comma, as if cut from one."""
        self.unnamed: list[Step] = []
        """The instances that each make a statement by themselves."""
        self._waiting: dict[Function, None] = {}
        self._reached: set[ast.Call] = set()
        self._printing = 0

    def read(self) -> None:
        """Follow the text, and then each function that it defines and never calls, on arguments that are not known."""
        self.run()
        selves: dict[Class | None, Any] = {}
        tried: set[ast.AST] = set()
        while self._waiting and self.steps_left > 0:
            function = next((it for it in self._waiting if it.name == "__init__"), next(iter(self._waiting)))
            del self._waiting[function]
            if function.node in tried:  # Following one may define it anew.
                continue
            tried.add(function.node)
            names = (*function.positional, *(it.arg for it in function.node.args.kwonlyargs))
            given: dict[str, Any] = {name: External(name, False, self.line) for name in names}
            if function.owner and "self" in given:
                made = (it for it in self.instances if it.cls is function.owner)
                given["self"] = selves.setdefault(function.owner, next(made, Instance(function.owner, self.line)))
            self.attempt(partial(self.follow, function, (), given))

    def read_unreached(self) -> None:
        """Each call that no way through the text has come to, knowing only the text's imports."""
        imports = {name: it for name, it in self.scope.names.items() if isinstance(it, Import)}
        scope = Scope(replace(self.module, names=imports), imports)
        for node in ast.walk(self.main.tree):
            if isinstance(node, ast.Call) and node not in self._reached and self.steps_left > 0:
                self.attempt(partial(self.evaluate, node, scope))

    def meaning(self, callee: str) -> str:
        """The full path of one that is not imported."""
        path = in_full(callee, self.usual)
        self.supposed |= {path: callee} if path != callee else {}
        return path

    def call_of(self, step: Step) -> Call | None:
        """The call as it was written, with any attributes that were then set on its result."""
        changes = {name: self._plain(value, f"{name}, which is set later") for name, value in step.attributes.items()}
        applied = {key: value for call in step.later for key, value in call.items()}
        for key, value in applied.items():
            if any(call.get(key) != value for call in step.later):
                applied[key] = Expression("another value in each call")
        if step.written and step.is_partial and any(len(call) > 1 for call in step.later):
            return replace(step.written, keywords={"**": Expression("the arguments of its later call")})
        return step.written and replace(step.written, applied=applied, changed=changes)

    def library(self, path: str, *, is_imported: bool) -> Any:
        return WORDS.get(path, super().library(path, is_imported=is_imported))

    def define(self, node: ast.FunctionDef | ast.Lambda, scope: Scope) -> Function:
        self._waiting[function := super().define(node, scope)] = None
        return function

    def follow(self, function: Function, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        self._waiting.pop(function, None)
        return super().follow(function, args, keywords)

    # What the text does not define.

    def _step(self, name: str, node: ast.AST, given: Sequence[Any], **more: Any) -> Step:
        self.spend(20)
        text = self.line.text[:60] if node.end_lineno != node.lineno else ast.unparse(node)  # type: ignore[attr-defined]
        step = Step(_STEP, self.line, name=name, text=text, given=given, is_printed=self._printing > 0, **more)
        self.steps.append(step)
        return step

    def _plain(self, value: Any, text: str, depth: int = 3) -> Any:
        """The value as a table of layers takes it."""
        self.spend(1)
        try:
            self.known(value)
        except Unfollowed:
            return Expression(value.path if isinstance(value, External) else text)
        if isinstance(value, list | tuple) and depth:
            return (Bracketed if isinstance(value, list) else list)(self._plain(it, text, depth - 1) for it in value)
        if isinstance(value, dict) and depth:
            return {key: self._plain(it, text, depth - 1) for key, it in value.items()}
        return Expression(text) if isinstance(value, (*OBJECTS, list, tuple, dict, set, range, slice)) else value

    def visit_Call(self, node: ast.Call, scope: Scope) -> Any:
        self._reached.add(node)
        if isinstance(node.func, ast.Name) and node.func.id == "super":
            return super().visit_Call(node, scope)
        callee, is_print = self.evaluate(node.func, scope), getattr(node.func, "id", "") == "print"
        self._printing, is_partial = self._printing + is_print, False
        try:
            args, keywords = self._arguments(node, scope)
        finally:
            self._printing -= is_print
        self.line_number = node.lineno
        if _binds_keywords(callee, [it for it, _ in args]):
            callee, args, is_partial = args[0][0], [], True
        if not isinstance(callee, External | Step | Unknown) and "**" not in keywords:
            with suppress(Unfollowed):
                return self.call(callee, *(it for it, _ in args), **{name: it for name, (it, _) in keywords.items()})
        given = [it for it, _ in (*args, *keywords.values())]
        plain = {name: self._plain(*it) for name, it in keywords.items()}
        if isinstance(callee, Step) and callee.written:
            callee.later.append({**dict(enumerate(self._plain(*it) for it in args)), **plain})  # type: ignore[dict-item]
            callee.results.append(result := self._step(callee.name, node, given, layer=callee))
            return result
        if not isinstance(callee, External):
            return self._step(
                ast.unparse(node.func)[-60:], node, [callee, *given] if isinstance(callee, Step) else given
            )
        path = callee.path if callee.is_imported else self.meaning(callee.path)
        call = Call(path, tuple(self._plain(*it) for it in args), plain)
        if not isinstance(literal := unwrapped(call), Call):
            return literal
        return self._step(path, node, given, written=call, is_imported=callee.is_imported, is_partial=is_partial)

    def _arguments(self, node: ast.Call, scope: Scope) -> tuple[list[tuple[Any, str]], dict[str, tuple[Any, str]]]:
        """Each with its text. What is spread, and not known, stands under `**`."""
        args: list[tuple[Any, str]] = []
        keywords: dict[str, tuple[Any, str]] = {}
        parts: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]
        for part in parts:
            text = ast.unparse(part.value if isinstance(part, ast.keyword) and part.arg else part)
            try:
                if isinstance(part, ast.keyword):
                    named = {name: (it, text) for name, it in self._keywords([part], scope).items()}
                    keywords |= named if named.keys().isdisjoint(keywords) else {"**": (MISSING, text)}
                else:
                    args += [(it, text) for it in self._spread([part], scope)]
            except (Unfollowed, Raised) as error:
                if text.startswith("*"):
                    keywords["**"] = (error.unknown, text)
                elif isinstance(part, ast.keyword):
                    keywords[str(part.arg)] = (error.unknown, text)
                else:
                    args.append((error.unknown, text))
        return args, keywords

    def _computed_on(self, name: str, node: ast.expr, parts: Sequence[Any], compute: Callable[[], Any]) -> Any:
        return self._step(name, node, parts) if any(isinstance(it, External | Step) for it in parts) else compute()

    def visit_UnaryOp(self, node: ast.UnaryOp, scope: Scope) -> Any:
        if isinstance(node.op, ast.Not):
            return super().visit_UnaryOp(node, scope)
        value = self.evaluate(node.operand, scope)
        return self._computed_on(ARITHMETIC, node, [value], lambda: self.unary(OPERATORS[type(node.op)], value))

    def binary(self, name: str, left: Any, right: Any) -> Any:
        if not any(isinstance(it, External | Step) for it in (left, right)):
            return super().binary(name, left, right)
        self.steps.append(step := Step(_STEP, self.line, name=ARITHMETIC, given=[left, right], sign=name))
        step.text, step.is_printed = self.line.text[:60], self._printing > 0
        return step

    def visit_Subscript(self, node: ast.Subscript, scope: Scope) -> Any:
        value, key = self.evaluate(node.value, scope), self.evaluate(node.slice, scope)
        return self._computed_on("slice", node, [value], lambda: self.item(value, key))

    def visit_Attribute(self, node: ast.Attribute, scope: Scope) -> Any:
        owner = self.evaluate(node.value, scope)
        if isinstance(owner, Step):
            return (
                owner.attributes[node.attr] if node.attr in owner.attributes else self._step(node.attr, node, [owner])
            )
        try:
            return self.attribute(owner, node.attr)
        except (Unfollowed, Raised):
            return External(ast.unparse(node), False, self.line)

    def visit_List(self, node: ast.List, scope: Scope) -> list[Any]:
        self.lists.append(made := super().visit_List(node, scope))
        return made

    def visit_Expr(self, node: ast.Expr, scope: Scope) -> None:
        if isinstance(value := self.evaluate(node.value, scope), tuple):
            self.lists[0] += value
        elif isinstance(value, Step) and value.written and value.kind[:1].isupper():
            self.unnamed.append(value)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp, scope: Scope) -> list[Any]:
        self.lists.append(made := super().visit_ListComp(node, scope))
        return made

    def visit_GeneratorExp(self, node: ast.GeneratorExp, scope: Scope) -> Any:
        return super().visit_ListComp(node, scope)

    # A layer counts even where it is not known whether its line is reached.

    def _anyway(self, visit: Callable[[Any, Scope], Any], node: ast.If | ast.For | ast.While, scope: Scope) -> Any:
        try:
            return visit(node, scope)
        except Unfollowed as unfollowed:
            if not isinstance(node, ast.If):
                tensors = {name: it for name, it in scope.names.items() if isinstance(it, Step)}
                forget(self, node, scope, unfollowed.unknown)
                scope.names |= tensors
            for name in own_nodes(node.target) if isinstance(node, ast.For) else ():
                if isinstance(name, ast.Name):
                    scope.set(name.id, External(name.id, False, self.line))
            for block in (node.body, node.orelse):
                self._block(block, scope)
                forget(self, node, scope, unfollowed.unknown)
        return None

    def visit_If(self, node: ast.If, scope: Scope) -> Any:
        return self._anyway(super().visit_If, node, scope)

    def visit_For(self, node: ast.For, scope: Scope) -> Any:
        return self._anyway(super().visit_For, node, scope)

    def visit_While(self, node: ast.While, scope: Scope) -> Any:
        return self._anyway(super().visit_While, node, scope)

    def visit_Return(self, node: ast.Return, scope: Scope) -> Any:
        left = super().visit_Return(node, scope)
        return None if scope is self.scope else left

    # The way of a tensor.

    def uses(self, layer: Step) -> list[Step]:
        """Where it is applied: in its own call, if it is a function of a tensor."""
        first = next(iter(layer.given), None)
        is_function = isinstance(first, Step) or (layer.kind.islower() and isinstance(first, External | Unknown))
        return [layer] * is_function + layer.results

    def after(self, start: Sequence[Step], is_end: Callable[[Step], bool]) -> Iterator[Step]:
        """The steps that are given what these give, or what those then give."""
        reached = set(start)
        for step in self.steps:
            if any(isinstance(it, Step) and it in reached for it in leaves(step.given)) and not is_end(step):
                reached.add(step)
                yield step


def _binds_keywords(callee: Any, args: Sequence[Any]) -> bool:
    """Whether this is `partial(function, name=...)`, which makes a layer of a library's function."""
    match args:
        case [External(path)] if getattr(callee, "name", "") == "functools.partial":
            return path.rpartition(".")[2].islower()
    return False


def before(step: Step) -> Iterator[Step | Unknown]:
    """The steps that made its input, the last first."""
    value: Any = step
    while isinstance(value, Step):
        tensors = (it for it in leaves(value.given[: 2 if value.name == ARITHMETIC else 1]))
        value = next((it for it in tensors if isinstance(it, Step | Unknown)), None)
        if value is not None:
            yield value
