"""The data layout operators, which move cells and change none."""

import operator
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import prod
from typing import Any

from poolscope.errors import SpecError, counted
from poolscope.frameworks.tosa.mapped import EveryAxis, Index, Mapped, Size, Source, index_at, offset, size_text, total
from poolscope.inputs import Shape, entries, integers, is_boolean, is_list
from poolscope.limits import MAX_RANK
from poolscope.ops.arguments import Integer, Integers, Kind, Number, Pair, argument, shown


class CONCAT(Mapped):
    """The inputs, one after another along an axis."""

    rule = "out_shape[axis] = shape1[axis] + shape2[axis] + …, and all other sizes agree"

    axis: int = argument(Integer(), "The axis to join along, counted from 0.")

    def sizes(self, shapes: Sequence[Shape]) -> Iterator[Size]:
        for axis, sizes in enumerate(zip(*shapes, strict=True)):
            known = list(dict.fromkeys(size for size in sizes if size is not None))
            if axis != self.axis and len(known) > 1:
                problem = f"{self.name} joins along axis {self.axis}, but axis {axis} has {known[0]} and {known[1]}."
                raise SpecError(problem, "PAD or SLICE the inputs until their other sizes agree.")
            yield total(sizes) if axis == self.axis else Size(next(iter(known), None), "the same in every input")

    def sources(self, shapes: Sequence[Index], index: Index) -> tuple[Source, ...]:
        starts = accumulate((shape[self.axis] for shape in shapes), initial=0)
        input, start = max(pair for pair in enumerate(starts) if pair[1] <= index[self.axis])
        return (Source.at(_moved(index, self.axis, index[self.axis] - start), input),)


class _FlatOrPairs(Kind):
    about = "a flat list of integers, or a list of pairs"

    def clean(self, name: str, value: Any) -> tuple[Any, ...]:
        given = entries(name, value)
        if not any(map(is_list, given)):
            return integers(name, given)
        pairs = tuple(integers(f"{name}[{i}]", pair) for i, pair in enumerate(given))
        if any(len(pair) != 2 for pair in pairs):
            raise SpecError(f"{name}={shown(pairs)} is not a list of pairs.", "Write it like [[0, 1], [2, 2]].")
        return pairs


class _Cell(Number):
    def clean(self, name: str, value: Any) -> int | float:
        return bool(value) if is_boolean(value) and not is_list(value) else super().clean(name, value)


class PAD(Mapped):
    """The input, with a constant before and after it along each axis."""

    rule = "out_shape[i] = before[i] + shape[i] + after[i]"

    padding: Sequence[int] | Sequence[Sequence[int]] = argument(
        _FlatOrPairs(), "Before and after for each axis in turn. 1.0 writes it flat and 2020 in pairs; either will do."
    )
    pad_const: float = argument(_Cell(), "What the padding holds, at 1.0.", default=0)
    input1_zp: int = argument(Integer(), "The zero point of int8 input, which the padding holds in 2020.", default=0)

    @property
    def pairs(self) -> tuple[Pair, ...]:
        flat: list[Any] = [pad for entry in self.padding for pad in (entry if isinstance(entry, Sequence) else [entry])]
        if len(flat) % 2:
            problem = f"padding={shown(self.padding)} has an odd length."
            raise SpecError(problem, "Give before and after for each axis in turn.", cause="pad-order")
        return tuple(zip(flat[::2], flat[1::2], strict=True))

    def check_arguments(self) -> None:
        super().check_arguments()
        if (lowest := min(map(min, self.pairs), default=0)) < 0:
            problem = f"padding={shown(self.padding)} has {lowest}, but a pad cannot be negative."
            raise SpecError(problem, "Use SLICE to take cells away.", cause="padding")

    def sizes(self, shapes: Sequence[Shape]) -> Iterator[Size]:
        if len(pairs := self.pairs) != (rank := len(shapes[0])):
            problem = f"padding={shown(self.padding)} has {counted(len(pairs), 'pair')}, but the rank is {rank}."
            raise SpecError(problem, "Give before and after for every axis, the batch too.", cause="pad-order")
        return (total((before, size, after)) for size, (before, after) in zip(shapes[0], pairs, strict=True))

    def sources(self, shapes: Sequence[Index], index: Index) -> tuple[Source, ...]:
        inner = [i - before for i, (before, _) in zip(index, self.pairs, strict=True)]
        return (Source.at(inner),) if all(0 <= i < size for i, size in zip(inner, shapes[0], strict=True)) else ()

    def cell(self, values: Sequence[float]) -> float:
        return values[0] if values else self.pad_const if self.is_current else self.input1_zp

    def working(self, values: Sequence[str]) -> str:
        return "" if values else "pad_const" if self.is_current else "input1_zp"


class _Renamed(Mapped):
    """An operator with one list argument, which has had two names."""

    @property
    def spelling(self) -> str:
        """The name under which it was given."""
        return next(name for name in self.arguments if getattr(self, name) is not None)

    @property
    def listed(self) -> Index:
        return tuple(getattr(self, self.spelling))

    def check_arguments(self) -> None:
        super().check_arguments()
        names = [name for name in self.arguments if name not in self.rules.lacks]
        if not self.args:
            raise SpecError(f"{self.name} needs {names[0]}, which has no default.", "Give a list of integers.")
        if len(self.args) > 1:
            raise SpecError(f"{self.name} got both {' and '.join(names)}, which are one argument.", "Give it once.")


