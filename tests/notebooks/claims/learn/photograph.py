# %% after cell-3
after = stem(photo)
assert after.shape == (56, 56, 3)
assert (after[10, 20] == photo[19:22, 39:42].max(axis=(0, 1))).all()
assert after.mean() > photo.mean()

# %% after cell-6
wide = pooled(7, 4)
assert abs(wide["average"].mean() - photo.mean()) < 0.01 < 0.1 < wide["maximum"].mean() - photo.mean()
assert all(pooled(k, s)["maximum"].size for k in (1, 2, 15) for s in (1, 8))
