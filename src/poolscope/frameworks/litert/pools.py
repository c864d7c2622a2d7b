"""The three pools and the two reductions that stand for global pools, as the reference kernels run them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import copysign, floor, inf, prod
from typing import ClassVar

from poolscope.errors import SpecError
from poolscope.geometry.axis import Padding, Sliding
from poolscope.geometry.formula import Formula, Quantity, standard_formula
from poolscope.geometry.numbers import finite_range, is_integer, stored
from poolscope.geometry.plan import Layout, Plan, Role
from poolscope.geometry.reduction import UNBOUNDED, Empty, IntegerRounding, Nan, Reduce, Reduction
from poolscope.inputs import Shape
from poolscope.ops.arguments import FLAG, Choice, Integer, Number, OneInteger, argument
from poolscope.ops.operator import Edition, Operator
from poolscope.ops.pool import Pool
from poolscope.ops.windowed import refuse_empty_input, refuse_oversized_windows

PADDINGS = {"SAME": Padding.SAME_UPPER, "VALID": Padding.VALID}
ACTIVATIONS = {
    **{"NONE": UNBOUNDED, "RELU": (0, inf), "RELU_N1_TO_1": (-1, 1), "RELU6": (0, 6)},
    **{"TANH": UNBOUNDED, "SIGN_BIT": UNBOUNDED},
}
"""Both are in the order of their numbers in a file. The kernels pass over the last two activations."""

_QUANTIZED = ("int8", "uint8", "int16")
_H, _W = OneInteger(axis="H"), OneInteger(axis="W")
_SCALES = (1e-30, 1e30)
_LARGEST_OPTION = 2**31 - 1


def _editions(*types: str) -> Mapping[str, Edition]:
    return {"2": Edition("LiteRT 2, with its reference kernels.", types)}


def are_spatial(axes: Sequence[int], rank: int) -> bool:
    """Whether a reduction over these axes is a global pool."""
    return 3 <= rank <= 5 and {axis % rank for axis in axes} == set(range(1, rank - 1))


def quantisation(family: type[Operator], *tensors: tuple[float, int]) -> dict[str, float]:
    """Its arguments for the scale and zero point of its input and of its output. A clamp goes by the output's."""
    sides = ("", "output_") if "output_scale" in family.arguments else ("", "")
    found: dict[str, float] = {}
    for side, (scale, zero_point) in zip(sides, tensors, strict=False):
        # Nine digits give a float32 back.
        found |= {f"{side}scale": float(f"{scale:.9g}"), f"{side}zero_point": zero_point}
    return found if "scale" in family.arguments else {}


class _Quantized(Pool):
    """A pool whose integer cells may stand for `scale × (cell − zero_point)`."""

    def native_call(self) -> str:
        return f"tflite.{super().native_call()}"

    def check_arguments(self) -> None:
        for name, value in self.args.items():
            if name.endswith("scale") and not _SCALES[0] <= value <= _SCALES[1]:
                problem = f"{name} is {value}, with which the cells stand for no useful numbers."
                why = " Calibration gives such a scale after a pad of minus infinity: pad with the input's least value."
                fix = f"Give one from {_SCALES[0]} to {_SCALES[1]}.{why * (value > 1)}"
                raise SpecError(problem, fix, cause="scale")

    def check_plan(self, plan: Plan, dtype: str | None) -> None:
        refuse_empty_input(self, plan.spatial)
        least, most = finite_range(dtype if dtype in _QUANTIZED else "int16")
        for name, value in self.args.items():
            if name.endswith("zero_point") and not least <= value <= most:
                problem = f"{name} is {value}, which is no value of {dtype if dtype in _QUANTIZED else 'int16'}."
                raise SpecError(problem, f"Give one from {least} to {most}.", cause="zero-point")


class _Pool2D(_Quantized):
    editions: ClassVar = _editions("float32", *_QUANTIZED)
    fixed: ClassVar = {Role.LAYOUT: Layout.spelt("NHWC")}

    padding: str = argument(Choice(PADDINGS), "There are no explicit pads. SAME puts an odd cell last.", Role.PADDING)
    stride_h: int = argument(_H, "The step down.", Role.STRIDE)
    stride_w: int = argument(_W, "The step across.", Role.STRIDE)
    filter_height: int = argument(_H, "The window's height.", Role.KERNEL)
    filter_width: int = argument(_W, "The window's width.", Role.KERNEL)
    fused_activation_function: str = argument(
        Choice(ACTIVATIONS), "A clamp on the output. TANH and SIGN_BIT do nothing.", Role.CLAMP, default="NONE"
    )

    def check_arguments(self) -> None:
        super().check_arguments()
        for name in (*self.with_role(Role.STRIDE), *self.with_role(Role.KERNEL)):
            if getattr(self, name) > _LARGEST_OPTION:
                raise SpecError(f"{name} is past the int32 that a file holds.", f"Use at most {_LARGEST_OPTION}.")
        self.resolve((None,) * 4)

    def check_plan(self, plan: Plan, dtype: str | None) -> None:
        super().check_plan(plan, dtype)
        try:
            refuse_oversized_windows(plan)
        except SpecError as error:
            silent = "LiteRT raises no error: its own kernels give an empty tensor, and XNNPACK may give one window."
            raise SpecError(f"{error.problem} {silent}", error.mend, cause=error.cause) from None

    def formula(self, axis: Sliding) -> Formula:
        size = "height" if axis.name == "H" else "width"
        words: dict[Quantity, str] = {"size": size, "kernel": f"filter_{size}", "stride": f"stride_{size[0]}"}
        return standard_formula(axis, words, f"out_{size}")

    def notes(self, plan: Plan, dtype: str | None) -> Iterator[str]:
        if (name := self.fused_activation_function) != "NONE" and ACTIVATIONS[name] == UNBOUNDED:
            yield f"The kernels take {name} without an error, and do not apply it."
        if not is_integer(dtype or "float32"):
            yield "LiteRT's own kernels turn an infinite output into the largest finite float32, and XNNPACK does not."


