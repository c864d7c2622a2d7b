"""What the frameworks' convolutions and resizes share, where those serve a model's trace and are not public."""

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from poolscope.geometry.plan import Layout, Role
from poolscope.geometry.upsampling import Coordinates, Interpolation
from poolscope.inputs import FLOATS
from poolscope.ops.arguments import Integer, PerAxis, argument
from poolscope.ops.convolution import Conv
from poolscope.ops.operator import Edition, keywords
from poolscope.ops.resize import Resize, Scales
from poolscope.ops.windowed import Windowed

_Family = TypeVar("_Family", bound=type[Windowed])
EACH = PerAxis(scalar=True)
INTERPOLATIONS = {
    "nearest": Interpolation.FLOOR,
    **dict.fromkeys(("linear", "bilinear", "trilinear"), Interpolation.LINEAR),
    "bicubic": Interpolation.CUBIC,
    "area": Interpolation.AREA,
}
FILTER_RANKS = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}


class Unlisted(Windowed):
    """`ps.op` does not have it."""

    editions: ClassVar = {"": Edition("", FLOATS)}
    module: ClassVar[str] = "nn"
    """What its framework's code calls the module that has it."""

    @property
    def is_channels_last(self) -> bool:
        """As its `data_format` says, if it has one."""
        return str(getattr(self, "data_format", "")).endswith("C")

    def layout(self, rank: int) -> Layout:
        """Of its ranks, the nearest to the input's."""
        spatial = min(self.spatial_ranks, key=lambda it: abs(it + 2 - rank))
        return Layout.of(spatial, channels_last=self.is_channels_last)

    def native_call(self) -> str:
        return (
            f"{self.module}.{type(self).__name__}({', '.join(keywords({it: self.written(it) for it in self.args}))})(x)"
        )

    def __repr__(self) -> str:
        return f"{self.family}({', '.join(keywords(self.args))})"


class Convolution(Unlisted, Conv):
    in_channels: int = argument(Integer(), "The input's channels.", Role.CHANNELS_IN)
    out_channels: int = argument(Integer(), "The output's channels.", Role.CHANNELS_OUT)
    kernel_size: int | Sequence[int] = argument(EACH, "The window.", Role.KERNEL)
    stride: int | Sequence[int] = argument(EACH, "The step between windows.", Role.STRIDE, default=1)
    dilation: int | Sequence[int] = argument(EACH, "The step between taps.", Role.DILATION, default=1)


class Resizing(Unlisted, Resize):
    spatial_ranks: ClassVar[Sequence[int]] = (1, 2, 3)

    size: int | Sequence[int] | None = argument(EACH, "The output's size.", Role.COUNT, default=None)
    scale_factor: float | Sequence[float] | None = argument(
        Scales(scalar=True), "What the size is multiplied by, before it is rounded down.", Role.SCALE, default=None
    )


def coordinates(interpolation: Interpolation, align_corners: object) -> Coordinates:
    """Those that most frameworks take."""
    if align_corners:
        return Coordinates.ALIGN_CORNERS
    return Coordinates.ASYMMETRIC if interpolation is Interpolation.FLOOR else Coordinates.HALF_PIXEL


def in_ranks(base: _Family, pattern: str, ranks: Sequence[int] = (1, 2, 3), **attributes: Any) -> dict[str, _Family]:
    """A family for each number of axes, by its name. `pattern` is like `Conv{}d`."""
    made = (type(pattern.format(it), (base,), {"__module__": base.__module__, **attributes}) for it in ranks)
    return {it.__name__: it for it in made}  # type: ignore[misc]
