# %% after cell-5
assert pool.output_shape((1, 5, 5, 1)) == (1, 3, 3, 1)
assert [pool.made_exact((1, size, size, 1))[0].pad for size in (6, 112)] == [(1, 0, 1, 0)] * 2
assert shape == (1, 4, 4, 1)
assert y.ravel().tolist() == halve.replace(edition="2020-11")(x).ravel().tolist() == [6, 8, 16, 18]

# %% after cell-12
assert (total, count, divide(total, count)) == (63, 6, 11)
assert by_hand == average(cells.reshape(1, 2, 3, 1)).item() == 16

# %% after cell-17
for n in range(1, 50):
    for s in range(-300, 300):
        assert divide(s, n) == np.sign(s) * ((2 * abs(s) + n) // (2 * n))

# %% after cell-20
assert big.mean() < 32000.5
assert whole(big.reshape(1, 129, 255, 1)).item() == 32001

# %% after cell-23
assert [mean_of([2048, 1, 1, 1], it) for it in ("FP16", "FP32")] == [512, 513]
assert [mean_of([60000, 60000], it) for it in ("FP16", "FP32")] == [np.inf, 60000]

# %% after cell-26
np.testing.assert_equal(pairs(x).ravel(), [np.nan, np.nan, 2])
np.testing.assert_equal(pairs.replace(nan_mode="IGNORE")(x).ravel(), [np.nan, 1, 2])
