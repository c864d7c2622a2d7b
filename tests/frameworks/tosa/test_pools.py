import re
from ast import literal_eval
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import z3
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import poolscope as ps
from poolscope.frameworks.tosa.pools import size_formula
from support import proofs

NO_PADS = [0] * 4


def row(cells, dtype):
    return np.array(cells, dtype).reshape(1, 1, -1, 1)


def mean(x, **args):
    return ps.tosa.AVG_POOL2D(x.shape[1:3], [1, 1], NO_PADS, **args)(x).item()


@pytest.mark.parametrize("axis", "HW")
def test_the_2020_size_counts_the_windows_that_fit(axis):
    formula = size_formula(axis, exact=False)
    assert proofs.counterexample(formula, proofs.fits, proofs.undilated) is None
    assert proofs.counterexample(formula, proofs.nearly_fits, proofs.undilated) is not None


@pytest.mark.parametrize("axis", "HW")
@pytest.mark.parametrize("exists", [proofs.fits, proofs.nearly_fits])
def test_an_exact_size_counts_the_windows_whichever_way_one_would_round(axis, exists):
    exact, count = size_formula(axis, exact=True), z3.Int("count")

    def divides(it):
        top, bottom = exact.count(it)
        return [*proofs.undilated(it), top == count * bottom]

    assert proofs.counterexample(replace(exact, expression=f"floor({exact.expression})"), exists, divides) is None


@st.composite
def axes(draw):
    kernel = draw(st.integers(1, 5))
    before, after = (draw(st.integers(0, kernel - 1)) for _ in range(2))
    return draw(st.integers(max(1, kernel - before - after), 12)), kernel, draw(st.integers(1, 5)), before, after


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from([ps.tosa.MAX_POOL2D, ps.tosa.AVG_POOL2D]), axes(), axes())
def test_the_mend_in_the_refusal_is_accepted_and_keeps_the_values(family, h, w):
    sizes, kernel, stride, _, _ = zip(h, w, strict=True)
    pool, shape = family(kernel, stride, h[3:] + w[3:]), (1, *sizes, 2)
    assume(any((size + before + after - k) % s for size, k, s, before, after in (h, w)))
    with pytest.raises(ps.SpecError) as refusal:
        pool.output_shape(shape)
    assert refusal.value.cause == "divisibility"

    def advised(pattern, otherwise):
        found = re.search(pattern, refusal.value.mend)
        return literal_eval(found[1]) if found else otherwise

    mended, sliced = pool.replace(pad=advised(r"pad=(\[.*?\])", pool.pad)), advised(r"to (\(.*?\))", shape)
    assert pool.made_exact(shape) == (mended, sliced)
    x = np.random.default_rng(0).integers(-100, 0, shape).astype("int8")
    np.testing.assert_array_equal(mended(ps.tosa.SLICE([0] * 4, sliced)(x)), pool.replace(edition="2020-11")(x))


def test_resnets_pool_needs_only_other_pads():
    pool = ps.tosa.MAX_POOL2D([3, 3], [2, 2], [1] * 4)
    assert pool.made_exact((None, 112, None, 64)) == (pool.replace(pad=[1, 0, 1, 1]), (None, 112, None, 64))
    assert pool.made_exact((1, 113, 113, 64)) == (pool, (1, 113, 113, 64))


