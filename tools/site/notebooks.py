"""Notebooks as pages. mkdocs-jupyter runs and converts them; this keeps the content and drops Jupyter's own chrome."""

import html
import json
import logging
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup, Tag
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from nbclient.output_widget import OutputWidget
from nbconvert.preprocessors import ExecutePreprocessor

from tools.site import ROOT
from tools.site.cells import Cell, excuse, lacking
from tools.site.inserts import raw

log = logging.getLogger("mkdocs.hooks.notebooks")

NOTEBOOKS = ROOT / "notebooks"
CELL_SECONDS = 120
_TEX = re.compile(r"\$\$(.+?)\$\$|\$(\S(?:[^$]*?\S)?)\$", re.DOTALL)
_BUTTONS = (
    '<div class="cell-bar"><button data-does="run">Run</button><button data-does="edit">Edit</button>'
    '<button data-does="reset" hidden>Reset cell</button><span aria-live="polite"></span></div>'
)


def prevent_stalls() -> None:
    """Two things that neither nbclient nor mkdocs-jupyter has a setting for."""
    # nbclient echoes an Output widget's contents to the kernel, on the socket where it is waiting for the cell's reply.
    # That can lose the wake-up for the reply, and nothing here needs the echo.
    OutputWidget.sync_state = lambda self: None
    ExecutePreprocessor.timeout = CELL_SECONDS


def paths() -> list[Path]:
    return sorted(path for path in NOTEBOOKS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def files(config) -> Iterator[File]:
    for path in paths():
        yield File(path.relative_to(NOTEBOOKS).as_posix(), str(NOTEBOOKS), config.site_dir, config.use_directory_urls)


def is_notebook(page: Page) -> bool:
    return page.file.src_uri.endswith(".ipynb") and page.file.abs_src_path is not None


def restyle(converted: str, page: Page, site_files: Files) -> str:
    """The notebook's cells in the markup of any other page."""
    soup = BeautifulSoup(converted[converted.index('<div class="jupyter-wrapper">') :], "html.parser")
    sources = json.loads(Path(page.file.abs_src_path).read_bytes())["cells"]
    cells = zip(
        (cell for cell in sources if cell["cell_type"] != "raw"), soup.select(".jp-Notebook > .jp-Cell"), strict=True
    )
    page.present_anchor_ids, page.links_to_anchors = set(), {}
    parts, codes = [], []
    for source, cell in cells:
        if source["cell_type"] == "code":
            codes.append("".join(source["source"]))
        if "hide" in source["metadata"].get("tags", ()):
            continue
        _resolve_links(cell, page, site_files)
        if source["cell_type"] == "markdown":
            parts.append(_prose(cell.select_one(".jp-RenderedMarkdown"), page))
        else:
            parts.append(_code_cell(cell, source, codes, page))
    return "\n".join([_toolbar(page, codes), *parts])


def _toolbar(page: Page, codes: list[str]) -> str:
    """It also holds the code of every cell, for cell.js."""
    name = posixpath.basename(page.file.src_uri)
    return raw(
        f'<p class="notebook-bar" data-cells="{html.escape(json.dumps(codes))}">'
        f'<a href="{name}" download>Download this notebook</a>'
        '<a href="site:learn/notebooks/">How to run it</a></p>'
    )


def _prose(prose: Tag, page: Page) -> str:
    for anchor in prose.select("a.anchor-link"):
        anchor.attrs.update({"class": "headerlink", "title": "Link to this section"})
        anchor.string = "#"
    for block in prose.select("div.highlight > pre"):
        block.wrap(Tag(name="pre"))
        block.name = "code"
    for text in prose.find_all(string=_TEX):
        if not text.find_parent(["code", "pre"]):
            text.replace_with(BeautifulSoup(_TEX.sub(_formula, html.escape(text, quote=False)), "html.parser"))
    page.present_anchor_ids.update(element["id"] for element in prose.select("[id]"))
    return prose.decode_contents()


def _formula(match: re.Match[str]) -> str:
    return (
        f'<span class="arithmatex">\\[{match[1]}\\]</span>'
        if match[1]
        else f'<span class="arithmatex">\\({match[2]}\\)</span>'
    )


def _code_cell(cell: Tag, source: dict, codes: list[str], page: Page) -> str:
    """`codes` is the code of each cell so far, this one included."""
    for image in cell.select(".jp-RenderedImage img, .jp-RenderedSVG img"):
        image["alt"] = source["metadata"].get("alt", "The figure that this cell draws")
    outputs = [_output(output, page) for output in cell.select(".jp-OutputArea-output") if not _is_widget(output)]
    if _is_widget(cell) and not outputs:
        first_line = "".join(source["source"]).partition("\n")[0]
        log.warning("%s: the cell `%s` shows only a stock widget; display a figure too", page.file.src_uri, first_line)
    if "hide-input" in source["metadata"].get("tags", ()):
        return "".join(outputs)
    highlighted = cell.select_one(".highlight-ipynb pre").decode_contents()
    code = f'<div class="highlight"><pre><code>{highlighted}</code></pre></div>'
    if packages := lacking([Cell(it) for it in codes]):
        note = f'<p class="cell-bar">{excuse(packages)} <a href="site:learn/notebooks/">Run it in a notebook.</a></p>'
        return code + raw(note) + "".join(outputs)
    live = f'<div class="cell-live" data-cell="{len(codes) - 1}">{code}{raw(_BUTTONS)}</div>'
    return f'<div class="cell">{live}{"".join(outputs)}</div>'


def _is_widget(element: Tag) -> bool:
    return element.select_one('script[type="application/vnd.jupyter.widget-view+json"]') is not None


def _output(output: Tag, page: Page) -> str:
    for script in output.select("script"):
        script.decompose()
    if output.get("data-mime-type") in ("text/markdown", "text/latex"):
        return f'<div class="cell-output">{_prose(output, page)}</div>'
    if output.get("data-mime-type") == "application/vnd.jupyter.stderr":
        log.warning("%s writes to stderr: %s", page.file.src_uri, output.get_text().strip())
    return raw(f'<div class="cell-output">{output.decode_contents()}</div>')


def _resolve_links(cell: Tag, page: Page, site_files: Files) -> None:
    """Do for a notebook's relative links what MkDocs does for a Markdown page's."""
    for link in cell.select("a[href]:not(.anchor-link)"):
        url = urlsplit(link["href"])
        if url.scheme or url.netloc or not url.path:
            continue
        name = posixpath.normpath(posixpath.join(posixpath.dirname(page.file.src_uri), unquote(url.path)))
        target = site_files.get_file_from_path(name)
        if target is None:
            log.warning("%s links to %s, which is not a page of the site", page.file.src_uri, link["href"])
            continue
        if url.fragment and name != "explorer.md":  # the explorer's fragments are states, not anchors
            page.links_to_anchors.setdefault(target, {})[url.fragment] = link["href"]
        link["href"] = target.url_relative_to(page.file) + (f"#{url.fragment}" if url.fragment else "")
