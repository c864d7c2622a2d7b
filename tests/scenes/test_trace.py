import pytest

import poolscope as ps
from poolscope import scenes
from poolscope.drawing.scene import Table
from support.networks import LENET, Network, unet


def rows(state, given=None):
    return next(block for block in scenes.draw(state, {"trace": given}).blocks if isinstance(block, Table)).rows


def test_choosing_a_pool_opens_it_at_its_own_input():
    state = {"kind": "trace", "layers": LENET, "shape": "1x1x33x33"}
    chosen = [row for row in rows(state) if row.choose and row.cells[1] != "Conv2d"]
    assert [(row.cells[1], row.marked) for row in chosen] == [("MaxPool2d", True), ("MaxPool2d", False)]
    scene = scenes.answer(state, [{"id": chosen[0].choose.id, "value": chosen[0].choose.value}])
    assert "(1, 6, 14, 14)" in scene["status"]


def test_a_model_that_loses_cells_is_shown_with_its_lossless_sizes():
    assert "32×32" in ps.trace(LENET, (1, 1, 33, 33))._repr_html_()


def test_a_pasted_trace_lives_in_its_link():
    scene = ps.explore(ps.trace(LENET, (1, 1, 32, 32))).scene
    assert scenes.open_link(scene["link"])["status"] == "Output shape: (1, 120)"


def test_a_live_model_follows_its_shape_box_and_survives_a_visit_to_a_pool():
    widget = ps.explore(found := ps.trace(unet(), (1, 1, 32, 32)))
    state = widget.state
    there = next(row.choose for row in rows(state, found) if row.choose)
    for serial, target in enumerate([there.value, state]):
        widget.edits = {"serial": serial, "changes": [{"id": there.id, "value": target}]}
    assert widget.scene["status"] == "Output shape: (1, 1, 32, 32)"
    widget.set(shape="1x1x48x48")
    assert widget.scene["status"] == "Output shape: (1, 1, 48, 48)"


@pytest.mark.parametrize("state", [{"kind": "trace", "layers": "FILE"}, {"kind": "debug", "a": "FILE"}])
def test_a_link_cannot_name_a_file(tmp_path, state):
    (path := tmp_path / "a.onnx").write_bytes(unet().SerializeToString())
    state = {name: str(path) if value == "FILE" else value for name, value in state.items()}
    assert scenes.answer({**state, "shape": "1x1x32x32"})["problem"]


def test_the_debug_page_traces_a_pasted_chain():
    html = scenes.answer({"kind": "debug", "a": LENET, "shape": "1x1x28x28"})["html"]
    assert "Set in_features=256" in html
    assert "receptive field" in html


def test_markup_in_a_name_stays_text():
    net = Network()
    net.add("MaxPool", "x", name="<script>`<b>`\x1b[2J", kernel_shape=[2, 2], strides=[2, 2])
    found = ps.trace(net.model((1, 1, 5, 5)))
    for html in (found._repr_html_(), ps.explore(found).scene["html"], ps.audit(found, target="tosa")._repr_html_()):
        assert "&lt;script&gt;" in html
        assert "<script>" not in html
        assert "<b>" not in html
    assert "\x1b" not in str(found)


def test_a_model_pasted_into_an_emptied_box_brings_its_shape_and_a_typed_shape_outlasts_an_edit():
    def after(*changes):
        return scenes.answer({"kind": "trace"}, [{"id": name, "value": value} for name, value in changes])["status"]

    model = "keras.Sequential([keras.Input((40, 40, 3)), keras.layers.MaxPooling2D(2)])"
    pasted = ("layers", ""), ("layers", model)
    assert after(*pasted) == "Output shape: (None, 20, 20, 3)"
    assert after(*pasted, ("layers", model.replace("(40", "(60"))) == "Output shape: (None, 30, 20, 3)"
    assert after(*pasted, ("shape", "1x8x8x3"), ("layers", model.replace("(2)", "(4)"))) == "Output shape: (1, 2, 2, 3)"
