"""What a page's scripts can insert. Each function gives Markdown."""

import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

import poolscope as ps
from poolscope.scenes import placeholder
from tools.site import ROOT
from tools.site.inserts import raw

__all__ = ["download", "explorer", "explorer_link", "install", "table", "wheel"]

_downloads: dict[str, bytes] = {}


def explorer(subject, *args, **options) -> str:
    """A live explorer of a state, a widget, or whatever `ps.explore` takes."""
    return raw(placeholder(_scene(subject, *args, **options)))


def explorer_link(text: str, subject, *args, **options) -> str:
    """A link that opens on the explorer page what `explorer` would show in place."""
    return f"[{text}](<site:explorer/#{_scene(subject, *args, **options)['link']}>)"


def _scene(subject, *args, **options) -> dict:
    return (subject if hasattr(subject, "scene") else ps.explore(subject, *args, **options)).scene


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table whose cells are Markdown."""

    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(" ".join(str(cell).split()) for cell in cells) + " |"

    return "\n".join([line(header), line(["---"] * len(header)), *map(line, rows)])


def unbroken(code: object) -> str:
    """A short piece of code, such as a shape or an option, that stays on one line."""
    return f"`{code}`{{ .unbroken }}"


def download(text: str, name: str, content: str | bytes) -> str:
    """Publish `content` as downloads/`name`, and link to it."""
    _downloads[name] = content.encode() if isinstance(content, str) else content
    return f"[{text}](site:downloads/{name}){{ download }}"


def wheel(text: str) -> str:
    """Publish the package as a wheel, for readers who have the site and no clone."""
    return download(text, *_wheel())


def install() -> str:
    """How to install the package and its command line."""
    return (
        f"To install poolscope, on Python 3.11 or later, download {wheel('the wheel')} and run "
        f"`pip install ./{_wheel()[0]}`; or run `pip install .` in a clone of the repository."
    )


@cache
def _wheel() -> tuple[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(next(WheelBuilder(str(ROOT)).build(directory=folder, versions=["standard"])))
        return path.name, path.read_bytes()


def write_downloads(site: Path) -> None:
    for name, content in _downloads.items():
        path = site / "downloads" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
