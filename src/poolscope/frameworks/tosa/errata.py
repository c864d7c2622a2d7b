"""Errors in the TOSA specification, each read in arm/tosa-specification. Hashes are that repository's commits."""

from functools import partial

from poolscope.frameworks.errata import (
    Document,
    Example,
    Known,
    Values,
    contradiction,
    listed,
    omission,
    row,
    slip,
    wrong,
)

_BY_THE_CHANGE = "Fixed by the change, d77db2a."
_OPEN = "Still in 1.0, and on the main branch at cd5acdd. Our finding: its authors have not confirmed it."
_STILL = "Still in 1.0; our finding."
_NO_2020_CODE = "No implementation of the 2020 text was run."
_RANK_5 = (2, 1, 2, 2, 3)
_row = partial(row, layout="NHWC", kernel=[1, 2], stride=[1, 1], pad=[0] * 4)


def _left(*commits: str) -> str:
    return f"Left by the change; fixed in {' and '.join(commits)}."


_tosa = partial(Document, "arm/tosa-specification")
_before = partial(_tosa, "57e79c0cf2b37d37c4895ee08fd7c2534ae44cad")
_after = partial(_tosa, "d77db2a476454eb549512a7097813cb4a5b352b1")
_released = partial(_tosa, "99c932000e54f0eb68e03129752a11e300e07695")
_ACTIVATIONS, _COMPARISONS, _LAYOUT, _POOLS = (
    f"chapters/{name}.adoc" for name in ("activation_funcs", "comparison", "data_layout", "tensor_ops")
)


def _code(name: str) -> Document:
    return _released(f"pseudocode/{name}.tosac")


_LINES = {
    "comparison-type": _before(_COMPARISONS).at(23),
    "comparison-rank": _before(_COMPARISONS).at(21),
    "reshape-rank": _before(_LAYOUT).at(102, 109),
    "relun-rank": _before(_ACTIVATIONS).at(56),
    "input-zero-comparison": _before(_COMPARISONS).at(22),
    "dims": _before(_ACTIVATIONS).at(21),
    "average-stores-sum": _after(_POOLS).at(106, 112),
    "maximum-pads-with-zero": _after(_POOLS).at(443),
    "maximum-in-int32": _after(_POOLS).at(437),
    "comparison-in-int32": _after(_COMPARISONS).at(33, 34),
    "concat-size": _after(_LAYOUT).at(23),
    "pool-size": _after(_POOLS).at(420, 424),
    "concat-checks": _after(_LAYOUT).at(20, 37),
    "as-1": _after(_LAYOUT).at(110),
    "input-zero": _after(_LAYOUT).at(184, 185),
    "multiplies": _after(_LAYOUT).at(225),
    "reverse-dims": _after(_LAYOUT).at(145),
    "shape-argument": _after(_LAYOUT).at(102),
    "slice-axis": _after(_LAYOUT).at(177),
    "perm": _after(_LAYOUT).at(277, 278),
    "input-in-code": _after(_LAYOUT).at(198),
    "capital-input": _after(_ACTIVATIONS).at(21),
    "relun-type": _after(_ACTIVATIONS).at(58),
    "sigmoid-bar": _after(_ACTIVATIONS).at(92),
    "pool-names": _after(_POOLS).at(101, 112),
    "add-32": _after(_POOLS).at(102),
    "output-min": _after(_POOLS).at(110),
    "pad-end": _code("operators/PAD").at(21),
    "reduce-axis-one": _code("operators/REDUCE_SUM").at(12),
    "average-count-type": _code("operators/AVG_POOL2D").at(41),
    "transpose-perms": _code("operators/TRANSPOSE").at(14),
    "table-type": _code("operators/tables/SIGMOID").at(10),
    "average-weights": _released(_POOLS).at(52),
    "reduce-other-sizes": _code("operators/REDUCE_SUM").at(10, 11),
    "concat-other-sizes": _code("operators/CONCAT").at(20, 32),
    "flatten": _code("library/flatten").at(13),
    "parameterized": _released(_ACTIVATIONS).at(125),
    "kernel-size": _released(_POOLS).at(42),
}

