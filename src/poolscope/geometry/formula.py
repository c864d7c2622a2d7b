"""A document's formula for an output size, in its own variable names: evaluated, shown and proved from one string.

It is written as Python, with names (`pads[0]` is one), integers and the operations in `_NOTATION`.
Only the project's own formulas come here, never a reader's text.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any, Literal, NamedTuple

from poolscope.geometry.axis import Rounding, Sliding, ceil_div

Quantity = Literal["size", "kernel", "stride", "dilation", "before", "after", "span", "spread", "extra", "scale"]
_Tree = int | float | str | tuple[str, list["_Tree"]]
"""A number, a name, or an operation with its operands."""

_SUM, _PRODUCT, _ATOM = range(3)


class _Notation(NamedTuple):
    text: str
    tex: str
    binds: int = _ATOM
    """How tightly it holds together."""
    needs: tuple[int, int] = (_SUM, _SUM)
    """How tightly each operand must, or else be put in brackets."""


_NOTATION = {
    "Add": _Notation("{} + {}", "{} + {}", _SUM),
    "Sub": _Notation("{} − {}", "{} - {}", _SUM, (_SUM, _PRODUCT)),
    "Mult": _Notation("{} × {}", r"{} \cdot {}", _PRODUCT, (_PRODUCT, _PRODUCT)),
    "Div": _Notation("{} / {}", r"\frac{{{}}}{{{}}}", _PRODUCT, (_PRODUCT, _ATOM)),
    "GtE": _Notation("{} ≥ {}", r"{} \ge {}", _SUM),
    "Gt": _Notation("{} > {}", "{} > {}", _SUM),
    "floor": _Notation("⌊{}⌋", r"\left\lfloor {} \right\rfloor"),
    "ceil": _Notation("⌈{}⌉", r"\left\lceil {} \right\rceil"),
    "min": _Notation("min({}, {})", r"\min\left({}, {}\right)"),
    "max": _Notation("max({}, {})", r"\max\left({}, {}\right)"),
}


@cache
def _parse(source: str | ast.expr) -> _Tree:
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


def typeset(source: str, values: Mapping[str, float] | None = None, *, tex: bool = False) -> str:
    """The expression as one line of text, or in TeX, with each name that `values` holds replaced by its number."""

    def write(tree: _Tree, needs: int) -> str:
        if isinstance(tree, str) and values and tree in values:
            tree = values[tree]
        if isinstance(tree, int | float):
            return f"(−{-tree})" if tree < 0 else str(tree)
        if isinstance(tree, str):
            return r"\text{" + tree.replace("_", r"\_") + "}" if tex and len(tree) > 1 else tree
        notation = _NOTATION[tree[0]]
        # A fraction's bar does for brackets.
        operands = map(write, tree[1], (_SUM, _SUM) if tex and tree[0] == "Div" else notation.needs)
        text = (notation.tex if tex else notation.text).format(*operands)
        return f"({text})" if notation.binds < needs else text

    return write(_parse(source), _SUM)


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

    def _fraction(self, tree: _Tree, values: Mapping[str, Any]) -> tuple[Any, Any]:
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
    if axis.padding.is_same and axis.count == ceil_div(axis.known_size, axis.stride):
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
