"""Runs inside Pyodide, in a worker apart from the explorers' own: runs one cell of a notebook, and says what it shows.

Each run starts with no names, so its answer depends on the page's code and not on the order of the reader's clicks.
"""

import ast
import io
import linecache
import os
import pprint
import sys
import sysconfig
import traceback
import zipfile
from contextlib import redirect_stderr, redirect_stdout
from importlib import invalidate_caches
from types import ModuleType

from bridge import download, tell
from cells import Cell, excuse, lacking, needed

from poolscope import scenes
from poolscope.display import Displayed

MAX_CHARACTERS = 20_000
MAX_PICTURES = 20
MAX_FRAMES = 4
HERE, ABOVE = "This cell", "A cell above"

_givens = {}
"""By a cell's key, what its explorers hold that a state cannot: an array, or a model."""


class Wheels:
    """Fetches a package at its first import, and leaves the finding to Python."""

    def __init__(self):
        self.unfetched = {"numpy": "NumPy", "traitlets": "the explorer"}

    def find_spec(self, name, path, target=None):
        if name in self.unfetched:
            tell(doing=f"Running, with {self.unfetched[name]} to load first…")
            with zipfile.ZipFile(io.BytesIO(download(f"vendor/wheels/{name}.zip"))) as wheel:
                wheel.extractall(sysconfig.get_path("purelib"))
            del self.unfetched[name]
            invalidate_caches()


class WidgetLibrary(ModuleType):
    """Stands in for anywidget. The page draws the view itself, so an explorer needs only its traits."""

    @property
    def AnyWidget(self):
        from traitlets import HasTraits

        return HasTraits


class Output(io.TextIOBase):
    """Sends each thing to the page at once, so that Stop keeps what was printed."""

    def __init__(self, key):
        self.givens = _givens[key] = []
        self.characters = 0

    def write(self, text):
        room = MAX_CHARACTERS - self.characters
        self.characters += len(text)
        if text and room >= 0:
            cut = f"\n… Only the first {MAX_CHARACTERS:,} characters are shown.\n" if len(text) > room else ""
            tell(text=text[:room] + cut)
        return len(text)

    def display(self, *values):
        for value in values:
            is_explorer = isinstance(value, getattr(sys.modules.get("poolscope.widgets"), "Explorer", ()))
            if len(self.givens) < MAX_PICTURES and (is_explorer or isinstance(value, Displayed)):
                self.givens.append(value._given if is_explorer else None)
                self._explorer(value) if is_explorer else tell(html=_as_published(value))
            else:
                is_container = isinstance(value, list | tuple | dict | set)
                self.write(f"{pprint.pformat(value, sort_dicts=False) if is_container else repr(value)}\n")

    def _explorer(self, explorer):
        holds = any(it is not None for it in (explorer._given or {}).values())
        tell(scene=explorer.scene, held=len(self.givens) - 1 if holds else None)


def _as_published(result):
    """Only poolscope's own drawing is markup. What any other object says of itself stays text."""
    os.environ["POOLSCOPE_STATIC"] = "1"
    try:
        return Displayed.as_html(result)
    finally:
        del os.environ["POOLSCOPE_STATIC"]


def run(key, cells):
    """Run the last of these cells. Gives whether it ended with no error."""
    tell(doing="Running…")
    cells = [Cell(*cell) for cell in cells]
    files = [f"{ABOVE} ({number})" for number in range(len(cells) - 1)] + [HERE]
    for file, (code, _) in zip(files, cells, strict=True):
        linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
    names = {"__name__": "__main__", "display": lambda *values: None}
    output = Output(key)
    try:
        body = ast.parse(cells[-1].code, HERE).body
        if packages := lacking(cells):
            tell(error=excuse(packages))
            return False
        with redirect_stdout(io.StringIO()) as unseen, redirect_stderr(unseen):
            for it in needed(cells):
                exec(compile(ast.Module([it.node], []), files[it.cell], "exec"), names)
        names["display"] = output.display
        with redirect_stdout(output), redirect_stderr(output):
            last = body.pop() if body and isinstance(body[-1], ast.Expr) else None
            exec(compile(ast.Module(body, []), HERE, "exec"), names)
            if last and (value := eval(compile(ast.Expression(last.value), HERE, "eval"), names)) is not None:
                output.display(value)
    except BaseException as error:
        tell(error=_short_traceback(error)[:MAX_CHARACTERS])
        return False
    return True


def _short_traceback(error):
    """The reader's own lines, and the error."""
    frames = [it for it in traceback.extract_tb(error.__traceback__) if it.filename.startswith((HERE, ABOVE))]
    if len(frames) > MAX_FRAMES:
        frames[1 : 1 - MAX_FRAMES] = []
    lines = [f"{it.filename.partition(' (')[0]}, line {it.lineno}\n    {it.line}\n" for it in frames]
    *places, message = traceback.TracebackException.from_exception(error).format_exception_only()
    lines += [it.replace(f'  File "{HERE}"', HERE) for it in places]
    lines.append(message.replace("poolscope.errors.", "", 1))
    if isinstance(error, ModuleNotFoundError) and error.name:
        lines.append(excuse({error.name}))
    return "".join(lines).rstrip()


def respond(key, held, state, changes):
    """As `scenes.respond`, for an explorer that holds an array or a model. Gives None if that is gone."""
    return scenes.respond(state, changes, _givens[key][held]) if key in _givens else None


sys.stdin = io.StringIO()
sys.meta_path.insert(0, Wheels())
sys.modules["anywidget"] = WidgetLibrary("anywidget")
