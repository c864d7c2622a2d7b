"""What pointing at a term of the size formula says, and the control and the cells that it lights."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from poolscope.drawing.scene import Block, Control, Point, Steps, Style
from poolscope.geometry.axis import Axis, Padding, Sliding
from poolscope.geometry.formula import Line
from poolscope.geometry.plan import Role
from poolscope.ops.windowed import Windowed
from poolscope.scenes.operator.controls import SIZE
from poolscope.scenes.operator.layout import AxisView, Slot
from poolscope.scenes.operator.nonpool_pictures import PadDrawing
from poolscope.scenes.operator.pictures import PlanDrawing

_SIDES = ("before", "after")
_ROUNDINGS = ("floor", "ceil")
_TERMS: Mapping[str, tuple[str, Sequence[Role]]] = {
    "size": ("the input's size", ()),
    "count": ("the output's size", ()),
    "kernel": ("the taps in a window", [Role.KERNEL]),
    "stride": ("the step between windows", [Role.STRIDE]),
    "dilation": ("the step between taps", [Role.DILATION]),
    "span": ("a window's width", [Role.KERNEL, Role.DILATION]),
    "spread": ("a window's width", [Role.KERNEL, Role.DILATION]),
    "before": ("the padding before", [Role.PADS]),
    "after": ("the padding after", [Role.PADS]),
    "extra": ("the output padding", [Role.OUTPUT_PADDING]),
    "scale": ("the scale", [Role.SCALE]),
    "floor": ("These brackets round down.", [Role.ROUNDING]),
    "ceil": ("These brackets round up.", [Role.ROUNDING]),
}
"""What each is, and the roles of the arguments that set it."""


def pointable(
    blocks: Sequence[Block], op: Windowed, drawing: PlanDrawing, controls: Sequence[Control]
) -> tuple[list[Block], dict[str, Point]]:
    """The blocks with a key for each term of their formulas, and the points of those keys."""
    keyed: list[Block] = []
    points = {}
    for block in blocks:
        if isinstance(block, Steps) and block.axis:
            terms, keys = _Terms(op, drawing, controls, block.axis), {}
            lines = (step.text for step in block.steps if not isinstance(step, str))
            # The first line has the names, and the next only their numbers.
            names = next((line.terms() for line in lines if isinstance(line, Line)), {})
            for term, name in names.items():
                key = keys[term] = f"term:{block.axis.name}:{term}"
                points[key] = terms.point(key, term, name)
            keyed.append(replace(block, keys=keys))
        else:
            keyed.append(block)
    return keyed, points


@dataclass(frozen=True)
class _Terms:
    op: Windowed
    drawing: PlanDrawing
    controls: Sequence[Control]
    axis: Axis
    """It stands for every axis that has the same numbers."""

    @property
    def names(self) -> list[str]:
        return [it.name for it in self.drawing.plan.axes if replace(it, name=self.axis.name) == self.axis]

    def point(self, key: str, term: str, name: str) -> Point:
        says, meant = _TERMS[term][0], [term]
        if term in _SIDES and not {*_SIDES} <= {*self.op.formula(self.axis).names.values()}:
            says, meant = "the padding at each end", [*_SIDES]
        if term == "count" and isinstance(self.axis, Sliding) and self.axis.trimmed:
            says += ", after the drop"
        if term in _ROUNDINGS and isinstance(self.axis, Sliding) and _positions(term, self.axis, ()):
            says += f" The lit window is {'kept' if self.axis.first_dropped is None else 'dropped'}."
        if name:
            says = f"{name} = {getattr(self.axis, term)}: {says}.".replace("-", "−")
        lit = [key for each in meant for key in (*self._controls(each), *self._cells(each))]
        return Point(says, results=list(dict.fromkeys([key, *lit])))

    def _controls(self, term: str) -> Iterator[str]:
        roles, names = _TERMS[term][1], self.names
        if term in (*_SIDES, *_ROUNDINGS) and self.op.padding_rule() is not Padding.EXPLICIT:
            # A named padding chooses the pads, and SAME the rounding too.
            roles = [Role.PADDING] if term in _SIDES or self.op.padding_rule().is_same else roles
        groups = {SIZE} if term == "size" else set()
        for name, declared in self.op.arguments.items():
            sides = getattr(declared.kind, "sides", None) or (0, 1)
            if declared.role in roles and (term not in _SIDES or _SIDES.index(term) in sides):
                groups.add(f"{name}_C" if names == ["C"] else name)
        other_side = {"before": "after", "after": "before"}.get(term)
        for control in self.controls:
            is_elsewhere = (control.row and control.part not in (*names, *_SIDES)) or control.id == "size_C"
            if (control.group or control.id) in groups and not is_elsewhere and other_side not in control.id.split("_"):
                yield control.key

    def _cells(self, term: str) -> Iterator[str]:
        drawing, names = self.drawing, self.names
        under, over = drawing.sides
        views = drawing.views
        along = [i for i, view in enumerate(views) if view.axis.name in names]
        if not along:
            return
        for side, slots in ((under, [it.cell_slots for it in views]), (over, [it.window_slots for it in views])):
            chosen = {i: [it for it in slots[i] if self._is_meant(term, side, views[i], it)] for i in along}
            if term in (*_SIDES, "extra", *_ROUNDINGS):
                # An edge runs the whole way across the other axes.
                across = [[it for it in each if it.style not in (Style.OVERHANG, Style.OUTSIDE)] for each in slots]
                blocks = [[chosen[i] if i == edge else each for i, each in enumerate(across)] for edge in along]
            else:
                # A length is shown once, so that its cells can be counted.
                blocks = [[chosen.get(i, [it for it in each if it.is_numbered][:1]) for i, each in enumerate(slots)]]
            for block in blocks:
                yield from _keys(drawing, side, block)
            if side == under:
                yield from (drawing.key("r", (i, it.token)) for i in along if i < len(views) - 2 for it in chosen[i])

    def _is_meant(self, term: str, side: str, view: AxisView, slot: Slot) -> bool:
        """Whether the term measures this row or column of the input ("x") or the output ("y")."""
        is_under = side == self.drawing.sides[0]
        length = view.size if is_under else view.count
        if term in ("size", "count"):
            return side == ("x" if term == "size" else "y") and 0 <= slot.start < length
        if term == "extra":
            return is_under and length - getattr(self.axis, term) <= slot.start < length
        if term in _SIDES and isinstance(self.drawing, PadDrawing):
            # What it adds is drawn in the output, and what it crops in the input.
            pad: int = getattr(self.axis, term)
            return is_under == (pad < 0) and (slot.start if term == "before" else length - slot.stop) < abs(pad)
        if not isinstance(axis := view.axis, Sliding) or (term in _ROUNDINGS and not isinstance(self.axis, Sliding)):
            return False
        if not is_under:
            return term in _ROUNDINGS and slot.style is Style.DROPPED
        return slot.holds_any(_positions(term, axis, view.windows))


def _positions(term: str, axis: Sliding, in_view: Collection[int]) -> range:
    """Where a term lies along an axis. A window's own terms are shown on the first that starts in the input."""
    size = axis.known_size
    match term:
        case "before":
            return range(-axis.before, 0)
        case "after":
            return range(size, size + axis.after)
        case "floor" | "ceil":
            # The window that rounding keeps or drops.
            last = axis.first_dropped if axis.first_dropped is not None else axis.count - 1
            return axis.window(last).taps if axis.travel % axis.stride else range(0)
    inside = (i for i in in_view if i < axis.count and 0 <= axis.window(i).taps.start <= size - axis.span)
    taps = axis.window(next(inside, 0)).taps
    lengths = {"stride": axis.stride, "dilation": axis.dilation}
    return taps if term == "kernel" else range(taps.start, taps.start + lengths.get(term, axis.span))


def _keys(drawing: PlanDrawing, side: str, slots: Sequence[Sequence[Slot]]) -> Iterator[str]:
    for outer in product(*slots[:-2]):
        # A slice that holds no numbers is drawn as one cell.
        inner = slots[-2:] if all(slot.is_numbered for slot in outer) else []
        if all(slots[-2:]):
            yield from (drawing.key(side, [it.token for it in (*outer, *cell)]) for cell in product(*inner))
