# %% after cell-1
assert printed.output_shape(shape) == (1, 9, 57, 112, 64)
assert corrected.output_shape(shape) == (1, 9, 57, 57, 64)

# %% after cell-8
assert small.output_shape((1, 1, 1, 5, 1))[3] == 3
assert "= 4" in str(small.explain((1, 1, 1, 5, 1)))

# %% after cell-11
assert round(wrong / tried, 1) == 0.9
