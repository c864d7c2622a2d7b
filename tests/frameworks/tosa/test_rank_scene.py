import re
from itertools import product

import pytest

import poolscope as ps
from poolscope import scenes
from poolscope.drawing.scene import Pictures, Style
from poolscope.errors import SpecError
from poolscope.frameworks.tosa.editions import SUMMARIES, TABLE
from poolscope.frameworks.tosa.samples import sample


def grid(edition):
    """Each group's cells, by its caption."""
    scene = scenes.draw({"kind": "tosa-ranks", "edition": edition})
    (block,) = (block for block in scene.blocks if isinstance(block, Pictures))
    return {it.caption: [cell for row in it.grids[0].rows for cell in row] for it in block.pictures}


def test_only_five_operators_are_marked_as_changed():
    groups = grid("2020-11")
    assert list(groups) == ["5 changed", "13 reworded", "4 left alone"]
    marked = {cell.key for cells in groups.values() for cell in cells if cell.marked}
    changed = ("RELUN", "EQUAL", "GREATER", "GREATER_EQUAL", "RESHAPE")
    assert marked == {f"{name}-{rank}" for name in changed for rank in (0, 5, 6, 7)}


@pytest.mark.parametrize("edition", ["2020-10", "2020-11", "1.0"])
def test_choosing_a_cell_gives_the_verdict_that_it_shows(edition):
    for cell in grid(edition)["5 changed"][::3] + grid(edition)["4 left alone"][::4]:
        change = {"id": cell.choose.id, "value": cell.choose.value}
        reply = scenes.answer({"kind": "tosa-ranks", "edition": edition}, [change])
        assert ("accepts" if cell.style is Style.YES else "refuses") in reply["status"], cell.key


def test_it_opens_by_name():
    scene = ps.explore("tosa-ranks", op="EQUAL", edition="2020-10").scene
    assert scene["status"] == "tosa.EQUAL@2020-10 refuses rank 5."
    assert "@2020-11 and @1.0 would accept it" in scene["html"]


@pytest.mark.parametrize("value", [{"rank": 10**12}, {"op": "ADD"}, {"rank": "5"}, {"kind": "pool"}, 5])
def test_a_bad_choice_is_refused(value):
    with pytest.raises(ps.SpecError):
        scenes.answer({"kind": "tosa-ranks"}, [{"id": "cell", "value": value}])


def test_an_edition_that_would_accept_a_call_does():
    def advice(name, edition, rank):
        op, shapes = sample(name, edition, rank)
        try:
            op.check_arguments()
            op.output_shape(*shapes)
        except SpecError as refusal:
            return refusal.mend
        return None

    promises = 0
    for name, edition, rank in product(TABLE, SUMMARIES, range(8)):
        if promise := re.search(r"(@\S+( and @\S+)?) would accept it", advice(name, edition, rank) or ""):
            promises += 1
            for other in re.findall(r"@(\S+)", promise[1]):
                assert advice(name, other, rank) is None, (name, edition, rank, other)
    assert promises
