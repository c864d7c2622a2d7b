import pytest
from playwright.sync_api import expect

import poolscope as ps
from poolscope import scenes
from poolscope.frameworks.registry import FRAMEWORKS
from poolscope.geometry.plan import Role
from support.browser import status
from tools.pages import defaults
from tools.pages.disagreements import DIFFERENCES

# From each framework's own signatures and source: stride, channels, rounding, last window and divisor.
DEFAULTS = {
    "torch": "window, first, down, dropped, padded",
    "tf": "required, last, down, no ceil, input",
    "keras": "window, last, down, no ceil, input",
    "onnx": "1, first, down, dropped/kept, input",
    "openvino": "required, first, down, kept/dropped, required",
    "tosa": "required, last, refuses, no ceil, input",
    "cann": "required, last/first, down, dropped, padded",
    "caffe": "1, first, up, dropped/kept, padded",
    "litert": "required, last, down, no ceil, input",
    "paddle": "window, first, down, kept, input",
    "mindspore": "1/window, first, down, dropped, padded/input",
    "flax": "1, last, down, no ceil, padded",
    "mlx": "window, last, down, no ceil, padded",
}


@pytest.mark.parametrize("name", DEFAULTS)
def test_the_table_of_defaults(name):
    found = {column: defaults.answers(FRAMEWORKS[name], column) for column in defaults.COLUMNS}
    assert ", ".join(map("/".join, found.values())) == DEFAULTS[name]
    left_out = {"Stride": Role.STRIDE, "Rounding": Role.ROUNDING, "Divisor": Role.DIVISOR}
    for column, role in left_out.items():
        for word, (example, *_) in found[column].items():
            scene = scenes.answer(example.state)
            assert scene["state"]["args"].keys().isdisjoint(example.op.with_role(role)) == (word != "required")
            assert bool(scene["problem"]) == (word == "refuses")


def test_a_second_default_says_when_it_holds():
    lines = defaults.exceptions().split("\n")
    assert "- **Caffe**, last window: *kept* with no pad." in lines
    assert "- **ONNX**, last window: *kept* in ONNX before 22." in lines


@pytest.mark.parametrize("name", DIFFERENCES)
def test_each_example_shows_a_disagreement(name):
    answers = ["refused" if isinstance(it, ps.SpecError) else str(it) for _, _, it in DIFFERENCES[name].answers()]
    assert len(set(answers)) > 1


def regroups(explorer):
    expect(status(explorer)).to_contain_text("A has size 3 and B has size 4")
    explorer.get_by_role("checkbox", name="round up").uncheck()
    expect(status(explorer)).to_contain_text("One answer, of size 3")


def test_side_by_side_is_live_on_the_site_and_an_example_opens(page, site):
    page.goto(site + "specs/disagreements/")
    regroups(page.locator(".poolscope-explorer").first)
    page.get_by_role("link", name="onnx.MaxPool@12").click()
    expect(status(page.locator(".poolscope-explorer").first)).to_contain_text("(1, 1, 3)")
    page.go_back()
    page.get_by_role("row", name="Caffe").get_by_role("link", name="up", exact=True).click()
    expect(status(page.locator(".poolscope-explorer").first)).to_contain_text("(1, 1, 1, 3)")


def test_side_by_side_is_live_in_jupyterlab(page, lab):
    lab.run(page, "import poolscope as ps", 'ps.explore("side-by-side")')
    regroups(page.locator(".poolscope-explorer").first)
