"""Every topic, in the order of the lessons. Each throws dice for a problem that needs only what has been taught.

A link holds just a topic and a seed, so no throw here may ever change: for other problems, add a topic.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import Any, TypeVar
from zlib import crc32

from poolscope.errors import SpecError, quote, suggestion
from poolscope.frameworks.registry import op
from poolscope.frameworks.textbook.pools import adaptive_avg_pool, avg_pool, max_pool
from poolscope.geometry.axis import Sliding
from poolscope.inputs import integer
from poolscope.ops.convolution import Conv
from poolscope.ops.operator import Operator
from poolscope.ops.pool import Pool
from poolscope.scenes.convolution import Convolution, TransposedConvolution
from poolscope.scenes.exercises import convolutions, sizes, values
from poolscope.scenes.exercises.problem import Problem
from poolscope.scenes.operator.numbers import Numbers
from poolscope.scenes.operator.pictures import PlanDrawing

T = TypeVar("T")


class Dice:
    """Chance that a seed fixes for ever, since links and worksheets hold only the seed."""

    def __init__(self, topic: str, seed: int) -> None:
        # Of all that Random does, Python promises to keep only this sequence from one version to the next.
        self._random = Random(seed << 32 | crc32(topic.encode())).random

    def between(self, least: int, most: int) -> int:
        return least + int(self._random() * (most - least + 1))

    def pick(self, *options: T) -> T:
        return options[self.between(0, len(options) - 1)]


def until(is_good: Callable[[T], object], throw: Callable[[], T]) -> T:
    """The first throw that is good."""
    return next(filter(is_good, iter(throw, None)))


Throw = Callable[[Dice], Problem]


@dataclass(frozen=True)
class Topic:
    title: str
    throw: Throw


TOPICS: dict[str, Topic] = {}
# The first word of each lesson's topics.
_LESSONS = "window stride padding ceil dilation divisor layout adaptive indices stacks convolution transposed unet"


def lesson_of(topic: str) -> int:
    return _LESSONS.split().index(topic.partition("-")[0]) + 1


def problem_for(topic: str, seed: object) -> Problem:
    if topic not in TOPICS:
        raise SpecError(f"There is no exercise on {quote(topic)}.", suggestion(topic, TOPICS))
    if (number := integer("seed", seed)) < 0:
        raise SpecError(f"seed is {number}, but must be at least 0.", "Use 0 or more.")
    return TOPICS[topic].throw(Dice(topic, number))


def _topic(title: str) -> Callable[[Throw], Throw]:
    def register(throw: Throw) -> Throw:
        TOPICS[throw.__name__.replace("_", "-")] = Topic(title, throw)
        return throw

    return register


_shape, _cell, _target = _topic("Predict the shape"), _topic("Fill in the cell"), _topic("Reach the target")


def _drawing(dice: Dice, pool: Pool, *shape: int, sample: str = "mixed") -> PlanDrawing:
    return PlanDrawing(pool.plan(shape), Numbers(dice.between(0, 9999), "float64", sample))


def _fill_in(dice: Dice, pool: Pool, *shape: int, sample: str = "mixed", at: int | None = None) -> Problem:
    """`at` is the output's place on the last axis, as Python counts. Otherwise it is any but the first."""
    drawing = _drawing(dice, pool, *shape, sample=sample)
    index = [dice.between(1, axis.count - 1) for axis in drawing.plan.axes]
    index[-1] = index[-1] if at is None else at % drawing.plan.axes[-1].count
    return values.fill_in(pool, drawing, tuple(index))


def _size_with(dice: Dice, pool: Pool, is_good: Callable[[Sliding], object], most: int = 14) -> int:
    return until(lambda size: is_good(pool.plan((size,)).sliding[0]), lambda: dice.between(6, most))


@_shape
def window_shape(dice: Dice) -> Problem:
    return sizes.predict_shape(max_pool(k=dice.between(2, 4)), dice.between(5, 7), dice.between(6, 9))


