"""The parts of a spec page and of an errata page that come from a framework's declarations. Each gives Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from math import prod

from poolscope.errors import listing
from poolscope.frameworks import textbook
from poolscope.frameworks.errata import Erratum, Example, Fault, Known, Passage
from poolscope.frameworks.record import Framework
from poolscope.frameworks.registry import FRAMEWORKS, find
from poolscope.geometry.formula import Formula
from poolscope.ops.arguments import REQUIRED, Argument, as_written
from poolscope.ops.operator import keywords, literal
from poolscope.ops.windowed import Windowed
from poolscope.scenes import kinds
from tools.site import ROOT, answers
from tools.site.blocks import explorer_link, table, unbroken

__all__ = [
    "arguments",
    "editions",
    "errata",
    "errata_list",
    "errata_overview",
    "formula",
    "signature",
    "size_formula",
    "spec_list",
]

DOCUMENTED = [framework for framework in FRAMEWORKS.values() if framework is not textbook.FRAMEWORK]
"""The frameworks that have a spec page."""

_LINE_LENGTH = 88


def spec_page(framework: Framework) -> str:
    """Its page under specs/. One that has several pages has a folder."""
    page = framework.page or framework.name
    return f"{page}/index.md" if (ROOT / "docs" / "specs" / page).is_dir() else f"{page}.md"


def spec_list() -> str:
    """A link to each framework's spec page."""
    return "\n".join(f"- [{it.title}]({spec_page(it)}) {it.summary}" for it in DOCUMENTED)


def add_to_nav(nav: list) -> None:
    """Put each framework's spec page and errata page into the navigation. A folder of pages is listed by hand."""

    def section(entries: list, title: str) -> list:
        return next(entry[title] for entry in entries if isinstance(entry, dict) and title in entry)

    specs = section(section(nav, "Specs"), "Frameworks")
    specs[:] = [
        {it.title: section(specs, it.title) if "/" in spec_page(it) else f"specs/{spec_page(it)}"} for it in DOCUMENTED
    ]
    section(nav, "Errata").extend({it.title: f"errata/{it.page or it.name}.md"} for it in DOCUMENTED if it.errata)


def signature(*names: str) -> str:
    """The typed constructors of these operators, in one code block."""
    return "```py\n" + "\n".join(map(_signature, names)) + "\n```"


def _signature(name: str) -> str:
    family, _ = find(name)
    parameters = [
        name if declared.default is REQUIRED else f"{name}={_default(declared)}"
        for name, declared in family.arguments.items()
    ]
    if len(family.editions) > 1:
        parameters.append(f"edition={literal(family.find_edition(None))}")
    one_line = f"ps.{family.family}({', '.join(parameters)})"
    if len(one_line) <= _LINE_LENGTH:
        return one_line
    return f"ps.{family.family}(\n" + "".join(f"    {parameter},\n" for parameter in parameters) + ")"


def arguments(*names: str) -> str:
    """One table of the arguments of these operators. Whatever not all of them share says whose it is."""
    families = [find(name)[0] for name in names]
    owners: dict[str, dict[str, dict[str, list[str]]]] = {}
    for family in families:
        for name, declared in family.arguments.items():
            default = "Required" if declared.default is REQUIRED else f"Default {_code(_default(declared))}"
            details = f"takes {declared.kind.describe()}. {default}."
            whose = owners.setdefault(name, {}).setdefault(declared.doc, {}).setdefault(details, [])
            whose.append(_code(family.family.rpartition(".")[2]))

    def small_print(details: str, whose: list[str]) -> str:
        subject = "It" if len(whose) == len(families) else f"In {listing(whose, 'and')}, it"
        return f"<small>{subject} {details}</small>"

    def meaning(docs: dict[str, dict[str, list[str]]]) -> str:
        return "<br>".join(line for doc, kinds in docs.items() for line in (doc, *starmap(small_print, kinds.items())))

    return table(["Argument", "Meaning"], ([_code(name), meaning(docs)] for name, docs in owners.items()))


def _default(declared: Argument) -> str:
    return literal(as_written(declared.default))


