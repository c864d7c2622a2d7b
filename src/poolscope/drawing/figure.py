"""A scene as one self-contained SVG, fit for a slide or a paper."""

import base64
import textwrap
from collections.abc import Sequence

from poolscope.drawing.markup import escape, figure_style, tag
from poolscope.drawing.scene import (
    Block,
    Heading,
    Network,
    Picture,
    Pictures,
    Point,
    Prose,
    Remedy,
    Roster,
    Scene,
    Status,
    Verdict,
    pointed_in,
)
from poolscope.drawing.svg import Fragment, legend, text, text_width

_MARGIN = 20
_WIDEST = 1400
_NARROWEST = 600
_PHONE = 300
"""An image shrinks to fit, so one in a notebook is no wider than it must be."""
_ARROW = "<path class='ps-arrow' d='M2 0h22m-7 -6l7 6l-7 6'/>"


def figure_svg(scene: Scene, key: str | None = None, *, dark: bool | None = False, narrowest: int = _NARROWEST) -> str:
    """The figure with the cell of this key pointed at; by default, the first of the tour."""
    point = scene.points.get(key or "") or scene.first_point
    blocks = [block for block in scene.blocks if isinstance(block, Pictures) and not block.summary]
    rows = {id(block): _pictures(block, point) for block in blocks}
    rows |= {id(block): _graph(block) for block in scene.blocks if isinstance(block, Network)}
    width = max([narrowest, *(row.width for row in rows.values())])
    head = _stack([_lines(scene.title, "ps-strong", width), _lines(scene.subtitle, "ps-sum", width)], 0)
    parts = [head, _lines(scene.refusal, "ps-wrong", width)]
    for block in scene.blocks:
        parts += [rows.get(id(block)) or _words(block, width)]
        if block is pointed_in(blocks):
            parts += [_says(scene, point, width), _legend(blocks, scene, width)]
    body = _stack(parts, 12)
    width, height = width + 2 * _MARGIN, body.height + 2 * _MARGIN
    whole = Fragment(width, height, f"<title>{escape(describe(scene))}</title>{body.at(_MARGIN, _MARGIN)}")
    return _standalone(whole, dark=dark, rounding=8)


def _standalone(drawing: Fragment, *, dark: bool | None, rounding: int = 0) -> str:
    width, height = drawing.width, drawing.height
    inner = f"<style>{figure_style(dark=dark)}</style>"
    inner += f"<rect class='ps-paper' width='{width}' height='{height}' rx='{rounding}'/>{drawing.shapes}"
    size = {"width": width, "height": height, "viewBox": f"0 0 {width} {height}"}
    return tag("svg", "ps-figure", inner, xmlns="http://www.w3.org/2000/svg", role="img", **size)


def describe(scene: Scene) -> str:
    """The scene in words."""
    pictures = [picture for block in scene.blocks if isinstance(block, Pictures) for picture in block.pictures]
    sentences = [scene.title, *(part for it in pictures for part in (it.caption, it.description)), scene.status]
    return " ".join(f"{sentence.rstrip('.')}." for sentence in sentences if sentence)


def image_tag(scene: Scene) -> str:
    return _image(figure_svg(scene, dark=None, narrowest=_PHONE), describe(scene))


def image_of(drawing: Fragment) -> str:
    return _image(_standalone(drawing, dark=None), "")


def _image(svg: str, description: str) -> str:
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return tag("img", "", None, src=source, alt=description, style="display:block;max-width:100%;align-self:start")


def _graph(network: Network) -> Fragment:
    from poolscope.drawing.network import network_fragment

    return network_fragment(network)


def _pictures(block: Pictures, lit: Point) -> Fragment:
    from poolscope.drawing.panels import panels

    drawn = []
    for heading, pictures in panels(block, lit).items():
        row = _flow([_picture(*it) for it in pictures], 18, _WIDEST)
        drawn.append(_stack([_lines(heading, "ps-strong", row.width), row], 4))
    return _flow(drawn, 36, _WIDEST)


def _picture(picture: Picture, drawings: Sequence[Fragment]) -> Fragment:
    grids = _flow(drawings, 8, _WIDEST)
    caption = Fragment(text_width(picture.caption, 13), 18, text(picture.caption, "ps-words", 3, 12))
    drawing = _stack([caption, grids], 2)
    if not picture.arrow:
        return drawing
    arrow = Fragment(0, 0, _ARROW).at(0, caption.height + grids.height // 2 + 6)
    return Fragment(drawing.width + 38, drawing.height, arrow + drawing.at(38, 0))


def _says(scene: Scene, point: Point, width: int) -> Fragment:
    """The line of arithmetic, with room for the tour's longest, so that every frame of an animation is one size."""
    lines = _lines(point.says, "ps-sum", width)
    longest = max((scene.points[key].says for key in scene.tour), key=len, default="")
    return Fragment(width, max(lines.height, _lines(longest, "ps-sum", width).height), lines.shapes)


def _legend(blocks: Sequence[Pictures], scene: Scene, width: int) -> Fragment:
    entries = [
        Fragment(24 + text_width(name, 11), 18, swatch.shapes + text(name, "ps-title", 23, 13))
        for swatch, name in legend(blocks, scene.points.values())
    ]
    return _flow(entries, 8, width)


def _words(block: Block, width: int) -> Fragment:
    """Only what states a result: a slide has no room for steps, tables or code."""
    if isinstance(block, Heading | Roster | Status | Verdict):
        return _lines(block.text.replace("`", ""), "ps-strong", width)
    if isinstance(block, Remedy) or (isinstance(block, Prose) and not block.quiet):
        return _lines(block.text.replace("`", ""), "ps-words", width)
    return Fragment(width, 0, "")


def _lines(words: str, classes: str, width: int) -> Fragment:
    lines = textwrap.wrap(words, int(width / (7.0 if classes == "ps-words" else 7.9)))
    shapes = (text(line, classes, 3, 14 + 19 * i) for i, line in enumerate(lines))
    return Fragment(width, 19 * len(lines), "".join(shapes))


def _stack(drawings: Sequence[Fragment], gap: int) -> Fragment:
    """Drawings one under another."""
    y, shapes = 0, []
    for drawing in drawings:
        if drawing.height:
            shapes.append(drawing.at(0, y))
            y += drawing.height + gap
    return Fragment(max((drawing.width for drawing in drawings), default=0), max(0, y - gap), "".join(shapes))


def _flow(drawings: Sequence[Fragment], gap: int, width: int) -> Fragment:
    """Drawings side by side, on as many rows as this width needs."""
    rows: list[Fragment] = []
    for drawing in drawings:
        if rows and (x := rows[-1].width + gap) + drawing.width <= width:
            row = rows.pop()
            drawing = Fragment(x + drawing.width, max(row.height, drawing.height), row.shapes + drawing.at(x, 0))
        rows.append(drawing)
    return _stack(rows, gap)
