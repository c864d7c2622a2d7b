import math
import random
from itertools import product

import ml_dtypes
import numpy as np
import pytest

import poolscope as ps

STEM = {"ksize": [3], "strides": [2], "padding": "CALCULATED", "pads": [1] * 6, "ceil_mode": 1}
SHAPE = (2, 5, 6, 7, 3)


def starts(size, span, stride, before, after, padding, ceil_mode):
    """Where the windows of one axis start, found by walking along it."""
    if padding == "SAME":
        inside = range(0, size, stride)
        return [start - max(0, inside[-1] + span - size) // 2 for start in inside]
    if padding == "VALID":
        before = after = 0
    room = size + after + (stride - 1 if ceil_mode else 0)
    return [start for start in range(-before, size, stride) if start + span <= room]


def plain_loop(x, ksize, strides, dilation, pads, padding, ceil_mode):
    taps = [
        [
            [cell for cell in range(start, start + k * d, d) if 0 <= cell < size]
            for start in starts(size, (k - 1) * d + 1, s, a, b, padding, ceil_mode)
        ]
        for size, k, s, d, a, b in zip(x.shape, ksize, strides, dilation, pads[::2], pads[1::2], strict=True)
    ]
    cells = [max((x[at] for at in product(*window)), default=-math.inf) for window in product(*taps)]
    return np.reshape(cells, [len(axis) for axis in taps])


def test_random_calls_match_a_plain_loop_in_both_formats():
    draw, refused = random.Random(0), 0
    for seed in range(250):
        ksize, strides, dilation = ([draw.randint(1, most) for _ in "DHW"] for most in (3, 3, 2))
        pads = [draw.randint(0, (k - 1) * d) for k, d in zip(ksize, dilation, strict=True) for _ in "ab"]
        padding = draw.choice(["SAME", "VALID", "CALCULATED", "CALCULATED"])
        args = {"ksize": ksize, "strides": strides, "dilation": dilation, "pads": pads, "padding": padding}
        args["ceil_mode"] = draw.randint(0, padding == "CALCULATED")
        x = np.random.default_rng(seed).integers(-99, 0, [draw.randint(1, 6) for _ in "DHW"]).astype("float32")
        wanted = plain_loop(x, **args)
        last, first = ps.cann.MaxPool3D(**args), ps.cann.MaxPool3D(**args, data_format="NCDHW")
        if wanted.size:
            np.testing.assert_array_equal(last(x[None, ..., None])[0, ..., 0], wanted)
            np.testing.assert_array_equal(first(x[None, None])[0, 0], wanted)
        else:
            refused += 1
            with pytest.raises(ps.SpecError, match="no window fits") as refusal:
                last(x[None, ..., None])
            assert refusal.value.cause in ("window-too-large", "dilation")
    assert 10 < refused < 125


def test_width_112_gives_57_and_112_as_printed():
    shape = (None, 16, 112, 112, 64)
    assert ps.op("cann.MaxPool3D", **STEM).output_shape(shape) == (None, 9, 57, 57, 64)
    assert ps.op("cann.MaxPool3D@as-printed", **STEM).output_shape(shape) == (None, 9, 57, 112, 64)


def test_as_printed_gives_no_values():
    with pytest.raises(ps.SpecError, match="shapes only") as refusal:
        ps.op("cann.MaxPool3D@as-printed", **STEM)(np.zeros(SHAPE, "float32"))
    assert refusal.value.cause == "misprint"


@pytest.mark.parametrize(
    ("data_format", "shape", "ksize", "wanted"),
    [
        ("NDHWC", SHAPE, [2], (2, 4, 5, 6, 3)),
        ("NDHWC", SHAPE, [1, 2, 3], (2, 5, 5, 5, 3)),
        ("NDHWC", SHAPE, [1, 1, 2, 3, 1], (2, 5, 5, 5, 3)),
        ("NCDHW", (2, 3, 5, 6, 7), [1, 2, 3], (2, 3, 5, 5, 5)),
        ("NCDHW", (2, 3, 5, 6, 7), [1, 1, 1, 2, 3], (2, 3, 5, 5, 5)),
    ],
)
def test_lists_of_one_three_and_five(data_format, shape, ksize, wanted):
    assert ps.cann.MaxPool3D(ksize, [1], "VALID", data_format=data_format).output_shape(shape) == wanted


def test_what_the_code_never_reads_is_not_checked():
    pool = ps.cann.MaxPool3D([2], [1], "VALID", pads=[9], dilation=[0, 1, 1, 1, 7])
    assert pool.output_shape(SHAPE) == (2, 4, 5, 6, 3)


def test_nan_wins_and_an_empty_window_is_minus_infinity():
    row = np.array([1, np.nan, 2, 3], "float32").reshape(1, 1, 1, 4, 1)
    np.testing.assert_array_equal(ps.cann.MaxPool3D([1, 1, 2], [1], "VALID")(row).ravel(), [np.nan, np.nan, 3])
    straddling = ps.cann.MaxPool3D([1, 1, 2], [1], "CALCULATED", pads=[0, 0, 0, 0, 1, 1], dilation=[1, 1, 2])
    assert straddling(row[:, :, :, :1]).item() == -math.inf


def test_only_an_empty_input_gives_an_empty_output():
    assert ps.cann.MaxPool3D([2], [2], "SAME")(np.zeros((1, 0, 4, 4, 1), "float32")).shape == (1, 0, 2, 2, 1)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, ml_dtypes.bfloat16])
