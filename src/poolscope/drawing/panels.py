"""Pictures at one scale: a volume with its output, or two layers side by side where there is room."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

from poolscope.drawing.markup import escape, flags, tag
from poolscope.drawing.scene import Picture, Pictures, Point
from poolscope.drawing.svg import Fragment, draw_grid
from poolscope.drawing.volume import cell_size, draw_volume

Drawn = tuple[Picture, list[Fragment]]
"""A picture, with a drawing for its volume or for each of its grids."""

_GAP, _BETWEEN = 16, 32
"""Between two pictures, and between two panels. view.css has the same."""
_LEAST, _MOST = 0.75, 1.25
"""How far pictures shrink before they wrap, and how far they grow to fill the room."""


def panels(block: Pictures, lit: Point, points: Mapping[str, Point] | None = None) -> dict[str, list[Drawn]]:
    """The pictures of each panel, by its heading. Pictures that are in none have the heading ""."""
    size, lights = cell_size(it.volume for it in block.pictures if it.volume), lit.lights()

    def draw(picture: Picture) -> Drawn:
        if picture.volume:
            return picture, [draw_volume(picture.volume, size, lit, points or {})]
        return picture, [draw_grid(grid, lights) for grid in picture.grids]

    return {heading: list(map(draw, each)) for heading, each in groupby(block.pictures, lambda it: it.panel)}


def panels_html(drawn: Mapping[str, Sequence[Drawn]], frame: Callable[[Picture, str, str], str]) -> str:
    """`frame` puts drawings under their caption, with a style. The stylesheet turns these widths into one scale."""
    widths, widest, parts = [], [], []
    is_sliced = any(len(it) > 1 for pictures in drawn.values() for _, it in pictures)
    for heading, pictures in drawn.items():
        own = [max(it.width for it in drawings) for _, drawings in pictures]
        # Slices wrap within their panel, so it needs room for only one.
        widths.append(max(own) if is_sliced else sum(own) + _GAP * (len(own) - 1))
        widest.append(max(own))
        inner = tag("div", "ps-heading", escape(heading)) if heading else ""
        for (picture, drawings), width in zip(pictures, own, strict=True):
            svgs = "".join(it.svg(f" style='--width:{it.width}'") for it in drawings)
            inner += frame(picture, svgs, f"--width:{width}")
        parts.append(tag("div", "ps-panel", inner, style=f"--width:{widths[-1]};--picture:{widest[-1]}"))
    least, most = (1, 1) if is_sliced else (_LEAST, _MOST)
    gaps = _BETWEEN * (len(widths) - 1) + 2
    row = sum(widths) + gaps
    # A lone panel has no neighbour to stand beside, so it wraps only when it must.
    columns = sum(widest) + gaps if len(drawn) > 1 else row
    sizes = {"row": row, "columns": columns, "panel": max(widths) + 2, "picture": max(widest)}
    style = ";".join(f"--{name}:{value}" for name, value in {**sizes, "least": least, "most": most}.items())
    return tag(
        "div", flags("ps-pictures ps-scaled", sliced=is_sliced), tag("div", "ps-panels", "".join(parts), style=style)
    )