@_cell
def window_cell(dice: Dice) -> Problem:
    return _fill_in(dice, dice.pick(max_pool, avg_pool)(k=2), 3, dice.between(4, 5))


@_target
def window_target(dice: Dice) -> Problem:
    return sizes.find_settings(max_pool(k=dice.between(2, 6)), dice.between(8, 14), "k")


@_shape
def stride_shape(dice: Dice) -> Problem:
    pool = max_pool(k=dice.between(2, 4), s=dice.between(2, 4))
    return sizes.predict_shape(pool, _size_with(dice, pool, lambda axis: axis.dropped, most=16))


@_cell
def stride_cell(dice: Dice) -> Problem:
    pool = dice.pick(max_pool, avg_pool)(k=dice.between(2, 4), s=dice.between(2, 3))
    return _fill_in(dice, pool, dice.between(9, 11))


@_target
def stride_target(dice: Dice) -> Problem:
    stride = dice.between(2, 3)
    kernel, count = stride + dice.between(0, 2), dice.between(3, 5)
    pool = max_pool(k=kernel, s=stride)
    return sizes.find_settings(pool, (count - 1) * stride + kernel, "k", "s", reads_all=True)


@_shape
def padding_shape(dice: Dice) -> Problem:
    kernel = dice.between(3, 5)
    padding: dict[str, Any] = dice.pick({"p": 1}, {"p": kernel // 2}, {"padding": "same"})
    return sizes.predict_shape(max_pool(k=kernel, s=dice.between(2, 3), **padding), dice.between(7, 14))


@_cell
def padding_cell(dice: Dice) -> Problem:
    pool = max_pool(k=dice.between(3, 4), s=2, p=1)
    size = _size_with(dice, pool, lambda axis: not axis.dropped, most=9)
    return _fill_in(dice, pool, size, sample="negative", at=dice.pick(0, -1))


@_topic("Split the padding")
def padding_same(dice: Dice) -> Problem:
    pool = max_pool(k=dice.between(3, 5), s=dice.between(2, 3), padding="same")
    return sizes.split_same(pool, _size_with(dice, pool, lambda axis: axis.before != axis.after))


@_shape
def ceil_shape(dice: Dice) -> Problem:
    kernel, stride = dice.pick((2, 2), (2, 3), (3, 3))
    pool, trims = max_pool(k=kernel, s=stride, p=1, rounding="ceil-trim"), dice.pick(True, False)
    if not trims:
        pool = pool.replace(k=kernel + 1, p=dice.between(0, 1))
    return sizes.predict_shape(pool, _size_with(dice, pool, lambda it: it.travel % it.stride and it.trimmed == trims))


@_cell
def ceil_cell(dice: Dice) -> Problem:
    pool = max_pool(k=dice.between(3, 4), s=dice.between(2, 3), rounding="ceil-trim")
    size = _size_with(dice, pool, lambda axis: axis.travel % axis.stride, most=10)
    return _fill_in(dice, pool, size, sample="negative", at=-1)


@_target
def ceil_target(dice: Dice) -> Problem:
    pool = max_pool(k=dice.between(2, 3), s=dice.between(2, 3), p=1, rounding="ceil-trim")
    return sizes.find_settings(pool, dice.between(7, 14), "n")


@_shape
def dilation_shape(dice: Dice) -> Problem:
    pool = max_pool(k=3, s=dice.between(1, 2), p=dice.between(0, 1), d=dice.between(2, 3))
    return sizes.predict_shape(pool, dice.between(10, 16))


@_cell
def dilation_cell(dice: Dice) -> Problem:
    pool = max_pool(k=dice.between(2, 3), d=dice.between(2, 3))
    dense = pool.replace(k=pool.plan((9,)).axes[0].span, d=1)
    size, index = dice.between(9, 10), (dice.between(1, 2),)

    def skips_the_largest(drawing: PlanDrawing) -> bool:
        return drawing.result(index).value < replace(drawing, plan=dense.plan((size,))).result(index).value

    return values.fill_in(pool, until(skips_the_largest, lambda: _drawing(dice, pool, size)), index)


@_target
def dilation_target(dice: Dice) -> Problem:
    return sizes.find_settings(max_pool(k=dice.between(3, 4), d=dice.between(2, 3)), dice.between(12, 16), "d")


@_cell
def divisor_corner(dice: Dice) -> Problem:
    pool = avg_pool(k=3, s=2, p=1, divisor=dice.pick("cells", "padded"))
    return until(lambda problem: problem.answer[0], lambda: _fill_in(dice, pool, 3, 5, at=dice.pick(0, -1)))


@_cell
def divisor_overhang(dice: Dice) -> Problem:
    pool = avg_pool(k=4, s=2, p=1, rounding="ceil-trim", divisor=dice.pick("cells", "padded", "kernel"))
    return until(lambda problem: problem.answer[0], lambda: _fill_in(dice, pool, dice.pick(5, 7), at=-1))


@_shape
def layout_shape(dice: Dice) -> Problem:
    rank, kernel, last = dice.between(2, 3), dice.between(2, 3), dice.pick(True, False)
    layout = "channels_last" if last else "channels_first"
    pool = op(f"keras.MaxPooling{rank}D", pool_size=kernel, strides=2, data_format=layout)
    return _predict_call(dice, pool, rank)


@_topic("Read the call")
def layout_call(dice: Dice) -> Problem:
    k, s, flag = dice.between(2, 3), dice.between(2, 3), dice.pick(True, False)
    calls: list[tuple[str, dict[str, Any]]] = [
        ("torch.max_pool2d", {"kernel_size": k, "ceil_mode": flag}),
        ("torch.avg_pool2d", {"kernel_size": 3, "stride": s, "padding": 1, "ceil_mode": flag}),
        ("tf.nn.max_pool2d", {"ksize": k, "strides": s, "padding": "SAME" if flag else "VALID"}),
        ("keras.AveragePooling2D", {"pool_size": k, "padding": "same" if flag else "valid"}),
        ("onnx.MaxPool", {"kernel_shape": [k, k], **({"pads": [1] * 4} if flag else {})}),
    ]
    name, args = dice.pick(*calls)
    return _predict_call(dice, op(name, **args), 2)


def _predict_call(dice: Dice, pool: Operator, rank: int) -> Problem:
    assert isinstance(pool, Pool)
    others = {"N": dice.pick(1, 2, 4), "C": dice.pick(6, 8, 16)}
    shape = (others.get(name) or dice.between(7, 15) for name in pool.usual_layout(rank).names)
    return sizes.predict_call(pool, *shape)


def _uneven(dice: Dice) -> tuple[Pool, int]:
    """An adaptive pool, and a size that its windows do not divide."""
    count = dice.between(3, 4)
    return adaptive_avg_pool(m=count), count * dice.between(1, 2) + dice.between(1, count - 1)


@_topic("Find the window")
def adaptive_window(dice: Dice) -> Problem:
    return values.find_window(*_uneven(dice), dice.between(1, 2))


@_cell
def adaptive_cell(dice: Dice) -> Problem:
    return _fill_in(dice, *_uneven(dice))


@_topic("Find the index")
def indices_index(dice: Dice) -> Problem:
    pool = max_pool(k=2, s=2)
    return values.find_index(pool, _drawing(dice, pool, 4, 6), (dice.between(0, 1), dice.between(1, 2)))


@_topic("Follow the gradient")
def indices_gradient(dice: Dice) -> Problem:
    pool = dice.pick(max_pool, max_pool, avg_pool)(k=3)
    return until(
        lambda problem: problem.answer[0],
        lambda: values.find_gradient(pool, _drawing(dice, pool, 7), dice.between(1, 5)),
    )


def _stack(dice: Dice, *, padded: bool) -> list[Sliding]:
    layers = []
    for _ in range(2):
        kernel = dice.pick(3, 5)
        pad = dice.pick(0, kernel // 2) * padded
        layers.append(Sliding("convolution", None, kernel, before=pad, after=pad))
        layers.append(Sliding("max pool", None, dice.pick(2, 2, 3), 2))
    return layers


@_topic("Size the Linear")
def stacks_linear(dice: Dice) -> Problem:
    channels = dice.pick(4, 6, 8), dice.pick(10, 16, 20)
    return sizes.size_linear(dice.pick(28, 30, 32, 36), _stack(dice, padded=True), channels)


@_topic("Find the receptive field")
def stacks_field(dice: Dice) -> Problem:
    return sizes.find_field(_stack(dice, padded=False)[: dice.between(3, 4)])


@_shape
def convolution_shape(dice: Dice) -> Problem:
    given, made, kernel = dice.pick(3, 4, 6), dice.pick(8, 16, 32), dice.pick(3, 5, 7)
    window = {"kernel_size": kernel, "stride": dice.between(1, 3), "padding": dice.pick(0, 1, kernel // 2)}
    conv = op("torch.Conv2d", in_channels=given, out_channels=made, **window)
    assert isinstance(conv, Conv)
    return convolutions.predict_convolution(conv, dice.pick(1, 2), given, dice.between(12, 20), dice.between(21, 32))


def _digits(dice: Dice, count: int) -> list[int]:
    """No two alike."""
    left = list(range(1, 10))
    return [left.pop(dice.between(0, len(left) - 1)) for _ in range(count)]


def _weights(dice: Dice) -> list[int]:
    """Three that differ from their reverse."""
    return until(lambda it: it != it[::-1], lambda: [dice.pick(-2, -1, 1, 2, 3) for _ in range(3)])


@_topic("Work out the cell")
def convolution_cell(dice: Dice) -> Problem:
    def throw() -> Problem:
        layer = Convolution(_digits(dice, dice.between(6, 7)), _weights(dice), s=2, p=1)
        return convolutions.find_value(layer, dice.between(1, layer.count - 1))

    return until(lambda problem: all(slip.answer != problem.answer for slip in problem.slips), throw)


@_topic("Count the weights")
def convolution_weights(dice: Dice) -> Problem:
    return convolutions.count_weights(dice.pick(3, 4, 8, 10), dice.pick(8, 10, 16, 20), dice.between(2, 4))


@_shape
def transposed_shape(dice: Dice) -> Problem:
    size, kernel, stride = dice.between(3, 6), dice.between(3, 5), dice.between(2, 3)
    layer = TransposedConvolution([1] * size, [1] * kernel, stride, dice.between(1, kernel // 2))
    return convolutions.predict_transposed(replace(layer, output_padding=dice.between(0, stride - 1)))


@_topic("Work out the cell")
def transposed_cell(dice: Dice) -> Problem:
    layer = TransposedConvolution(_digits(dice, dice.between(3, 4)), _weights(dice), s=2, p=dice.between(0, 1))
    return convolutions.find_value(layer, dice.pick(*(i for i in range(layer.count) if len(layer.terms(i)) > 1)))


@_topic("Get the size back")
def transposed_back(dice: Dice) -> Problem:
    kernel, stride, pad = dice.between(3, 5), dice.between(2, 4), dice.between(0, 1)
    return convolutions.find_output_padding(Sliding("W", dice.between(9, 16), kernel, stride, before=pad, after=pad))


@_topic("Pool, then unpool")
def unet_unpool(dice: Dice) -> Problem:
    return convolutions.unpool_row(_digits(dice, dice.between(6, 8)), dice.pick(2, 2, 3))


def _unfit(dice: Dice) -> tuple[int, int]:
    """An even width that a U-Net fails on, and the number of its levels."""
    levels = dice.between(3, 4)
    return until(lambda size: size % 2**levels, lambda: 2 * dice.between(25, 150)), levels


@_topic("Find the join that fails")
def unet_join(dice: Dice) -> Problem:
    return convolutions.find_join(*_unfit(dice))


@_topic("Find a size that fits")
def unet_size(dice: Dice) -> Problem:
    return convolutions.find_fitting_size(*_unfit(dice))
