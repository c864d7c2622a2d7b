"""The bundled notebooks as `poolscope lab` hands them out: they say how to run them, and every link leads somewhere.

They are written as pages of the site, so they link to pages that are not notebooks. Three of those have a notebook
that stands in for them. The others lead to the site if its address is known, and are plain words if it is not.
"""

import json
import posixpath
import re
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from poolscope.drawing import links

Notebook = dict[str, Any]

_HINT = "**To see the pictures, choose *Run ▸ Run All Cells*.** Then change anything, and run its cell again."
_LINK = re.compile(r"\[([^\]]+)\]\(([\w./-]+)\.md(#[\w-]+)?\)")
_FOLDERS = {"learn": "The course", "debug": "Worked cases", "specs": "Specifications"}
_EXPLORERS = {"debug/index": ("Debug a layer or a model", "debug"), "learn/worksheet": ("Worksheet", "worksheet")}


def copies() -> dict[str, str]:
    """The text of each notebook, by its path."""
    source = _bundled()
    paths = sorted(source.glob("*/*.ipynb"))
    notebooks = {path.relative_to(source).as_posix(): json.loads(path.read_bytes()) for path in paths}
    notebooks |= _stand_ins(notebooks)
    for name, notebook in notebooks.items():
        for cell in notebook["cells"]:
            if cell["cell_type"] == "markdown":
                cell["source"] = _relinked("".join(cell["source"]), name, notebooks).splitlines(keepends=True)
        _add_hints(notebook)
    return {name: json.dumps(it, indent=1, ensure_ascii=False) + "\n" for name, it in notebooks.items()}


def _bundled() -> Path:
    """A wheel carries the notebooks inside the package; an editable install finds them in the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "notebooks" if (package / "notebooks").is_dir() else package.parents[1] / "notebooks"


def _stand_ins(notebooks: Mapping[str, Notebook]) -> dict[str, Notebook]:
    def made(text: str, code: str = "") -> Notebook:
        cells: list[Notebook] = [{"cell_type": "markdown", "id": "text", "metadata": {}, "source": [text]}]
        unrun: Notebook = {"cell_type": "code", "id": "code", "metadata": {}, "execution_count": None, "outputs": []}
        return next(iter(notebooks.values())) | {"cells": cells + [unrun | {"source": [code]}] * bool(code)}

    explorers = {
        f"{page}.ipynb": made(f"# {title}", f'import poolscope as ps\n\nps.explore("{kind}")')
        for page, (title, kind) in _EXPLORERS.items()
    }
    titles = {name: it["cells"][0]["source"][0].strip("# \n") for name, it in {**notebooks, **explorers}.items()}
    lines = ["# All the notebooks"]
    for folder, heading in _FOLDERS.items():
        lines += ["", f"## {heading}", ""]
        lines += [f"- [{title}](../{name})" for name, title in titles.items() if name.startswith(folder)]
    return explorers | {"learn/index.ipynb": made("\n".join(lines))}


def _relinked(text: str, name: str, notebooks: Container[str]) -> str:
    def link(match: re.Match[str]) -> str:
        words, target, anchor = match.groups("")
        page = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
        if f"{page}.ipynb" in notebooks:
            return f"[{words}]({target}.ipynb)"
        if links.has_site():
            return f"[{words}]({urljoin(links.base(), f'../{page}/').removesuffix('index/')}{anchor})"
        return f"{words} (on the site)"

    return _LINK.sub(link, text)


def _add_hints(notebook: Notebook) -> None:
    """A hint stands as the output of the first code cell and of each that is collapsed, so running replaces it."""
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    shown = [cell for cell in cells if "hide" not in cell["metadata"].get("tags", ())]
    for cell in shown:
        if cell is shown[0] or "hide-input" in cell["metadata"].get("tags", ()):
            cell["outputs"] = [{"output_type": "display_data", "metadata": {}, "data": {"text/markdown": _HINT}}]
