"""A document's formula for an output size, in its own variable names: evaluated, shown and proved from one string.

It is written as Python, with names (`pads[0]` is one), integers and the operations in `NOTATION`.
Only the project's own formulas come here, never a reader's text.
"""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import Any, Literal, NamedTuple, Self

from poolscope.geometry.axis import Rounding, Sliding

Quantity = Literal[
    "size", "count", "kernel", "stride", "dilation", "before", "after", "span", "spread", "extra", "scale"
]
Tree = int | str | tuple[str, list["Tree"]]
"""A number, a name, or an operation with its operands."""

_SUM, _PRODUCT, _ATOM = range(3)


class _Notation(NamedTuple):
    text: str
    tex: str
    spoken: str
    binds: int = _ATOM
    """How tightly it holds together."""
    needs: tuple[int, int] = (_SUM, _SUM)
    """How tightly each operand must, or else be put in brackets."""

    def loose(self, operands: Sequence[Tree]) -> list[bool]:
        """Which of these need brackets."""
        pairs = zip(operands, self.needs, strict=False)
        return [isinstance(it, tuple) and NOTATION[it[0]].binds < needs for it, needs in pairs]


NOTATION = {
    "Add": _Notation("{} + {}", "{} + {}", "{} plus {}", _SUM),
    "Sub": _Notation("{} − {}", "{} - {}", "{} minus {}", _SUM, (_SUM, _PRODUCT)),
    "Mult": _Notation("{} × {}", r"{} \cdot {}", "{} times {}", _PRODUCT, (_PRODUCT, _PRODUCT)),
    "Div": _Notation(
        "{} / {}", r"\frac{{{}}}{{{}}}", "fraction {} over {}, end fraction,", _PRODUCT, (_PRODUCT, _ATOM)
    ),
    "GtE": _Notation("{} ≥ {}", r"{} \ge {}", "{} is at least {}", _SUM),
    "Gt": _Notation("{} > {}", "{} > {}", "{} is more than {}", _SUM),
    "floor": _Notation("⌊{}⌋", r"\left\lfloor {} \right\rfloor", "floor of {}, end floor,"),
    "ceil": _Notation("⌈{}⌉", r"\left\lceil {} \right\rceil", "ceiling of {}, end ceiling,"),
    "min": _Notation("min({}, {})", r"\min\left({}, {}\right)", "minimum of {} and {}, end minimum,"),
    "max": _Notation("max({}, {})", r"\max\left({}, {}\right)", "maximum of {} and {}, end maximum,"),
}
_BRACKETS = {"text": "({})", "tex": "({})", "spoken": "open bracket, {}, close bracket,"}


@cache
def _parse(source: str | ast.expr) -> Tree:
    match node := ast.parse(source, mode="eval").body if isinstance(source, str) else source:
        case ast.Constant(int(number)):
            return number
        case ast.Call(ast.Name(function), operands):
            return function, list(map(_parse, operands))
        case ast.BinOp(left, ast.FloorDiv(), right):
            return "floor", [("Div", [_parse(left), _parse(right)])]
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            return type(sign).__name__, [_parse(left), _parse(right)]
    return ast.unparse(node)


@dataclass(frozen=True)
class Expression:
    """An expression to be shown, with each name that `values` holds replaced by its number."""

    source: str
    values: Mapping[str, float | str] = field(default_factory=dict)
    """A number may be given as it is to be written."""
    names: Mapping[str, Quantity] = field(default_factory=dict)

    @property
    def tree(self) -> Tree:
        return _parse(self.source)

    def leaf(self, leaf: int | str) -> str:
        value = self.values.get(leaf, leaf) if isinstance(leaf, str) else leaf
        return f"(−{-value})" if not isinstance(value, str) and value < 0 else str(value)

    def written(self, form: Literal["text", "tex", "spoken"] = "text") -> str:
        def write(tree: Tree) -> str:
            if not isinstance(tree, tuple):
                text = self.leaf(tree)
                is_word = form == "tex" and isinstance(tree, str) and tree not in self.values and len(tree) > 1
                return r"\text{" + text.replace("_", r"\_") + "}" if is_word else text
            notation, operands = NOTATION[tree[0]], map(write, tree[1])
            # A fraction's bar does for brackets.
            bracketed = "{}" if tree[0] == "Div" and form != "text" else _BRACKETS[form]
            pairs = zip(operands, notation.loose(tree[1]), strict=True)
            template: str = getattr(notation, form)
            return template.format(*(bracketed.format(text) if is_loose else text for text, is_loose in pairs))

        return write(self.tree).replace(",,", ",")

    def terms(self, tree: Tree | None = None) -> dict[str, str]:
        """Each quantity that it uses, with its name; and each rounding, with none."""
        if not isinstance(tree := self.tree if tree is None else tree, tuple):
            return {self.names[tree]: tree} if isinstance(tree, str) and tree in self.names else {}
        rounding = {tree[0]: ""} if tree[0] in ("floor", "ceil") else {}
        return rounding | {term: name for operand in tree[1] for term, name in self.terms(operand).items()}


def typeset(source: str, values: Mapping[str, float] | None = None, *, tex: bool = False) -> str:
    """The expression as one line of text, or in TeX."""
    return Expression(source, values or {}).written("tex" if tex else "text")


def filled(source: str, **values: float | str) -> Expression:
    return Expression(source, values)


