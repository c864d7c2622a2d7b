# %% after cell-6
assert spread([1, 3, 2], [1, 2, 1], s=2).tolist() == (stairs.T @ [1, 3, 2]).tolist() == [1, 2, 4, 6, 5, 4, 2]
assert ps.explore("convolution", transposed=True, x="1 3 2", s=2).scene["status"] == "7 outputs: 1, 2, 4, 6, 5, 4, 2"
assert len(back := stairs.T @ (stairs @ x)) == 7 and (back != x).all()
for w, s, p in [([1, 2, 5], 2, 0), ([1, 2, 5], 3, 1), ([4, 1, 2, 5], 2, 2)]:
    apart = np.zeros((len(x) - 1) * s + 1)
    apart[::s] = x
    assert np.array_equal(np.correlate(np.pad(apart, len(w) - 1 - p), w[::-1]), spread(x, w, s, p))
    assert ps.torch.ConvTranspose1d(1, 1, len(w), s, p).output_shape((1, 1, 7))[2] == 6 * s + len(w) - 2 * p

# %% after cell-10
for m in range(5, 12):
    for k, s, p in [(3, 2, 1), (4, 3, 0), (5, 4, 2)]:
        small = ps.torch.Conv1d(1, 1, k, s, p).output_shape((1, 1, m))
        assert ps.torch.ConvTranspose1d(1, 1, k, s, p, (m + 2 * p - k) % s).output_shape(small) == (1, 1, m)
assert {ps.torch.Conv1d(1, 1, 3, 2, 1).output_shape((1, 1, m)) for m in (7, 8)} == {(1, 1, 4)}
longer = ps.explore("convolution", transposed=True, x="1 3 2 4", s=2, p=1, output_padding=1)
assert longer.scene["status"] == "8 outputs: 2, 4, 6, 5, 4, 6, 8, 4"

# %% after cell-18
assert spread(np.ones(5), np.ones(3), s=2)[1:-1].tolist() == [1, 2] * 4 + [1]
for k in range(1, 7):
    for s in range(1, 5):
        assert (len(set(spread(np.ones(20), np.ones(k), s)[k:-k])) == 1) == (k % s == 0)
assert all(len(spread(np.ones(n), np.ones(4), 2, 1)) == 2 * n for n in range(1, 9))
assert spread([1, 1, 1], [1, 3], s=2).tolist() == [1, 3] * 3

# %% after cell-18
up = ps.torch.ConvTranspose1d(1, 1, 3, stride=2, padding=1, output_padding=1)
node = ps.onnx.ConvTranspose(kernel_shape=[3], strides=[2], pads=[1, 1], output_padding=[1], out_channels=1)
assert up.output_shape((1, 1, 4)) == (1, 1, 8) and ps.compare(up, node, (1, 1, 4)).verdict == "identical"
shifted = ps.compare(up, ps.keras.Conv1DTranspose(1, 3, strides=2, padding="same"), (1, 1, 4))
assert shifted.verdict == "values" and "lands 1 cell later in B" in str(shifted)
