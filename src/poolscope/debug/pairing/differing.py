"""How two models differ, once their steps are paired."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache

from poolscope.debug.pairing.axes import Parts, is_reordered, sizes_in
from poolscope.debug.pairing.chains import Applied, Chain, Mismatch, mismatch, shared_end
from poolscope.debug.pairing.effects import COMMUTATIVE, Effect, statistics_of
from poolscope.debug.pairing.matching import match
from poolscope.debug.pairing.outline import Outline
from poolscope.debug.pairing.steps import Flow, Kind, Step
from poolscope.debug.pairing.windows import Windows
from poolscope.geometry.plan import is_spatial
from poolscope.geometry.upsampling import Channels
from poolscope.models.changes import Reached
from poolscope.models.forward import ForwardPass, Layer, Stop
from poolscope.ops.convolution import Conv


class Sort(Enum):
    WINDOWS = auto()
    FEATURES = auto()
    KIND = auto()
    LAYOUT = auto()
    WIRING = auto()
    ORDER = auto()
    """A join has its inputs in another order."""
    ALONE = auto()
    """Only one model has a step."""
    ACTIVATION = auto()
    SCALING = auto()
    UNREAD = auto()


@dataclass(frozen=True)
class Difference:
    sort: Sort
    place: float
    """Where it is among the layers of the first model."""
    steps: tuple[Step | None, Step | None]
    layers: tuple[Reached | None, Reached | None]
    """Those that it is about, which need not be those of the steps."""
    is_certain: bool = True
    flows: tuple[Flow, Flow] | None = None
    chains: tuple[Chain, Chain] = ((), ())
    functions: tuple[Chain, Chain] = ((), ())
    """Those of `chains` in which they differ."""
    reads: tuple[Parts, Parts] = ((), ())
    run: Sequence[Step] = ()
    """All of the steps in a row that only one model has."""
    is_of_constants: bool = False


@dataclass
class Pairing:
    a: Outline
    b: Outline
    hides_code: bool = False
    """Whether one is a print-out, which does not show a join or an activation that is a function."""
    folded: dict[tuple[int, str], Layer] = field(default_factory=dict)
    """The scalings that only side 0 or 1 has, where the other may have them in its weights."""

    def __post_init__(self) -> None:
        self.windows: Callable[[Step, Step], Windows] = cache(Windows)
        self.pairs = match(self.a, self.b, self._unlikeness)
        self.partners = {**self.pairs, **{theirs: ours for ours, theirs in self.pairs.items()}}
        self._places = {layer.name: place for place, layer in enumerate(self.a.forward.layers)}
        self._sources = {id(it): flow.step for flow in (*self.a.flows, *self.b.flows) for it in flow.functions}
        self._before_weights = {id(it) for step in (*self.a.steps, *self.b.steps) for it in _foldable_into(step)}
        self._put_off: dict[Step, Chain] = {}
        self._keeps_norms = cache(_keeps_norms)
        found = [it for step in self.a.steps if step in self.pairs for it in self._between(step, self.pairs[step])]
        found += [*self._alone(self.a, self.b), *self._alone(self.b, self.a)]
        # Several steps may read one tensor, and so show one difference.
        distinct: dict[object, Difference] = {}
        for it in sorted(found, key=lambda it: it.place):
            distinct.setdefault((it.sort, *(layer and layer.name for layer in it.layers)), it)
        self.differences = [it for it in distinct.values() if it.is_certain]
        self.doubts = [it for it in distinct.values() if not it.is_certain]

    @property
    def ends_alike(self) -> bool:
        """Whether both run to their ends, and give outputs of the same sizes in some layout."""
        a, b = self.a.forward, self.b.forward
        return not (a.stop or b.stop) and _output_sizes(a) == _output_sizes(b)

    def _unlikeness(self, a: Step, b: Step) -> float:
        """0 for steps that do the same, and from 2.5 up for those that cannot stand for each other."""
        if any(isinstance(it.layer, Stop) and not it.windows for it in (a, b)):
            return 1.5 * (len(a.inputs) != len(b.inputs)) + 1.5 * bool(a.windows or b.windows)
        if a.windows and b.windows:
            windows = self.windows(a, b)
            return 0 if windows.are_alike else 0.3 + 0.35 * windows.unlike_traits + 0.9 * (a.noun != b.noun)
        if _is_pointwise(a, b) or _is_pointwise(b, a):
            return 0
        if a.kind is not b.kind:
            return 3 if {a.kind, b.kind} & {Kind.JOIN, Kind.OUTPUT} else 1.9
        return (
            0.5 * (a.function != b.function) + 0.4 * (a.settings != b.settings) + 0.3 * (len(a.inputs) != len(b.inputs))
        )

    def place(self, step: Step, layer: Reached | None = None) -> float:
        """That of a step of the first model, or of one of its layers."""
        if layer := layer or step.layer:
            return self._places.get(layer.name, len(self._places))
        return -1 if step.kind is Kind.INPUT else len(self._places)

    def _between(self, a: Step, b: Step) -> Iterator[Difference]:
        flows = self._wired(a, b)
        yield from self._functions(a, b, flows)
        if any(isinstance(it.layer, Stop) and not it.windows for it in (a, b)):
            return
        yield from self._layouts(a, b, flows)
        if sort := self._own(a, b, flows):
            is_hidden = self.hides_code and sort in (Sort.WIRING, Sort.ORDER)
            # What comes out of a layer that is not read has axes of unknown meaning.
            is_hidden |= sort is Sort.LAYOUT and any(it.kind is Kind.OPAQUE for it in (*a.sources, *b.sources))
            is_certain = sort is not Sort.UNREAD and not is_hidden and not self._is_rescaled(a, b)
            yield Difference(sort, self.place(a), (a, b), (a.layer, b.layer), is_certain)

    def _own(self, a: Step, b: Step, flows: Sequence[tuple[Flow, Flow]]) -> Sort | None:
        if a.windows and b.windows:
            if not (windows := self.windows(a, b)).are_alike:
                return (
                    Sort.WINDOWS if windows.plans or any(isinstance(it.layer, Stop) for it in (a, b)) else Sort.UNREAD
                )
            if windows.doubt:
                return Sort.UNREAD
        elif Kind.OPAQUE in (a.kind, b.kind):
            if a.kind is not b.kind or a.settings is None or (a.function, a.settings) != (b.function, b.settings):
                return Sort.UNREAD
        elif not (_is_pointwise(a, b) or _is_pointwise(b, a)):
            if a.kind is not b.kind or a.function != b.function:
                return Sort.KIND
            if a.settings != b.settings:
                return {Kind.DENSE: Sort.FEATURES, Kind.JOIN: Sort.LAYOUT}.get(a.kind, Sort.ORDER)
        # An input that only one of them has is told of as a step of its own.
        is_paired = all(it in self.partners for it in (*a.sources, *b.sources))
        if is_paired and not len(flows) == len(a.inputs) == len(b.inputs):
            return Sort.WIRING
        is_ordered = a.function not in COMMUTATIVE and len(a.inputs) == len(b.inputs)
        places = [(_place(a.inputs, ours), _place(b.inputs, theirs)) for ours, theirs in flows]
        return Sort.ORDER if is_ordered and any(our != their for our, their in places) else None

    def _wired(self, a: Step, b: Step) -> list[tuple[Flow, Flow]]:
        """Their inputs that come from paired steps."""
        left, found = list(b.inputs), []
        for ours in a.inputs:
            alike = [it for it in left if self.pairs.get(ours.step) is it.step]
            if alike:
                is_ordered = a.function not in COMMUTATIVE
                theirs = alike[0] if is_ordered else max(alike, key=lambda it: it.activations == ours.activations)
                found.append((ours, left.pop(_place(left, theirs))))
        return found

    def _is_rescaled(self, a: Step, b: Step) -> bool:
        """Whether two averages differ only in their divisors, and arithmetic follows that may make up for it."""
        if not (a.windows and b.windows):
            return False
        after = (flow.functions[:1] for it in (a, b) for step, place in it.uses for flow in [step.inputs[place]])
        if not any(it.function in ("mul", "div") for functions in after for it in functions):
            return False
        return all("divisor" in finding.causes for finding in self.windows(a, b).findings())

    def _layouts(self, a: Step, b: Step, flows: Sequence[tuple[Flow, Flow]]) -> Iterator[Difference]:
        for ours, theirs in flows:
            if a.kind is Kind.JOIN:
                reads = [(a.reads[str(_place(a.inputs, ours))], b.reads.get(str(_place(b.inputs, theirs)), ()))]
            else:
                reads = [(a.reads[name], b.reads[name]) for name in a.reads if name in b.reads]
            is_sized_alike = sizes_in(ours.axes) == sizes_in(theirs.axes) and a.function == b.function
            if read := next((it for it in reads if (it[0] != it[1] if is_sized_alike else is_reordered(*it))), None):
                layers = ours.reshape or a.layer, theirs.reshape or b.layer
                is_certain = Kind.OPAQUE not in (ours.step.kind, theirs.step.kind)
                place = self.place(a, layers[0]) - 0.1
                yield Difference(Sort.LAYOUT, place, (a, b), layers, is_certain, (ours, theirs), reads=read)

    def _functions(self, a: Step, b: Step, flows: Sequence[tuple[Flow, Flow]]) -> Iterator[Difference]:
        chains = [(self._chain(ours), self._chain(theirs)) for ours, theirs in flows]
        folded = dict(self.folded)
        found = [self._mismatch(*pair) for pair in chains]
        if not any(found):
            return
        self.folded = dict(folded)
        if len(flows) == len(a.inputs) == len(b.inputs) and self._are_put_off(a, b, chains):
            return
        self.folded = folded
        for pair, chain, it in zip(flows, chains, found, strict=True):
            if it:
                our, their = (side[0].layer if side else None for side in it.sides)
                place = self.place(a, our) if our else self.place(pair[0].step) + 0.3
                is_certain = it.is_certain and not self.hides_code and all(f.step.kind is not Kind.OPAQUE for f in pair)
                sort = Sort.ACTIVATION if it.effect is Effect.ACTIVATION else Sort.SCALING
                about = sort, place + 0.1, (a, b), (our, their), is_certain, pair, chain, it.sides
                yield Difference(*about, is_of_constants=it.is_of_constants)

    def _chain(self, flow: Flow) -> Chain:
        return (*self._put_off.get(flow.step, ()), *flow.functions)

    def _are_put_off(self, a: Step, b: Step, chains: Sequence[tuple[Chain, Chain]]) -> bool:
        """One model may apply before a step what the other applies after it. It is then compared after."""
        sides = list(zip(*chains, strict=True))
        counts = [shared_end(side, step.passes) for side, step in zip(sides, (a, b), strict=True)]
        heads = [[it[: len(it) - count] for it in side] for side, count in zip(sides, counts, strict=True)]
        if any(map(self._mismatch, *heads)):
            return False
        for step, side, head in zip((a, b), sides, heads, strict=True):
            self._put_off[step] = side[0][len(head[0]) :]
        return True

    def _mismatch(self, ours: Chain, theirs: Chain) -> Mismatch | None:
        return mismatch(ours, theirs, self._may_be_folded)

    def _may_be_folded(self, side: int, it: Applied) -> bool:
        other = (self.b, self.a)[side]
        is_kept = "norm" in it.function and self._keeps_norms(other, it.follows)
        goes_back = it.follows and not (is_kept or self.without_bias(it))
        goes_on = other.forward.is_optimised and id(it) in self._before_weights
        if statistics_of(it.function) or not (goes_back or goes_on):
            return False
        self.folded[side, it.layer.name] = it.layer
        return True

    def without_bias(self, it: Applied) -> Step | None:
        """The other model's layer that would have to take in this norm's shift, if it has no bias to do so."""
        source = self._sources.get(id(it)) if it.follows and "batchnorm" in it.function else None
        partner = self.partners.get(source) if source else None
        return partner if partner and partner.lacks_bias else None

    def _alone(self, model: Outline, other: Outline) -> Iterator[Difference]:
        """A difference for each run of steps that only this model has."""
        runs: dict[Step, list[Step]] = {}
        for step in model.steps:
            if step not in self.partners:
                runs[step] = next((runs[it] for it in step.sources if it in runs), [])
                runs[step].append(step)
        for run in {id(it): it for it in runs.values()}.values():
            is_rejoined = any(reader in self.partners for step in run for reader, _ in step.uses)
            if (other.forward.stop and not is_rejoined) or isinstance(run[0].layer, Stop):
                continue
            first, is_ours = run[0], model is self.a
            sources = [it if is_ours else self.partners[it] for it in first.sources if it in self.partners]
            place = self.place(first) if is_ours else max(map(self.place, sources), default=-1) + 0.5
            is_hidden = self.hides_code and any(it.kind is Kind.JOIN or it.function for it in run)
            # A layer of the other model's that is not read may do the work of several.
            ends = [it for step in run for it in (*step.sources, *(reader for reader, _ in step.uses))]
            near = [self.partners[it] for it in ends if it in self.partners]
            near += [reader for it in first.sources if it in self.partners for reader, _ in self.partners[it].uses]
            is_unread = any(it.kind is Kind.OPAQUE and not isinstance(it.layer, Stop) for it in (*run, *near))
            is_certain = not (is_hidden or is_unread)
            steps = (first, None) if is_ours else (None, first)
            layers = (first.layer, None) if is_ours else (None, first.layer)
            yield Difference(Sort.ALONE, place, steps, layers, is_certain, run=run)


def _output_sizes(forward: ForwardPass) -> list[list[int]]:
    return [sorted(size or 0 for size in it.shape if size != 1) for it in (forward.output, *forward.other_outputs)]


def _place(flows: Sequence[Flow], flow: Flow) -> int:
    return next(place for place, it in enumerate(flows) if it is flow)


def _is_pointwise(dense: Step, other: Step) -> bool:
    """Whether the second is a convolution of one tap that does what a dense layer does."""
    if dense.kind is not Kind.DENSE or not (other.windows and isinstance(other.windows.op, Conv)):
        return False
    axes = other.plan.padded_plan(other.extents, checked=False).axes
    is_plain = all(it.is_identity for it in axes if is_spatial(it.name))
    return is_plain and any(
        isinstance(it.axis, Channels) and (it.axis.groups, it.count) == (1, dense.settings) for it in axes
    )


def _foldable_into(step: Step) -> Iterator[Applied]:
    """The scalings just before it that its weights could take in. A convolution's padding rules out an offset."""
    for it in reversed(step.inputs[0].functions if step.has_weights else ()):
        # A layer that normalises the data may have a mean of 0.
        is_factor = it.function in ("mul", "div", "normalization") or it.constants[1:] == (0,)
        if it.effect is not Effect.SCALING or not (is_factor or step.kind is Kind.DENSE):
            return
        yield it


def _keeps_norms(model: Outline, noun: str) -> bool:
    """Whether it has a batch normalisation right after some such layer, and so has not folded them away."""
    functions = (it for flow in model.flows for it in flow.functions)
    return any("batchnorm" in it.function and it.follows == noun for it in functions)
