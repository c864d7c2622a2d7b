"""Every verdict of `compare`, held against the kernels."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import poolscope as ps
from poolscope.debug.equality import identical
from poolscope.debug.padded import PaddedAxis, PaddedPlan
from poolscope.frameworks.registry import FRAMEWORKS
from poolscope.geometry.axis import Adaptive, Rounding, Sliding
from poolscope.geometry.reduction import Divisor, Reduce, Reduction
from support import random_pools as pools


def random_pair(rng, framework, dtype):
    """Two pools that are alike, or nearly."""
    while True:
        rank, kind = rng.choice([1, 2, 2, 3]), pools.random_kind(rng)
        axes = pools.random_axes(rng, rank)
        fields = rng.choice([(), (), ("padding",), ("rounding",), ("before", "after"), ("stride",), ("dilation",)])
        pairs = zip(axes, pools.random_axes(rng, rank), strict=True)
        others = [replace(axis, **{field: getattr(other, field) for field in fields}) for axis, other in pairs]
        a = pools.spelt(rng, axes, kind, framework)
        b = pools.spelt(
            rng, others, kind if rng.random() < 0.9 else pools.random_kind(rng), rng.choice(list(FRAMEWORKS))
        )
        sizes = tuple(rng.randint(1, 8) for _ in range(rank))
        if a and b and pools.accepts(a, pools.shape_for(a, sizes), dtype):
            return a, b, sizes


def verdict_of_kernels(a, b, sizes, dtype):
    """One channel for each of many inputs: random, negative, and with each cell in turn far above the rest."""
    cells = int(np.prod(sizes))
    noise = np.random.default_rng(0).integers(-99, 100, (40, cells))
    x = np.concatenate([noise, -1 - abs(noise[:4]), 101 * np.eye(cells)])
    x = x.reshape(1, -1, *sizes).astype(dtype)
    try:
        ours, theirs = pools.run(a, x), pools.run(b, x)
    except ps.SpecError:
        return "refused"
    if ours.shape != theirs.shape:
        return "shape"
    return "identical" if np.allclose(ours, theirs, rtol=1e-5, atol=1e-4, equal_nan=True) else "values"


def check_example(found, rank, dtype):
    example, names = found.example, found.a.usual_layout(rank).names
    x = pools.channels_first(np.array(example.cells, dtype).reshape(example.shape), names, rank)
    ours, theirs = pools.run(found.a, x), pools.run(found.b, x)
    assert not pools.same(ours, theirs, 1e-6)
    for computed, stated in zip((ours, theirs), example.outputs, strict=True):
        np.testing.assert_allclose(computed.ravel(), stated, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_each_verdict_is_what_the_kernels_give(framework, rounds=12):
    rng, verdicts = random.Random(framework), Counter()
    while verdicts.total() < rounds * (1 if len(verdicts) >= 2 else 3):
        dtype = "int8" if framework in ("tosa", "textbook", "openvino", "litert") and rng.random() < 0.3 else "float32"
        a, b, sizes = random_pair(rng, framework, dtype)
        found = ps.compare(a, b, pools.shape_for(a, sizes), dtype)
        verdicts[found.verdict] += 1
        assert found.verdict == verdict_of_kernels(a, b, sizes, dtype), (a, b, sizes, dtype)
        assert bool(found.causes) != (found.verdict == "identical"), (a, b, sizes)
        if found.example:
            check_example(found, len(sizes), dtype)
        other = tuple(rng.randint(1, 14) for _ in sizes)
        if found.sizes and other in found.sizes:
            assert verdict_of_kernels(a, b, other, dtype) == "identical", (a, b, other, str(found.sizes))
    assert len(verdicts) >= 2


def test_the_sizes_at_which_they_agree_are_all_of_them(rounds=8):
    rng = random.Random(1)
    for _ in range(rounds):
        a, b, sizes = random_pair(rng, "onnx", "float32")
        while len(sizes) > 1 or 1 not in b.spatial_ranks:
            a, b, sizes = random_pair(rng, "onnx", "float32")
        found = ps.compare(a, b, pools.shape_for(a, sizes))
        for size in range(1, 30):
            agree = pools.accepts(a, (1, 2, size)) and verdict_of_kernels(a, b, (size,), "float32") == "identical"
            assert ((size,) in found.sizes) == agree, (a, b, size, str(found.sizes))


def random_axis(rng, size):
    if rng.random() < 0.15:
        return Adaptive("W", size, rng.randint(1, size + 3))
    kernel, stride, dilation = rng.choice([1, 2, 3, 9, 30]), rng.choice([1, 1, 2, 3]), rng.choice([1, 1, 2, 7])
    pads = rng.choices([0, 1, 2, 20, 45], k=2)
    return Sliding("W", size, kernel, stride, dilation, *pads, rng.choice([Rounding.FLOOR, Rounding.CEIL]))


def test_a_few_windows_speak_for_all_the_others(rounds=1500):
    rng, outcomes = random.Random(2), Counter()

    def every_window(axis, divisor):
        windows = map(axis.window, range(axis.count))
        return [(w.cells, divisor.along(w) if w.cells else divisor.along(w) > 0) for w in windows]

    while outcomes.total() < rounds:
        size = rng.choice([1, 2, 5, 12, 40])
        axes, divisors = [random_axis(rng, size) for _ in "ab"], rng.choices(list(Divisor), k=2)
        if isinstance(axes[0], Sliding) and rng.random() < 0.5:
            more = rng.randint(0, 3)
            longer = {"kernel": axes[0].kernel + more, "after": axes[0].after + more * axes[0].dilation}
            axes[1] = replace(axes[0], **longer)
        if axes[0].count == axes[1].count > 0:
            rules = [Reduction(Reduce.AVERAGE, divisor) for divisor in divisors]
            found = identical(
                *(PaddedPlan(None, (PaddedAxis(axis),), rule) for axis, rule in zip(axes, rules, strict=True))
            )
            assert found == (every_window(axes[0], divisors[0]) == every_window(axes[1], divisors[1])), axes
            outcomes[found] += 1
    assert min(outcomes[True], outcomes[False]) > rounds // 10
