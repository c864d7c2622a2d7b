"""The two operations: their attributes, what they refuse, and where the CPU plugin differs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from poolscope.errors import SpecError
from poolscope.geometry.axis import Padding, Rounding, Sliding, ceil_div
from poolscope.geometry.formula import Formula, Quantity, standard_formula
from poolscope.geometry.plan import Layout, Origin, Plan, Role
from poolscope.geometry.reduction import Divisor, Empty, Indexing, IntegerRounding, Nan, Reduce, Reduction
from poolscope.inputs import FLOATS, SIGNED, UNSIGNED, Shape
from poolscope.ops.arguments import Choice, Integer, PadPerAxis, PerAxis, argument, shown
from poolscope.ops.operator import Edition, keywords
from poolscope.ops.pool import Pool, has_empty_end, refuse_wide_pads
from poolscope.ops.windowed import refuse_empty_input, refuse_unfit_windows

_EACH = PerAxis()
_PADDINGS = {
    "explicit": Padding.EXPLICIT,
    "valid": Padding.VALID,
    "same_upper": Padding.SAME_UPPER,
    "same_lower": Padding.SAME_LOWER,
}
_ROUNDINGS = {"floor": Rounding.FLOOR, "ceil": Rounding.CEIL, "ceil_torch": Rounding.CEIL_TRIM}
_WORDS: dict[Quantity, str] = {
    "kernel": "kernel",
    "stride": "strides",
    "dilation": "dilations",
    "before": "pads_begin",
    "after": "pads_end",
}
_NARROWED = ("float64", "int64", "uint64")
_INDEX_TYPES = {"i64": "int64", "i32": "int32"}


class _PadsOrEmpty(PerAxis):
    def read(self, name: str, value: Any, layout: Layout) -> tuple[int, ...]:
        return super().read(name, value or 0, layout)


_PADS = _PadsOrEmpty(least=0)


class _Operation(Pool):
    editions: ClassVar = {"14": Edition("Operation set 14.", FLOATS + SIGNED + UNSIGNED)}
    spatial_ranks = (1, 2, 3)
    ignored = ("name",)

    kernel: Sequence[int] = argument(_EACH, "The window. The Python API calls it `kernel_shape`.", Role.KERNEL)
    strides: Sequence[int] = argument(_EACH, "The step between windows.", Role.STRIDE)
    pads_begin: Sequence[int] = argument(PadPerAxis(_PADS, (0,)), "Cells added before each axis.", Role.PADS)
    pads_end: Sequence[int] = argument(PadPerAxis(_PADS, (1,)), "Cells added after each axis.", Role.PADS)

    def layout(self, rank: int) -> Layout:
        return Layout.of(min(max(rank - 2, 1), 3))

    def check_arguments(self) -> None:
        if len(self.kernel) not in self.spatial_ranks:
            problem = f"kernel={shown(self.kernel)} has length {len(self.kernel)}, but OpenVINO pools 1, 2 or 3 axes."
            raise SpecError(problem, "List the spatial axes alone, without N and C.", cause="rank")
        plan = self.plan((None,) * (len(self.kernel) + 2))
        # Even pads that auto_pad overrides must have the right length.
        for name in ("pads_begin", "pads_end"):
            _PADS.read(name, getattr(self, name), plan.layout)

    def resolve(self, shape: Shape, dtype: str | None = None) -> Plan:
        if len(shape) != len(self.kernel) + 2:
            raise SpecError(
                f"kernel={shown(self.kernel)} is for an input of rank {len(self.kernel) + 2}, "
                f"but the shape {shape} has {len(shape)}.",
                "Give N, C, and then one size for each entry of kernel.",
                cause="rank",
            )
        return super().resolve(shape, dtype)

    def check_plan(self, plan: Plan, dtype: str | None) -> None:
        refuse_empty_input(self, plan.axes[:2])
        refuse_unfit_windows(plan)

    def formula(self, axis: Sliding) -> Formula:
        return standard_formula(axis, {"size": axis.name, **_WORDS}, f"{axis.name}_out")

    def native_call(self) -> str:
        function = "max_pool" if self.reduce is Reduce.MAX else "avg_pool"
        named = {"kernel_shape" if it == "kernel" else it: self.args[it] for it in self.args}
        if self.reduce is Reduce.MAX or self.edition == "16":
            # A maximum has no default for the dilations, and an average without them crashes the CPU plugin.
            named.setdefault("dilations", [1] * len(self.kernel))
        return f"openvino.opset{self.edition}.{function}({', '.join(['x', *keywords(named)])})"

    def notes(self, plan: Plan, dtype: str | None) -> Iterator[str]:
        padding = self.padding_rule()
        if padding is not Padding.EXPLICIT and any((*self.pads_begin, *self.pads_end)):
            yield "pads_begin and pads_end have no effect unless auto_pad is explicit."
        yield from filter(None, [narrowing(dtype)])
        axes = _known_axes(plan)
        if padding.is_same and any(axis.count > ceil_div(axis.known_size, axis.stride) for axis in axes):
            yield "rounding_type applies after auto_pad, so ceil adds a window here to the usual size / strides."
        if padding is Padding.VALID and any(axis.rounds_up and axis.travel % axis.stride for axis in axes):
            yield "The formula printed for valid leaves out rounding_type, but OpenVINO applies it."


def narrowing(dtype: str | None) -> str:
    return f"The CPU plugin computes {dtype} in 32 bits." if dtype in _NARROWED else ""


def _known_axes(plan: Plan) -> list[Sliding]:
    return [axis for axis in plan.sliding if axis.size is not None]


_ROUNDING = "`ceil` keeps a last window that overhangs. `ceil_torch` then drops it if it starts past the input."
_AUTO_PAD = "How the pads are chosen. Only `explicit` reads `pads_begin` and `pads_end`."


class MaxPool(_Operation):
    """The maximum of each window, and where it came from."""

    dilations: Sequence[int] | None = argument(
        _EACH, "The step between taps. `None` means 1.", Role.DILATION, default=None
    )
    rounding_type: str = argument(Choice(_ROUNDINGS, any_case=True), _ROUNDING, Role.ROUNDING, default="floor")
    auto_pad: str | None = argument(
        Choice(_PADDINGS, any_case=True), _AUTO_PAD, Role.PADDING, default="explicit", nullable=True
    )
    index_element_type: str = argument(Choice(_INDEX_TYPES), "The type of the indices.", default="i64")
    axis: int = argument(Integer(), "The indices count through the input flattened from this axis on.", default=0)

    def check_arguments(self) -> None:
        super().check_arguments()
        rank = len(self.kernel) + 2
        if not -rank <= self.axis < rank:
            raise SpecError(f"axis is {self.axis}, but the input has {rank} axes.", f"Use {-rank} to {rank - 1}.")

    def reduction(self, layout: Layout, dtype: str | None) -> Reduction:
        indexing = Indexing(self.axis % len(layout), empty=0, dtype=_INDEX_TYPES[self.index_element_type])
        return Reduction(self.reduce, nan=Nan.IGNORE, empty=Empty.LOWEST, indexing=indexing)

    def notes(self, plan: Plan, dtype: str | None) -> Iterator[str]:
        yield from super().notes(plan, dtype)
        if any(map(has_empty_end, plan.sliding)):
            yield (
                "A window has no input cell. OpenVINO gives the lowest finite value of the type that it computes in, "
                "where its text implies -inf. Do not rely on that, or on the index."
            )
        if dtype in (None, *FLOATS):
            yield "A NaN is skipped. For a window of only NaN or -inf, OpenVINO gives the lowest finite value instead."
        if dtype in UNSIGNED:
            yield "Where a maximum is 0, OpenVINO's index points at the channel's first cell: do not rely on it."


class AvgPool(_Operation):
    """The mean of each window. Integers keep their type, and round to the nearest, halves to even."""

    editions: ClassVar = {**_Operation.editions, "16": Edition("Adds `dilations`.", FLOATS + SIGNED + UNSIGNED)}

    exclude_pad: bool = argument(
        Choice({True: Divisor.CELLS, False: Divisor.KERNEL}),
        "Count input cells alone. Otherwise padding and overhang count too, unless every pad is 0.",
        Role.DIVISOR,
    )
    rounding_type: str = argument(Choice(_ROUNDINGS, any_case=True), _ROUNDING, Role.ROUNDING, default="floor")
    auto_pad: str | None = argument(
        Choice(_PADDINGS, any_case=True), _AUTO_PAD, Role.PADDING, default="explicit", nullable=True
    )
    dilations: Sequence[int] | None = argument(
        _EACH, "The step between taps, from operation set 16 on. `None` means 1.", Role.DILATION, default=None
    )

    @classmethod
    def spell_axes(cls, axes: Sequence[Any], layout: Layout) -> dict[str, Any]:
        named = super().spell_axes(axes, layout)
        return {**named, "edition": "16"} if named.get("dilations") else named

    def check_arguments(self) -> None:
        if self.dilations is not None and self.edition == "14":
            raise SpecError(f"{self.name} has no dilations.", f"Use {self.family}@16.", cause="dilation")
        super().check_arguments()

    def resolve(self, shape: Shape, dtype: str | None = None) -> Plan:
        plan = super().resolve(shape, dtype)
        reduction = Reduction(
            self.reduce,
            plan.reduction.divisor if _is_padded(plan) else Divisor.CELLS,
            integer_rounding=IntegerRounding.HALF_EVEN,
            empty=Empty.NATURAL if self.exclude_pad else Empty.ZERO,
        )
        return replace(plan, reduction=reduction)

    def check_plan(self, plan: Plan, dtype: str | None) -> None:
        super().check_plan(plan, dtype)
        for axis in _known_axes(plan) if self.exclude_pad else ():
            window = "the dilated kernel" if axis.dilation > 1 else "kernel"
            rule = f"with exclude_pad OpenVINO needs it smaller than {window}, {axis.span}"
            side = "pads_begin" if axis.before >= axis.after else "pads_end"
            refuse_wide_pads(replace(plan, origins={Role.PADS: Origin(side, False)}), axis, axis.span - 1, rule)

    def notes(self, plan: Plan, dtype: str | None) -> Iterator[str]:
        yield from super().notes(plan, dtype)
        if not self.exclude_pad and any(axis.rounds_up and axis.travel % axis.stride for axis in _known_axes(plan)):
            yield (
                "The overhang counts in the divisor, as the padding does."
                if _is_padded(plan)
                else "Every pad is 0, so the overhang is left out of the divisor, as if exclude_pad were set."
            )
        if self.edition == "16" and self.dilations is None:
            yield "Give dilations, even of 1: without them, the CPU plugin of OpenVINO 2026.5.1 crashes as it compiles."
        if self.exclude_pad and any(map(has_empty_end, plan.sliding)):
            yield "A window with no input cell is 0 / 0. OpenVINO gives NaN or 0, so do not rely on it."
        if dtype not in (None, *FLOATS, "int8", "uint8"):
            yield f"The CPU plugin may have no kernel for an average of {dtype}."


def _is_padded(plan: Plan) -> bool:
    return any(axis.before or axis.after for axis in plan.sliding)
