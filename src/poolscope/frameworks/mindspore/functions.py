"""The functions and the primitives of `mindspore.ops` that slide a fixed window. Each needs a batch axis."""

from collections.abc import Sequence
from dataclasses import replace

from poolscope.frameworks.mindspore import common
from poolscope.frameworks.mindspore.common import CEIL, COUNTED, FORMATS, MODES, Sides, SlidingPool
from poolscope.geometry.plan import Layout, Role
from poolscope.ops.arguments import (
    FLAG,
    Choice,
    Integer,
    OneInteger,
    PadPerAxis,
    PerAxis,
    argument,
)

_EACH = PerAxis(scalar=True)
_EVEN = PadPerAxis(replace(_EACH, least=0))
_TWO_MODES = Choice({mode: MODES.meanings[mode] for mode in ("valid", "same")}, any_case=True)
_NCDHW = Choice({"NCDHW": Layout.spelt("NCDHW")})

_PADDING = "Cells added around each axis: at most `kernel_size` for its two sides together."
_PAD_MODE = "How the pads are chosen."
_DIVISOR = "A fixed divisor for every window. 0 is none."


class _Max(SlidingPool):
    kernel_size: int | Sequence[int] = argument(_EACH, common.KERNEL_SIZE, Role.KERNEL)
    stride: int | Sequence[int] | None = argument(
        replace(_EACH, follows=Role.KERNEL),
        "The step between windows. Left out, it is `kernel_size`.",
        Role.STRIDE,
        default=None,
    )
    padding: int | Sequence[int] = argument(_EVEN, _PADDING, Role.PADS, default=0)
    dilation: int | Sequence[int] = argument(_EACH, "The step between taps.", Role.DILATION, default=1)


class max_pool2d(_Max):
    """The maximum of each window, on (N, C, H, W)."""

    primitive = "MaxPoolWithArgmaxV2"

    return_indices: bool = argument(FLAG, common.RETURN_INDICES, default=False)
    ceil_mode: bool = argument(CEIL, common.CEIL_MODE, Role.ROUNDING, default=False)


class max_pool3d(_Max):
    """The maximum of each window, on (N, C, D, H, W). Its last two arguments are in the other order."""

    primitive = "MaxPool3DWithArgmax"

    ceil_mode: bool = argument(CEIL, common.CEIL_MODE, Role.ROUNDING, default=False)
    return_indices: bool = argument(FLAG, common.RETURN_INDICES, default=False)


class _Average(SlidingPool):
    primitive = "AvgPool3D"

    kernel_size: int | Sequence[int] = argument(_EACH, common.KERNEL_SIZE, Role.KERNEL, default=1)
    stride: int | Sequence[int] = argument(_EACH, common.STRIDE, Role.STRIDE, default=1)
    padding: int | Sequence[int] = argument(Sides(), _PADDING, Role.PADS, default=0)
    ceil_mode: bool = argument(CEIL, common.CEIL_MODE, Role.ROUNDING, default=False)
    count_include_pad: bool = argument(COUNTED, common.COUNT_INCLUDE_PAD, Role.DIVISOR, default=True)


class avg_pool1d(_Average):
    """The mean of each window, on (N, C, W)."""

    kernel_size: int = argument(OneInteger(), common.KERNEL_SIZE, Role.KERNEL, default=1)
    stride: int = argument(OneInteger(), common.STRIDE, Role.STRIDE, default=1)
    padding: int | Sequence[int] = argument(_EVEN, _PADDING, Role.PADS, default=0)


class avg_pool2d(_Average):
    """The mean of each window, on (N, C, H, W)."""

    divisor_override: int = argument(Integer(), _DIVISOR, default=0)


class avg_pool3d(_Average):
    """The mean of each window, on (N, C, D, H, W)."""

    divisor_override: int = argument(Integer(), _DIVISOR, default=0)


class _Primitive(SlidingPool):
    kernel_size: int | Sequence[int] = argument(_EACH, common.KERNEL_SIZE, Role.KERNEL, default=1)
    strides: int | Sequence[int] = argument(_EACH, common.STRIDE, Role.STRIDE, default=1)


class _Primitive2d(_Primitive):
    spatial_ranks = (2,)

    pad_mode: str = argument(_TWO_MODES, _PAD_MODE, Role.PADDING, default="valid")
    data_format: str = argument(FORMATS, common.DATA_FORMAT, Role.LAYOUT, default="NCHW")


class MaxPool(_Primitive2d):
    """The primitive for the maximum of each window, on (N, C, H, W)."""


class AvgPool(_Primitive2d):
    """The primitive for the mean of each window's input cells, on (N, C, H, W)."""


class MaxPool3D(_Primitive):
    """The primitive for the maximum of each window, on (N, C, D, H, W)."""

    pad_mode: str = argument(MODES, _PAD_MODE, Role.PADDING, default="valid")
    pad_list: int | Sequence[int] = argument(Sides(even=True), _PADDING, Role.PADS, default=0)
    ceil_mode: bool | None = argument(
        CEIL, f'{common.CEIL_MODE} Even `False` needs `pad_mode="pad"`.', Role.ROUNDING, default=None
    )
    data_format: str = argument(_NCDHW, "The order of the axes.", Role.LAYOUT, default="NCDHW")

    def check_arguments(self) -> None:
        self.need_pad_mode("ceil_mode")
        super().check_arguments()


class AvgPool3D(_Primitive):
    """The primitive for the mean of each window, on (N, C, D, H, W)."""

    pad_mode: str = argument(MODES, _PAD_MODE, Role.PADDING, default="valid")
    pad: int | Sequence[int] = argument(Sides(), _PADDING, Role.PADS, default=0)
    ceil_mode: bool = argument(CEIL, common.CEIL_MODE, Role.ROUNDING, default=False)
    count_include_pad: bool = argument(COUNTED, common.COUNT_INCLUDE_PAD, Role.DIVISOR, default=True)
    divisor_override: int = argument(Integer(), _DIVISOR, default=0)
    data_format: str = argument(_NCDHW, "The order of the axes.", Role.LAYOUT, default="NCDHW")
