# %% after cell-6
assert ps.textbook.max_pool(k=2, s=2).indices(np.array(grid)).tolist() == [[1, 6], [9, 15]]
# These three are what torch 2.13 gives for max_pool1d and avg_pool1d.
assert maximum.indices(x).tolist() == [2, 2, 2, 4, 4]
assert maximum.backward(x, dy).tolist() == [0, 0, 3, 0, 2, 0, 0]
assert np.allclose(average.backward(x, dy), np.array([1, 2, 3, 3, 3, 2, 1]) / 3)
assert np.allclose([(average(x + nudge) - average(x)).sum() for nudge in np.eye(7)], average.backward(x, dy))
assert all(type(pool)(k=2, s=2).backward(x, np.ones(3))[-1] == 0 for pool in (maximum, average))

# %% after cell-9
assert found == {"PyTorch": [3, 3], "ONNX": [3, 7], "OpenVINO": [3, 7]}
