"""A line of arithmetic as HTML, with real fractions and tall brackets.

The stylesheet draws them with borders, so no maths font is needed. The signs of the plain line stay in the markup,
unseen: where a viewer strips styles, or a reader copies the formula, it is still right.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from poolscope.drawing.markup import escape, flags, tag
from poolscope.geometry.formula import NOTATION, Expression, Line, Tree

_ROUNDS = {"floor": "round down", "ceil": "round up"}


def formula_html(line: str, keys: Mapping[str, str]) -> str:
    """`keys` has the key in `Scene.points` of each quantity, or rounding, that can be pointed at."""
    if not isinstance(line, Line):
        return tag("div", "ps-formula", escape(line))
    inner = "".join(escape(it) if isinstance(it, str) else _Setter(it, keys).html(it.tree) for it in line.parts)
    role = {"role": "application", "tabindex": 0} if keys else {"role": "img"}
    classes = flags("ps-maths", continued=line.parts[0] == "= ")
    shown = tag("span", "", inner, aria_hidden="true")
    return tag("div", classes, shown, **role, aria_roledescription="formula", aria_label=line.spoken())


def _is_tall(tree: Tree) -> bool:
    return isinstance(tree, tuple) and (tree[0] == "Div" or any(map(_is_tall, tree[1])))


def _unseen(sign: str) -> str:
    return f"<span class='ps-unseen'>{sign}</span>"


def _fenced(kind: str, signs: str, inner: str, *, tall: bool, key: str | None = None) -> str:
    left, right = (tag("span", "ps-fence", sign, data_key=key) for sign in signs)
    words = tag("span", "ps-rounds", data_words=_ROUNDS[kind], data_key=key) if tall and kind in _ROUNDS else ""
    return tag("span", flags("ps-fenced", f"ps-{kind}", tall=tall), left + inner + words + right)


def _bracketed(inner: str, *, tall: bool) -> str:
    return _fenced("round", "()", inner, tall=True) if tall else f"({inner})"


@dataclass(frozen=True)
class _Setter:
    expression: Expression
    keys: Mapping[str, str]

    def html(self, tree: Tree) -> str:
        if not isinstance(tree, tuple):
            return self._term(tree)
        operation, operands = tree
        notation, tall = NOTATION[operation], _is_tall(tree)
        parts = []
        for operand, is_loose in zip(operands, notation.loose(operands), strict=True):
            part = self.html(operand)
            if is_loose and operation == "Div":
                # A fraction's bar does for brackets.
                part = _unseen("(") + part + _unseen(")")
            elif is_loose:
                part = _bracketed(part, tall=_is_tall(operand))
            parts.append(part)
        match operation:
            case "Div":
                top, bottom = parts
                return tag("span", "ps-fraction", tag("span", "", top + _unseen(" / ")) + tag("span", "", bottom))
            case "floor" | "ceil":
                return _fenced(operation, notation.text.format(""), parts[0], tall=tall, key=self.keys.get(operation))
            case "min" | "max":
                return operation + _bracketed(", ".join(parts), tall=tall)
        text = escape(notation.text).format(*parts)
        return tag("span", "ps-product", text) if operation == "Mult" else text

    def _term(self, leaf: int | str) -> str:
        text = self.expression.leaf(leaf)
        if isinstance(leaf, int):
            return text
        key = self.keys.get(self.expression.names.get(leaf, ""))
        return tag("span", flags("ps-term", letter=len(text) == 1 and text.isalpha()), escape(text), data_key=key)
