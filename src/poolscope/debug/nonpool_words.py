"""What `compare` and `port` say only of a convolution, its transpose, an unpool, a pad or a resize."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from poolscope.debug import words
from poolscope.debug.equality import Sizes, identical
from poolscope.debug.fitting import families_in, other_arguments
from poolscope.debug.nonpool_windows import filter_of, rounding_doubt, sources
from poolscope.debug.padded import PaddedOp, PaddedPlan
from poolscope.debug.words import Named, Obstacle, Side, pad_setting
from poolscope.errors import Cause, SpecError, counted, listing
from poolscope.frameworks.record import Framework
from poolscope.geometry.axis import length
from poolscope.geometry.borders import Border
from poolscope.geometry.mistakes import Aspect
from poolscope.geometry.plan import Role, is_spatial
from poolscope.geometry.reduction import Reduce
from poolscope.geometry.upsampling import Channels, Resampled, Transposed
from poolscope.ops.convolution import Conv, Unpool
from poolscope.ops.resize import Resize
from poolscope.ops.windowed import Windowed
from poolscope.writing import Apply, Recipe, Stage

if TYPE_CHECKING:  # It imports the readers, which side by side has no need of.
    from poolscope.debug.applied import AppliedOp

AnyAxis = TypeVar("AnyAxis")
_LISTED = 8


def _axis(side: Side, kind: type[AnyAxis]) -> AnyAxis:
    assert isinstance(side.padded.axis, kind)
    return side.padded.axis


def reads(side: Side, index: int) -> str:
    """What one output reads along this axis."""
    plan, axis, window = side.plan, side.padded.axis, side.padded.window(index)
    if isinstance(axis, Resampled):
        if 1 < len(shares := axis.shares(index) or {}) <= _LISTED:
            return listing((f"{share} of cell {cell}" for cell, share in shares.items()), "and")
        cells = range(min(shares), max(shares) + 1) if shares else window.cells
        return words.cells_text(cells) + ("" if shares else f" around {words.number(float(axis.place(index)))}")
    if length(window.taps) > _LISTED:
        return words.cells_text(window.cells)
    found = sources(plan, side.padded, index)
    if isinstance(axis, Transposed):
        return listing((f"cell {cell} through tap {tap}" for tap, cell in found.items()), "and")
    held = [found.get(tap, str(plan.fill * (plan.reduction.kind is Reduce.COPY))) for tap in range(length(window.taps))]
    return listing((f"cell {it}" if isinstance(it, int) else f"a {words.number(float(it))}" for it in held), "and")


def _fill(a: Side, b: Side) -> Named:
    def habit(side: Side) -> str:
        is_layer = any(side.padded.added)
        border = side.plan.borders[not is_layer]
        held = (
            words.number(side.plan.fill * (is_layer or not side.plan.op.has(Role.KERNEL)))
            if border is Border.CONSTANT
            else border
        )
        role = Role.FILL if side.plan.op.given(Role.FILL) else Role.BORDER
        return f"{side.label} pads with {held}{side.says_of_pads() if is_layer else side.says(role)}"

    return ("pad-value",), f"The padding holds other values: {habit(a)}, but {habit(b)}."


def cuts(a: Side, b: Side) -> Named:
    """The padding of a transposed window is cut from its output."""
    ours, theirs = (_axis(side, Transposed) for side in (a, b))

    def habit(side: Side, axis: Transposed) -> str:
        extra = f", and then adds {axis.extra} at the end" * (axis.extra > 0)
        source = side.says(Role.COUNT) if axis.is_fixed else pad_setting(side.plan.op)
        after = axis.after - min(0, axis.extra)
        return f"{side.label} cuts {axis.before} from the start and {after} from the end{source}{extra}"

    sentence = f"Of the output's axis {ours.name}, {habit(a, ours)}, but {habit(b, theirs)}."
    if shift := ours.before - theirs.before:
        sentence += f" So each value lands {words.shift_text(shift)} in {b.label}."
    causes: list[Cause] = ["padding", "same-vs-explicit", "same-split"]
    cause = causes[ours.padding.is_same + theirs.padding.is_same]
    return (cause, "output-padding") if not shift and ours.count != theirs.count else (cause,), sentence


def _output_padding(a: Side, b: Side) -> Named:
    ours, theirs = (
        f"{side.label} adds {_axis(side, Transposed).extra}{side.says(Role.OUTPUT_PADDING)}" for side in (a, b)
    )
    return ("output-padding",), f"At the end of the output's axis {a.padded.name}, {ours}, but {theirs}."


def _channels(a: Side, b: Side) -> Named:
    def habit(side: Side) -> str:
        source = side.says(Role.CHANNELS_OUT) * side.plan.op.has(Role.CHANNELS_OUT)
        return f"{side.label} gives {side.padded.count}{source}"

    return ("channels",), f"They give other numbers of channels: {habit(a)}, but {habit(b)}."


def _groups(a: Side, b: Side) -> Named:
    def habit(side: Side) -> str:
        source = side.says(Role.GROUPS) * side.plan.op.has(Role.GROUPS)
        return f"{_axis(side, Channels).span} in {side.label}{source}"

    return (
        "channels",
    ), f"Of the {counted(a.padded.size, 'input channel')}, an output reads {habit(a)}, but {habit(b)}."


def _scale(a: Side, b: Side) -> Named:
    def habit(side: Side) -> str:
        if not isinstance(axis := side.padded.axis, Resampled):
            return f"{side.label} leaves it as it is"
        if axis.is_fixed:
            return f"{side.label} resizes it to {axis.count}{side.says(Role.COUNT)}"
        placed = ", and places its outputs by the ratio of the two sizes" * axis.rescaled
        return f"{side.label} scales it by {words.number(axis.scale)}{side.says(Role.SCALE)}{placed}"

    return ("scale",), f"Axis {a.padded.name} has {counted(a.padded.size, 'cell')}: {habit(a)}, but {habit(b)}."


def _interpolation(a: Side, b: Side) -> Named:
    def habit(side: Side) -> str:
        axis = _axis(side, Resampled)
        widened = ", widened against aliasing" * axis.antialias
        return f"in {side.label} it reads {axis.interpolation}{widened}{_sampling(side)}"

    return ("interpolation",), f"An output lies among the input's cells, and {habit(a)}, but {habit(b)}."


def _coordinates(a: Side, b: Side) -> Named:
    ours, theirs = (f"in {side.label} {_axis(side, Resampled).coordinates}{_sampling(side)}" for side in (a, b))
    return ("coordinates",), f"The outputs lie at other places in the input: {ours}, but {theirs}."


def _sampling(side: Side) -> str:
    op = side.plan.op
    names = [name for name in op.with_role(Role.INTERPOLATION) if name in op.args]
    return f" ({words.settings(op, names)})" if names else " (by default)"


SENTENCES: dict[Aspect, Callable[[Side, Side], Named]] = {
    Aspect.FILL: _fill,
    Aspect.OUTPUT_PADDING: _output_padding,
    Aspect.CHANNELS: _channels,
    Aspect.GROUPS: _groups,
    Aspect.SCALE: _scale,
    Aspect.INTERPOLATION: _interpolation,
    Aspect.COORDINATES: _coordinates,
}


def refuse_unproved(applied: AppliedOp, b: PaddedOp, sizes: Sizes | None) -> None:
    """Finding no difference between two resizes is not always enough."""
    a, extents = applied.layer, applied.extents
    if not identical(a.padded_plan(extents), b.padded_plan(extents)):
        raise SpecError(
            f"{a.op.name} and {b.op.name} read the same cells, but each weighs or rounds them by a rule of its own, "
            "which poolscope does not hold, so it cannot say whether they are identical.",
            "Run both on one input. Nearest, area and plain linear resizes of floats can be compared.",
            cause="interpolation",
        )
    if doubt := rounding_doubt(a.padded_plan(extents), b.padded_plan(extents)):
        names = f"{a.op.name} and {b.op.name}"
        problem = f"{names} agree in exact arithmetic, but may differ as they run on {a.shape(extents)}."
        raise SpecError(f"{problem} {doubt}", "Run both on one input.", cause="coordinates")
    if applied.unknown and sizes is None:
        problem = f"{a.op.name} and {b.op.name} agree at the sizes that were tried, but that proves nothing of others."
        raise SpecError(problem, "Give the input's shape.")


def proviso(op: Windowed) -> str:
    """What it takes besides its input for two with the same windows to be identical."""
    if isinstance(op, Conv):
        return "given the same weights and bias, and before any activation"
    return "given the same indices, each in its own convention" if isinstance(op, Unpool) else ""


def uncompared(a: Windowed, b: Windowed) -> Iterator[str]:
    """Notes on what a comparison of convolutions leaves out."""
    for label, op in (("A", a), ("B", b)):
        if isinstance(op, Conv) and op.channels(1).output_size is None:
            yield f"{label} does not say how many channels it gives, so it is taken to give as many as the other."
    if isinstance(a, Conv) and isinstance(b, Conv):
        names = a.roleless_args | b.roleless_args if type(a) is type(b) else {}
        if others := [f"`{name}`" for name in names if getattr(a, name) != getattr(b, name)]:
            yield f"They also differ in {listing(others, 'and')}."
        yield "Weights, bias and activation are not compared: only the channels, and which cell each tap reads."


# What a port of them says.


def refuse_unknown_channels(plan: PaddedPlan, applied: AppliedOp) -> None:
    if isinstance(op := plan.op, Conv) and op.channels(applied.given["C"]).output_size is None:
        name = op.named(Role.CHANNELS_OUT)
        fix = f"Give it {name}." if name else "Give the input's channels in the shape; the other sizes may be None."
        raise SpecError(f"{op.name} does not say how many channels it gives.", fix, cause="channels")


def for_given_channels(stages: Iterable[Stage], applied: AppliedOp) -> Iterator[Stage]:
    """Where a convolution's channels were not given, any number of them will do, and not only the stand-in."""
    for stage in stages:
        if isinstance(stage, Apply) and (name := stage.op.named(Role.CHANNELS_IN)):
            stage = Apply(stage.op.replace(**{name: applied.given["C"]}))
        yield stage


