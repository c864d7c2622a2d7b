# %% after cell-1
assert share_wrong(ported, 7) == 0
assert round(100 * share_wrong(ported, 112)) == 71

# %% after cell-4
assert (found.verdict, found.causes) == ("values", ["same-vs-explicit"])
assert (7, 7) in found.sizes and (112, 112) not in found.sizes

# %% after cell-10
assert nearly.causes == ["pad-value"]
assert 0 < share_wrong(padded_with(0), 112) < 0.001

# %% after cell-14
assert fix.sizes.every and 'constant_values=float("-inf")' in fix.code
assert all(share_wrong(padded_with(-np.inf), size) == 0 for size in (7, 8, 112))
