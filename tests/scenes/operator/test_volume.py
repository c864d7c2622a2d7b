"""The block of a 3-D layer. What it should show is worked out here from the settings alone."""

import json
import re
from itertools import product
from xml.etree import ElementTree

import pytest

import poolscope as ps
from poolscope import scenes
from poolscope.drawing.figure import figure_svg
from poolscope.drawing.scene import Pictures, Style
from poolscope.scenes.kinds import start

STEM = ps.cann.MaxPool3D([3], [2], "CALCULATED", pads=[1] * 6, ceil_mode=1)
UNEVEN = ps.torch.max_pool3d((2, 3, 2), (2, 2, 1), (1, 0, 0), (1, 1, 2), ceil_mode=True), (1, 1, 5, 6, 4)
MARKS = {Style.UNREAD: "/", Style.PADDING: ".", Style.OVERHANG: "#", Style.OUTSIDE: "_", Style.DROPPED: "x"}


def scene_of(*args, **options):
    return scenes.draw(*start(*args, **options))


def volumes(scene):
    return [it.volume for block in scene.blocks if isinstance(block, Pictures) for it in block.pictures if it.volume]


def spelt(edge):
    return "".join(("!" if it.marked else MARKS.get(it.style, "o")) * (it.stop - it.start) for it in edge.runs)


def test_each_edge_has_its_own_padding_overhang_and_dropped_window():
    source, result = volumes(scene_of(*UNEVEN))
    assert list(map(spelt, source.edges)) == [".ooooo.#", "oooooo#", "oooo"]
    assert list(map(spelt, result.edges)) == ["ooox", "ooo", "oo"]
    assert [(it.taps, it.dropped) for it in source.edges[0].windows[-2:]] == [(range(3, 5), False), (range(5, 7), True)]
    assert spelt(volumes(scene_of(ps.torch.avg_pool3d(2), (1, 1, 5, 4, 4)))[0].edges[0]) == "oooo/_"


def test_the_box_is_the_window_and_the_winner_is_its_greatest_cell():
    points = scene_of(*UNEVEN, sample="counting").points
    for d, h, w in product(range(3), range(3), range(2)):
        boxes = {(it.volume, it.box): list(map(list, it.taps)) for it in points[f"y{d}_{h}_{w}"].solids}
        taps = [[2 * d - 1, 2 * d], [2 * h, 2 * h + 1, 2 * h + 2], [w, w + 2]]
        cells = [[at for at in axis if 0 <= at < size] for axis, size in zip(taps, (5, 6, 4), strict=True)]
        assert (boxes["x", "frame"], boxes["x", "taps"], boxes["y", "taps"]) == (taps, cells, [[d], [h], [w]])
        assert boxes["x", "winner"] == [axis[-1:] for axis in cells]


def test_a_saved_figure_has_the_box_where_the_view_would_put_it():
    html = scenes.answer(start(*UNEVEN)[0])["html"]
    moves = json.loads(re.search("data-moves='(.*?)'", html)[1])["moves"]
    figure = ElementTree.fromstring(figure_svg(scene_of(*UNEVEN), "y2_1_0"))
    frame = next(it for it in figure.iter() if "ps-its-frame" in it.get("class", ""))
    (_, x, y), (_, near_x, near_y), (_, _, high_y) = (moves[key][2] for key in ("y2_1_0", "y0_1_0", "y2_0_0"))
    assert frame.get("transform") == f"translate({x} {y})"
    assert x > near_x and y < near_y and y > high_y, "depth runs up and right, and height down"


@pytest.mark.parametrize("size", [8, 112, 10**12])
def test_a_block_has_few_shapes_at_any_size(size):
    html = scenes.answer(start(STEM, (1, size, size, size, 1))[0])["html"]
    blocks = re.findall("class='ps-block'.*?</svg>", html)
    assert [block.count("<path") < 110 for block in blocks] == [True, True]
    assert f"W = {size}" in blocks[0]


def test_only_three_spatial_axes_with_windows_have_a_block():
    assert volumes(scene_of(ps.torch.Conv3d(3, 8, 3), (1, 3, 4, 4, 4)))
    assert not volumes(scene_of(ps.torch.max_pool2d(2), (1, 3, 4, 4), channels=True))
    assert not volumes(scene_of(ps.torch.max_pool3d(5), (1, 1, 4, 4, 4)))


@pytest.mark.parametrize(("size", "true"), [(6, 4), (112, 57)])
def test_printed_beside_corrected(size, true):
    scene = scene_of(ps.compare(STEM.replace(edition="as-printed"), STEM, (1, 6, 6, size, 1)))
    _, printed, _, corrected = volumes(scene)
    assert (spelt(printed.edges[2]), spelt(corrected.edges[2])) == ("o" * true + "!" * (size - true), "o" * true)
    assert size > 6 or len(scene.tour) == 4 * 4 * 6
    assert scene.first_point.says.endswith("reads 0 input cells.\nB: there is no such output.")


def test_two_long_layers_show_the_same_outputs():
    scene = scene_of(ps.compare("nn.AvgPool2d(3, 2, 1)", "AveragePooling2D(3, 2, 'same')", (1, 3, 224, 224)))
    _, ours, _, theirs = next(block for block in scene.blocks if isinstance(block, Pictures)).pictures
    assert [[it for it in side.grids[0].row_labels if it] for side in (ours, theirs)] == [["0", "1", "110", "111"]] * 2
