import pytest

import poolscope as ps
from poolscope import scenes
from poolscope.drawing.scene import Pictures

STEM, SAME = "MaxPool2d(3, 2, 1)", 'MaxPooling2D(3, 2, padding="same")'


def pasted(**boxes):
    return scenes.answer({"kind": "debug"}, [{"id": name, "value": text} for name, text in boxes.items()])


@pytest.mark.parametrize(
    ("boxes", "status"),
    [
        ({}, "Paste a layer"),
        ({"a": f"{STEM}\n{SAME}"}, "Same shape, other values"),
        ({"b": STEM}, "Nothing is wrong"),
        ({"example": "An error"}, "known error"),
        ({"example": "An odd shape"}, "(1, 1, 4, 4) was seen"),
        ({"example": "A port"}, "Exact in TensorFlow"),
        ({"a": STEM, "shape": "wide"}, "could not be read"),
    ],
)
def test_the_boxes_work_out_the_question(boxes, status):
    assert status in pasted(**boxes)["status"]


def test_a_paste_stays_text_and_is_kept_whole():
    assert "<img" not in pasted(a=STEM, b="<img src=x onerror=alert(1)>")["html"]
    for lines, has_link in [(3_000, True), (50_000, False)]:
        long = pasted(a=(log := "a line of a log\n" * lines + "Output size is too small"))
        assert long["status"].startswith("This is a known error.")
        assert (long["state"]["a"], bool(long["link"])) == (log, has_link)
        assert not has_link or scenes.open_link(long["link"]) == long


def outputs(comparison):
    """The cells of A's output, and of B's."""
    blocks = scenes.draw(scenes.kinds.start(comparison)[0]).blocks
    grids = [it.grids[0] for block in blocks if isinstance(block, Pictures) for it in block.pictures if it.arrow]
    return [[cell for row in grid.rows for cell in row if cell.text] for grid in grids]


@pytest.mark.parametrize("b", [SAME, "ZeroPadding2D(1)\nMaxPooling2D(3, 2)"])
def test_the_cells_that_differ_are_marked(b):
    ours, theirs = outputs(ps.compare(STEM, b, (1, 1, 6, 6)))
    differs = [our.text != their.text for our, their in zip(ours, theirs, strict=True)]
    assert [cell.marked for cell in ours] == [cell.marked for cell in theirs] == differs
    assert any(differs) and not all(differs)


def test_the_size_can_be_dragged():
    assert scenes.answer({"kind": "compare"}, [{"id": "size", "value": 7}])["status"].startswith("Identical")
    assert scenes.answer({"kind": "compare"}, [{"id": "size", "value": 10**12}])["status"].startswith("Same shape")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("nn.Conv2d(3, 8, 3, 2, 1)", "Conv2D(8, 3, 2, 'same')"),
        ("nn.ReflectionPad2d(1)\nnn.Conv2d(3, 8, 3)", "nn.Conv2d(3, 8, 3, padding=1, padding_mode='reflect')"),
        ("nn.ConvTranspose2d(3, 8, 3, 2, 1)", "Conv2DTranspose(8, 3, 2, 'same')"),
        ("nn.MaxUnpool2d(2)", "nn.MaxUnpool2d(3, 2)"),
        ("F.pad(x, (1, 0, 0, 1))", "ZeroPadding2D(((1, 0), (0, 1)))"),
        ("nn.Upsample(scale_factor=2)", "UpSampling2D(2, interpolation='bilinear')"),
        ("nn.MaxPool2d(2)", "nn.Conv2d(3, 3, 2, 2)"),
    ],
)
def test_layers_of_every_kind_are_compared_in_the_boxes_and_cell_by_cell(a, b):
    found = ps.compare(a, b, (1, 3, 6, 6))
    assert pasted(a=a, b=b, shape="1x3x6x6")["status"] == found.headline
    assert scenes.draw(scenes.kinds.start(found)[0]).blocks[0].text == found.headline


def test_unpools_of_different_pools_show_their_windows_but_no_numbers():
    scene = scenes.draw(scenes.kinds.start(ps.compare("nn.MaxUnpool2d(2)", "nn.MaxUnpool2d(3, 2)", (1, 1, 3, 3)))[0])
    grids = [it.grids[0] for block in scene.blocks if isinstance(block, Pictures) for it in block.pictures][:4]
    assert [len(grid.rows) for grid in grids] == [3, 6, 3, 7]
    assert not any(cell.text for grid in grids for row in grid.rows for cell in row)
    assert [sum(cell.marked for row in grid.rows for cell in row) for grid in grids] == [0, 0, 0, 7 * 7 - 6 * 6]
    assert {"ay1_1", "by2_2"} <= set(scene.first_point.taps) and "sample" not in scene.values


def test_two_convolutions_are_drawn_to_one_scale_and_say_which_cells_they_read():
    scene = scenes.draw(
        *scenes.kinds.start(ps.compare("Conv2d(3, 8, 3, 2, 1)", "Conv2D(8, 3, 2, 'same')", (1, 3, 6, 6)))
    )
    grids = [it.grids[0] for block in scene.blocks if isinstance(block, Pictures) for it in block.pictures]
    assert len(grids) == 4 and len({grid.cell_height for grid in grids}) == 1
    a, b = scene.points["ay1_1"].says.splitlines()
    assert "input[1:4, 1:4]" in a and "input[2:5, 2:5]" in b


def test_the_box_draws_two_layers_side_by_side():
    scene = scenes.draw({"kind": "debug", "a": STEM, "b": SAME, "shape": "(1, 1, 6, 6)"})
    assert [it.panel[0] for it in scene.blocks[1].pictures] == list("AABB")
    ours, theirs = (line.rpartition(" = ")[2] for line in scene.first_point.says.splitlines())
    assert ours[:2] != theirs[:2], "it starts where they differ"
