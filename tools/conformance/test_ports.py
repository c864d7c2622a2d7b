"""The code that `ps.port` writes, run in the real frameworks on negative cells at odd and even sizes."""

import random
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import poolscope as ps
from poolscope.frameworks.registry import FRAMEWORKS
from poolscope.geometry.reduction import Reduce
from support import random_pools as pools
from tools.conformance import ports

ROUNDS = 25
"""Sources of each framework, for each target."""
COMPLETE = ("torch", "tf", "keras", "onnx", "openvino", "flax", "mlx")
"""The targets that have a port of every pool, in every type."""
TOSA_OPT = Path(__file__).parents[2] / ".venv-tosa" / "bin" / "tosa-opt"


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_code_gives_the_values_of_its_source(installed_target, framework):
    rng, parities = random.Random(f"{framework} to {installed_target}"), Counter()
    for _ in range(ROUNDS):
        op, sizes = pools.random_pool(rng, framework)
        nearby = [tuple(size + more for size in sizes) for more in range(4)]
        # For this size, for the next, and for every size.
        for asked in (*nearby[:2], (None,) * len(sizes)):
            if None not in asked and not pools.accepts(op, pools.shape_for(op, asked)):
                continue
            found = ps.port(op, installed_target, pools.shape_for(op, asked))
            # In Caffe and Paddle, an empty window's mean may be NaN or 0 by where it starts, which no other can be.
            is_its_own = (
                framework in ("caffe", "paddle") and op.reduce is Reduce.AVERAGE and "pad-value" in found.causes
            )
            if not found.code and (installed_target not in COMPLETE or is_its_own):
                continue
            assert found.code and (None in asked or asked in found.sizes), (op, asked, found.headline)
            for tried in (it for it in nearby if it in found.sizes):
                x = pools.negative_cells(rng, tried)
                assert pools.same(ports.run(found, x), pools.run(op, x)), (op, tried, found.code)
                parities[tried[-1] % 2] += 1
    assert min(parities[0], parities[1]) >= ROUNDS


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8"])
def test_other_types_keep_their_own_lowest_value(installed_target, dtype):
    op = ps.textbook.max_pool(k=3, s=2, p=[[0, 3], [3, 1]])
    x = pools.negative_cells(random.Random(0), (7, 8), dtype)
    found = ps.port(op, installed_target, (7, 8), dtype)
    if installed_target not in COMPLETE and found.causes == ["dtype"]:
        return
    if (installed_target, dtype) == ("openvino", "float64"):
        assert "The CPU plugin computes float64 in 32 bits." in found.notes
        return
    y = ports.run(found, x)
    assert y.dtype == dtype
    np.testing.assert_array_equal(y, pools.run(op, x))


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.skipif(not TOSA_OPT.exists(), reason="tosa-tools is not installed")
def test_tosa_verifies_the_function(framework):
    rng, written = random.Random(framework), []
    while len(written) < ROUNDS:
        op, sizes = pools.random_pool(rng, framework)
        written += filter(None, [ps.port(op, "tosa", pools.shape_for(op, sizes)).code])
    command = [TOSA_OPT, "--split-input-file", "-"]
    verified = subprocess.run(command, input="// -----\n".join(written), capture_output=True, text=True)
    assert verified.returncode == 0, verified.stderr
    assert verified.stdout.count("func.func") == ROUNDS
