"""The rules of array functions that the frameworks share. Each takes a call's own arguments, and gives its operator.

A tensor there is anything that has a `shape`.
"""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from poolscope.inputs import integer
from poolscope.models import indexing, operators
from poolscope.models.tensors import SizeMismatch, Tensor
from poolscope.ops.operator import Operator


def loose(sizes: Sequence[Any], keywords: Mapping[str, Any] = {}) -> Any:
    """Sizes that are given one by one, as one list, or by a keyword."""
    sizes = sizes or tuple(keywords.values())[:1]
    return sizes[0] if len(sizes) == 1 and isinstance(sizes[0], list | tuple) else sizes


def place_in(x: Any, dim: Any) -> int:
    return operators.place_of(integer("dim", dim), Tensor.constant(x.shape).dims)


def axes_of(dim: Any) -> Any:
    return (dim or None) if isinstance(dim, list | tuple | None) else (dim,)


def move_axes(x: Any, source: Any, destination: Any) -> Operator:
    moved = {place_in(x, to): place_in(x, at) for at, to in zip(axes_of(source), axes_of(destination), strict=True)}
    rest = (place for place in range(len(x.shape)) if place not in moved.values())
    return operators.Transpose(tuple(moved[place] if place in moved else next(rest) for place in range(len(x.shape))))


def narrow(x: Any, dim: Any, start: Any, length: Any) -> Operator:
    size = x.shape[place_in(x, dim)]
    start = integer("start", start) + size * (start < 0)
    if min(start, integer("length", length)) < 0 or start + length > size:
        raise SizeMismatch(f"It takes {length} cells from cell {start} of an axis that has {size}.", excess=-1)
    return indexing.along(dim, slice(start, start + length))


def interleave(x: Any, repeats: Any, dim: Any = None) -> Operator:
    if dim is None:
        return operators.Inferred((prod(x.shape) * integer("repeats", repeats),))
    return indexing.Tile(tuple(repeats if place == place_in(x, dim) else 1 for place in range(len(x.shape))))


def reduce(x: Any, dim: Any = None, keepdim: Any = False, dtype: Any = None) -> Operator:
    return indexing.Reduce(axes_of(dim), keepdim)


def keep_along(x: Any, dim: Any) -> Operator:
    """It keeps the shape, and works along one axis or several."""
    return indexing.KeepAlong(
        max((place_in(x, axis) for axis in axes_of(dim) or ()), default=None) if x.shape else None
    )


def slopes(x: Any, weight: Any) -> Operator:
    return operators.Keep() if prod(weight.shape) == 1 else operators.Normalize(prod(weight.shape), "num_parameters")
