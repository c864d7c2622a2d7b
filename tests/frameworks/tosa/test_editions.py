"""The ranks here are read from the specification at each commit, apart from the table that poolscope runs on."""

import numpy as np
import pytest

import poolscope as ps
from poolscope.frameworks.tosa.editions import AFTER, BEFORE, TABLE
from poolscope.frameworks.tosa.samples import sample

RANKS = range(8)
TO_4, ANY, ONLY_4, FROM_0, FROM_1 = range(1, 5), RANKS, [4], range(7), range(1, 7)
REDUCTIONS = "REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT REDUCE_SUM"
ACCEPTED = {
    "MAX_POOL2D AVG_POOL2D": (ONLY_4, ONLY_4, ONLY_4),
    "CLAMP SIGMOID TANH": (TO_4, TO_4, FROM_0),
    "RELUN": (ANY, TO_4, []),
    "EQUAL GREATER GREATER_EQUAL RESHAPE": (TO_4, ANY, FROM_0),
    f"{REDUCTIONS} CONCAT REVERSE SLICE TILE TRANSPOSE": (TO_4, TO_4, FROM_1),
    "PAD": (ANY, ANY, FROM_1),
}
HISTORY = {name: ranks for names, ranks in ACCEPTED.items() for name in names.split()}
RANK_5 = (2, 1, 3, 2, 2)


def accepts(name, edition, rank):
    op, shapes = sample(name, edition, rank)
    try:
        op.replace().output_shape(*shapes)
    except ps.SpecError:
        return False
    return True


@pytest.mark.parametrize("name", [it.__name__ for it in ps.tosa.FRAMEWORK.operators.values()])
def test_the_ranks_of_each_edition(name):
    for edition, wanted in zip(("2020-10", "2020-11", "1.0"), HISTORY[name], strict=True):
        assert [rank for rank in RANKS if accepts(name, edition, rank)] == list(wanted), edition


def test_five_operators_changed_and_thirteen_were_reworded():
    changed = {name for name, rules in TABLE.items() if rules[BEFORE].ranks != rules[AFTER].ranks}
    assert changed == {"RELUN", "EQUAL", "GREATER", "GREATER_EQUAL", "RESHAPE"}
    reworded = {name for name, rules in TABLE.items() if rules[AFTER].reworded}
    assert reworded == {*REDUCTIONS.split(), "CLAMP", "SIGMOID", "TANH", "CONCAT", "SLICE", "TILE", "TRANSPOSE"}


def test_a_refused_rank_names_its_edition_and_those_that_would_accept():
    assert ps.op("tosa.RELUN@2020-10", max_val=6).output_shape(RANK_5) == RANK_5
    with pytest.raises(ps.SpecError, match=r"RELUN@2020-11 takes rank 1 to 4.*\. @2020-10 would accept it"):
        ps.op("tosa.RELUN@2020-11", max_val=6).output_shape(RANK_5)
    assert ps.op("tosa.EQUAL@2020-11").output_shape(RANK_5, RANK_5) == RANK_5
    with pytest.raises(ps.SpecError, match=r"EQUAL@2020-10 takes rank 1 to 4.*\. @2020-11 and @1.0 would accept it"):
        ps.op("tosa.EQUAL@2020-10").output_shape(RANK_5, RANK_5)
    with pytest.raises(ps.SpecError, match="No edition would accept it"):
        ps.tosa.TANH().output_shape([1] * 7)


def test_relun_at_1_0_says_what_replaced_it():
    with pytest.raises(ps.SpecError, match=r"Use CLAMP with min_val=0.*It is in @2020-10 and @2020-11"):
        ps.tosa.RELUN(6)


def test_only_the_2020_tile_takes_both_spellings():
    for spelling in ("multiples", "multiplies"):
        assert ps.op("tosa.TILE@2020-10", **{spelling: [2]}).output_shape((3,)) == (6,)
    with pytest.raises(ps.SpecError, match="This edition takes multiples"):
        ps.tosa.TILE(multiplies=[2])
    with pytest.raises(ps.SpecError, match="Give it once"):
        ps.tosa.TILE([2], [2], edition="2020-11")


def test_only_the_2020_reshape_works_out_a_size():
    assert ps.op("tosa.RESHAPE@2020-11", new_shape=[-1, 2]).output_shape((2, 3)) == (3, 2)
    with pytest.raises(ps.SpecError, match="@2020-10 and @2020-11 take a -1"):
        ps.tosa.RESHAPE([-1, 2])


def test_the_2020_pad_fills_with_the_zero_point():
    pad = ps.op("tosa.PAD@2020-11", padding=[[1, 0]], input1_zp=-7)
    assert pad(np.array([3], "int8")).tolist() == [-7, 3]
    with pytest.raises(ps.SpecError, match="only for int8"):
        pad.output_shape((1,), dtype="int16")
