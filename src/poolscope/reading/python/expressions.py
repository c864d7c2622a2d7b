"""The value of each kind of expression."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import reduce
from typing import Any

from poolscope.reading.python.effects import choice_among, forget, home, local_names
from poolscope.reading.python.runtime import Runtime
from poolscope.reading.python.values import (
    MISSING,
    Class,
    External,
    Function,
    Import,
    Instance,
    Module,
    Scope,
    Stream,
    Super,
    Unfollowed,
    Unknown,
    entries,
)

OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv"},
    **{ast.Mod: "mod", ast.Pow: "pow", ast.MatMult: "matmul", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
}
_CONVERSIONS: dict[int, Callable[[object], str]] = {ord("r"): repr, ord("s"): str, ord("a"): ascii}


class Expressions(Runtime):
    """It has a method for each kind of node, named after it as in `ast.NodeVisitor`."""

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        self.spend(1)
        try:
            visit: Callable[[ast.expr, Scope], Any] = getattr(self, f"visit_{type(node).__name__}", self.unsupported)
            return visit(node, scope)
        except Unfollowed as unfollowed:
            self.doubt = unfollowed.unknown
            chooses = isinstance(node, ast.IfExp | ast.BoolOp | ast.Subscript)
            return choice_among(self, node, scope, unfollowed.unknown) if chooses else unfollowed.unknown

    def unsupported(self, node: ast.AST, scope: Scope) -> None:
        self.give_up(f"poolscope does not follow Python's {type(node).__name__}.")

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        raise NotImplementedError

    def imported(self, name: Import) -> Any:
        raise NotImplementedError

    def free_name(self, name: str, module: Module) -> Any:
        raise NotImplementedError

    def call_unknown(self, callee: Unknown | External, args: Sequence[Any]) -> None:
        """Told of each call that cannot be followed."""

    def decide(self, value: Any, skipped: Sequence[ast.AST], scope: Scope) -> bool:
        """The truth of a condition. Where it is unknown, so is all that the code which hangs on it may change."""
        with self._before(skipped, scope):
            return self.truth(value)

    @contextmanager
    def _before(self, skipped: Sequence[ast.AST], scope: Scope) -> Iterator[None]:
        try:
            yield
        except Unfollowed as unfollowed:
            for code in skipped:
                forget(self, code, scope, unfollowed.unknown)
            raise

    def define(self, node: ast.FunctionDef | ast.Lambda, scope: Scope) -> Function:
        given = node.args
        last = zip(reversed((*given.posonlyargs, *given.args)), reversed(given.defaults), strict=False)
        pairs = (*last, *zip(given.kwonlyargs, given.kw_defaults, strict=True))
        defaults = {it.arg: self.evaluate(default, scope) for it, default in pairs if default}
        return Function(node, scope.closure, defaults)

    def visit_Constant(self, node: ast.Constant, scope: Scope) -> Any:
        return self.computed(lambda: node.value) if isinstance(node.value, int | complex) else node.value

    def visit_Name(self, node: ast.Name, scope: Scope) -> Any:
        names = home(node.id, scope)
        is_outside = scope.function and names is not scope.names and node.id not in scope.shared
        if is_outside and scope.function and node.id in local_names(scope.function.node):
            self.line_number = node.lineno
            self.throw("UnboundLocalError", f"{node.id} is used before it is set")
        value = names.get(node.id, MISSING)
        if value is MISSING or isinstance(value, Import):
            self.line_number = node.lineno
            return self.free_name(node.id, scope.module) if value is MISSING else self.imported(value)
        return value

    def visit_Attribute(self, node: ast.Attribute, scope: Scope) -> Any:
        owner = self.evaluate(node.value, scope)
        self.line_number = node.end_lineno or node.lineno
        return self.attribute(owner, node.attr)

    def visit_Subscript(self, node: ast.Subscript, scope: Scope) -> Any:
        return self.item(self.evaluate(node.value, scope), self.evaluate(node.slice, scope))

    def visit_Slice(self, node: ast.Slice, scope: Scope) -> slice:
        return slice(*(part and self.evaluate(part, scope) for part in (node.lower, node.upper, node.step)))

    def visit_List(self, node: ast.List, scope: Scope) -> list[Any]:
        return self._spread(node.elts, scope)

    def visit_Tuple(self, node: ast.Tuple, scope: Scope) -> tuple[Any, ...]:
        return tuple(self._spread(node.elts, scope))

    def visit_Set(self, node: ast.Set, scope: Scope) -> Any:
        return self.computed(set, self.data(self._spread(node.elts, scope)))

    def visit_Dict(self, node: ast.Dict, scope: Scope) -> Any:
        pairs: list[tuple[Any, Any]] = []
        for key, entry in zip(node.keys, node.values, strict=True):
            value = self.evaluate(entry, scope)
            pairs += [(self.data(self.evaluate(key, scope)), value)] if key else self._mapping(value).items()
        return self.computed(dict, pairs)

    def _spread(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
        values: list[Any] = []
        for place, node in enumerate(nodes):
            if isinstance(node, ast.Starred):
                with self._before(nodes[place + 1 :], scope):
                    values += self.items(self.evaluate(node.value, scope))
                    self.make_room(len(values))
            else:
                values.append(self.evaluate(node, scope))
        return values

    def _mapping(self, value: Any) -> dict[Any, Any]:
        if not isinstance(value := self.known(entries(self.known(value))), dict):
            self.give_up(f"It spreads {self.describe(value)} with **.")
        self.make_room(len(value))
        return dict(value)

    def visit_JoinedStr(self, node: ast.JoinedStr, scope: Scope) -> str:
        parts = [self.known(self.evaluate(part, scope)) for part in node.values]
        self.make_room(sum(map(len, parts)))
        return "".join(parts)

    def visit_FormattedValue(self, node: ast.FormattedValue, scope: Scope) -> Any:
        value = self.data(self.evaluate(node.value, scope))
        spec = self.known(self.evaluate(node.format_spec, scope)) if node.format_spec else ""
        self.check_format(spec, value)
        return self.computed(format, _CONVERSIONS[node.conversion](value) if node.conversion > 0 else value, spec)

    def visit_UnaryOp(self, node: ast.UnaryOp, scope: Scope) -> Any:
        value = self.evaluate(node.operand, scope)
        return not self.truth(value) if isinstance(node.op, ast.Not) else self.unary(OPERATORS[type(node.op)], value)

    def visit_BinOp(self, node: ast.BinOp, scope: Scope) -> Any:
        left, right = self.evaluate(node.left, scope), self.evaluate(node.right, scope)
        self.line_number = node.lineno
        return self.binary(OPERATORS[type(node.op)], left, right)

    def visit_BoolOp(self, node: ast.BoolOp, scope: Scope) -> Any:
        *conditions, last = node.values
        for place, condition in enumerate(conditions):
            value = self.evaluate(condition, scope)
            if self.decide(value, node.values[place + 1 :], scope) == isinstance(node.op, ast.Or):
                return value
        return self.evaluate(last, scope)

    def visit_IfExp(self, node: ast.IfExp, scope: Scope) -> Any:
        holds = self.decide(self.evaluate(node.test, scope), (node.body, node.orelse), scope)
        return self.evaluate(node.body if holds else node.orelse, scope)

    def visit_Compare(self, node: ast.Compare, scope: Scope) -> Any:
        left, result = self.evaluate(node.left, scope), True
        for place, (sign, comparator) in enumerate(zip(node.ops, node.comparators, strict=True)):
            if place and not self.decide(result, node.comparators[place:], scope):
                break
            right = self.evaluate(comparator, scope)
            with self._before(node.comparators[place + 1 :], scope):
                left, result = right, self._compared(sign, left, right)
        return result

    def _compared(self, sign: ast.cmpop, left: Any, right: Any) -> Any:
        if isinstance(sign, ast.Is | ast.IsNot):
            return self._is(left, right) == isinstance(sign, ast.Is)
        if isinstance(sign, ast.In | ast.NotIn):
            return self.contains(right, left) == isinstance(sign, ast.In)
        return self.binary(OPERATORS[type(sign)], left, right)

    def _is(self, left: Any, right: Any) -> bool:
        for side in (left, right):
            # An object that was changed is still itself.
            if isinstance(side, Unknown | External):
                self.known(side)
        return left is right or (type(left) is type(right) and isinstance(left, int | str) and left == right)

    def visit_NamedExpr(self, node: ast.NamedExpr, scope: Scope) -> Any:
        value = self.evaluate(node.value, scope)
        while scope.kind == "comprehension" and scope.parent:
            scope = scope.parent
        scope.set(node.target.id, value)
        return value

    def visit_Lambda(self, node: ast.Lambda, scope: Scope) -> Function:
        return self.define(node, scope)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp, scope: Scope) -> list[Any]:
        return [self.evaluate(node.elt, inner) for inner in self._comprehension(node, scope)]

    def visit_GeneratorExp(self, node: ast.GeneratorExp, scope: Scope) -> Any:
        return Stream(self.evaluate(node.elt, inner) for inner in self._comprehension(node, scope))

    def visit_SetComp(self, node: ast.SetComp, scope: Scope) -> Any:
        return self.computed(set, self.data(self.visit_ListComp(node, scope)))

    def visit_DictComp(self, node: ast.DictComp, scope: Scope) -> Any:
        scopes = self._comprehension(node, scope)
        return self.computed(
            dict, [(self.data(self.evaluate(node.key, it)), self.evaluate(node.value, it)) for it in scopes]
        )

    def _comprehension(
        self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp, scope: Scope
    ) -> Iterator[Scope]:
        inner = Scope(scope.module, {}, scope.closure, kind="comprehension")

        def bind(loop: ast.comprehension, items: Iterator[Any], *later: ast.comprehension) -> Iterator[Scope]:
            with self._before([node], scope):
                for item in items:
                    self.assign(loop.target, item, inner)
                    if not all(self.truth(self.evaluate(condition, inner)) for condition in loop.ifs):
                        continue
                    if later:
                        yield from bind(later[0], self.iterate(self.evaluate(later[0].iter, inner)), *later[1:])
                    else:
                        yield inner

        first, *others = node.generators
        with self._before([node], scope):
            return bind(first, self.iterate(self.evaluate(first.iter, scope)), *others)

    def visit_Call(self, node: ast.Call, scope: Scope) -> Any:
        if isinstance(node.func, ast.Name) and node.func.id == "super":
            return self._super(self._spread(node.args, scope), scope)
        if isinstance(node.func, ast.Name) and node.func.id in ("locals", "vars", "globals") and not node.args:
            names = scope.module.names if node.func.id == "globals" else scope.names
            self.make_room(len(names))
            names |= {name: self.imported(it) for name, it in list(names.items()) if isinstance(it, Import)}
            return names if names is scope.module.names else dict(names)
        callee = self.callee_of(node, scope)
        try:
            with self._before(node.keywords, scope) if node.keywords else nullcontext():
                args, keywords = self._spread(node.args, scope), self._keywords(node.keywords, scope)
            self.line_number = node.func.end_lineno or node.lineno
            if isinstance(callee, External) and callee.path == "eval" and len(args) == 1 and not keywords:
                return self._named_by(args[0], scope)
            if isinstance(callee, Unknown | External):
                self.call_unknown(callee, [*args, *keywords.values()])
            return self.call(callee, *args, **keywords)
        except Unfollowed as unfollowed:
            self.unfollowed.append(Unknown(unfollowed.unknown.reason, self.line))
            # Only this call is in doubt: its arguments were followed.
            forget(self, node, scope, unfollowed.unknown, is_shallow=True)
            raise

    def _named_by(self, text: Any, scope: Scope) -> Any:
        """What `eval` gives for a name such as "nn.ReLU", which is only looked up, and for "nn.ReLU()"."""
        first, *others = words = (text := str(self.data(text))).removesuffix("()").split(".")
        if not all(map(str.isidentifier, words)):
            self.give_up("poolscope follows eval() only of a name.")
        found = reduce(self.attribute, others, self.evaluate(ast.Name(first, lineno=self.line_number), scope))
        return self.call(found) if text.endswith("()") else found

    def callee_of(self, node: ast.Call, scope: Scope) -> Any:
        return self.evaluate(node.func, scope)

    def _keywords(self, nodes: Sequence[ast.keyword], scope: Scope) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        for node in nodes:
            value = self.evaluate(node.value, scope)
            for name, entry in ({node.arg: value} if node.arg else self._mapping(value)).items():
                if name in keywords or not isinstance(name, str):
                    self.throw("TypeError", "a keyword argument is given twice, or is not text", is_certain=True)
                keywords[name] = entry
        return keywords

    def _super(self, args: list[Any], scope: Scope) -> Super:
        while not args and scope.parent:
            if scope.function and scope.function.owner and scope.function.positional:
                args = [scope.function.owner, scope.names.get(scope.function.positional[0])]
            scope = scope.parent
        match args:
            case [Class() as after, Instance(cls=cls) | (Class() as cls) as instance] if after in cls.ancestry:
                return Super(after, instance)
        return self.give_up("It calls super() with no class that the instance has.")
