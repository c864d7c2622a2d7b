# %% after cell-6
assert ps.torch.MaxUnpool1d(2)(y, pool.indices(x)).tolist() == [[0, 4, 8, 0, 2, 0, 0, 6]]
# This is what torch 2.13 gives for interpolate(scale_factor=2, mode="linear").
assert np.interp(centres, range(4), y[0]).tolist() == [4, 5, 7, 6.5, 3.5, 3, 5, 6]
nearest = ps.explore("convolution", transposed=True, x="4 8 2 6", w="1 1", s=2)
assert nearest.scene["status"] == "8 outputs: 4, 4, 8, 8, 2, 2, 6, 6"

# %% after cell-13
failed = ps.trace(unet, (1, 1, 22, 22))
assert "halves 11 to 5" in failed.headline and "10 against 11" in failed.headline
assert [n for n in range(4, 33) if ps.trace(unet, (1, 1, n, n)).ok] == list(range(4, 33, 4))
assert "12 against 11" in ps.trace(unet.replace(", 2)", ", 2, ceil_mode=True)"), (1, 1, 22, 22)).headline
assert all(ps.trace(mended, (1, 1, n, n)).output_shape == (1, 3, n, n) for n in range(4, 24))
assert ps.torch.MaxUnpool1d(2, output_size=[7]).output_shape((1, 1, 3)) == (1, 1, 7)
assert ps.torch.ConvTranspose1d(1, 1, 2, 2, output_padding=1).output_shape((1, 1, 3)) == (1, 1, 7)
