# %% after cell-6
assert np.allclose(ps.textbook.adaptive_avg_pool(3)(x), [x[0:3].mean(), x[2:6].mean(), x[5:8].mean()])
assert np.array_equal(ps.textbook.adaptive_avg_pool(4)(x), ps.textbook.avg_pool(k=2, s=2)(x))
assert ps.textbook.adaptive_avg_pool(1)(x).tolist() == [x.mean()]

# %% after cell-13
assert [pool.output_shape(shape) for pool, shape in pools.values()] == [(1, 512, 1, 1), (1, 512), (1, 512, 1, 1)]
assert ps.keras.GlobalAveragePooling2D(keepdims=True).output_shape((1, 7, 7, 512)) == (1, 1, 1, 512)
