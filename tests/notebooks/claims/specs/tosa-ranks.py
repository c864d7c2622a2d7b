# %% after cell-3
from poolscope.frameworks.tosa.editions import TABLE


def outcome(op, *shapes):
    try:
        return op.output_shape(*shapes)
    except ps.SpecError as refusal:
        return refusal.cause


assert sum(rules["2020-10"].ranks != rules["2020-11"].ranks for rules in TABLE.values()) == 5
assert sum(rules["2020-11"].reworded for rules in TABLE.values()) == 13
assert outcome(ps.op("tosa.RELUN@2020-10", max_val=6), clip) == outcome(ps.op("tosa.EQUAL@2020-11"), clip, clip) == clip
assert outcome(ps.op("tosa.RELUN@2020-11", max_val=6), clip) == "rank"
assert outcome(ps.op("tosa.EQUAL@2020-10"), clip, clip) == "rank"

# %% after cell-6
x = np.arange(-3, 9, dtype="float32")
assert (relu6(x) == ps.op("tosa.RELUN@2020-11", max_val=6)(x)).all()
assert outcome(relu6, (1, *clip)) == (1, *clip)
assert outcome(relu6, (1, 1, *clip)) == "rank"

# %% after cell-12
assert outcome(ps.tosa.GREATER(), scores.shape, thresholds.shape) == "rank"
assert (ps.tosa.GREATER()(scores, row) == (scores > thresholds)).all()

# %% after cell-17
assert winners.tolist() == [[False, True, False], [False, False, True]]

# %% after cell-20
assert np.array_equal(result, frames.clip(0, 6))
assert outcome(merge.replace(edition="2020-10"), clip) == "rank"