def test_the_type_is_kept(dtype):
    assert ps.op("cann.MaxPool3D@ascend-950", **STEM)(np.ones(SHAPE, dtype)).dtype == dtype


def test_atlas_limits_are_inclusive():
    pool = ps.op("cann.MaxPool3D@atlas-a2", ksize=[3, 5, 17], strides=[63], padding="SAME")
    assert pool.output_shape(SHAPE) == (2, 1, 1, 1, 3)


@pytest.mark.parametrize(
    ("changes", "dtype", "words"),
    [
        ({"ksize": [3, 3]}, None, "must have 1, 3 or 5"),
        ({"ksize": 3}, None, "must be a list"),
        ({"ksize": [0, 3, 3]}, None, "at least 1"),
        ({"ksize": [1, 3, 3, 3, 3]}, None, "1 on N and C"),
        ({"strides": [2, 1, 1, 1, 1]}, None, "1 on N and C"),
        ({"dilation": [1, 0, 1]}, None, "at least 1"),
        ({"pads": [1, 1, 1]}, None, "must have 6"),
        ({"pads": [0, 0, 0, 0, 0, -1]}, None, "at least 0"),
        ({"pads": [0, 0, 0, 0, 0, 3]}, None, "smaller than the window's span"),
        ({"padding": "SAME"}, None, "only with"),
        ({"padding": "same"}, None, "Did you mean SAME"),
        ({"ceil_mode": 2}, None, "0 or 1"),
        ({"data_format": "ND"}, None, "'NDHWC' or 'NCDHW'"),
        ({}, "float64", "but the input is float64"),
        ({"edition": "atlas-a2"}, "bfloat16", "@ascend-950"),
        ({"edition": "atlas-a2", "ksize": [4, 8, 8]}, None, "256 taps"),
        ({"edition": "atlas-a2", "strides": [1, 64, 1]}, None, "past 63"),
    ],
)
def test_refusals(changes, dtype, words):
    with pytest.raises(ps.SpecError, match=words):
        ps.cann.MaxPool3D(**STEM | changes).output_shape(SHAPE, dtype=dtype)


# MaxPoolV3 and AvgPool3D.


def test_the_two_dimensional_maximum_matches_the_plain_loop():
    draw, answered = random.Random(1), 0
    for seed in range(150):
        ksize, strides = ([draw.randint(1, 3) for _ in "HW"] for _ in "ks")
        pads, padding = [draw.randrange(k) for k in ksize for _ in "ab"], draw.choice(["SAME", "VALID", "CALCULATED"])
        ceil_mode = padding == "CALCULATED" and draw.random() < 0.7
        x = np.random.default_rng(seed).integers(-99, 0, [draw.randint(1, 6) for _ in "HW"], "int8")
        wanted = plain_loop(x, ksize, strides, [1, 1], pads, padding, ceil_mode)
        first = ps.cann.MaxPoolV3([1, 1, *ksize], [1, 1, *strides], padding, pads, ceil_mode=ceil_mode)
        last = first.replace(ksize=[1, *ksize, 1], strides=[1, *strides, 1], data_format="NHWC")
        assert first.replace(global_pooling=True)(x[None, None]).tolist() == [[[[x.max()]]]]
        if wanted.size:
            answered += 1
            assert (
                first(x[None, None])[0, 0].tolist() == last(x[None, ..., None])[0, ..., 0].tolist() == wanted.tolist()
            )
        else:
            with pytest.raises(ps.SpecError, match="no window fits"):
                first(x[None, None])
    assert 100 < answered < 150


