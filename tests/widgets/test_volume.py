"""Blocks and panels in Chromium."""

from playwright.sync_api import expect

import poolscope as ps
from tools.site.browser import watched_page
from tools.view import show


def test_the_box_follows_the_slices_and_the_mouse(browser):
    with watched_page(browser, reduced_motion="reduce") as (page, problems):
        page.set_viewport_size({"width": 1280, "height": 1600})
        view = show(page, ps.torch.max_pool3d(2), (1, 1, 4, 4, 4))
        frame, says = view.locator(".ps-of-input .ps-its-frame"), view.locator(".ps-says")
        first = frame.bounding_box()
        view.locator("[data-key='y0_1_1']").hover()
        corner = frame.bounding_box()
        assert corner["x"] - first["x"] > 40 and abs(corner["x"] - first["x"] - corner["y"] + first["y"]) < 1
        view.locator("[data-key='y1_0_0']").hover()
        expect(view.locator(".ps-of-input .ps-glass")).to_have_count(2)

        page.mouse.click(corner["x"] + 10, corner["y"] + corner["height"] - 10)
        page.mouse.move(0, 0)
        expect(says).to_contain_text("output[0, 1, 1]")
        expect(view.locator(".ps-glass")).to_have_count(0)
        assert frame.bounding_box() == corner

        view.get_by_role("slider", name="size", exact=True).fill("7")
        expect(view.locator(".ps-of-input")).to_contain_text("W = 7")
        view.locator("[data-key='y2_0_0']").hover()
        expect(view.locator(".ps-of-input .ps-glass")).to_have_count(4)
        assert problems == []


def test_two_layers_have_one_scale_at_every_width_and_print_on_white(browser):
    with watched_page(browser, "dark") as (page, _):
        view = show(page, "compare")
        for width, is_beside in ((1280, True), (720, True), (560, True), (375, False)):
            page.set_viewport_size({"width": width, "height": 900})
            a, b = (view.locator(f"[data-key='{side}x0_0'] rect").bounding_box() for side in "ab")
            assert abs(a["width"] - b["width"]) < 0.2 < 16 < a["width"]
            assert (abs(a["y"] - b["y"]) < 1) == is_beside
            assert page.evaluate("document.documentElement.scrollWidth") == width
        page.emulate_media(media="print")
        expect(view.locator(".ps-padding rect").first).to_have_css("fill", "rgb(255, 255, 255)")
