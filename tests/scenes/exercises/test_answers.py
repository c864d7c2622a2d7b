from fractions import Fraction

import pytest

from poolscope import SpecError
from poolscope.scenes.exercises.problem import is_close, read_answer


@pytest.mark.parametrize(
    "text",
    ["3x4", "3 X 4", "(3, 4)", "3 × 4", "[3,4]", "3 4", "3 by 4", "3*4", " 3, 4. ", "torch.Size([3, 4])", "３×４"],
)
def test_a_shape_as_people_type_it(text):
    assert read_answer(text) == (3, 4)


@pytest.mark.parametrize(
    ("texts", "number"),
    [
        (["2.5", "5/2", "5 / 2", "2,5", "2.50", "+2.5"], 2.5),
        (["-3", "−3", "– 3", "-3.0", "-3.", "(-3,)"], -3),
        (["-.5", "−1/2", "-0,5", "-0,500"], -0.5),
        (["1024", "1,024", "1024 cells"], 1024),
    ],
)
def test_a_number_as_people_type_it(texts, number):
    assert [read_answer(text, single=True) for text in texts] == [(number,)] * len(texts)


def test_named_numbers_come_in_any_order():
    assert {read_answer(text, ("k", "s")) for text in ("3, 2", "k=3 s=2", "s = 2 and k = 3")} == {(3, 2)}


@pytest.mark.parametrize(
    ("text", "names", "numbers"),
    [
        ("2-5", ("first", "last"), (2, 5)),
        ("cells 2 – 5", ("first", "last"), (2, 5)),
        ("2..5", ("first", "last"), (2, 5)),
        ("W=6,H=4", ("H", "W"), (4, 6)),
        ("width 6, height 4", ("H", "W"), (4, 6)),
        ("4 rows by 6 columns", ("H", "W"), (4, 6)),
        ("W_out = 6, H_out = 4", ("H", "W"), (4, 6)),
        ("0 before, 1 after", ("before", "after"), (0, 1)),
        ("1 cell after and 0 before", ("before", "after"), (0, 1)),
        ("after: 1, before: 0", ("before", "after"), (0, 1)),
        ("6 outputs", ("W",), (6,)),
        ("out = 6", ("W",), (6,)),
        ("14/9 ≈ 1.56", (), (Fraction(14, 9),)),
        ("−5/2 = −2.5", (), (-2.5,)),
        ("3 -1", (), (3, -1)),
    ],
)
def test_an_answer_in_words(text, names, numbers):
    assert read_answer(text, names) == numbers


@pytest.mark.parametrize("text", ["14/9 = 2", "not 6", "3×4=12", "W=6, 4", "W=6, W=4"])
def test_words_that_leave_a_doubt_are_not_marked(text):
    with pytest.raises(SpecError):
        read_answer(text, ("H", "W"))


@pytest.mark.parametrize("text", ["four", "1/0", "1e999999999", "nan", "3 or 4", "2½", "<b>3</b>", "9" * 5000, "()"])
def test_what_cannot_be_read_says_how_to_write_it(text):
    with pytest.raises(SpecError, match="Write numbers like"):
        read_answer(text)


def test_two_decimals_will_do_only_where_there_are_more():
    thirds = [text for text in ("8/3", "2.67", "2.66", "2.7", "2.68") if is_close(read_answer(text), [Fraction(8, 3)])]
    assert thirds == ["8/3", "2.67", "2.66"]
    assert not is_close(read_answer("3.001"), [3])
