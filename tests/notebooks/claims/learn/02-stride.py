# %% after cell-6
assert pool(x).tolist() == [3, 4, 9]
assert [pool.output_shape((n,))[0] for n in (6, 7, 8, 9)] == [3, 3, 4, 4]
for n, k, s, says in [
    (7, 3, 2, "Every cell is read"),
    (8, 2, 2, "Every cell is read"),
    (8, 2, 3, "Cells 2 and 5 are never read"),
    (9, 4, 3, "Cells 7 to 8 are never read"),
]:
    assert says in str(ps.textbook.max_pool(k, s).explain((n,)))
    assert ps.textbook.max_pool(k, s).output_shape((n,)) == ((n - k) // s + 1,)

# %% after cell-9
assert ps.torch.max_pool1d(2).output_shape((1, 1, 8)) == (1, 1, 4)
assert ps.keras.MaxPooling1D(2).output_shape((1, 8, 1)) == (1, 4, 1)
assert ps.onnx.MaxPool(kernel_shape=[2]).output_shape((1, 1, 8)) == (1, 1, 7)
left_out = ps.explore("side-by-side", n=8, before=0, after=0, ceil=False, default_stride=True).scene["html"]
assert all(f"{name}</td><td>refuses" in left_out for name in ("TensorFlow", "OpenVINO", "TOSA", "CANN"))
assert "TOSA</td><td>refuses" in ps.explore("side-by-side", n=7, before=0, after=0, ceil=False).scene["html"]
