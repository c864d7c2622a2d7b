# %% after cell-4
assert padded(x).tolist() == [-1, -1, -1]
assert plain(np.pad(x, 1)).tolist() == [0, -1, 0]
assert (padded(-x) == plain(np.pad(-x, 1))).all()

# %% after cell-9
assert padded(x).tolist() == [1, 3, 5, 7] and same(x).tolist() == [2, 4, 6, 7]
for n in range(1, 12):
    for k, s in [(3, 1), (3, 2), (4, 3), (2, 3)]:
        out = -(-n // s)
        total = max((out - 1) * s + k - n, 0)
        explicit = ps.textbook.max_pool(k, s, p=[[total // 2, total - total // 2]])
        assert explicit.output_shape((n,)) == (out,)
        assert (explicit(np.arange(n)) == ps.textbook.max_pool(k, s, padding="same")(np.arange(n))).all()

# %% after cell-12
assert "Keras</td><td>refuses" in sides.scene["html"]
assert "PyTorch</td><td>refuses" in ps.explore(sides.state, padding="same").scene["html"]
