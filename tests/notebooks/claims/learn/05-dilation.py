# %% after cell-6
assert ps.textbook.max_pool(k=3, d=2)(x).tolist() == [5, 100, 5]
for k, s, p, d in [(3, 1, 0, 2), (3, 2, 1, 3), (2, 3, 1, 4)]:
    span = (k - 1) * d + 1
    assert ps.textbook.max_pool(k, s, p, d).output_shape((15,)) == ((15 + 2 * p - span) // s + 1,)


def unread(s, d):
    pool = ps.textbook.avg_pool(k=3, s=s, d=d)
    return [i for i, cell in enumerate(np.eye(15)) if not pool(cell).any()]


assert unread(2, 2) == list(range(1, 15, 2))
assert len(unread(3, 2)) <= 3 and len(unread(2, 3)) <= 3

# %% after cell-9
assert all(f"{name}</td><td>refuses" in sides.scene["html"] for name in ("TensorFlow", "Keras", "TOSA"))
assert "PyTorch</td><td>refuses" in ps.explore(sides.state, pool="average").scene["html"]
