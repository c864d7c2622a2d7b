# %% after cell-8
assert last.output_shape(shape) == (8, 16, 16, 10) and first.output_shape(shape) == (8, 32, 16, 5)
assert np.array_equal(y.transpose(0, 2, 3, 1), last(x))
assert np.array_equal(ps.textbook.max_pool(k=[1, 2, 2, 1], s=[1, 2, 2, 1])(x), last(x))
assert not np.array_equal(first(x.reshape(8, 10, 32, 32)).reshape(8, 16, 16, 10), last(x))

# %% after cell-11
assert all(shape in sides.scene["html"] for shape in ("1×1×3×3", "1×3×3×1", "1×1×3×3×1"))