def test_the_2020_size_is_said_to_be_our_reading():
    explanation = ps.tosa.MAX_POOL2D([2, 2], [2, 2], NO_PADS, edition="2020-10").explain((1, 5, 10**12 + 1, 1))
    assert explanation.output_shape == (1, 2, 10**12 // 2, 1)
    assert "our reading" in str(explanation)


# The expected values of the next four tests are those of tosa_reference_model.


def test_an_fp16_sum_rounds_and_overflows():
    large, uneven = row([60000, 60000], "float16"), row([2048, 1, 1, 1], "float16")
    assert (mean(large, acc_type="FP16"), mean(large, acc_type="FP32"), mean(large)) == (np.inf, 60000, 60000)
    assert (mean(uneven, acc_type="FP16"), mean(uneven, acc_type="FP32")) == (512, 513)


def test_the_count_is_not_rounded_to_the_input_type():
    assert mean(row([2047] * 2049, "float16"), acc_type="FP32") == 2047


def test_the_reciprocal_can_round_a_large_sum_the_wrong_way():
    x = np.full(129 * 255, 32000, "int16")
    x[: x.size // 2] += 1
    assert round(Fraction(int(x.sum()), x.size)) == 32000
    assert mean(x.reshape(1, 129, 255, 1)) == 32001


def test_nan_mode():
    x = row([np.nan, np.nan, -1], "float32")
    pool = ps.tosa.MAX_POOL2D([1, 2], [1, 1], NO_PADS)
    np.testing.assert_equal(pool(x).ravel(), [np.nan, np.nan])
    np.testing.assert_equal(pool.replace(nan_mode="IGNORE")(x).ravel(), [np.nan, -1])


@pytest.mark.parametrize("edition", ps.tosa.AVG_POOL2D.editions)
def test_the_integer_average_takes_zero_points_rounds_halves_away_and_clips(edition):
    assert [mean(row(cells, "int8"), edition=edition) for cells in ([-1, 0], [2, 3])] == [-1, 3]
    assert mean(row([2, 3], "int8"), input_zp=3, output_zp=10, edition=edition) == 9
    assert mean(row([100, 100], "int8"), input_zp=-100, edition=edition) == 127


def test_a_sum_that_leaves_int32_is_refused():
    assert mean(np.full((1, 256, 257, 1), 32000, "int16")) == 32000
    with pytest.raises(ps.SpecError, match="unpredictable"):
        mean(np.full((1, 256, 257, 1), 32767, "int16"))


def test_only_2020_has_windows_of_padding_alone():
    args = {"kernel": [1, 1], "stride": [1, 1], "pad": [0, 0, 0, 1], "edition": "2020-11"}
    assert ps.tosa.MAX_POOL2D(**args)(row([5], "int8")).ravel().tolist() == [5, -128]
    np.testing.assert_equal(ps.tosa.AVG_POOL2D(**args)(row([5], "float32")).ravel(), [5, np.nan])
    with pytest.raises(ps.SpecError, match="divide an integer by 0"):
        ps.tosa.AVG_POOL2D(**args)(row([5], "int8"))


@pytest.mark.parametrize(
    ("args", "dtype", "cause", "words"),
    [
        ({"pad": [0, 2, 0, 0]}, None, "pad-limit", "at most 1"),
        ({"pad": [0, 0]}, None, "pad-order", "must have 4"),
        ({"kernel": [8193, 1]}, None, "kernel", "level 8K"),
        ({"stride": [1, 10**12]}, None, "stride", "level 8K"),
        ({"kernel": [5, 5]}, None, "window-too-large", "no window fits"),
        ({"input_zp": 1}, "int16", "dtype", "only for int8"),
        ({"output_zp": 128}, None, None, "-128 to 127"),
        ({"input_zp": 1, "acc_type": "FP32"}, None, "accumulator", "needs int8"),
        ({"acc_type": "FP16"}, "float32", "accumulator", 'acc_type="FP32"'),
        ({"acc_type": "FP32", "edition": "2020-10"}, None, None, "acc_type is in @1.0"),
    ],
)
def test_refusals(args, dtype, cause, words):
    with pytest.raises(ps.SpecError, match=words) as refusal:
        pool = ps.tosa.AVG_POOL2D(**{"kernel": [2, 2], "stride": [1, 1], "pad": NO_PADS, **args})
        pool.output_shape((1, 4, 4, 1), dtype=dtype)
    assert refusal.value.cause == cause


def test_a_tensor_past_the_level_gets_its_shape_and_a_note():
    pool = ps.tosa.MAX_POOL2D([1, 1], [1, 1], NO_PADS)
    assert not pool.explain((1, 2**15, 2**14, 1), dtype="int16").notes
    assert "2 GiB" in pool.explain((1, 2**15, 2**14, 1), dtype="float32").notes[0]
