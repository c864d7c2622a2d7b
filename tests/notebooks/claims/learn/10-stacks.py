# %% after cell-4
assert (r, j) == (10, 4)
assert ps.explore("stack", n=14).scene["status"] == "2 outputs, each with a field of 10 input cells."
assert "field of 7 " in ps.explore("stack", n=14, s2=1).scene["status"]

# %% after cell-9
assert [layer.output_shape[-1] for layer in ps.trace(lenet, (1, 1, 32, 32)).layers] == [28, 14, 10, 5, 400, 120]
assert not small.ok and "256" in small.mend

# %% after cell-15
assert 0.5 < (before == after).mean() < 0.8 and abs(before - after).max() > 100
assert np.array_equal(pool(photo[:128, 4:132])[:, :-1], before[:, 1:])
