"""A model with changes made to it, and traced.

Code that can be run or read again is tried as it would be pasted. The rest is tried on the graph.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from poolscope.debug.fixes.locating import Locator
from poolscope.debug.fixes.placing import Placer
from poolscope.debug.fixes.proposals import Fault, Proposal, first_fault
from poolscope.errors import SpecError
from poolscope.limits import MAX_FIXING_STEPS
from poolscope.loading.tracing import trace
from poolscope.models import blame
from poolscope.models.changes import Action, Change, Fitting, Insertion, Replacement, Setting, Unpooling
from poolscope.models.forward import Edit, ForwardPass, Model, Node
from poolscope.models.operators import Linear, Reshape, Unsupported, refusal
from poolscope.models.trace import Trace
from poolscope.ops.operator import keywords
from poolscope.reading.editor import Editor
from poolscope.reading.python.patches import Patch, Unpatchable

_MOST_PLACINGS = 6
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


class Made(NamedTuple):
    """One change, as it was made."""

    change: Change
    patches: Sequence[Patch] = ()
    applies: Callable[[Node], bool | None] | None = None
    """If it is tried on the graph: whether it applies to a node. `None` is for a doubt."""
    loose: Sequence[tuple[str, str]] = ()
    """If it has no patches: each place in words, with the code for it."""
    renumbers: bool = False
    kind: str = ""
    """That of its proposal."""


@dataclass(frozen=True)
class Trial:
    model: Model
    forward: ForwardPass
    made: tuple[Made, ...] = ()

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(it.kind for it in self.made))

    @property
    def patches(self) -> list[Patch]:
        return _patches(self.made)


def _patches(made: Sequence[Made]) -> list[Patch]:
    """Layers that share a line ask for the same patch."""
    return list(dict.fromkeys(patch for it in made for patch in it.patches))


class Bench:
    def __init__(self, found: Trace, editor: Editor) -> None:
        self.start, self.editor = Trial(found.model, found.forward), editor
        listing = found.model.listing
        self.code = Locator(found.model, listing, editor) if listing else None
        self.placer = self.code and Placer(self.code)
        self.steps_left = MAX_FIXING_STEPS
        self._passes: dict[object, Trace] = {}
        """Each holds its model, which keeps that id its own."""

    def fault(self, forward: ForwardPass) -> Fault | None:
        """The first that a fix must go on to mend. What is only a doubt stays out of the fix of another fault."""
        return first_fault(forward, spares_one_sample=self._has_other_fault)

    @cached_property
    def _has_other_fault(self) -> bool:
        first = first_fault(self.start.forward)
        return first is not None and not isinstance(first.layer.operator, Reshape | Linear)

    def tried(self, trial: Trial, proposal: Proposal, *, may_be_loose: bool) -> Iterator[Trial]:
        """Each way to add a proposal to a trial. With `may_be_loose`, its code need not be a line of the model's."""
        for more in self._ways(trial, proposal.changes, may_be_loose or not self.code):
            made = (*trial.made, *(it._replace(kind=proposal.kind) for it in more))
            is_new = any(it.loose for it in more) or len(_patches(made)) > len(trial.patches)
            with suppress(SpecError, Unpatchable):
                if self.steps_left > 0 and is_new and (model := self._model(made)):
                    forward = self.traced(model, trial.forward.shape)
                    if all(_took_effect(it, forward) for it in more):
                        yield Trial(model, forward, made)

    def traced(self, model: Model, shape: Sequence[int | None]) -> ForwardPass:
        if (key := (id(model), *shape)) not in self._passes:
            self._passes[key] = found = trace(model, shape)
            source_steps = found.forward.steps + (self.code.listing.steps if self.code else 0)
            self.steps_left -= 20 + len(found.forward.layers) + source_steps // 20
        return self._passes[key].forward

    def _ways(self, trial: Trial, changes: Sequence[Change], may_be_loose: bool) -> Iterator[Sequence[Made]]:
        ways = [self._placed(it, trial.patches, not changes[1:])[:_MOST_PLACINGS] for it in changes]
        yield from zip(*ways, strict=False)
        if may_be_loose:
            with suppress(SpecError, Unpatchable):
                yield list(map(self._loose, changes))

    def _placed(self, change: Change, earlier: Sequence[Patch], is_alone: bool) -> list[Made]:
        placings = self.placer.placings(change, earlier, is_alone=is_alone) if self.placer else []
        is_built = self.code and self.code.listing.is_built
        return [Made(change, it.patches, it.makes if is_built else None, (), it.renumbers) for it in placings]

    def _loose(self, change: Change) -> Made:
        layer, where = change.layer, blame.title(change.layer)
        is_shared = isinstance(change, Setting) and not layer.kind.islower()  # One module may be applied twice.
        applies = partial(_is_named, layer.name, is_shared)
        if isinstance(change, Unpooling):
            change = change.as_setting()
            return Made(change, (), applies, [(f"In the call of {where}", ", ".join(keywords(change.arguments)))])
        if isinstance(change, Setting):
            arguments = {self.editor.keyword(layer, name): value for name, value in change.arguments.items()}
            if "" not in arguments:
                return Made(change, (), applies, [(f"In the arguments of {where}", self.editor.settings(arguments))])
        elif isinstance(change, Replacement):
            return Made(change, (), applies, [(f"In place of {where}", self.editor.alone(change.step))])
        elif self.start.model.premise:  # Its order is only assumed.
            pass
        elif isinstance(change, Insertion) and change.step.action not in (Action.TRANSPOSE, Action.ADD_AXIS):
            return Made(change, (), applies, [(f"Before {where}", self.editor.alone(change.step))])
        elif isinstance(change, Fitting) and len(layer.inputs) <= len(_ORDINALS):
            steps = change.steps.items()
            loose = [(f"On the {_ORDINALS[place]} input of {where}", self.editor.alone(it)) for place, it in steps]
            return Made(change, (), applies, loose)
        raise Unpatchable

    def _model(self, made: Sequence[Made]) -> Model | None:
        model: Model | None = self.start.model
        if self.code and (patches := _patches([it for it in made if not it.applies])):
            files = self.files(patches)
            self.steps_left -= sum(map(len, files.values())) // 4
            model = self.code.listing.rewritten(self.start.model, files)
            if model:
                model.ending = self.start.model.ending
        self.files(_patches(made))  # It refuses patches that overlap.
        on_graph = [it for it in made if it.applies]
        return model.edited(partial(self._edit, on_graph)) if model and on_graph else model

    def files(self, patches: Sequence[Patch], *, is_shown: bool = False) -> dict[str, list[str]]:
        """The new lines of each file that these patches are in."""
        return {
            file: self.code.text(file).applied([it for it in patches if it.file == file], is_shown=is_shown)
            for file in dict.fromkeys(it.file for it in patches)
            if self.code
        }

    def _edit(self, made: Sequence[Made], node: Node) -> Edit | None:
        operator, before = node.operator, dict[int, list[Node]]()
        try:
            verdicts = [(it.change, it.applies(node)) for it in made if it.applies]
            if any(verdict is None for _, verdict in verdicts):
                raise Unpatchable
            for change in (change for change, verdict in verdicts if verdict):
                if isinstance(change, Setting):
                    operator = operator.replace(**change.arguments)
                elif isinstance(change, Replacement):
                    operator = self.editor.operator(change.step)
                elif isinstance(change, Fitting | Insertion):
                    for place, step in (change.steps if isinstance(change, Fitting) else {0: change.step}).items():
                        new = Node(step.action, step.action, self.editor.operator(step))
                        before.setdefault(place, []).append(new)
        except Unpatchable:
            return Edit(Unsupported("It is not known whether the changed line makes this layer."))
        except SpecError as error:
            return Edit(refusal(error))
        return Edit(operator, before) if before or operator is not node.operator else None


def _took_effect(made: Made, forward: ForwardPass) -> bool:
    """Whether a setting reached the layer that it was for, and broke no other that is made by the same line."""
    if not isinstance(change := made.change, Setting):
        return True
    layer, stop = change.layer, forward.stop
    if (
        made.patches
        and stop
        and stop.made_at
        and (stop.made_at[:2], stop.kind) == ((layer.made_at or ())[:2], layer.kind)
    ):
        return stop.error.cause not in (None, "channels")
    return all(it.operator != layer.operator for it in forward.layers if it.name == layer.name)


def _is_named(name: str, is_shared: bool, node: Node) -> bool:
    return node.name == name or (is_shared and node.name.partition("#")[0] == name.partition("#")[0])
