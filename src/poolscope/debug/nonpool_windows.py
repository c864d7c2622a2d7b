"""What `equality`, `differences` and `fitting` need to know of a convolution, its transpose, a pad and a resize."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil, prod

from poolscope.debug.padded import (
    Added,
    Extents,
    HasPlan,
    Index,
    PaddedAxis,
    PaddedPlan,
    as_constant,
    as_function,
    as_sum,
    is_integer,
    refuse_too_many,
)
from poolscope.geometry.axis import Axis, Padding, Rounding, Sliding, ceil_div, length
from poolscope.geometry.mistakes import Aspect
from poolscope.geometry.plan import is_spatial
from poolscope.geometry.reduction import Reduce
from poolscope.geometry.upsampling import Channels, Coordinates, Interpolation, Resampled, Transposed
from poolscope.ops.arguments import Pair
from poolscope.ops.convolution import Unpool
from poolscope.ops.operator import framework_of
from poolscope.ops.resize import Resize

_FINEST_SCALE = 32
_MANY_PERIODS = 128


def sources(plan: PaddedPlan, padded: PaddedAxis, index: int) -> dict[int, int | str]:
    """What each tap of a convolution or a pad reads: an input cell, or as text a constant other than 0."""
    refuse_too_many(padded.name, length(padded.own_window(index).taps), "taps are in one window")
    found: dict[int, int | str] = {}
    size = padded.axis.known_size
    for position, number in padded.axis.tap_numbers(index).items():
        if 0 <= (seen := plan.borders[1].source(position, size, padded.axis.pads)) < size:
            cell = plan.borders[0].source(seen - padded.added[0], padded.size, padded.added)
            if 0 <= cell < padded.size:
                found[number] = cell
            elif plan.fill:
                found[number] = repr(plan.fill + 0.0)
    return found


def other_function(plan: PaddedPlan, index: Index) -> object:
    """One output as a function of the input."""
    if plan.reduction.kind is Reduce.WEIGHTED:
        return _convolved(plan, index)
    if plan.reduction.kind is Reduce.INTERPOLATED:
        return _resized(plan, index)
    # Where an unpool puts a cell is up to its indices alone.
    return "unpooled" if plan.noun == Unpool.noun else _copied(plan, index)


def _copied(plan: PaddedPlan, index: Index) -> object:
    read = [sources(plan, padded, i).get(0) for padded, i in plan.along(index)]
    cells = tuple(range(cell, cell + 1) for cell in read if isinstance(cell, int))
    return as_function(cells, as_sum(1)) if len(cells) == len(read) else as_constant(plan.fill)


def _convolved(plan: PaddedPlan, index: Index) -> object:
    channels = [padded.window(i).cells for padded, i in plan.along(index) if not is_spatial(padded.name)]
    spatial = [(padded, i) for padded, i in plan.along(index) if is_spatial(padded.name)]
    taps = [sources(plan, padded, i) for padded, i in spatial]
    return plan.noun, [getattr(padded.axis, "kernel", 1) for padded, _ in spatial], all(taps) and (channels, taps)


def _resized(plan: PaddedPlan, index: Index) -> object:
    mixes: list[object] = []
    evenly: list[range] = []
    for padded, i in plan.along(index):
        axis = padded.axis
        if (shares := axis.shares(i) if isinstance(axis, Resampled) else {i: Fraction(1)}) is None:
            assert isinstance(axis, Resampled)
            mixes.append((axis.interpolation, axis.place(i), max(1, axis.step) if axis.antialias else 1))
            continue
        mixes.append(tuple(shares.items()))
        if len(set(shares.values())) == 1:
            evenly.append(range(min(shares), max(shares) + 1))
    if len(evenly) < len(index):
        return tuple(mixes)
    # An even mix is written as an average is, so that a resize can be identical to a pool.
    return as_function(tuple(evenly), as_sum(Fraction(1, prod(map(length, evenly)))))


def with_channels_of(ours: PaddedAxis, theirs: PaddedAxis | None) -> PaddedAxis:
    """A convolution that does not say how many channels it gives is taken to give as many as the other."""
    if (
        isinstance(axis := ours.axis, Channels)
        and axis.output_size is None
        and theirs
        and not theirs.count % axis.groups
    ):
        return PaddedAxis(replace(axis, output_size=theirs.count))
    return ours


def filter_of(plan: PaddedPlan) -> object:
    """Whose own rule a resize follows, where poolscope does not hold it: for a wide filter, or to round integers."""
    axes = [padded.axis for padded in plan.axes if isinstance(padded.axis, Resampled) and not padded.is_identity]
    if not any(axis.has_filter or (is_integer(plan.dtype) and axis.interpolation.blends) for axis in axes):
        return None
    return framework_of(plan.op), plan.op.roleless_args


def rounding_doubt(a: PaddedPlan, b: PaddedPlan) -> str:
    """Why two resizes that agree in exact arithmetic may not as they are run; empty if they must."""
    ours, theirs = ([it.axis for it in plan.axes if isinstance(it.axis, Resampled)] for plan in (a, b))
    if framework_of(a.op) == framework_of(b.op) and ours == theirs:
        return ""
    doubts = (_doubt(plan, axis) for plan, axes in ((a, ours), (b, theirs)) for axis in axes)
    return next(filter(None, doubts), "")


def _doubt(plan: PaddedPlan, axis: Resampled) -> str:
    return plan.op.doubt(axis) if isinstance(plan.op, Resize) else ""


# Which aspects are at fault.


def blend_transposed(ours: Transposed, theirs: Transposed, cuts: Transposed, taken: Collection[Aspect]) -> Transposed:
    """Our axis with these aspects of theirs, and the padding of `cuts`."""
    # SAME, or a size that is asked for, settles the output padding along with the cuts.
    is_settled = any(it.padding.is_same or it.is_fixed for it in (ours, theirs))
    for aspect in set(taken) - {Aspect.PADDING}:
        ours = aspect.taken(ours, theirs)
    extra = cuts.extra if is_settled else ours.extra
    return replace(ours, before=cuts.before, after=cuts.after, extra=extra, stated_count=None)


def less_implied(found: list[Aspect], a: PaddedPlan, b: PaddedPlan) -> list[Aspect]:
    """Beside nearest against linear, it is no news that their coordinates differ too."""
    if Aspect.INTERPOLATION in found and _blends(a) != _blends(b):
        return [aspect for aspect in found if aspect is not Aspect.COORDINATES]
    return found


def _blends(plan: PaddedPlan) -> bool:
    return any(isinstance(it.axis, Resampled) and it.axis.interpolation.blends for it in plan.axes)


# How the windows repeat as an axis grows.


def resizes_repeat(a: PaddedPlan, b: PaddedPlan) -> bool:
    """Whether two aligned plans go on agreeing as they did. Of resizes that is known only in two cases."""
    for ours, theirs in zip(a.axes, b.axes, strict=True):
        if resized := [it for it in (ours.axis, theirs.axis) if isinstance(it, Resampled)]:
            if len(resized) < 2 or filter_of(a) != filter_of(b):
                return False
            are_steady = resized[0].scale == resized[1].scale and all(map(_is_steady, resized))
            if _rule(resized[0]) != _rule(resized[1]) and not are_steady:
                return False
            is_same_kernel = framework_of(a.op) == framework_of(b.op) and resized[0] == resized[1]
            if not is_same_kernel and any(map(_is_ever_in_doubt, (a, b), resized)):
                return False
    return True


def _is_ever_in_doubt(plan: PaddedPlan, axis: Resampled) -> bool:
    if axis.is_fixed or (axis.rescaled and axis.scale % 1):
        # The ratio changes with the size: some ratio is rounded the wrong way, and some needs a filter.
        return not axis.interpolation.blends or axis.antialias
    return any(_doubt(plan, replace(axis, size=size)) for size in (2, _MANY_PERIODS * axis.step.numerator))


def reach_of(axis: Transposed | Resampled, windows: int) -> tuple[int, int]:
    """The size from which it has this many windows and they repeat, and the period with which they do."""
    if isinstance(axis, Transposed):
        cuts = 0 if axis.is_fixed else axis.before + axis.after + abs(axis.extra)
        return axis.spread + cuts + (axis.stated_count or 0) + windows, 2
    return (0, 1) if axis.is_fixed else (axis.span + ceil(windows * axis.step), _period(axis) or 1)


def _rule(axis: Resampled) -> Resampled:
    """The axis, less what can matter only while it has one output."""
    coordinates = Coordinates.HALF_PIXEL if axis.coordinates is Coordinates.HALF_PIXEL_OR_FIRST else axis.coordinates
    return replace(axis, coordinates=coordinates, precision="" if _period(axis) else axis.precision)


def _is_steady(axis: Resampled) -> bool:
    """Whether its outputs stay where they are as the input grows."""
    is_stretched = axis.is_fixed or axis.coordinates is Coordinates.ALIGN_CORNERS or (axis.rescaled and axis.scale % 1)
    return bool(_period(axis)) and not is_stretched


def _period(axis: Resampled) -> int:
    """The input cells that make a whole number of outputs, where every float type holds the scale; otherwise 0."""
    return cells if (cells := Fraction(axis.scale).denominator) <= _FINEST_SCALE else 0


# The ways to ask for such windows.


def arrangements(axes: Sequence[Axis]) -> list[tuple[Added, Added]]:
    """Those of a transposed convolution or a resize; none for sliding windows."""
    nothing = ((0, 0),) * len(axes)
    if transposed := [axis for axis in axes if isinstance(axis, Transposed)]:
        return [(nothing, nothing), *_transposed_arrangements(transposed)]
    return [(nothing, nothing)] if any(isinstance(axis, Resampled) for axis in axes) else []


def candidates(axes: Sequence[Axis], added: Added, cut: Added) -> Iterable[Sequence[Axis]] | None:
    """The axes that a transposed convolution or a resize might be asked for; `None` for any other."""
    if transposed := [axis for axis in axes if isinstance(axis, Transposed)]:
        return _spreads(transposed, added, cut)
    resampled = [axis for axis in axes if isinstance(axis, Resampled)]
    return _samplings(resampled) if resampled else None


def _transposed_arrangements(axes: Sequence[Transposed]) -> Iterator[tuple[Added, Added]]:
    """What might be added to the input, and what might then be cut from the output."""
    ends = [axis.after - axis.extra for axis in axes]
    yield ((0, 0),) * len(axes), tuple((axis.before, max(0, end)) for axis, end in zip(axes, ends, strict=True))
    # Zeros after the input lengthen the output as output padding does, bias and all, but by whole strides.
    zeros = [max(0, ceil_div(-end, axis.stride)) for axis, end in zip(axes, ends, strict=True)]
    cuts = [(it.before, end + n * it.stride) for it, end, n in zip(axes, ends, zeros, strict=True)]
    yield tuple((0, n) for n in zeros), tuple(cuts)


@dataclass(frozen=True)
class Cropped:
    """A convolution, its transpose or a pool, with cells sliced off its output. That comes to other padding."""

    layer: HasPlan
    cuts: Mapping[str, Pair]

    def padded_plan(self, extents: Extents, *, checked: bool = True) -> PaddedPlan:
        plan = self.layer.padded_plan(extents, checked=checked)
        return replace(plan, axes=tuple(map(self._axis, plan.axes)))

    def _axis(self, padded: PaddedAxis) -> PaddedAxis:
        axis, (before, after) = padded.axis, self.cuts.get(padded.name, (0, 0))
        if isinstance(axis, Transposed):
            return replace(padded, axis=replace(axis, before=axis.before + before, after=axis.after + after))
        if not (isinstance(axis, Sliding) and (before or after)):
            return padded
        count, start = axis.count - before - after, axis.before - before * axis.stride
        axis = replace(axis, before=start, padding=Padding.EXPLICIT, stated_count=axis.stated_count and count)
        if after:
            # Only the last window could overhang, and it is gone. Pad as little as keeps the others.
            least = (count - 1) * axis.stride + axis.span - axis.known_size - start
            axis = replace(axis, after=max(least, min(0, least + axis.stride - 1)), rounding=Rounding.FLOOR)
        return replace(padded, axis=axis)


def _spreads(axes: Sequence[Transposed], added: Added, cut: Added) -> Iterator[list[Transposed]]:
    """The cuts that are left for a transposed window itself: written out, with any output padding, or as SAME."""
    sides = [
        (it.before - before, it.after - it.extra + zeros * it.stride - after)
        for it, (_, zeros), (before, after) in zip(axes, added, cut, strict=True)
    ]
    for padding, is_even in ((Padding.EXPLICIT, True), (Padding.EXPLICIT, False), (Padding.SAME_UPPER, False)):
        afters = [max(before, end) if is_even else max(0, end) for before, end in sides]
        found = [
            replace(it, before=before, after=after, extra=after - end, padding=padding, stated_count=None)
            for it, (before, end), after in zip(axes, sides, afters, strict=True)
        ]
        # Not every kernel takes an output padding that reaches the stride.
        if all(it.extra < it.stride for it in found):
            yield found


def _samplings(axes: Sequence[Resampled]) -> Iterator[list[Resampled]]:
    """The same resize; then by the commonest rules, which often come to the same; then each as a stated size."""
    own = axes[0].interpolation
    rules = [(own, axes[0].coordinates, axes[0].antialias and own.blends), (own, Coordinates.HALF_PIXEL, False)]
    if not own.blends:
        rules += [
            (Interpolation.FLOOR, Coordinates.ASYMMETRIC, False),
            (Interpolation.ROUND_UP, Coordinates.HALF_PIXEL, False),
            (Interpolation.ROUND_EVEN, Coordinates.HALF_PIXEL, False),
        ]
    else:
        rules.append((own, Coordinates.HALF_PIXEL_CENTRED, False))
    for sized in (axes, [replace(it, scale=1, stated_count=it.count) for it in axes]):
        for reads, places, antialias in rules:
            yield [replace(it, interpolation=reads, coordinates=places, antialias=antialias) for it in sized]
