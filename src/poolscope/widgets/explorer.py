"""The widget: it holds a state, and has `poolscope.scenes` answer each change to it."""

import os
import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anywidget
import traitlets

from poolscope import scenes
from poolscope.drawing import links
from poolscope.drawing.markup import stylesheet
from poolscope.drawing.scene import Heading, State, in_words
from poolscope.drawing.states import refuse_unknown
from poolscope.errors import SpecError, quote
from poolscope.inputs import Shape
from poolscope.limits import MAX_UPLOAD
from poolscope.ops.windowed import Windowed
from poolscope.scenes import kinds
from poolscope.scenes.export import save_scene
from poolscope.scenes.operator.setup import Setup


def _script() -> str:
    """The view's modules as one, since anywidget loads a single text that can import nothing beside it."""
    sources = (path.read_text("utf-8") for path in sorted(Path(__file__).with_name("static").glob("*.js")))
    return "\n".join(re.sub(r'^import .* from "\./.*";$', "", source, flags=re.MULTILINE) for source in sources)


class Setting(traitlets.HasTraits):
    """One control of an explorer, with a `value` that can be linked and observed as a stock widget's can."""

    value = traitlets.Any()


class Explorer(anywidget.AnyWidget):
    """A live picture. Make one with `ps.explore`."""

    _esm = _script()
    _css = stylesheet()

    state: Any = traitlets.Dict()
    """All that the picture shows, as JSON. Observe it, or assign another."""
    scene: Any = traitlets.Dict().tag(sync=True)
    edits: Any = traitlets.Dict().tag(sync=True)
    waiting = traitlets.Unicode().tag(sync=True)
    link_base = traitlets.Unicode().tag(sync=True)
    """The address of the page that opens links."""
    _has_site = traitlets.Bool().tag(sync=True)
    """Whether anyone has said where that page is. If not, the Link button copies a line of Python."""

    def __init__(self, state: State, given: kinds.Given | None = None) -> None:
        self._given = given
        self._settings: dict[str, Setting] = {}
        self._showing = False
        scene = scenes.answer(state, given=given)
        super().__init__(scene=scene, link_base=links.base())
        self._has_site = links.has_site()
        self._show(scene)

    @property
    def link(self) -> str:
        """An address that opens this picture, on sample numbers in place of an array."""
        if not self.scene["link"]:
            raise SpecError("This picture is too large for a link.", "Share its .state instead.")
        return f"{self.link_base}#{self.scene['link']}"

    @property
    def op(self) -> Windowed:
        """The operator as it is now set. An illegal setting raises its `SpecError`."""
        if self.state["kind"] != "pool":
            raise AttributeError("Only the explorer of one operator has an op.")
        return Setup.of(self.state).op.replace()

    @property
    def output_shape(self) -> Shape:
        return self.op.output_shape(self.state["shape"], dtype=self.state["dtype"])

    def set(self, **values: Any) -> None:
        """Move controls, by name: `explorer.set(size=7, stride=3)`."""
        changes = [{"id": name, "value": value} for name, value in values.items()]
        self._show(scenes.answer(self.state, changes, self._given))

    def control(self, name: str) -> tuple[Setting, str]:
        """One end of a link: `ipywidgets.link((slider, "value"), explorer.control("stride"))`."""
        if name not in self._settings:
            refuse_unknown([name], self.scene["values"])
            setting = self._settings[name] = Setting(value=self.scene["values"][name])
            setting.observe(partial(self._on_setting, name), "value")
        return self._settings[name], "value"

    def save(self, path: str | os.PathLike[str], *, dark: bool = False) -> Path:
        """Save the picture as .svg, or with the `figures` extra as .png or an animated .gif."""
        return save_scene(path, scenes.draw(self.state, self._given), dark=dark)

    def _respond(self, changes: Any, **extra: object) -> None:
        self._show(scenes.respond(self.state, changes, self._given) | extra)

    def _show(self, scene: dict[str, Any]) -> None:
        self.scene, self._showing = scene, True
        try:
            for name, setting in self._settings.items():
                setting.value = scene["values"].get(name, setting.value)
        finally:
            self._showing = False
        self.state = scene["state"]

    def _on_setting(self, name: str, change: Any) -> None:
        if not self._showing:
            self._respond([{"id": name, "value": change.new}])

    @traitlets.observe("link_base")
    def _on_link_base(self, _: Any) -> None:
        self._has_site = True

    @traitlets.observe("edits")
    def _on_edits(self, change: Any) -> None:
        serial = change.new.get("serial")
        try:
            changes = [self._received(it) for it in change.new.get("changes", ())]
        except SpecError as error:
            self._show(scenes.answer(self.state, given=self._given, message=in_words(error)) | {"serial": serial})
        else:
            self._respond(changes, serial=serial)

    def _received(self, change: Any) -> Any:
        """A file comes as its name and its bytes, and goes on as its path in a folder that lasts as long as this."""
        match change:
            case {"value": {"name": str(name), "bytes": None}}:
                problem = f"{quote(name)} is past the {MAX_UPLOAD // 2**20} MB that a notebook can send to its kernel."
                raise SpecError(problem, "Give its path instead, as in ps.explore(ps.trace(path)).")
            case {"value": {"name": str(name), "bytes": memoryview() | bytes() as data}}:
                self._folder = TemporaryDirectory(prefix="poolscope-")
                path = Path(self._folder.name, Path(name).name)
                try:
                    path.write_bytes(data)
                except (OSError, ValueError):
                    raise SpecError(
                        f"The kernel cannot keep a copy of {quote(name)}.", "Give its path to ps.trace."
                    ) from None
                self._given = {**(self._given or {}), self.state["kind"]: path.parent}
                return {**change, "value": path}
        return change

    @traitlets.validate("state")
    def _check_state(self, proposal: Any) -> Any:
        if proposal.value is not self.scene["state"]:
            self._show(scenes.answer(proposal.value, given=self._given))
        return self.scene["state"]

    def __repr__(self) -> str:
        return " ".join(filter(None, [f"{self.scene['title']}.", self.scene["problem"], self.scene["status"]]))

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        if links.is_static():
            html = scenes.placeholder(kinds.standalone(self.state, self._given))
            return {"text/plain": repr(self), "text/html": html}, {}
        live, metadata = super()._repr_mimebundle_() or ({}, {})
        scene = scenes.draw(self.state, self._given)
        # The HTML is for wherever widgets cannot run.
        still = scenes.static_html([Heading(scene.title), *scene.blocks], scene.first_point)
        return {**live, "text/html": still}, metadata

    # ipywidgets 7 has a display of its own, which would leave the still picture out.
    _ipython_display_ = None
