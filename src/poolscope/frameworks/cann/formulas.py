"""The size formulas that the three headers share, as printed and as corrected. Only MaxPool3D's has a dilation."""

from dataclasses import replace

from poolscope.geometry.axis import Padding
from poolscope.geometry.formula import Formula, Quantity

_WORDS = {"D": ("depth", "front", "backend"), "H": ("height", "top", "bottom"), "W": ("width", "left", "right")}


def corrected(axis: str, padding: Padding, ceil_mode: bool = False, *, dilates: bool = True) -> Formula:
    """The headers' formula in their own variable names, with their "/" read as floor division."""
    extent, before, after = _WORDS[axis]
    out, size, before, after = f"out_{extent}", f"in_{extent}", f"pad_{before}", f"pad_{after}"
    ksize, stride, dilation = (f"{word}_{axis.lower()}" for word in ("ksize", "stride", "dilation"))
    names: dict[str, Quantity] = {size: "size", ksize: "kernel", stride: "stride"}
    span = ksize
    if dilates:
        names[dilation], span = "dilation", f"(({ksize} - 1) * {dilation} + 1)"
    if padding.is_same:
        return Formula(out, f"({size} + {stride} - 1) // {stride}", names)
    if padding is Padding.VALID:
        return Formula(out, f"({size} + {stride} - {span}) // {stride}", names)
    names |= {before: "before", after: "after"}
    travel = f"{size} + {before} + {after} - {span}"
    if not ceil_mode:
        return Formula(out, f"({travel}) // {stride} + 1", names)
    trim = f"({out} - 1) * {stride} >= {size} + {before}"
    return Formula(out, f"({travel} + {stride} - 1) // {stride} + 1", names, trim)


def as_printed(axis: str, padding: Padding, ceil_mode: bool = False, *, dilates: bool = True) -> Formula:
    """The same, but with ceil_mode each header has `in_width` for `pad_left`: once in the size and once in the trim."""
    right = corrected(axis, padding, ceil_mode, dilates=dilates)
    if not right.drop_if:
        return right
    size, trim = (text.replace("pad_left", "in_width") for text in (right.expression, right.drop_if))
    return replace(right, expression=size, drop_if=trim)