_FIXED = {
    "comparison-type": contradiction(
        "A comparison's output has the inputs' type",
        "EQUAL, GREATER and GREATER_EQUAL: the output's row in the table of arguments",
        "of same type, as the input tensors",
        "The output is `bool`, as the table of types below it says.",
        "The two tables disagree, and the pseudo-code stores a truth value.",
        Example("tosa.GREATER@2020-10", {}, ((1,), (1,)), "a float32", (1,), (2,), (True,)),
    ),
    "comparison-rank": contradiction(
        "Comparisons stop at rank 4",
        "EQUAL, GREATER and GREATER_EQUAL: the first input",
        "from 1 to 4 dims",
        "Any rank, like the other elementwise operators. `@2020-10` keeps the limit, and `@2020-11` lifts it.",
        "The commit's message gives this as its reason.",
        Example("tosa.EQUAL@2020-11", {}, (_RANK_5, _RANK_5), "a refusal, before the change", _RANK_5),
    ),
    "reshape-rank": contradiction(
        "RESHAPE has two rank limits",
        "RESHAPE: its table, against its opening sentences",
        "from 1 to 4 dims",
        "Any rank, as those sentences say. `@2020-10` follows the table, which is our judgement.",
        "Both statements stand in the same section.",
        Example("tosa.RESHAPE@2020-11", {"new_shape": [4, 6]}, (_RANK_5,), "a refusal, before the change", (4, 6)),
    ),
    "relun-rank": omission(
        "RELUN has no rank limit",
        "RELUN: its input",
        "Rank 1 to 4, like the other three activations.",
        "This is the one limit that the change made narrower.",
        Example("tosa.RELUN@2020-11", {"max_val": 6}, (_RANK_5,), "accepted, before the change", None),
    ),
    "input-zero-comparison": slip("Comparisons", "same rank as Input 0", "`input1`"),
    "dims": slip("Thirteen operators", "from 1 to 4 dims", "rank 1 to 4"),
}
FIXED_BY_THE_CHANGE = listed(_FIXED, _LINES, (Known.READ,), _BY_THE_CHANGE)

