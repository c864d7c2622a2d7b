"""The built site as a whole. `make check-site` looks at every page; these look at a sample."""

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

import poolscope as ps
from tools.site import check, notebooks
from tools.site.browser import serve


@pytest.mark.parametrize(
    ("url", "scheme", "width"),
    [
        ("", "light", 1280),
        ("learn/04-ceil-mode/", "dark", 375),
        ("specs/cann/", "light", 375),
        ("errata/cann/", "dark", 1280),
        ("debug/", "light", 375),
    ],
)
def test_a_sample_of_pages_is_sound(browser, site, url, scheme, width):
    assert check.page_problems(browser, site + url, scheme, width) == []


def test_the_check_finds_each_kind_of_fault(browser, tmp_path):
    (tmp_path / "index.html").write_text(
        r"""<html data-explorers="drawn"><article><div class="cell-output"></div><p>$\frac{n}{s}$</p>
        <p style="width: 900px; color: #eee">Pale and wide</p></article><script>console.error("oops")</script>"""
    )
    with serve(tmp_path) as address:
        problems = "\n".join(check.page_problems(browser, address, "light", 375))
    for kind in ("blank output", "raw TeX", "sideways scroll", "console error: oops", "axe color-contrast"):
        assert kind in problems


def test_every_link_leads_somewhere_and_no_page_loads_from_another_host(site_folder):
    assert list(check.broken_links(site_folder)) == []


def test_a_page_may_link_to_another_host_but_not_load_from_it(tmp_path):
    (tmp_path / "index.html").write_text(
        """<link rel="canonical" href="https://a.invalid/"><a href="https://a.invalid/">A link</a>
        <link rel="preconnect" href="https://b.invalid/"><img src="//c.invalid/d.png">"""
    )
    assert [it.split()[-1] for it in check.broken_links(tmp_path)] == ["https://b.invalid/", "//c.invalid/d.png"]


def test_every_notebook_can_be_downloaded(site_folder):
    for path in notebooks.paths():
        folder = site_folder / path.relative_to(notebooks.NOTEBOOKS).with_suffix("")
        assert f'<a href="{path.name}" download>' in (folder / "index.html").read_text("utf-8")
        assert (folder / path.name).read_bytes() == path.read_bytes()


def test_the_api_reference_has_every_public_name(site_folder):
    article = BeautifulSoup((site_folder / "reference/api/index.html").read_bytes(), "html.parser").article
    titles = {title.get_text().strip("# \n") for title in article.select("h3, summary")}
    assert {f"ps.{name}" for name in ps.__all__} <= titles


@pytest.mark.parametrize(
    ("words", "url"), [("ceil_mode", "learn/04-ceil-mode/"), ("output size is too small", "debug/errors/")]
)
def test_search_puts_the_right_page_first(page, site, words, url):
    page.goto(site + "reference/credits/")
    box = page.get_by_role("textbox", name="Search")
    box.click()
    expect(page.locator(".md-search-result__meta")).to_have_text("Type to start searching")
    box.fill(words)
    box.press("End")  # the theme searches when a key is released
    assert page.locator(".md-search-result__link").first.get_attribute("href").startswith(site + url)