class _QuantizedPool2D(_Pool2D):
    scale: float = argument(Number(), "For integers: the tensors' scale, which places the clamp.", default=1)
    zero_point: int = argument(Integer(), "For integers: the cell that stands for 0.", default=0)

    def reduction(self, layout: Layout, dtype: str | None) -> Reduction:
        low, high = self.meaning(Role.CLAMP, UNBOUNDED)
        if dtype in _QUANTIZED:
            (least, most), low, high = finite_range(dtype), self._cell_for(low), self._cell_for(high)
            low, high = low if low > least else -inf, high if high < most else inf
        nan = Nan.IGNORE if self.reduce is Reduce.MAX else Nan.PROPAGATE
        # The average is of the cells as they are stored, so the zero point has no part in it.
        return Reduction(self.reduce, integer_rounding=IntegerRounding.HALF_AWAY, nan=nan, clamp=(low, high))

    def _cell_for(self, bound: float) -> float:
        steps = stored(bound / stored(self.scale, "float32"), "float32")
        return steps if abs(steps) == inf else self.zero_point + int(copysign(floor(abs(steps) + 0.5), steps))


def _overflow(plan: Plan, dtype: str | None) -> Iterator[str]:
    cells = prod(min(axis.span, axis.size) for axis in plan.spatial if axis.size)
    if dtype in _QUANTIZED and cells * max(map(abs, finite_range(dtype))) >= 2**31:
        yield "A window this large can overflow LiteRT's 32-bit sum, which gives a wrong average with no error."


class MAX_POOL_2D(_QuantizedPool2D):
    """The largest input cell of each window, on NHWC input."""


class AVERAGE_POOL_2D(_QuantizedPool2D):
    """The mean of the input cells of each window. Padding is never counted."""

    def notes(self, plan: Plan, dtype: str | None) -> Iterator[str]:
        yield from super().notes(plan, dtype)
        if dtype in _QUANTIZED:
            yield "The stored cells are averaged, and halves round away from the stored 0, whatever the zero point."
        yield from _overflow(plan, dtype)


class L2_POOL_2D(_Pool2D):
    """The root of the mean of the squares of each window's input cells. It is not their L2 norm."""

    editions: ClassVar = _editions("float32")
    reductions = (Reduce.LP,)
    spatial_ranks = (2,)

    def reduction(self, layout: Layout, dtype: str | None) -> Reduction:
        _, high = self.meaning(Role.CLAMP, UNBOUNDED)  # No root is below 0.
        return Reduction(Reduce.LP, rescaled=True, is_mean=True, clamp=(-inf, high))


class _Reducer(_Quantized):
    editions: ClassVar = _editions("float32", *_QUANTIZED, "int32", "int64")
    spatial_ranks = (1, 2, 3)
    fixed: ClassVar = {Role.GLOBAL: True}
    other_names: ClassVar = {"keep_dims": "keepdims"}

    keepdims: bool = argument(FLAG, "Keep the spatial axes, each of size 1. A file calls it keep_dims.", default=False)

    def layout(self, rank: int) -> Layout:
        return Layout.of(min(max(rank - 2, 1), 3), channels_last=True)

    def resolve(self, shape: Shape, dtype: str | None = None) -> Plan:
        plan = super().resolve(shape, dtype)
        return plan if self.keepdims else replace(plan, squeezed=plan.layout.spatial)


class MEAN(_Reducer):
    """The mean over all of the spatial axes, which is what a global average pool converts to."""

    reductions = (Reduce.AVERAGE,)

    scale: float = argument(Number(), "For quantised integers: the input's scale.", default=1)
    zero_point: int = argument(Integer(), "The input's cell that stands for 0.", default=0)
    output_scale: float | None = argument(Number(), "The output's scale. Left out, it is the input's.", default=None)
    output_zero_point: int | None = argument(Integer(), "The same of its zero point.", default=None)

    @property
    def _zero_points(self) -> tuple[int, int]:
        return self.zero_point, self.zero_point if self.output_zero_point is None else self.output_zero_point

    def reduction(self, layout: Layout, dtype: str | None) -> Reduction:
        if dtype not in _QUANTIZED:
            return Reduction(Reduce.AVERAGE)
        gain = stored(self.scale, "float32") / stored(self.output_scale or self.scale, "float32")
        return Reduction(
            Reduce.AVERAGE, integer_rounding=IntegerRounding.TWICE, zero_points=self._zero_points, gain=gain
        )

    def check_plan(self, plan: Plan, dtype: str | None) -> None:
        super().check_plan(plan, dtype)
        if dtype == "int16" and any(self._zero_points):
            raise SpecError(f"{self.family} takes int16 only with zero points of 0.", "Use 0.", cause="zero-point")

    def notes(self, plan: Plan, dtype: str | None) -> Iterator[str]:
        if dtype in _QUANTIZED:
            yield "The reference kernel rounds twice, so a mean of 1/4 becomes 1. The other kernels may differ."
        yield from _overflow(plan, dtype)


class REDUCE_MAX(_Reducer):
    """The maximum over all of the spatial axes, which is what a global maximum pool converts to."""

    def reduction(self, layout: Layout, dtype: str | None) -> Reduction:
        return Reduction(Reduce.MAX, nan=Nan.IGNORE, empty=Empty.LOWEST)