class RESHAPE(_Renamed):
    """The same cells in the same row-major order, in another shape."""

    rule = "out_shape = the shape asked for, which holds as many cells as the input"

    shape: Sequence[int] | None = argument(Integers(), "The output's shape, at 1.0.", default=None)
    new_shape: Sequence[int] | None = argument(
        Integers(), "The output's shape, in 2020. One size may be -1, to be worked out.", default=None
    )

    def check_arguments(self) -> None:
        super().check_arguments()
        given = f"{self.spelling}={shown(entries(self.spelling, self.listed, MAX_RANK))}"
        if any(size < 1 and size != -1 for size in self.listed):
            raise SpecError(f"{given} has a size below 1.", "Make every size at least 1.")
        if self.listed.count(-1) > 1:
            raise SpecError(f"{given} has more than one -1, so its sizes cannot be worked out.", "Write them out.")
        if self.is_current:
            if -1 in self.listed:
                elsewhere = self.editions_where(lambda rules: "new_shape" not in rules.lacks)
                raise SpecError(
                    f"{given} has -1, but {self.name} works out no size.", f"Write it out. {elsewhere} take a -1."
                )
            if len(self.listed) not in self.rules.ranks:
                problem = f"{given} has rank {len(self.listed)}, but {self.name} gives {self.rules.rank_rule}."
                raise SpecError(problem, "Merge some axes. @2020-10 and @2020-11 give any rank.", cause="rank")

    def sizes(self, shapes: Sequence[Shape]) -> Iterator[Size]:
        known, open_ended = None not in shapes[0], -1 in self.listed
        cells, room = prod(size or 1 for size in shapes[0]), abs(prod(self.listed))
        # With an unknown size or a -1, one count need only be a multiple of the other.
        if not (
            cells == room or (open_ended and (not known or cells % room == 0)) or (not known and room % cells == 0)
        ):
            have, want = (f"{'a multiple of ' * free}{n}" for free, n in ((not known, cells), (open_ended, room)))
            problem = f"The cells of {shapes[0]} number {have}, but {self.spelling}={shown(self.listed)} holds {want}."
            raise SpecError(problem, "Choose sizes whose product is the input's.")
        inferred = Size(cells // room, f"{cells} cells / {room}") if known else Size(None, "the cells are not counted")
        return (inferred if size == -1 else Size(size, f"from {self.spelling}") for size in self.listed)

    def sources(self, shapes: Sequence[Index], index: Index) -> tuple[Source, ...]:
        place = offset(index, [size.value or 1 for size in self.sizes(shapes)])
        return (Source.at(index_at(place, shapes[0])),)


class REVERSE(Mapped):
    """The input, back to front along an axis."""

    axis: int = argument(Integer(), "The axis to reverse, counted from 0.")

    def sources(self, shapes: Sequence[Index], index: Index) -> tuple[Source, ...]:
        return (Source.at(_moved(index, self.axis, shapes[0][self.axis] - 1 - index[self.axis])),)


class SLICE(Mapped):
    """A block of the input."""

    rule = "out_shape[i] = size[i], where start[i] + size[i] ≤ shape[i]"

    start: Sequence[int] = argument(EveryAxis(least=0), "The block's first cell on each axis.")
    size: Sequence[int] = argument(EveryAxis(least=1), "The block's size on each axis.")

    def sizes(self, shapes: Sequence[Shape]) -> Iterator[Size]:
        for axis, (whole, start, size) in enumerate(zip(shapes[0], self.start, self.size, strict=True)):
            if whole is not None and start + size > whole:
                fix = f"Use a size of at most {whole - start}." if start < whole else f"Start below {whole}."
                raise SpecError(f"On axis {axis}, start {start} + size {size} runs past the input's {whole}.", fix)
            yield Size(size, f"cells {start} to {start + size - 1} of {size_text(whole)}")

    def sources(self, shapes: Sequence[Index], index: Index) -> tuple[Source, ...]:
        return (Source.at(map(operator.add, self.start, index)),)


class TILE(_Renamed):
    """The whole input, repeated along each axis."""

    rule = "out_shape[i] = shape[i] × multiples[i]"

    multiples: Sequence[int] | None = argument(EveryAxis(least=1), "How many copies lie along each axis.", default=None)
    multiplies: Sequence[int] | None = argument(
        EveryAxis(least=1), "The same, as the 2020 texts spell it.", default=None
    )

    def sizes(self, shapes: Sequence[Shape]) -> Iterator[Size]:
        for size, times in zip(shapes[0], self.listed, strict=True):
            yield Size(size and size * times, f"{size_text(size)} × {times}")

    def sources(self, shapes: Sequence[Index], index: Index) -> tuple[Source, ...]:
        return (Source.at(map(operator.mod, index, shapes[0])),)


class TRANSPOSE(Mapped):
    """The input, with its axes in another order."""

    rule = "out_shape[i] = shape[perms[i]]"

    perms: Sequence[int] = argument(EveryAxis(), "For each axis of the output, the input axis that it is.")

    def check_arguments(self) -> None:
        super().check_arguments()
        if missing := set(range(len(self.perms))) - set(self.perms):
            problem = f"perms={shown(self.perms)} is not a permutation: it lacks {min(missing)}."
            raise SpecError(problem, f"Name each axis from 0 to {len(self.perms) - 1} once.")

    def sizes(self, shapes: Sequence[Shape]) -> Iterator[Size]:
        return (Size(shapes[0][axis], f"axis {axis} of the input") for axis in self.perms)

    def sources(self, shapes: Sequence[Index], index: Index) -> tuple[Source, ...]:
        return (Source.at(index[self.perms.index(axis)] for axis in range(len(index))),)


def _moved(index: Index, axis: int, position: int) -> Index:
    return (*index[:axis], position, *index[axis + 1 :])
