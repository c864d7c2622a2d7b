"""The axes that may grow: a transposed window, a resize, and a convolution's channels."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from fractions import Fraction
from math import ceil, floor
from typing import Self

from poolscope.geometry.axis import Adaptive, Axis, Padding, Sliding, Taps, Window, ceil_div, first_true, length, within
from poolscope.geometry.numbers import stored

_HALF = Fraction(1, 2)
_HAIR = Fraction(1, 10**6)
_TRIED = 512
"""How many outputs of an axis are tried for one that rounding may move."""


def _single(number: Fraction) -> Fraction:
    return Fraction(stored(float(number), "float32"))


@dataclass(frozen=True, slots=True)
class Transposed(Axis):
    """A sliding window run backwards: each input cell spreads over the outputs that a forward window would read."""

    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    """The cells cut from the start of the output: the forward window's padding."""
    after: int = 0
    extra: int = 0
    """The cells then added at the end, which is the output padding."""
    padding: Padding = Padding.EXPLICIT
    stated_count: int | None = None
    """The count, where it was asked for."""

    @property
    def spread(self) -> int:
        """The outputs from an input cell's first tap to its last."""
        return (self.kernel - 1) * self.dilation + 1

    @property
    def uncut(self) -> int:
        """The outputs from the first cell's first tap to the last cell's last."""
        return (self.known_size - 1) * self.stride + self.spread

    @property
    def count(self) -> int:
        return self.uncut - self.before - self.after + self.extra if self.stated_count is None else self.stated_count

    @property
    def span(self) -> int:
        return ceil_div(self.spread, self.stride)

    @property
    def step(self) -> Fraction:
        return Fraction(1, self.stride)

    @property
    def is_fixed(self) -> bool:
        return self.stated_count is not None

    @property
    def cycle(self) -> int:
        return self.spread + abs(self.extra) + 2 * self.stride

    @property
    def forward(self) -> Sliding:
        """The axis that this is the transpose of: it slides over the outputs, with a window for each input cell."""
        window = self.kernel, self.stride, self.dilation, self.before, self.after
        return Sliding(self.name, self.count, *window, stated_count=self.known_size)

    def window(self, index: int) -> Window:
        cells = self.forward.readers(index)
        return Window(cells, cells, cells)

    def tap_numbers(self, index: int) -> dict[int, int]:
        return {cell: (index + self.before - cell * self.stride) // self.dilation for cell in self.window(index).cells}

    def readers(self, position: int) -> range:
        return self.forward.window(position).cells

    def read_below(self, stop: int) -> int:
        end = self.before + self.count
        if self.dilation > self.count:
            # No input cell has two taps in the output, so it is enough to count the taps there.
            taps = Taps(stop, self.kernel, self.stride, self.dilation)
            return taps.pairs_below(end) - taps.pairs_below(self.before)
        return length(within(range(0, stop * self.stride, self.stride), self.before - self.spread + 1, end))

    def padded_as(self, padding: Padding) -> Self:
        """This axis with the cut that `padding` gives it: none for VALID, and down to size × stride for SAME."""
        if padding.is_same:
            return replace(self, extra=0).cut_by(self.spread - self.stride, padding)
        return replace(self, padding=padding) if padding is Padding.EXPLICIT else self.cut_by(0, padding)

    def cut_by(self, total: int, padding: Padding) -> Self:
        """This axis with so many cells cut in all, the odd one where `padding` puts it. Less than none are added."""
        cut = max(0, total)
        before = cut // 2 if padding is Padding.SAME_UPPER else cut - cut // 2
        return replace(self, before=before, after=cut - before, extra=self.extra + cut - total, padding=padding)


class Coordinates(StrEnum):
    """Where in the input an output cell lies. A cell's own position is its centre."""

    HALF_PIXEL = "the outer edges line up"
    HALF_PIXEL_OR_FIRST = "the outer edges line up, but a lone output lies on the first cell"
    HALF_PIXEL_CENTRED = "the middles line up"
    ALIGN_CORNERS = "the centres of the outer cells line up"
    ASYMMETRIC = "the centres of the first cells line up"
    SHIFTED = "the outer edges line up, and each output is moved on by half a cell"


class Interpolation(StrEnum):
    """Which input cells an output reads around its place."""

    FLOOR = "the cell at or before it"
    CEIL = "the cell at or after it"
    ROUND_DOWN = "the nearest cell, or the earlier of two"
    ROUND_UP = "the nearest cell, or the later of two"
    ROUND_EVEN = "the nearest cell, or the even one of two"
    LINEAR = "2 cells, linearly"
    CUBIC = "4 cells, by a cubic"
    LANCZOS3 = "6 cells, by a Lanczos filter"
    LANCZOS5 = "10 cells, by a Lanczos filter"
    AREA = "the cells that it covers"

    @property
    def taps(self) -> int:
        return {"LINEAR": 2, "CUBIC": 4, "LANCZOS3": 6, "LANCZOS5": 10}.get(self.name, 1)

    @property
    def blends(self) -> bool:
        return self.taps > 1 or self is Interpolation.AREA


@dataclass(frozen=True, slots=True)
class Resampled(Axis):
    """An axis that is resized, by a scale or else to a stated count."""

    scale: float = 1
    stated_count: int | None = None
    interpolation: Interpolation = Interpolation.FLOOR
    coordinates: Coordinates = Coordinates.ASYMMETRIC
    antialias: bool = False
    """Whether a window widens with the step, where the axis shrinks."""
    rescaled: bool = False
    """Whether the outputs are placed by the ratio of the two sizes, and not by the scale."""
    precision: str = "float64"
    """The type in which the size is multiplied by the scale."""

    @property
    def count(self) -> int:
        if self.stated_count is not None:
            return self.stated_count
        if self.scale == int(self.scale):
            return self.known_size * int(self.scale)
        return floor(stored(self.known_size * stored(self.scale, self.precision), self.precision))

    @property
    def span(self) -> int:
        return ceil(self._width)

    @property
    def step(self) -> Fraction:
        if self.is_fixed:
            return Fraction(self.known_size, self.count)
        # A scale that was stored in float32 stands for the plain fraction that rounds to it.
        plain = Fraction(self.scale).limit_denominator(1000)
        is_plain = stored(float(plain), self.precision) == self.scale
        return 1 / (plain if is_plain else Fraction(self.scale).limit_denominator(10**6))

    @property
    def is_fixed(self) -> bool:
        return self.stated_count is not None

    @property
    def is_identity(self) -> bool:
        if self.is_fixed:
            return self.size == self.stated_count
        return self.scale == 1 or (self.rescaled and self.size is not None and self.size == self.count)

    @property
    def cycle(self) -> int:
        if self.count < 2 or not (slope := self.place(1) - self.place(0)):
            return 1
        at_an_edge = ceil((self.span + 1) / slope)
        period = max(slope.denominator, Fraction(self.known_size, self.count).denominator)
        # A period may move a tie from an even cell to an odd one.
        return at_an_edge + period * (2 if self.interpolation is Interpolation.ROUND_EVEN else 1)

    @property
    def has_filter(self) -> bool:
        """Whether it weighs its cells by a filter, whose shape each framework chooses for itself."""
        return not self.is_identity and self.interpolation.taps > 1 and self._width > 2

    def shares(self, index: int) -> dict[int, Fraction] | None:
        """How much of each cell this output takes; `None` where a filter decides."""
        cells, place = self.window(index).cells, self.place(index)
        if length(cells) == 1 or self.interpolation is Interpolation.AREA:
            return dict.fromkeys(cells, Fraction(1, length(cells)))
        if place.denominator == 1 and self._width == self.interpolation.taps:
            return {int(place): Fraction(1)}
        return None if self.has_filter else {cell: 1 - abs(place - cell) for cell in cells}

    def place(self, index: int) -> Fraction:
        """Where in the input this output lies."""
        half_pixel = (index + _HALF) * self._ratio - _HALF
        match self.coordinates:
            case Coordinates.ASYMMETRIC:
                return index * self._ratio
            case Coordinates.ALIGN_CORNERS:
                return Fraction(index * (self.known_size - 1), max(1, self.count - 1))
            case Coordinates.HALF_PIXEL_OR_FIRST if self.count == 1:
                return Fraction(0)
            case Coordinates.HALF_PIXEL_CENTRED:
                return half_pixel + (self.known_size - self.count * self._ratio) / 2
            case Coordinates.SHIFTED:
                return half_pixel + _HALF
        return half_pixel

    def window(self, index: int) -> Window:
        if self.is_identity or self.interpolation is Interpolation.AREA:
            return Adaptive(self.name, self.size, self.count).window(index)
        cells = self._cells_around(self.place(index))
        return Window(cells, cells, cells)

    @property
    def rounds(self) -> bool:
        """Whether it reads the nearest cell to a place that float32 may not hold."""
        if self.is_identity or self.interpolation.blends or self.coordinates is Coordinates.ALIGN_CORNERS:
            return False
        return self.is_fixed or self.rescaled or (self.step.numerator * self.step.denominator).bit_count() > 1

    @property
    def rounding_doubt(self) -> str:
        """Why a kernel that works in float32 may read another cell than the exact rule does; empty if it cannot."""
        if self.size is None or self.count < 1 or not self.rounds:
            return ""
        period = self._ratio.denominator
        # An output can lie on the line between two cells only twice in a period, unless all are shifted.
        gap = 2 if self.coordinates is Coordinates.HALF_PIXEL_CENTRED else period
        for index in (half // 2 for half in range(0, 2 * self.count, gap)[:_TRIED]):
            if self.hangs_on_rounding(index):
                return (
                    f"Output {index} of {self.name} lies on the line between two cells. A kernel that finds its "
                    f"place in float32 may read the neighbour of cell {self.window(index).cells.start}."
                )
        if self.size * period > 2**21:
            return f"On {self.name}, an output may lie too near the line between two cells for float32 to place it."
        return ""

    def hangs_on_rounding(self, index: int) -> bool:
        """Whether this output would read another nearest cell if its place were found in float32."""
        if not self.rounds:
            return False
        place, ratio = self.place(index), self._ratio
        if self.coordinates is Coordinates.HALF_PIXEL_CENTRED and _single(1 / ratio) != 1 / ratio:
            # The shift that centres the output is rounded too, so a place on a line may fall to either side.
            return self._cells_around(place - _HAIR) != self._cells_around(place + _HAIR)
        steps = index + _HALF * (self.coordinates is not Coordinates.ASYMMETRIC)
        # Some kernels multiply by the ratio, and others divide by its inverse.
        products = _single(steps * _single(ratio)), _single(steps / _single(1 / ratio))
        return any(self._cells_around(place + it - steps * ratio) != self._cells_around(place) for it in products)

    def _cells_around(self, place: Fraction) -> range:
        last = self.known_size - 1
        if self.interpolation is Interpolation.FLOOR:
            start = end = floor(place)
        elif self.interpolation is Interpolation.ROUND_EVEN:
            start = end = round(place)
        elif self.interpolation in (Interpolation.CEIL, Interpolation.ROUND_DOWN):
            start = end = ceil(place if self.interpolation is Interpolation.CEIL else place - _HALF)
        else:
            start, end = floor(place - self._width / 2) + 1, floor(place + self._width / 2)
        # A tap past an edge reads the cell at that edge.
        return range(min(max(start, 0), last), min(max(end, 0), last) + 1)

    def read_below(self, stop: int) -> int:
        windows = first_true(range(self.count), lambda i: self.window(i).cells.start >= stop)
        if not windows:
            return 0
        if self.is_identity or self.interpolation is Interpolation.AREA:
            return stop
        first, last = self.window(0).cells, within(self.window(windows - 1).cells, 0, stop)
        if windows == 1 or self.place(1) - self.place(0) <= self._width:
            return last.stop - first.start
        if last.start < self.window(windows - 2).cells.stop:
            # It lies past the edge, and reads again what the one before it does.
            windows, last = windows - 1, within(self.window(windows - 2).cells, 0, stop)
        if windows == 1:
            return length(last)
        # The windows are apart, and only those at the two ends can be cut short.
        return length(first) + (windows - 2) * self.span + length(last)

    @property
    def _ratio(self) -> Fraction:
        return Fraction(self.known_size, self.count) if self.rescaled and self.size and self.count else self.step

    @property
    def _width(self) -> Fraction:
        taps = Fraction(self.interpolation.taps)
        if self.is_fixed and self.size is None:
            return taps
        if self.interpolation is Interpolation.AREA:
            return (Fraction(self.size, self.count) if self.size and self.count else self.step) + 1
        return taps * max(Fraction(1), self._ratio) if self.antialias and taps > 1 else taps


@dataclass(frozen=True, slots=True)
class Channels(Axis):
    """A convolution's channels: each output reads all of those in its group."""

    output_size: int | None = field()
    groups: int = 1

    @property
    def count(self) -> int:
        """Where the outputs are unknown, one for each group stands for them."""
        return self.groups if self.output_size is None else self.output_size

    @property
    def span(self) -> int:
        return self.known_size // self.groups

    @property
    def is_fixed(self) -> bool:
        return True

    def window(self, index: int) -> Window:
        start = index * self.groups // self.count * self.span
        cells = range(start, start + self.span)
        return Window(cells, cells, cells)