def weights_note(ours: Windowed, recipe: Recipe) -> str:
    if not (isinstance(ours, Conv) and isinstance(theirs := recipe.op, Conv)):
        return ""
    (first, second), names = (op.weights_order for op in (ours, theirs)), recipe.layout.spatial_names
    shapes = [f"({', '.join(order).replace('kernel', ', '.join(names))})" for order in (first, second)]
    moved = "They keep the order" if first == second else f"Put them from {shapes[0]} into the order"
    return f"Copy the weights, and add any bias and activation. {moved} {shapes[1]}, with no flip."


def other_obstacle(plan: PaddedPlan, target: Framework) -> Obstacle:
    title, axes = target.title, [padded.axis for padded in plan.axes if is_spatial(padded.name)]
    if not (families := families_in(target, plan, len(axes))):
        return None, f"poolscope knows no {plan.noun} of {title} on {len(axes)} spatial axes", ""
    if plan.noun == Unpool.noun:
        why = "an unpool reads indices, which each framework counts in its own way"
        return None, why, f"Use {families[0].family} with the indices of {title}'s own pool, and ps.compare the two."
    if filter_of(plan):
        why = "each framework weighs or rounds such a resize by a rule of its own, which poolscope does not hold"
        return "interpolation", why, "Run both on one input."
    types = {name for family in families for name in family.editions[family.find_edition(None)].types}
    if plan.noun == Resize.noun and plan.dtype in (None, *types):
        why = f"no one resize of {title} reads the same cells in the same shares at this size"
        if any(isinstance(it, Resampled) and it.count * it.step != it.size for it in axes):
            return "scale", why, "Size × scale is not whole here. Try a port at a size where it is."
        return "interpolation", why, ""
    if (border := plan.borders[1]) not in target.writer.borders:
        return "pad-value", f"{title} cannot pad with {border}", "Join slices of the input to its ends by hand."
    if plan.op.value_of(Role.GROUPS, 1) > 1 and not families[0].has(Role.GROUPS):
        return "channels", f"{families[0].family} has no groups", "Split the channels, with a layer for each group."
    try:
        families[0].spell(axes, **other_arguments(families[0], plan, border)).check_type(plan.dtype)
    except SpecError as error:
        return error.cause or "padding", error.problem.removesuffix("."), ""
    return "padding", f"no {plan.noun} of {title} has these windows", ""
