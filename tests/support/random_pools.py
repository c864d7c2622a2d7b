"""Random pools of every framework, and arrays laid out for them."""

import math
from dataclasses import replace

import numpy as np

import poolscope as ps
from poolscope.frameworks.registry import FRAMEWORKS
from poolscope.geometry.axis import Padding, Rounding, Sliding
from poolscope.geometry.plan import Role, spatial_names
from poolscope.geometry.reduction import USUAL_DIVISORS, Reduce
from poolscope.ops.pool import Pool
from poolscope.ops.spelling import choose

POOLS = {
    name: [family for family in FRAMEWORKS[name].operators.values() if issubclass(family, Pool)] for name in FRAMEWORKS
}


def random_axes(rng, rank):
    """Windows in no framework's words. Many axes are alike, as they are in real layers."""
    padding = rng.choice([Padding.EXPLICIT] * 4 + [Padding.VALID, Padding.SAME_UPPER, Padding.SAME_LOWER])
    rounding = rng.choice([Rounding.FLOOR, Rounding.FLOOR, Rounding.CEIL_TRIM, Rounding.CEIL])
    dilations, is_even = rng.choice([[1], [1], [1], [1, 2, 3]]), rng.random() < 0.6
    axes = []
    for name in spatial_names(rank):
        kernel = rng.randint(1, 4)
        before, after = (rng.randint(0, kernel // 2),) * 2 if is_even else rng.choices(range(kernel + 1), k=2)
        axis = Sliding(name, None, kernel, rng.randint(1, 3), rng.choice(dilations), before, after, rounding, padding)
        axes.append(replace(axes[0], name=name) if axes and rng.random() < 0.5 else axis)
    return axes


def spelt(rng, axes, kind, framework):
    """A pool of this framework that asks for about these windows, or `None`."""
    choices = [family for family in POOLS[framework] if kind in family.reductions and len(axes) in family.spatial_ranks]
    if not choices:
        return None
    family = rng.choice([it for it in choices for _ in range(4 if it.named(Role.KERNEL) else 1)])
    others = {"edition": rng.choice([name for name in family.editions if name != "as-printed"])}
    if name := family.named(Role.POWER):
        others[name] = rng.choice([1, 2, 2, 3] + [math.inf, -math.inf] * (framework == "torch"))
    if name := family.named(Role.LAYOUT):
        others[name] = rng.choice([it for it in family.arguments[name].kind.meanings if "VECT" not in it])
    if name := family.named(Role.COUNT):
        others[name] = [rng.randint(1, 5) for _ in axes]
    if (name := family.named(Role.CLAMP)) and rng.random() < 0.4:
        others[name] = rng.choice(list(family.arguments[name].kind.meanings))
    if "keepdims" in family.arguments:
        others["keepdims"] = rng.random() < 0.5
    if "divisor_override" in family.arguments and rng.random() < 0.2:
        others["divisor_override"] = rng.choice([1, 2, 4, -3])
    try:
        if not family.named(Role.KERNEL):
            return family(**others)
        others |= choose(family, Role.REDUCTION, [kind])
        if family.has(Role.GLOBAL) and rng.random() < 0.1:
            return family(**others, **choose(family, Role.GLOBAL, [True]))
        return family.spell(axes, rng.choice(USUAL_DIVISORS) if kind is Reduce.AVERAGE else None, **others)
    except ps.SpecError:
        return None


def random_kind(rng):
    return rng.choice([Reduce.MAX] * 3 + [Reduce.AVERAGE] * 3 + [Reduce.LP])


def shape_for(op, sizes):
    """Its input shape for these spatial sizes, with one image of two channels."""
    named = {"N": 1, "C": 2, **dict(zip(spatial_names(len(sizes)), sizes, strict=True))}
    return tuple(named[name] for name in op.usual_layout(len(sizes)).names)


def accepts(op, shape, dtype="float32"):
    try:
        return min(op.output_shape(shape, dtype=dtype)) > 0
    except ps.SpecError:
        return False


def random_pool(rng, framework, dtype="float32"):
    """A pool of this framework, and spatial sizes that it accepts."""
    while True:
        rank = rng.choice([1, 2, 2, 2, 3])
        op = spelt(rng, random_axes(rng, rank), random_kind(rng), framework)
        sizes = tuple(rng.randint(1, 10) for _ in range(rank))
        if op and accepts(op, shape_for(op, sizes), dtype):
            return op, sizes


def laid_out(x, names):
    """An array of (N, C, *spatial) in the layout with these names. A new axis has size 1."""
    ours = ["N", "C", *spatial_names(x.ndim - 2)]
    kept = [name for name in ours if name in names]
    x = x[tuple(slice(None) if name in names else 0 for name in ours)]
    x = x.transpose([kept.index(name) for name in names if name in kept])
    return np.expand_dims(x, [place for place, name in enumerate(names) if name not in kept])


def channels_first(y, names, rank):
    """The way back, for an output. One that has lost its spatial axes is left as it is."""
    if y.ndim < len(names):
        return y
    ours = ["N", "C", *spatial_names(rank)]
    y = y.squeeze(tuple(place for place, name in enumerate(names) if name not in ours))
    kept = [name for name in names if name in ours]
    y = y.transpose([kept.index(name) for name in ours if name in kept])
    return np.expand_dims(y, [place for place, name in enumerate(ours) if name not in kept])


def run(op, x):
    """The pool's output for an array of (N, C, *spatial), in that same order."""
    names = op.usual_layout(x.ndim - 2).names
    if "C" not in names:
        return np.array([[op(plane) for plane in image] for image in x])
    return channels_first(op(laid_out(x, names)), names, x.ndim - 2)


def negative_cells(rng, sizes, dtype="float32"):
    """Cells that a zero pad would beat."""
    cells = np.random.default_rng(rng.getrandbits(32)).uniform(-99, -1, (1, 2, *sizes))
    return cells.astype(dtype)


def same(ours, theirs, room=1e-4):
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=room, atol=0, equal_nan=True)
