"""An error in someone's document, as data: its page and its test both read this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

from poolscope.geometry.formula import Arithmetic, Formula


class Fault(StrEnum):
    """In the order in which a page lists them."""

    WRONG = "wrong result"
    CONTRADICTION = "contradiction"
    OMISSION = "omission"
    AMBIGUITY = "ambiguity"
    SLIP = "spelling or naming"


class Known(StrEnum):
    RUN = "run against the real thing"
    PROVED = "proved"
    READ = "only read"


@dataclass(frozen=True)
class Document:
    """A file on GitHub, at a revision that cannot change."""

    repository: str
    commit: str
    path: str
    package: str = ""
    """The release in which the file was read, where the repository was not opened. The release names the commit."""

    def at(self, first: int, last: int | None = None) -> "Passage":
        return Passage(self, first, last or first)


class Passage(NamedTuple):
    document: Document
    first: int
    last: int

    @property
    def url(self) -> str:
        it, lines = self.document, f"L{self.first}" + f"-L{self.last}" * (self.last > self.first)
        # A page of Markdown or the like shows its lines only when it is asked for plain.
        return f"https://github.com/{it.repository}/blob/{it.commit}/{it.path}?plain=1#{lines}"


@dataclass(frozen=True)
class Sizes:
    """What a printed formula for the size gives."""

    formula: Formula
    words: str
    """With `{}` for the size on each spatial axis in turn, or `{width}` for that on the last."""
    arithmetic: Arithmetic = field(default_factory=Arithmetic)


@dataclass(frozen=True)
class Values:
    """What a printed formula for a window's value gives, along one row of cells with no padding before it."""

    formula: Callable[[Sequence[float], int], float]
    """Of the cells that stand side by side from the window's start, and of the kernel's size."""


Reading = Sizes | Values | str


@dataclass(frozen=True)
class Example:
    """The smallest call that shows the error. It opens in the explorer, and a test holds it to its answer."""

    op: str
    args: Mapping[str, Any]
    shapes: tuple[tuple[int, ...], ...]
    text_gives: Reading
    """What the document, taken at its word, gives: in words only where it prints no formula for that."""
    output_shape: tuple[int, ...] | None
    """The right shape; `None` where the call is refused."""
    cells: tuple[float, ...] = ()
    """The first input in row-major order, where values matter. A second input holds 1, 2, 3 and so on."""
    values: tuple[float, ...] = ()
    """The right output for those cells."""
    dtype: str = "float32"


def row(
    op: str, cells: Sequence[float], text_gives: Reading, values: Sequence[float], layout: str = "NCW", **args: Any
) -> Example:
    """One row of cells, pooled along W alone. With no values, the call is refused."""
    shape, output = (tuple(len(it) if axis == "W" else 1 for axis in layout) for it in (cells, values))
    return Example(op, args, (shape,), text_gives, output if values else None, tuple(cells), tuple(values))


@dataclass(frozen=True)
class Erratum:
    fault: Fault
    title: str
    where: str
    printed: str
    """The few words that are corrected, with " ... " for a gap; empty for most omissions."""
    correction: str
    evidence: str
    example: Example | None = None
    formulas: tuple[Formula, Formula] | None = None
    """As printed, and as corrected."""
    known: tuple[Known, ...] = ()
    status: str = ""
    """Whether its authors have fixed it, and where."""
    anchor: str = ""
    """Its address on the page. It never changes."""
    passage: Passage | None = None
    """The lines that hold the printed words, or where the missing ones belong."""


wrong = partial(Erratum, Fault.WRONG)
contradiction = partial(Erratum, Fault.CONTRADICTION)
ambiguity = partial(Erratum, Fault.AMBIGUITY)


def omission(title: str, where: str, *rest: Any, printed: str = "", **named: Any) -> Erratum:
    return Erratum(Fault.OMISSION, title, where, printed, *rest, **named)


def slip(where: str, printed: str, correction: str, status: str = "") -> Erratum:
    return Erratum(Fault.SLIP, correction, where, printed, correction, "", known=(Known.READ,), status=status)


def listed(
    by_anchor: Mapping[str, Erratum], passages: Mapping[str, Passage], known: tuple[Known, ...], status: str = ""
) -> tuple[Erratum, ...]:
    """A document's errata. `known` and `status` hold for each that does not give its own."""
    return tuple(
        replace(it, anchor=anchor, passage=passages[anchor], known=it.known or known, status=it.status or status)
        for anchor, it in by_anchor.items()
    )
