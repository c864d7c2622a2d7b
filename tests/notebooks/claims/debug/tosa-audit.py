# %% after cell-5
assert audit.pools == (stem.name,)
assert stem.input_shape == (1, 64, 112, 112) and stem.lost == (0, 0)
assert list(ported.pad) == [1, 0, 1, 0]
assert ps.compare(stem.op, ported, stem.input_shape).verdict == "identical"

# %% after cell-10
refused = [pool for found in audits.values() for pool in found.trace.pools if pool.name in found.pools]
assert (len(audits), sum(len(found.trace.pools) for found in audits.values()), len(refused)) == (9, 54, 9)
assert sum(any(pool.lost) for pool in refused) == 3
assert ["tosa.slice" in finding.fix.code for finding in audits["bvlc_alexnet"].findings] == [True, True]