def editions(name: str) -> str:
    """An operator's types and limits, by edition."""
    family, _ = find(name)
    rows = []
    for key, edition in family.editions.items():
        aliases = [alias for alias, meant in family.edition_aliases.items() if meant == key]
        label = _spellings([key, *aliases]) + ("<br><small>The default</small>" if not rows else "")
        facts = {"Types": ", ".join(edition.types), "Limits": "; ".join(edition.limits)}
        small_print = (f"<small>{title}: {text}.</small>" for title, text in facts.items() if text)
        rows.append([label, "<br>".join([edition.summary, *small_print])])
    return table(["Edition", "What it is"], rows)


def _spellings(editions: Sequence[str]) -> str:
    """The names of one edition. A run of opsets gives only its ends."""
    names = [unbroken(f"@{edition}") for edition in editions]
    return f"{names[0]} to {names[-1]}" if len(names) > 2 and all(map(str.isdigit, editions)) else ", ".join(names)


def formula(*formulas: Formula) -> str:
    """The very formulas that run, typeset."""
    return "\n\n".join(f"$${line}$$" for each in formulas for line in each.tex())


def size_formula(op: Windowed) -> str:
    """The formula that this operator runs on the last axis of a roomy input."""
    rank = op.spatial_ranks[0]
    plan = op.plan(op.usual_layout(rank).spread([8] * rank, 1))
    return formula(op.formula(plan.spatial[-1]))


def errata(framework: str, groups: Mapping[str, Sequence[Erratum]] | None = None) -> str:
    """All of a framework's errata: a section for each, wrong results first, and one table of the slips.

    `groups` parts the sections, and gives the Markdown that heads each part.
    """
    found, sections = _errata(framework), []
    for lead, members in (groups or {"": found}).items():
        chosen = [erratum for erratum in found if erratum in members and erratum.fault is not Fault.SLIP]
        sections += [lead, *(_section(framework, erratum, "###" if groups else "##") for erratum in chosen)]
    if slips := [_slip(erratum) for erratum in found if erratum.fault is Fault.SLIP]:
        sections += ["## Spelling and naming { #slips }", table(["Where", "Printed", "Should be", "Status"], slips)]
    return "\n\n".join([_unopened(found), *sections])


def _unopened(found: Sequence[Erratum]) -> str:
    """A note on the links that were not followed, if there are any."""
    releases = list(dict.fromkeys(filter(None, (it.passage.document.package for it in found))))
    if not releases:
        return ""
    return (
        f"The linked lines were read in the released package of {listing(releases, 'and')}. Each link goes to the "
        "commit that the package names as its source; the repository itself was not opened there."
    )


def _lines(passage: Passage) -> str:
    return f"line {passage.first}" if passage.first == passage.last else f"lines {passage.first} to {passage.last}"


def _citation(passage: Passage) -> str:
    it = passage.document
    place = f"{_code(it.path.rpartition('/')[2])}, {_lines(passage)}"
    return f"[{place}]({passage.url}), in {it.repository} at {it.commit[:12]}"


def errata_list(framework: str, anchors: Sequence[str] = ()) -> str:
    """Links to those of a framework's errata that are named, or else to all but its slips."""
    by_anchor = {erratum.anchor: erratum for erratum in _errata(framework)}
    chosen = [by_anchor[anchor] for anchor in anchors] or [
        it for it in by_anchor.values() if it.fault is not Fault.SLIP
    ]
    return "\n".join(f"- {_link(framework, erratum)} ({erratum.fault})" for erratum in chosen)


def errata_overview() -> str:
    """How many errata each document has, and then every wrong result."""
    found = {framework: _errata(framework) for framework in FRAMEWORKS if FRAMEWORKS[framework].errata}
    counts = [
        [
            f"[{FRAMEWORKS[framework].title}]({_errata_page(framework)})",
            *(sum(erratum.fault is fault for erratum in each) or "–" for fault in Fault),
        ]
        for framework, each in found.items()
    ]
    wrong = [
        [FRAMEWORKS[framework].title, _link(framework, erratum), _known(erratum)]
        for framework, each in found.items()
        for erratum in each
        if erratum.fault is Fault.WRONG
    ]
    overview = table(["Document", *(fault.capitalize() for fault in Fault)], counts)
    return f"{overview}\n\n## Wrong results\n\n{table(['Document', 'Erratum', 'How it is known'], wrong)}"


def _errata(framework: str) -> list[Erratum]:
    return sorted(FRAMEWORKS[framework].errata, key=lambda erratum: list(Fault).index(erratum.fault))


