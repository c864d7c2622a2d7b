"""JAX's one argument for padding: a name, or a pair for each axis."""

from collections.abc import Sequence
from typing import Any

from poolscope.errors import SpecError, quote
from poolscope.geometry.axis import Padding
from poolscope.geometry.plan import Layout
from poolscope.inputs import entries, integers, is_list
from poolscope.ops.arguments import Choice, Pads, Pair, shown

NAMES = {"VALID": Padding.VALID, "SAME": Padding.SAME_UPPER, "SAME_LOWER": Padding.SAME_LOWER}


class NameOrPairs(Choice, Pads):
    crops = True

    def clean(self, name: str, value: Any) -> Any:
        if isinstance(value, str):
            return super().clean(name, value.upper() if value.upper() in self.meanings else value)
        if not is_list(value) or not all(is_list(pair) and len(pair) == 2 for pair in entries(name, value)):
            problem = f"{name} must be {self.describe()}, but it is {quote(value)}."
            raise SpecError(problem, "For one cell around an image, write ((1, 1), (1, 1)).", cause="pad-order")
        return tuple(integers(f"{name}[{i}]", pair) for i, pair in enumerate(value))

    def describe(self) -> str:
        return f"{', '.join(map(repr, self.meanings))} or a pair (before, after) for each axis of the window"

    def read(self, name: str, value: Any, layout: Layout) -> tuple[Pair, ...]:
        axes = len(layout.spatial)
        if isinstance(value, str):
            return ((0, 0),) * axes
        if len(value) != axes:
            problem = f"{name}={shown(value)} has length {len(value)}, but the window has {axes} axes."
            raise SpecError(problem, "Give one pair for each axis of the window.", cause="pad-order")
        return tuple(value)

    def write(self, pairs: Sequence[Pair], layout: Layout) -> tuple[Pair, ...]:
        return tuple(pairs)
