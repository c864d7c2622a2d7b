# %% after cell-7
assert pool.output_shape((1, 1, 5, 5)) == (1, 1, 3, 3) and pool.output_shape((1, 1, 6, 6)) == (1, 1, 4, 4)
assert pool.output_shape((None, 64, 113, 113)) == (None, 64, 57, 57)
assert pool(x)[0, 0].tolist() == [[0, 2, 4], [10, 12, 14], [20, 22, 24]]
comparison = ps.compare(pool, exported, (1, 1, 5, 5))
assert comparison.verdict == "shape" and comparison.causes[0] == "trim"
