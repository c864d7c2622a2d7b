"""The way back: from neutral windows to an operator's own arguments."""

from collections.abc import Mapping, Sequence
from typing import Any

from poolscope.errors import Cause, SpecError
from poolscope.geometry.axis import Padding, Rounding, Sliding
from poolscope.geometry.plan import Layout, Role
from poolscope.geometry.reduction import Divisor
from poolscope.geometry.upsampling import Transposed
from poolscope.ops.arguments import REQUIRED, Argument, Choice, Pads
from poolscope.ops.operator import Operator

WINDOW_ROLES = {
    *(Role.KERNEL, Role.STRIDE, Role.DILATION, Role.PADS, Role.PADDING, Role.ROUNDING, Role.GLOBAL),
    *(Role.OUTPUT_PADDING, Role.COUNT, Role.SCALE, Role.INTERPOLATION, Role.AXES),
}


def each_axis(arguments: Mapping[str, Argument], values: Sequence[Any], layout: Layout) -> dict[str, Any]:
    """A value for each spatial axis: in one of these arguments if it can hold them all, or else in one for each."""
    kinds: dict[str, Any] = {name: declared.kind for name, declared in arguments.items()}
    chosen = [name for name in kinds if kinds[name].can_write(values)] or [name for name in kinds if kinds[name].axis]
    return {name: kinds[name].write(values, layout) for name in chosen}


def window(family: type[Operator], axes: Sequence[Sliding | Transposed], layout: Layout) -> dict[str, Any]:
    spelt: dict[str, Any] = {}
    for role in (Role.KERNEL, Role.STRIDE, Role.DILATION):
        values = [getattr(axis, role.value) for axis in axes]
        if role is Role.DILATION and set(values) == {1} and not _is_required(family, role):
            continue
        if not family.has(role):
            raise lacks(family, f"a {role.value}", "dilation" if role is Role.DILATION else "kernel")
        spelt |= each_axis(family.with_role(role), values, layout)
    return spelt


def whole(family: type[Operator], spatial: int) -> dict[str, Any]:
    """What makes a sliding pool global, if anything does. It may still need a window, which it then ignores."""
    switch = choose(family, Role.GLOBAL, [True])
    is_needed = switch and _is_required(family, Role.KERNEL)
    return (window(family, [Sliding("", 1)] * spatial, Layout.of(spatial)) if is_needed else {}) | switch


def padding(family: type[Operator], axes: Sequence[Sliding | Transposed], layout: Layout) -> dict[str, Any]:
    rule = axes[0].padding
    pairs = [(axis.before, axis.after) if rule is Padding.EXPLICIT else (0, 0) for axis in axes]
    padded = any(map(any, pairs))
    listed = {name: it for name, it in family.arguments.items() if isinstance(it.kind, Pads)}
    if padded and not listed:
        raise lacks(family, "explicit padding", "same-vs-explicit")
    pads = each_axis({name: it for name, it in listed.items() if padded or it.default is REQUIRED}, pairs, layout)
    if padded:
        return {**choose(family, Role.PADDING, [rule]), **pads}
    # With no pads, VALID and explicit padding are one and the same, so either word will do.
    is_none = rule in (Padding.VALID, Padding.EXPLICIT)
    mode = choose(family, Role.PADDING, [rule, Padding.VALID, Padding.EXPLICIT] if is_none else [rule])
    if not mode and not is_none:
        raise lacks(family, f"{rule.name} padding", "same-vs-explicit")
    return {**pads, **mode}


def rounding(family: type[Operator], axes: Sequence[Sliding]) -> dict[str, Any]:
    wanted = axes[0].rounding
    alike = [it for it in type(wanted) if it.rounds_up == wanted.rounds_up]
    spelt = choose(family, Role.ROUNDING, sorted(alike, key=lambda it: (it is not wanted, it.trims != wanted.trims)))
    if not spelt and family.fixed.get(Role.ROUNDING, Rounding.FLOOR) not in alike:
        raise lacks(family, f"rounding {'up' if wanted.rounds_up else 'down'}", "rounding")
    return spelt


def divisor(family: type[Operator], rule: Divisor | None) -> dict[str, Any]:
    if rule is None and not _is_required(family, Role.DIVISOR):
        return {}
    wanted = rule or Divisor.CELLS
    alike = [wanted] if wanted is Divisor.CELLS else [wanted, Divisor.PADDED, Divisor.KERNEL]
    spelt = choose(family, Role.DIVISOR, alike)
    if not spelt and family.fixed.get(Role.DIVISOR, Divisor.CELLS) not in alike:
        what = "leaving padding out of" if wanted is Divisor.CELLS else "counting padding in"
        raise lacks(family, f"{what} the divisor", "divisor")
    return spelt


def choose(family: type[Operator], role: Role, meanings: Sequence[object]) -> dict[str, Any]:
    """The argument of this role, set to the first of these meanings that it has; or nothing."""
    name = family.named(role)
    if name and isinstance(kind := family.arguments[name].kind, Choice):
        for meaning in meanings:
            if (option := kind.option_for(meaning)) is not None:
                return {name: option}
    return {}


def _is_required(family: type[Operator], role: Role) -> bool:
    return any(declared.default is REQUIRED for declared in family.with_role(role).values())


def lacks(family: type[Operator], what: str, cause: Cause) -> SpecError:
    return SpecError(
        f"{family.family} has no argument for {what}.", "ps.port gives code that does the same.", cause=cause
    )
