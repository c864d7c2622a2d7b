"""Paddle's `padding`, which is a word, a number or one of three kinds of list."""

from collections.abc import Sequence
from typing import Any

from poolscope.errors import SpecError
from poolscope.geometry.axis import Padding
from poolscope.geometry.plan import Layout
from poolscope.ops.arguments import Choice, PadList, PadOrder, PadPairs, Pads, Pair, pairs_on_spatial_axes, shown

_EVEN, _FLAT = PadPairs(), PadList(PadOrder.BY_AXIS)


class _Padding(Choice, Pads):
    def clean(self, name: str, value: Any) -> Any:
        return super().clean(name, value.upper()) if isinstance(value, str) else _EVEN.clean(name, value)

    def describe(self) -> str:
        lists = "one integer per spatial axis, two per spatial axis, or a pair [before, after] for every axis"
        return f"{', '.join(map(repr, self.meanings))}, an integer, or a list: {lists}"

    def read(self, name: str, value: Any, layout: Layout) -> tuple[Pair, ...]:
        axes = len(layout.spatial)
        if not isinstance(value, tuple):
            return _EVEN.read(name, 0 if isinstance(value, str) else value, layout)
        if value and all(isinstance(entry, tuple) and len(entry) == 2 for entry in value):
            return pairs_on_spatial_axes(name, value, layout)
        if len(value) in (axes, 2 * axes) and all(isinstance(entry, int) for entry in value):
            return (_EVEN if len(value) == axes else _FLAT).read(name, value, layout)
        problem = f"{name}={shown(value)} does not fit {layout} input."
        raise SpecError(problem, f"Give a list of {axes}, or one of {2 * axes}: {_FLAT.order}.", cause="pad-order")

    def write(self, pairs: Sequence[Pair], layout: Layout) -> Any:
        if any(before != after for before, after in pairs):
            return _FLAT.write(pairs, layout)
        return pairs[0][0] if len(set(pairs)) == 1 else tuple(before for before, _ in pairs)


PADDING = _Padding({"VALID": Padding.VALID, "SAME": Padding.SAME_UPPER})