def _known(erratum: Erratum) -> str:
    firm = [known for known in (Known.PROVED, Known.RUN) if known in erratum.known]
    if not firm:
        return Known.READ
    return listing(firm, "and") + (f"; the rest {Known.READ}" if Known.READ in erratum.known else "")


def _errata_page(framework: str) -> str:
    return f"site:errata/{FRAMEWORKS[framework].page or framework}/"


def _link(framework: str, erratum: Erratum) -> str:
    return f"[{erratum.title}]({_errata_page(framework)}#{erratum.anchor})"


def _section(framework: str, erratum: Erratum, level: str) -> str:
    printed, corrected = _differing_lines(*erratum.formulas) if erratum.formulas else ("", "")
    fields = {
        "Where": f"{erratum.where}\n\n{_citation(erratum.passage)}",
        "Printed": f"{_quoted(erratum.printed)}\n\n{printed}".strip(),
        "Correction": f"{erratum.correction}\n\n{corrected}".strip(),
        "Example": _example(erratum.example, answers.recorded(framework, erratum)) if erratum.example else "",
        "How it is known": f"**{_known(erratum).capitalize()}.** {erratum.evidence}",
        "Status": erratum.status,
    }
    definitions = [f"{term}\n:   " + text.replace("\n", "\n    ") for term, text in fields.items() if text]
    heading = f"{level} {erratum.title} {{ #{erratum.anchor} }}"
    fault = f"{erratum.fault.capitalize()}\n{{ .fault .{erratum.fault.name.lower()} }}"
    return "\n\n".join([heading, '<div class="erratum" markdown>', fault, *definitions, "</div>"])


def _quoted(words: str) -> str:
    """The printed words, with dots on the side where they break off inside a bracket."""
    unclosed = words.count("(") - words.count(")")
    return f"{'… ' * (unclosed < 0)}{_code(words)}{' …' * (unclosed > 0)}"


def _differing_lines(printed: Formula, corrected: Formula) -> list[str]:
    """Each formula typeset, less any line that the other has too."""
    pairs = [(printed.tex(), corrected.tex()), (corrected.tex(), printed.tex())]
    return ["\n\n".join(f"$${line}$$" for line in lines if line not in others) for lines, others in pairs]


def _example(example: Example, ran: Mapping[str, answers.Outcome]) -> str:
    call = _code(f"{example.op}({', '.join(keywords(example.args))})")
    inputs = listing([unbroken(shape) for shape in example.shapes], "and")
    inputs += f" holding {_numbers(example.cells)}" if example.cells else ""
    if example.cells and len(example.shapes) > 1:
        inputs += f" and {_numbers(range(1, prod(example.shapes[1]) + 1))}"
    inputs += "" if example.dtype == "float32" else f", in {example.dtype}"
    right, text = answers.right(example), answers.by_the_text(example).rstrip(".")
    rows = [
        ["The text" if isinstance(example.text_gives, str) else "The printed formula", text],
        ["The right answer", _outcome(right)],
        *([name, _beside(it, right)] for name, it in ran.items()),
    ]
    link = explorer_link("Open it in the explorer", example_state(example))
    return f"{call} on {inputs}. {link}.\n\n{table(['Source', 'What it gives'], rows)}"


def _beside(it: answers.Outcome, right: answers.Outcome) -> str:
    if not it.agrees_with(right):
        return f"**{_outcome(it)}**"
    return "the same" if it.values or it.shape is None else "the same shape"


def _outcome(it: answers.Outcome) -> str:
    if it.shape is None:
        return "an error"
    return f"the shape {unbroken(tuple(it.shape))}" + (f", holding {_numbers(it.values)}" if it.values else "")


def _slip(erratum: Erratum) -> list[str]:
    return [
        f'<span id="{erratum.anchor}"></span>{erratum.where}, [{_lines(erratum.passage)}]({erratum.passage.url})',
        _code(erratum.printed),
        erratum.correction,
        erratum.status,
    ]


def _numbers(values: Iterable[float]) -> str:
    return unbroken(", ".join(str(value).removesuffix(".0") for value in values))


def _code(text: str) -> str:
    return text and f"`` {' '.join(text.split())} ``"


def example_state(example):
    """The state that shows an erratum's example, even where the call is refused."""
    family, edition = find(example.op)
    options = {"cells": example.cells} if example.cells else {}
    return kinds.start(family.draft(edition, example.args), *example.shapes, dtype=example.dtype, **options)[0]