def test_the_average_matches_a_plain_loop():
    draw = random.Random(2)
    for seed in range(150):
        ksize, strides = ([draw.randint(1, 3) for _ in "DHW"] for _ in "ks")
        given = draw.choice(
            [
                [draw.randrange(min(ksize))],
                *([draw.randrange(k) for k in ksize for _ in sides] for sides in ("a", "ab")),
            ]
        )
        pads = np.repeat(given, 6 // len(given)).tolist()
        ceil_mode, counts_pads, divisor = draw.random() < 0.5, draw.random() < 0.5, draw.choice([0, 0, 0, 5])
        x = np.random.default_rng(seed).normal(size=[draw.randint(3, 6) for _ in "DHW"]).astype("float32")
        windows = [
            [range(start, min(start + k, size + b)) for start in starts(size, k, s, a, b, "CALCULATED", ceil_mode)]
            for size, k, s, a, b in zip(x.shape, ksize, strides, pads[::2], pads[1::2], strict=True)
        ]
        wanted = []
        for window in product(*windows):
            cells = x[tuple(slice(max(0, taps.start), taps.stop) for taps in window)]
            wanted.append(cells.sum() / (divisor or (math.prod(map(len, window)) if counts_pads else cells.size)))
        y = ps.cann.AvgPool3D(ksize, strides, given, ceil_mode, counts_pads, divisor)(x[None, ..., None])
        np.testing.assert_allclose(y[0, ..., 0], np.reshape(wanted, list(map(len, windows))), atol=1e-6)


def test_the_siblings_repeat_the_misprint():
    maximum = ps.cann.MaxPoolV3([1, 1, 3, 3], [1, 1, 2, 2], pads=[1] * 4, ceil_mode=True)
    mean = ps.cann.AvgPool3D([1, 3, 3], [1, 2, 2], [0, 1, 1], True, data_format="NCDHW")
    for op, start in ((maximum, (1, 8)), (mean, (1, 8, 4))):
        assert op.output_shape((*start, 112, 112)) == (*start, 57, 57)
        assert op.replace(edition="as-printed").output_shape((*start, 112, 112)) == (*start, 57, 112)
        assert ps.diagnose(op, (*start, 112, 112), seen=(*start, 57, 112)).causes[0] == "misprint"


@pytest.mark.parametrize(
    ("name", "args", "words"),
    [
        ("MaxPoolV3", ([2, 2], [2, 2]), "must have 4"),
        ("MaxPoolV3", ([1, 2, 2, 1], [1] * 4), "read as NCHW"),
        ("MaxPoolV3", ([1] * 4, [1] * 4, "SAME", [0] * 4, "NCHW", False, True), "Set ceil_mode=False"),
        ("MaxPoolV3@atlas-a2", ([1, 1, 16, 16], [1] * 4), "256 taps"),
        ("AvgPool3D", ([2], [2], [2]), "smaller than"),
        ("AvgPool3D", ([2], [2], [0, 0]), "length 2"),
        ("AvgPool3D@atlas-a2", ([2], [64], [0]), "past 63"),
        ("AvgPool3D@atlas-a2", ([2], [2], [0], False, True, 0, "NCDHW"), "NDHWC only"),
    ],
)
def test_what_the_siblings_refuse(name, args, words):
    family, _, edition = name.partition("@")
    with pytest.raises(ps.SpecError, match=words):
        getattr(ps.cann, family)(*args, edition=edition)


def test_an_axis_with_one_padded_window_gets_a_note():
    op = ps.cann.AvgPool3D([3], [3], [1])
    assert "one window" in str(op.explain((1, 2, 9, 9, 1))) and "one window" not in str(op.explain((1, 9, 9, 9, 1)))


@pytest.mark.parametrize(
    ("layer", "dtype", "family"),
    [
        ("MaxPool2d(3, 2, 1, ceil_mode=True)", "float32", "MaxPool3D"),
        ("MaxPool2d(3, 2, 1)", "uint8", "MaxPoolV3"),
        ("AdaptiveMaxPool2d(1)", "float32", "MaxPoolV3"),
        ("AvgPool2d(3, 2, 1, count_include_pad=False)", "float32", "AvgPool3D"),
    ],
)
def test_which_pool_a_port_is_written_as(layer, dtype, family):
    ported = ps.port(layer, "cann", (1, 1, 8, 8), dtype=dtype)
    assert ported.ok and ps.parse(ported.code).family == f"cann.{family}"
    for other in ported.code.split("With no axis D, it is ")[1:] * (family == "MaxPool3D"):
        assert ps.compare(layer, other, (1, 1, 8, 8)).ok
    assert ("With no axis D" in ported.code) == (family == "MaxPool3D")
