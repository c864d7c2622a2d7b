"""A difference between two models, in their own names."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

from poolscope.debug.answer import Finding
from poolscope.debug.differences import OTHER_ORDER
from poolscope.debug.pairing.axes import Parts, names_in
from poolscope.debug.pairing.chains import Chain
from poolscope.debug.pairing.differing import Difference, Pairing, Sort
from poolscope.debug.pairing.effects import CONCATENATION, UNNAMED_FUNCTION
from poolscope.debug.pairing.steps import Kind, Step
from poolscope.debug.words import refusal_finding
from poolscope.errors import article, listing, short_listing
from poolscope.models import blame
from poolscope.models.changes import Reached
from poolscope.models.forward import Stop
from poolscope.models.tensors import times

_NAMED = 4
_JOINS = {"add": "adds", "mul": "multiplies", "sub": "subtracts", "div": "divides", CONCATENATION: "concatenates"}


def title(layer: Reached) -> str:
    """Its kind, its name and its line. A layer is changed on the line that made it."""
    plain, line = blame.title(layer), layer.made_at or layer.line
    if not line:
        return plain
    place = line._replace(file=PurePath(line.file).name).place
    return f"{plain[:-1]}, {place})" if layer.name != layer.kind else f"{plain} ({place})"


def listed(layers: Iterable[Reached]) -> str:
    return short_listing(list(dict.fromkeys(map(title, layers))), _NAMED)


def stopped(label: str, stop: Stop) -> str:
    return f"{label} {'fails at' if stop.is_failure else 'cannot be followed past'} {title(stop)}"


def _step(step: Step) -> str:
    return title(step.layer) if step.layer else step.kind.value


def where(difference: Difference, pairing: Pairing) -> str:
    """The place in both models, to follow "at"."""
    if difference.sort is Sort.ALONE:
        has, lacks = "AB" if difference.steps[0] else "BA"
        first = difference.run[0]
        sources = [pairing.partners[it] for it in first.sources if it in pairing.partners]
        after = "".join(f" after its {_step(it)}" for it in sources[-1:])
        return f"{has}'s {_step(first)}, which {lacks} lacks{after}"
    sides = []
    for side, (label, layer, step) in enumerate(zip("AB", difference.layers, difference.steps, strict=True)):
        assert step
        if layer or difference.sort not in (Sort.ACTIVATION, Sort.SCALING):
            sides.append(f"{label}'s {title(layer) if layer else _step(step)}")
        elif difference.flows:
            source = difference.flows[side].step
            sides.append(f"the output of {label}'s {_step(source)}" if source.layer else f"{label}'s input")
    return " against ".join(sides)


def lines(difference: Difference) -> tuple[str, ...]:
    """The two layers as their source has them, or else as operators."""
    found = []
    for label, layer, step in zip("AB", difference.layers, difference.steps, strict=True):
        folded = step.folded if step and layer is step.layer else ()
        for it in sorted(
            [*folded, layer] if layer else [], key=lambda it: bool(step and step.cuts and it is not layer)
        ):
            line = it.made_at or it.line
            if line and line.text:
                found.append(f"{label}, {line.place}: {line.text.strip()[:200]}")
            elif difference.sort in (Sort.WINDOWS, Sort.ALONE) and step and step.windows:
                found.append(f"{label}, {it.name}: {it.operator!r}")
    return tuple(dict.fromkeys(found))


def findings(difference: Difference, pairing: Pairing) -> list[Finding]:
    a, b = difference.steps
    if difference.sort is Sort.WINDOWS and a and b:
        stops = [(label, it.layer) for label, it in zip("AB", (a, b), strict=True) if isinstance(it.layer, Stop)]
        refused = [
            replace(refusal_finding(it.error), fix=None, sentence=f"{label} refuses it. {it.error.problem}")
            for label, it in stops
        ]
        cropped = [label for label, it in zip("AB", (a, b), strict=True) if it.cuts]
        found = [_with_crops(it, cropped) for it in pairing.windows(a, b).findings()]
        return found + refused
    if difference.sort is Sort.ALONE:
        return [_alone(difference)]
    assert a and b
    match difference.sort:
        case Sort.FEATURES:
            return [Finding(("channels",), f"A gives {a.settings} features, but B gives {b.settings}.")]
        case Sort.KIND:
            return [Finding(("structure",), f"A {_does(a)}, but B {_does(b)}.")]
        case Sort.LAYOUT:
            return [_layout(difference)]
        case Sort.ORDER if a.kind is Kind.OUTPUT:
            return [Finding(("structure",), f"A's output {a.settings} is B's output {b.settings}.")]
        case Sort.ORDER | Sort.WIRING:
            lead = (
                "They take their inputs in another order" if difference.sort is Sort.ORDER else "They take other inputs"
            )
            ours, theirs = (listing([_step(it) for it in step.sources[: 2 * _NAMED]], "and") for step in (a, b))
            return [Finding(("structure",), f"{lead}: A takes {ours}, but B takes {theirs}.")]
        case Sort.ACTIVATION | Sort.SCALING:
            ours, theirs = map(_applies, difference.chains)
            our, their = (f"before its {_step(it)}" if it.layer else "at its end" for it in (a, b))
            sentence = f"A applies {ours} {our}, but B applies {theirs} {their}."
            for label, (own, other) in {"B": difference.functions, "A": difference.functions[::-1]}.items():
                if not other and (bare := next(filter(None, map(pairing.without_bias, own)), None)):
                    sentence += f" {label}'s {_step(bare)} has no bias, so the norm's shift cannot be folded into it."
            differing = (it.layer for side in difference.functions for it in side if not it.layer.plan)
            sentence = " ".join([sentence, *dict.fromkeys(said for it in differing for said in it.operator.assumed)])
            doubt = " poolscope cannot tell whether those are the same." * (not difference.is_certain)
            return [Finding(("activation" if difference.sort is Sort.ACTIVATION else "structure",), sentence + doubt)]
    doubt = pairing.windows(a, b).doubt if a.windows and b.windows else ""
    return [Finding((), doubt or "poolscope follows the shape of such a layer, but not which cells it reads.")]


def _with_crops(finding: Finding, labels: list[str]) -> Finding:
    """Pads that are left after a crop were never listed, in any order."""
    if not labels or not {"padding", "same-vs-explicit"} & set(finding.causes):
        return finding
    note = f"What {listing(labels, 'and')} then {'crop' if labels[1:] else 'crops'} counts against the padding."
    causes = tuple(it for it in finding.causes if it != "pad-order")
    return replace(finding, causes=causes, sentence=f"{finding.sentence.replace(OTHER_ORDER, '')} {note}")


def _does(step: Step) -> str:
    if step.kind is Kind.JOIN:
        return f"{_JOINS.get(step.function, f'takes the {step.function} of')} its inputs"
    return f"has {article(step.noun)}"


def _applies(chain: Chain) -> str:
    names = ("a function that poolscope cannot name" if it == UNNAMED_FUNCTION else it for it in map(str, chain))
    return listing(names, "and then")


def _alone(difference: Difference) -> Finding:
    has, lacks = "AB" if difference.steps[0] else "BA"
    first, layers = difference.run[0], [it.layer for it in difference.run if it.layer]
    what = listed(layers) if layers else f"one more {first.kind}"
    return Finding(("structure",), f"{has} has {what}, and {lacks} has nothing in its place.")


def _layout(difference: Difference) -> Finding:
    ours, theirs = difference.reads
    if not difference.flows:
        return Finding(("layout",), "They join their inputs along other axes.")
    if not any(flow.reshape for flow in difference.flows):
        if any(it and it.kind is Kind.JOIN for it in difference.steps):
            return Finding(("layout",), f"A joins along axis {_axis(ours)}, but B along axis {_axis(theirs)}.")
        sentence = f"Where A takes axis {_axis(ours)} of the layer before, B takes its axis {_axis(theirs)}."
        return Finding(("layout",), f"{sentence} A transpose is missing, or has another order.")
    orders = f"A has the cells in the order {_axis(ours)}, but B in the order {_axis(theirs)}."
    if names_in(ours) == names_in(theirs):
        orders = f"A splits the axis as {_sizes(ours)}, but B in another way, as {_sizes(theirs)}."
    weights = "The port is right only if the weights on the other side of the reshape were reordered to match."
    return Finding(("layout",), f"{orders} {weights}")


def _axis(parts: Parts) -> str:
    return ", ".join(names_in(parts)) or "of size 1"


def _sizes(parts: Parts) -> str:
    return f"{times(it.size for it in parts)} in steps of {listing([it.step for it in parts], 'and')}"