class Line(str):
    """Words and expressions as plain text, which keeps its parts so that a page can set them as mathematics."""

    parts: tuple[str | Expression, ...]

    def __new__(cls, *parts: str | Expression) -> Self:
        flat = tuple(each for part in parts for each in (part.parts if isinstance(part, Line) else [part]))
        line = super().__new__(cls, "".join(it if isinstance(it, str) else it.written() for it in flat))
        line.parts = flat
        return line

    def spoken(self) -> str:
        return "".join(it if isinstance(it, str) else it.written("spoken") for it in self.parts)

    def terms(self) -> dict[str, str]:
        return {term: name for it in self.parts if isinstance(it, Expression) for term, name in it.terms().items()}


@dataclass(frozen=True)
class Arithmetic:
    """The two operations that differ between Python's integers and a prover's."""

    floor_div: Callable[[Any, Any], Any] = operator.floordiv
    choose: Callable[[Any, Any, Any], Any] = lambda condition, a, b: a if condition else b

    def evaluate(self, source: str, values: Mapping[str, Any]) -> Any:
        """The value of an expression: an integer, a truth value, or a `Fraction` where it was left unrounded."""
        top, bottom = self._fraction(_parse(source), values)
        if not isinstance(bottom, int):
            return top, bottom
        return top if bottom == 1 else Fraction(top, bottom)

    def _fraction(self, tree: Tree, values: Mapping[str, Any]) -> tuple[Any, Any]:
        """A numerator and a positive denominator, so that no float is ever involved."""
        if not isinstance(tree, tuple):
            return values[tree] if isinstance(tree, str) else tree, 1
        match tree[0], *(self._fraction(operand, values) for operand in tree[1]):
            case "Add", (a, b), (c, d):
                return a * d + c * b, b * d
            case "Sub", (a, b), (c, d):
                return a * d - c * b, b * d
            case "Mult", (a, b), (c, d):
                return a * c, b * d
            case "Div", (a, b), (c, d):
                return a * d, b * c
            case "GtE" | "Gt" as sign, (a, b), (c, d):
                return a * d >= c * b if sign == "GtE" else a * d > c * b, 1
            case "floor" | "ceil" as function, (a, b):
                return self.floor_div(a, b) if function == "floor" else -self.floor_div(-a, b), 1
            case "min" | "max" as function, (a, b), (c, d):
                return self.choose(a * d < c * b if function == "min" else a * d > c * b, a * d, c * b), b * d
        raise NotImplementedError(tree)


_INTEGERS = Arithmetic()


@dataclass(frozen=True)
class Formula:
    output: str
    """The name of the result."""
    expression: str
    names: Mapping[str, Quantity]
    """What each variable stands for."""
    drop_if: str = ""
    """When the result is then made one less. It may use the name of the result."""

    def values(self, axis: Any) -> dict[str, Any]:
        """The number for each variable, from an axis or from a prover's stand-in for one."""
        return {name: getattr(axis, quantity) for name, quantity in self.names.items()}

    def before_drop(self, axis: Any, arithmetic: Arithmetic = _INTEGERS) -> Any:
        return arithmetic.evaluate(self.expression, self.values(axis))

    def count(self, axis: Any, arithmetic: Arithmetic = _INTEGERS) -> Any:
        result = self.before_drop(axis, arithmetic)
        if not self.drop_if:
            return result
        drops = arithmetic.evaluate(self.drop_if, {**self.values(axis), self.output: result})
        return arithmetic.choose(drops, result - 1, result)

    def tex(self) -> list[str]:
        """One line of TeX for the size, and one for the drop if there is one."""
        lines = [f"{typeset(self.output, tex=True)} = {typeset(self.expression, tex=True)}"]
        if self.drop_if:
            lines.append(rf"\text{{one less if }} {typeset(self.drop_if, tex=True)}")
        return lines


TEXTBOOK: Mapping[Quantity, str] = {
    "size": "n",
    "kernel": "k",
    "stride": "s",
    "dilation": "d",
    "before": "p_before",
    "after": "p_after",
}


def standard_formula(axis: Sliding, words: Mapping[Quantity, str] = TEXTBOOK, output: str = "out") -> Formula:
    """The shortest formula that holds for this axis, for a document that prints none.

    `words` gives the framework's name for a quantity; the two pads share one where padding is always even.
    """
    words = {**TEXTBOOK, **words}
    n, k, s, d, before, after = (words[quantity] for quantity in TEXTBOOK)
    names = {word: quantity for quantity, word in words.items()}
    if axis.is_plain_same:
        return Formula(output, f"ceil({n} / {s})", names)
    unpadded = axis.before == axis.after == 0
    pads = "" if unpadded else f" + 2 * {before}" if before == after else f" + {before} + {after}"
    span = k if axis.dilation == 1 else f"(({k} - 1) * {d} + 1)"
    rounded = "" if axis.rounding is Rounding.EXACT else "ceil" if axis.rounds_up else "floor"
    size = f"{rounded}(({n}{pads} - {span}) / {s}) + 1"
    if axis.rounding is Rounding.CEIL_TRUNCATE:
        # C divides what is below 0 by rounding it up.
        rounded = "ceil" if axis.travel <= -axis.stride else "floor"
        size = f"{rounded}(({n}{pads} - {span} + {s} - 1) / {s}) + 1"
    if axis.may_be_empty:
        return Formula(output, f"max(0, {size})", names)
    end = n if unpadded else f"{n} + {before}"
    if axis.rounding is Rounding.CEIL_TRIM_ALL and axis.trimmed > 1:
        return Formula(output, f"min({size}, ceil(({end}) / {s}))", names)
    return Formula(output, size, names, f"({output} - 1) * {s} >= {end}" if axis.rounding.trims else "")
