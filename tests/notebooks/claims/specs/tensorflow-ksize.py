# %% after cell-1
assert pool.output_shape((1, 4, 6, 1)) == (1, 2, 3, 1)

# %% after cell-4
assert "Expected list for 'ksize' argument to 'avg_pool' Op" in refusal.problem
assert pool.replace(ksize=ksize.tolist()) == pool

# %% after cell-7
assert [verdict("1.x", spelling) for spelling in spellings] == [(1, 2, 3, 1)] * 2 + ["refused"] * 4
assert {verdict("2.x", spelling) for spelling in spellings} == {(1, 2, 3, 1)}

# %% after cell-10
assert refusal.cause == "layout"

# %% after cell-13
assert pairs(x).ravel().tolist() == [3, 4, 9]

# %% after cell-16
assert refusal.cause == "dtype"