_LEFT = {
    "average-stores-sum": wrong(
        "The float average stores the sum",
        "AVG_POOL2D: the pseudo-code for floats",
        "value = value / (float)count",
        "Divide `acc`. As printed, the last cell read is divided and thrown away, and the whole sum is stored.",
        _NO_2020_CODE,
        _row("tosa.AVG_POOL2D@2020-11", (1, 3), Values(lambda cells, _: sum(cells)), (2,)),
        status=_left("1e9ba65"),
    ),
    "maximum-pads-with-zero": wrong(
        "Padding beats negative cells in a maximum",
        "MAX_POOL2D: the read in its pseudo-code",
        "[n,y,x,c], pad)",
        "Skip the padding. As printed, `pad` is passed where the zero point belongs. Moved to its own place, it makes "
        "padding read as 0.",
        _NO_2020_CODE,
        _row("tosa.MAX_POOL2D@2020-11", (-3,), "0, once `pad` is in its own place", (-3,), pad=[0, 0, 0, 1]),
        status=_left("32de391"),
    ),
    "maximum-in-int32": wrong(
        "A float maximum is kept in an integer",
        "MAX_POOL2D: the accumulator in its pseudo-code",
        "int32_t acc",
        "`in_t`, the input's type.",
        _NO_2020_CODE,
        _row("tosa.MAX_POOL2D@2020-11", (0.25, 0.75), Values(lambda cells, _: int(max(cells))), (0.75,)),
        status=_left("9424cc4"),
    ),
    "comparison-in-int32": wrong(
        "Floats are compared as integers",
        "EQUAL, GREATER and GREATER_EQUAL: the pseudo-code",
        "int32_t value1",
        "`in_t`, for both values. As printed, their fractions are lost.",
        _NO_2020_CODE,
        Example("tosa.EQUAL@2020-11", {}, ((1,), (1,)), "true, since 1.5 is read as 1", (1,), (1.5,), (False,)),
        status=_left("82f19e2"),
    ),
    "concat-size": wrong(
        "CONCAT's output has the input's size",
        "CONCAT: the output's row in the table of arguments",
        "of same type, size as the input",
        "The sizes add along `axis`.",
        "The pseudo-code goes on to read the second input past the end of the first.",
        Example("tosa.CONCAT@2020-11", {"axis": 0}, ((1,), (1,)), "the shape `(1,)`", (2,)),
        status=_left("54ff87d"),
    ),
    "pool-size": omission(
        "The pools have no output size",
        "MAX_POOL2D and AVG_POOL2D, whose tables give the input and the output one shape",
        "Round down. That is our reading: it is the largest size that the text's asserts allow.",
        "z3 proves that it counts exactly the windows that stay inside the padded input.",
        _row(
            "tosa.MAX_POOL2D@2020-11", (1, 2, 3), "width 3 by the table, which the asserts refuse", (2,), stride=[1, 2]
        ),
        known=(Known.PROVED,),
        status=f"{_left('7c2cdbc')} That commit rounds down too; a6ac716 later refused any remainder.",
    ),
    "concat-checks": omission(
        "CONCAT checks neither its axis nor the other sizes",
        "CONCAT",
        "`axis` must be below the rank, and the inputs must agree on every other axis.",
        _NO_2020_CODE,
        Example("tosa.CONCAT@2020-11", {"axis": 0}, ((1, 2), (1, 3)), "no rule against it", None),
        status=_left("67ed038", "7c5f532"),
    ),
    "as-1": slip("RESHAPE", "given as-1", "given as -1", _left("173fc16")),
    "input-zero": slip("SLICE, TILE", "input 0", "`input1`", _left("646ef42")),
    "multiplies": slip("TILE", "multiplies", "`multiples`", f"{_left('d8f725c')} Back in 58098a7, until 6577bcd."),
    "reverse-dims": slip("REVERSE", "from 1 to 4 dims", "rank 1 to 4", _left("8783adb")),
    "shape-argument": slip("RESHAPE", "the shape argument", "`new_shape`", _left("830b43b")),
    "slice-axis": slip("SLICE", "on the given axis", "It has no axis.", _left("1cf84e9")),
    "perm": slip("TRANSPOSE", "perm[i]", "`perms[i]`", _left("c1e39d5", "32c91b0")),
    "input-in-code": slip("RESHAPE, SLICE, TILE, TRANSPOSE", "input", "`input1`", _left("580fdd1")),
    "capital-input": slip("Activations", "Input", "`input`, as in the code", _left("58098a7")),
    "relun-type": slip("RELUN", "out_t", "`in_t`", _left("1e9ba65")),
    "sigmoid-bar": slip("SIGMOID", "(int x) {", "No vertical bar after it.", _left("cb6c6b3")),
    "pool-names": slip("Both pools", "IC ... OC ... oc", "`C` and `c`", _left("8f57f9e")),
    "add-32": slip("AVG_POOL2D", "apply_add<32>", "`acc_t`", _left("9424cc4")),
    "output-min": slip("AVG_POOL2D", "output_min, output_max", "the limits of the type", _left("1e9ba65")),
}
LEFT_BY_THE_CHANGE = listed(_LEFT, _LINES, (Known.READ,))

