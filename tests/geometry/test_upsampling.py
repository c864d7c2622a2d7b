"""The transposed, resampled and channel axes, held to plain loops."""

import random
from fractions import Fraction
from itertools import groupby, product

import pytest

from poolscope.geometry.axis import Sliding
from poolscope.geometry.upsampling import Channels, Coordinates, Interpolation, Resampled, Transposed


def transposed(draw):
    """An axis, and its windows by spreading each cell."""
    size, kernel, stride, dilation = (draw.randint(1, most) for most in (9, 4, 4, 6))
    before, after, extra = draw.randint(0, 9), draw.randint(0, 9), draw.randint(0, 3)
    outputs = [[] for _ in range((size - 1) * stride + (kernel - 1) * dilation + 1 + extra)]
    for cell, tap in product(range(size), range(kernel)):
        outputs[cell * stride + tap * dilation].append(cell)
    kept = outputs[before : max(0, len(outputs) - after)]
    return Transposed("W", size, kernel, stride, dilation, before, after, extra), kept


def resampled(draw):
    """An axis, and its windows by measuring each cell's distance from the output's place."""
    size, kind, coordinates = draw.randint(1, 30), draw.choice(list(Interpolation)), draw.choice(list(Coordinates))
    scale, count = draw.choice([(1, draw.randint(1, 20)), (draw.choice([0.125, 0.25, 0.375, 0.75, 1.5, 3]), None)])
    axis = Resampled("W", size, scale, count, kind, coordinates, antialias=draw.random() < 0.3)
    ratio = Fraction(size, count) if count else 1 / Fraction(scale)
    count, half = count or int(size * scale), Fraction(1, 2)

    def place(i):
        centred = (i + half) * ratio - half
        return {
            Coordinates.HALF_PIXEL: centred,
            Coordinates.HALF_PIXEL_OR_FIRST: centred if count > 1 else 0,
            Coordinates.HALF_PIXEL_CENTRED: Fraction(size - 1, 2) + (i - Fraction(count - 1, 2)) * ratio,
            Coordinates.ALIGN_CORNERS: Fraction(i * (size - 1), count - 1) if count > 1 else 0,
            Coordinates.ASYMMETRIC: i * ratio,
            Coordinates.SHIFTED: centred + half,
        }[coordinates]

    reach = half * kind.taps * (max(1, ratio) if axis.antialias and kind.taps > 1 else 1)
    reads = {
        Interpolation.FLOOR: lambda distance: -1 < distance <= 0,
        Interpolation.CEIL: lambda distance: 0 <= distance < 1,
        Interpolation.ROUND_DOWN: lambda distance: -half <= distance < half,
    }.get(kind, lambda distance: -reach < distance <= reach)

    def window(i):
        if ratio == 1 or kind is Interpolation.AREA:
            return [cell for cell in range(size) if i * size < (cell + 1) * count and cell * count < (i + 1) * size]
        at = place(i)
        near = range(int(at - reach) - 2, int(at + reach) + 3)
        if kind is Interpolation.ROUND_EVEN:
            return [min(max(min(near, key=lambda tap: (abs(tap - at), tap % 2)), 0), size - 1)]
        return sorted({min(max(tap, 0), size - 1) for tap in near if reads(tap - at)})

    return axis, [window(i) for i in range(count)]


def channels(draw):
    groups, each_in, each_out = (draw.randint(1, 4) for _ in range(3))
    windows = [[group * each_in + i for i in range(each_in)] for group in range(groups) for _ in range(each_out)]
    return Channels("C", groups * each_in, groups * each_out, groups), windows


def padded(draw):
    size, before, after = draw.randint(1, 9), draw.randint(-4, 4), draw.randint(-4, 4)
    windows = [[cell] * (0 <= cell < size) for cell in range(-before, size + after)]
    return Sliding("W", size, before=before, after=after), windows


@pytest.mark.parametrize("kind", [transposed, resampled, channels, padded])
def test_an_axis_answers_as_its_windows_do(kind):
    draw = random.Random(0)
    for axis, windows in (kind(draw) for _ in range(1200)):
        assert max(0, axis.count) == len(windows), axis
        if not windows:
            continue
        assert [list(axis.window(i).cells) for i in range(axis.count)] == windows, axis
        assert all(cells[-1] - cells[0] < axis.span for cells in windows if cells), axis
        readers = [[i for i, cells in enumerate(windows) if cell in cells] for cell in range(axis.size)]
        assert [list(axis.readers(cell)) for cell in range(axis.size)] == readers, axis
        runs = [
            [cell for cell, _ in run] for read, run in groupby(enumerate(readers), lambda it: bool(it[1])) if not read
        ]
        assert (axis.unread_count, [list(run) for run in axis.unread_runs()]) == (sum(map(len, runs)), runs), axis
