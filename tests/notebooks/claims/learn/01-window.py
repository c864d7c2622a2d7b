# %% after cell-8
assert pool(x).tolist() == windows.max(axis=1).tolist() == [4, 4, 5, 9]
assert np.allclose(ps.textbook.avg_pool(k=3)(x), [8 / 3, 2, 10 / 3, 5])
assert all(ps.textbook.max_pool(k).output_shape((n,)) == (n - k + 1,) for n in range(1, 9) for k in range(1, n + 1))
assert ps.textbook.max_pool(k=2).output_shape((4, 5)) == (3, 4)

# %% after cell-13
assert sides.scene["status"] == "One answer, of size 6."