_REMAINING = {
    "pad-end": wrong(
        "PAD never finds the padding at the end",
        "PAD: the test for a padding cell",
        "index[i] >= length(shape[i])",
        "`index1[i] >= shape1[i]`: compare the place in the input with the input's size.",
        "A number has no length. Read as the output's size, the test never holds.",
        Example(
            "tosa.PAD", {"padding": [0, 1], "pad_const": 9}, ((2,),), "a read past the end", (3,), (1, 2), (1, 2, 9)
        ),
        status=f"{_OPEN} It came in with c949f8a.",
    ),
    "reduce-axis-one": wrong(
        "Reducing axis 1 loses axis 0",
        "All six REDUCE operators: the axes to the left of `axis`",
        "(axis > 1)",
        "`axis > 0`. Only axis 0 has nothing to its left, as ARGMAX has it.",
        "The reference model reduces axis 1 correctly.",
        Example(
            "tosa.REDUCE_SUM", {"axis": 1}, ((2, 2),), "a rank-1 index into a matrix", (2, 1), (1, 2, 3, 4), (3, 7)
        ),
        status=f"{_OPEN} It came in with 9151dd5.",
    ),
    "average-count-type": wrong(
        "The average's count is rounded to the input's type",
        "AVG_POOL2D: the division of floats",
        "static_cast<in_out_t>(count)",
        "Divide in the accumulator's type.",
        "float8_e5m2 holds 9 as 8, so a 3 by 3 window shows it. In float16 it takes 2049 cells: if each is 2047, their "
        "FP32 sum would average to 2048.",
        Example(
            "tosa.AVG_POOL2D",
            {"kernel": [3, 3], "stride": [1, 1], "pad": [0] * 4, "acc_type": "FP16"},
            ((1, 3, 3, 1),),
            "63 / 8, which rounds to 8",
            (1, 1, 1, 1),
            (7,) * 9,
            (7,),
            "float8_e5m2",
        ),
        status="Still in 1.0. Fixed on the main branch, in 31289fa.",
    ),
    "transpose-perms": wrong(
        "TRANSPOSE's check loops over the wrong thing",
        "TRANSPOSE: the check of `perms`",
        "for_each_data_position(index in perms)",
        "Loop over the values of `perms`. This loop takes it for a shape, and visits the positions inside that shape.",
        "The reference model refuses a repeated axis.",
        Example("tosa.TRANSPOSE", {"perms": [0, 0]}, ((2, 2),), "no error, since the loop runs no times", None),
    ),
    "table-type": wrong(
        "The example tables overflow before they are clipped",
        "SIGMOID and TANH: the example tables for integers",
        "int16_t sigmoid_reference",
        "`int32_t`, for both functions, which is what their caller takes.",
        "They reach 32768, one more than an `int16_t` holds, at 178 for the sigmoid and at 189 for tanh.",
        known=(Known.READ,),
        status=f"{_OPEN} It came in with cb6c6b3.",
    ),
    "average-weights": contradiction(
        "The accuracy rule counts padding",
        "AVG_POOL2D: the precision requirements",
        "1/KS where KS is the kernel size",
        "One over the number of input cells in the window, as the same section says above.",
        "The reference model leaves padding out of the count.",
        _row(
            "tosa.AVG_POOL2D",
            (8,),
            Values(lambda cells, kernel: sum(cells) / kernel),
            (8,),
            pad=[0, 0, 0, 1],
            acc_type="FP32",
        ),
    ),
    "reduce-other-sizes": omission(
        "A reduction's other sizes go unchecked",
        "All six REDUCE operators: the checks of the output's shape",
        "Off `axis`, each size of the output must equal the input's.",
        "The reference model shares the gap.",
        Example(
            "tosa.REDUCE_SUM", {"axis": 0}, ((2, 3),), "`(1, 2)` passes too", (1, 3), (1, 2, 3, 4, 5, 6), (5, 7, 9)
        ),
    ),
    "concat-other-sizes": omission(
        "CONCAT's output is checked on one axis only",
        "CONCAT: the checks of the output's shape",
        "Off `axis`, each size of the output must equal the inputs'.",
        "The reference model makes the check.",
        Example("tosa.CONCAT", {"axis": 0}, ((2, 2), (1, 2)), "`(3, 1)` passes too", (3, 2)),
    ),
    "flatten": slip("The helper `flatten`", "element in shapes", "`shape`; it also lacks a `return`.", _STILL),
    "parameterized": slip("TANH", "Parameterized", "It has no parameter.", _STILL),
    "kernel-size": slip("Both pools", "<kernel size>", "`kernel`", _STILL),
}
STILL_IN_1_0 = listed(_REMAINING, _LINES, (Known.RUN,), _OPEN)

ERRATA = FIXED_BY_THE_CHANGE + LEFT_BY_THE_CHANGE + STILL_IN_1_0
