"""The layers of `mindspore.nn` that slide a fixed window. Their arguments decide which primitive each runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from poolscope.errors import SpecError
from poolscope.frameworks.mindspore import common
from poolscope.frameworks.mindspore.common import CEIL, COUNTED, FORMATS, LAYER_MODES, SlidingPool
from poolscope.geometry.axis import Axis, Padding, Sliding
from poolscope.geometry.plan import Layout, Plan, Role
from poolscope.inputs import Shape
from poolscope.ops.arguments import FLAG, Integer, PadPerAxis, PerAxis, argument, shown

_EACH = PerAxis(scalar=True, single=True)
_PADS = PadPerAxis(replace(_EACH, least=0))
_PADDING = 'Cells added on both sides of each axis: at most half of `kernel_size`. It needs `pad_mode="pad"`.'
_DIVISOR = "A fixed divisor for every window, from 1 up."


class _Layer(SlidingPool):
    module, needs_batch = "nn", False

    kernel_size: int | Sequence[int] = argument(_EACH, common.KERNEL_SIZE, Role.KERNEL, default=1)
    stride: int | Sequence[int] = argument(_EACH, common.STRIDE, Role.STRIDE, default=1)
    pad_mode: str = argument(LAYER_MODES, "How the pads are chosen.", Role.PADDING, default="valid")
    padding: int | Sequence[int] = argument(_PADS, _PADDING, Role.PADS, default=0)


class _Max(_Layer):
    dilation: int | Sequence[int] = argument(_EACH, "The step between taps.", Role.DILATION, default=1)
    return_indices: bool = argument(FLAG, common.RETURN_INDICES, default=False)
    ceil_mode: bool = argument(CEIL, common.CEIL_MODE, Role.ROUNDING, default=False)

    @property
    def primitive(self) -> str:
        return "MaxPool3DWithArgmax" if self.pad_mode == "pad" else "MaxPool"

    def check_arguments(self) -> None:
        self.need_pad_mode("dilation", "return_indices", "ceil_mode", *["padding"] * (self.spatial_ranks[0] < 3))
        super().check_arguments()

    def refuse_tuples_of_one(self, *names: str) -> None:
        for name in names:
            if isinstance(value := getattr(self, name), tuple) and len(value) == 1:
                raise SpecError(
                    f"{name}={shown(value)} has one entry, which {self.name} refuses.", f"Write {value[0]}."
                )


class MaxPool1d(_Max):
    """The maximum of each window, on (N, C, W) or (C, W)."""

    def check_arguments(self) -> None:
        super().check_arguments()
        self.refuse_tuples_of_one("kernel_size", "stride")


class MaxPool2d(_Max):
    """The maximum of each window, on (N, C, H, W) or (C, H, W)."""

    data_format: str = argument(FORMATS, common.DATA_FORMAT, Role.LAYOUT, default="NCHW")


class MaxPool3d(_Max):
    """The maximum of each window, on (N, C, D, H, W) or (C, D, H, W)."""

    @property
    def primitive(self) -> str:
        return "MaxPool3DWithArgmax" if self.dilation != 1 or self.return_indices else "MaxPool3D"

    def check_arguments(self) -> None:
        super().check_arguments()
        self.refuse_tuples_of_one("kernel_size", "stride", "dilation")


class _Average(_Layer):
    ceil_mode: bool = argument(CEIL, common.CEIL_MODE, Role.ROUNDING, default=False)
    count_include_pad: bool = argument(
        COUNTED, f'{common.COUNT_INCLUDE_PAD} In 1-D and 2-D, plain "same" ignores it.', Role.DIVISOR, default=True
    )

    @property
    def primitive(self) -> str:
        is_plain = self.pad_mode != "pad" and self.args.keys() <= {"kernel_size", "stride", "pad_mode"}
        return "AvgPool" if is_plain and self.spatial_ranks[0] < 3 else "AvgPool3D"

    def overrules(self, role: Role) -> bool:
        return role is Role.DIVISOR and self.primitive == "AvgPool"

    def notes(self, plan: Plan, dtype: str | None) -> Iterator[str]:
        if self.primitive == "AvgPool" and any(any(axis.pads) for axis in plan.sliding):
            yield 'With "same" alone, the divisor leaves the padding out, though count_include_pad is True.'
        yield from super().notes(plan, dtype)


class AvgPool1d(_Average):
    """The mean of each window, on (N, C, W) or (C, W)."""

    def plan_axes(self, shape: Shape, layout: Layout) -> tuple[Axis, ...]:
        *others, axis = super().plan_axes(shape, layout)
        assert isinstance(axis, Sliding)
        return (*others, axis.padded_as(Padding.VALID) if self._ignores_same(axis) else axis)

    def _ignores_same(self, axis: Sliding) -> bool:
        """Where a second window would not fit unpadded, the layer takes the mean of the first, whatever the mode."""
        is_short = axis.size is not None and axis.size < axis.kernel + axis.stride
        return is_short and self.pad_mode == "same" and self.primitive == "AvgPool"

    def notes(self, plan: Plan, dtype: str | None) -> Iterator[str]:
        if self._ignores_same(plan.sliding[0]):
            yield 'On fewer than kernel_size + stride cells, AvgPool1d ignores "same", and has one unpadded window.'
        yield from super().notes(plan, dtype)


class AvgPool2d(_Average):
    """The mean of each window, on (N, C, H, W) or (C, H, W)."""

    divisor_override: int | None = argument(Integer(), _DIVISOR, default=None)
    data_format: str = argument(FORMATS, common.DATA_FORMAT, Role.LAYOUT, default="NCHW")

    def on_ascend(self) -> Iterator[str]:
        yield from super().on_ascend()
        if self.primitive == "AvgPool3D":
            yield "On Ascend 910B, by MindSpore's source, AvgPool2d refuses these arguments. That was not run."


class AvgPool3d(_Average):
    """The mean of each window, on (N, C, D, H, W) or (C, D, H, W)."""

    divisor_override: int | None = argument(Integer(), _DIVISOR, default=None)
