import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup

import poolscope as ps
from poolscope import scenes
from poolscope.drawing import links, scene
from poolscope.drawing.figure import figure_svg
from poolscope.drawing.html import scene_html
from poolscope.geometry.derivation import Step

MARKUP = "\"'><xx onclick=`a`>&\x00\ud800"


def scene_of_markup():
    """A scene with markup wherever there can be text."""
    m = MARKUP
    change = scene.Change(m, m)
    kinds = ("slider", "number", "select", "checkbox", "text", "paste", "button")
    toggle = scene.Control(m, m, "checkbox")
    controls = [scene.Control(m, m, kind, m, options=[m], hint=m, toggle=toggle) for kind in kinds]
    cell = scene.Cell(m, key=m, marked=True, edit=m, choose=change)
    grid = scene.Grid([[cell]], m, [m], [m], [scene.Bracket([0], m)], [scene.Bracket([0], m)], (m, m))
    blocks = [
        scene.Pictures([scene.Picture(m, [grid], m)], m),
        *(block(m) for block in (scene.Heading, scene.Prose, scene.Status)),
        scene.Steps(m, [m, Step(m, is_formula=True)]),
        scene.Table([m], [scene.Row([m, m], choose=change)], m),
        scene.Code(m, m),
        scene.Verdict(m, "bad", m),
        scene.Actions({m: scene.opening({"kind": m})}),
        scene.Controls(controls),
    ]
    points = {m: scene.Point(m, [m])}
    return scene.Scene(m, blocks, controls, controls, points, [m], ps.SpecError(m, m), [scene.Code(m)], subtitle=m)


@pytest.mark.parametrize("static", ["", "1"])
def test_text_stays_text(static, monkeypatch):
    monkeypatch.setenv("POOLSCOPE_STATIC", static)
    drawn = scene_of_markup()
    for html in (scene_html(drawn, MARKUP), scenes.static_html(drawn.blocks), figure_svg(drawn)):
        page = BeautifulSoup(html.encode(), "html.parser")
        assert page.select("xx, [onclick]") == []
        assert "<xx onclick=" in page.get_text()
    ElementTree.fromstring(figure_svg(drawn))


def test_the_placeholder_holds_the_scene_and_shows_it():
    answer = scenes.respond({}, [{"id": MARKUP, "value": 1}])
    [root] = BeautifulSoup(scenes.placeholder(answer), "html.parser").select(".poolscope-explorer[data-search-exclude]")
    assert json.loads(root["data-scene"]) == answer
    assert root.select_one("[role=status]").text == "Output shape: (1, 1, 3, 3)"
    assert len(root.select(".ps-grids .ps-tap, .ps-grids .ps-winner")) == 4


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ([{"id": "strid", "value": 1}], "Did you mean stride?"),
        ([{"id": "stride", "value": 1.5}], "must be an integer"),
        ([{"id": "size", "value": 10**16}], "past poolscope's limit"),
        ([{"id": "@open", "value": 3}], "A state is a dict"),
        ([3], "A change has an id"),
    ],
)
def test_a_refused_change_leaves_the_state_with_a_message(changes, why):
    state = scenes.respond({}, [{"id": "size", "value": 8}])["state"]
    answer = scenes.respond(state, changes)
    assert why in answer["message"]
    assert answer["state"] == state


@pytest.mark.parametrize("state", [None, 3, {"v": 2}, {"args": []}, {"kind": ["pool"]}, {"controls": [1]}])
def test_a_bad_state_gives_the_default_picture(state):
    assert scenes.respond(state)["message"].endswith("This is the default picture.")


def test_a_static_action_is_a_link_to_its_state(monkeypatch):
    monkeypatch.setenv("POOLSCOPE_EXPLORER", "http://127.0.0.1:9/docs/explorer/")
    state = scenes.respond({}, [{"id": "size", "value": 8}])["state"]
    html = scenes.static_html([scene.Actions({"Open": scene.opening(state), "Again": scene.Change("again")})])
    [link] = BeautifulSoup(html, "html.parser").select("a, button")
    assert link["href"].startswith("http://127.0.0.1:9/docs/explorer/#")
    assert links.read(link["href"]) == state
    monkeypatch.delenv("POOLSCOPE_EXPLORER")
    assert "href" not in scenes.static_html([scene.Actions({"Open": scene.opening(state)})])


def test_an_explanation_shows_every_line_of_its_text():
    explanation = ps.torch.max_pool1d(2, 2, 1, ceil_mode=True).explain((1, 1, 5))
    shown = BeautifulSoup(explanation._repr_html_(), "html.parser").get_text()
    assert all(line.strip(" :") in shown for line in repr(explanation).splitlines())


def test_a_scene_loads_only_the_standard_library_and_its_own_framework():
    code = "import sys; from poolscope import scenes; print(scenes.answer({})['status'], *sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "poolscope.frameworks.torch.pools" in loaded
    assert not {"numpy", "ipywidgets", "poolscope.frameworks.onnx.pools"} & set(loaded)
