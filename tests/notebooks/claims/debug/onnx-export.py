# %% after cell-1
assert ps.parse(layer).output_shape(shape) == (1, 16, 3, 3)
assert inferred(exported) == (1, 16, 4, 4)

# %% after cell-4
assert diagnosis.causes[0] == "trim"

# %% after cell-7
assert (found.verdict, found.causes) == ("shape", ["trim"])

# %% after cell-10
assert found.b.replace(edition="onnxruntime").output_shape(shape) == (1, 16, 3, 3)

# %% after cell-14
assert "pads=[1, 1, 2, 2]" in ps.compare(layer, exported, (1, 16, None, None)).fix.code
assert inferred(model_of(node, 22, shape)) == (1, 16, 3, 3)
assert ps.compare(layer, fixed, (1, 16, None, None)).verdict == "identical"
for size in range(1, 20):
    square = (1, 16, size, size)
    assert inferred(model_of(fixed, 17, square)) == ps.parse(layer).output_shape(square)
