# %% after cell-7
assert "upstream-size" in ps.diagnose(message).causes
assert [pool.name for pool in trace.pools if any(pool.lost)] == ["pool#3", "pool#4"]
assert trace.culprit.name == "pool#4"
assert ps.trace(unet, (1, 3, 512, 512)).ok

# %% after cell-14
assert len(found.fixes[0].edits) == 1
assert not rounded_up.ok and not any(any(pool.lost) for pool in rounded_up.pools)
assert str(sizes.runs["H"]) == "multiples of 16"
assert sizes.nearest == ((1, 3, 688, 688), (1, 3, 704, 704))
assert mended.output_shape == (1, 8, 700, 700)
assert (str(mended.sizes.runs["H"]), str(mended.sizes.lossless["H"])) == ("16 and up", "multiples of 16")
