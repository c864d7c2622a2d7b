"""The rank grid: which ranks each operator takes in an edition, and what changed."""

from collections.abc import Iterator, Mapping
from typing import Any

from poolscope.drawing.scene import (
    Actions,
    Block,
    Cell,
    Change,
    Control,
    Grid,
    Picture,
    Pictures,
    Point,
    Prose,
    Scene,
    State,
    Status,
    Style,
    Verdict,
    opening,
)
from poolscope.drawing.states import operator_fields, refuse_unknown
from poolscope.errors import SpecError, listing, quote, suggestion
from poolscope.frameworks.tosa.editions import AFTER, BEFORE, CURRENT, SUMMARIES, TABLE, Rules
from poolscope.frameworks.tosa.samples import sample
from poolscope.frameworks.tosa.scenes.shapes import pool_state
from poolscope.ops.pool import Pool

DEFAULT = {"edition": AFTER, "op": "RELUN", "rank": 5}

RANKS = range(8)
_EDITIONS = {BEFORE: f"{BEFORE}, before", AFTER: f"{AFTER}, after", CURRENT: f"{CURRENT}, today"}
_MARKS = {
    BEFORE: (AFTER, "about to change"),
    AFTER: (BEFORE, f"changed since {BEFORE}"),
    CURRENT: (AFTER, f"changed since {AFTER}"),
}
"""For each edition, the one that it is compared with, and what a difference is called."""


def change(state: State, id: str, value: Any) -> State:
    fields = value if id == "cell" and isinstance(value, Mapping) else {id: value}
    refuse_unknown(fields, DEFAULT)
    return {**state, **fields}


def draw(state: State, given: None) -> Scene:
    for field, known in (("edition", SUMMARIES), ("op", TABLE)):
        if state[field] not in known:
            raise SpecError(f"The rank grid has no {field} {quote(state[field])}.", suggestion(state[field], known))
    if state["rank"] not in RANKS:
        raise SpecError(f"The rank grid has no rank {quote(state['rank'])}.", f"Use 0 to {RANKS[-1]}.")
    edition = state["edition"]
    pictures = [_picture(fate, edition) for fate in ("changed", "reworded", "left alone")]
    about = f"{SUMMARIES[edition]} The columns are ranks, and the groups are what the 2020 change did."
    chosen = _chosen(state["op"], edition, state["rank"])
    return Scene(
        "TOSA's rank limits",
        [Prose(about, quiet=True), Pictures(pictures, marked=_MARKS[edition][1]), *chosen],
        selectors=[Control("edition", "edition", "select", edition, options=_EDITIONS)],
        points={_key(name, rank): _point(name, edition, rank) for name in TABLE for rank in RANKS},
    )


def _fate(history: Mapping[str, Rules]) -> str:
    """What the change of November 2020 did to an operator's rank limit."""
    if history[BEFORE].ranks != history[AFTER].ranks:
        return "changed"
    return "reworded" if history[AFTER].reworded else "left alone"


def _key(name: str, rank: int) -> str:
    return f"{name}-{rank}"


def _rule(name: str, edition: str) -> str:
    rules = TABLE[name][edition]
    return f"{name} is gone" if rules.replaced_by else f"{name} takes {rules.rank_rule}"


def _picture(fate: str, edition: str) -> Picture:
    names = [name for name, history in TABLE.items() if _fate(history) == fate]
    # Labels of one length keep the columns of every grid in line.
    labels = [name.rjust(max(map(len, TABLE))) for name in names]
    rows = [[_cell(name, edition, rank) for rank in RANKS] for name in names]
    grid = Grid(rows, row_labels=labels, column_labels=[str(rank) for rank in RANKS], cell_width=24, cell_height=24)
    return Picture(f"{len(names)} {fate}", [grid], f"{'; '.join(_rule(name, edition) for name in names)}.")


def _cell(name: str, edition: str, rank: int) -> Cell:
    takes, took = (TABLE[name][it].takes_rank(rank) for it in (edition, _MARKS[edition][0]))
    text, style = ("✓", Style.YES) if takes else ("×", Style.NO)
    return Cell(text, style, _key(name, rank), takes != took, choose=Change("cell", {"op": name, "rank": rank}))


def _point(name: str, edition: str, rank: int) -> Point:
    verdict = "accepted" if TABLE[name][edition].takes_rank(rank) else "refused"
    return Point(f"At {edition}, {_rule(name, edition)}, so rank {rank} is {verdict}.", results=[_key(name, rank)])


def _chosen(name: str, edition: str, rank: int) -> Iterator[Block]:
    """What really happens to a call of this rank."""
    op, shapes = sample(name, edition, rank)
    try:
        op.check_arguments()
        gives = f"On {listing(shapes, 'and')} it gives {op.output_shape(*shapes)}."
        accepted, verdict = True, Verdict(f"{op.name} takes {op.rules.rank_rule}.", "good", gives)
    except SpecError as refusal:
        accepted, verdict = False, Verdict(refusal.problem, "bad", refusal.mend)
    yield verdict
    mapped = {"kind": "tosa-shapes", **operator_fields(op), "shapes": [list(shape) for shape in shapes]}
    if accepted or not isinstance(op, Pool):
        state = pool_state(op, shapes[0]) if isinstance(op, Pool) else mapped
        yield Actions({f"Explore {name} at rank {rank}": opening(state)})
    yield Status(f"{op.name} {'accepts' if accepted else 'refuses'} rank {rank}.")
