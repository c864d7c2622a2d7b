"""Flax's pooling functions, which `linen` and `nnx` share, and JAX's `reduce_window`, on which they are built.

Start with `pools`. `reader` and `writer` read and write their calls.
"""

from typing import TYPE_CHECKING

from poolscope.frameworks.record import Framework

if TYPE_CHECKING:
    from poolscope.frameworks.flax.pools import *  # noqa: F403

FRAMEWORK = Framework(
    "flax",
    "Flax",
    ("pools",),
    summary="`max_pool` and `avg_pool`, which stride by 1, and JAX's `reduce_window`.",
    modules=("linen", "nnx", "jax", "lax"),
)
