"""Flax's pooling functions, which `linen` and `nnx` share, and JAX's `reduce_window`, on which they are built.

Start with `pools`. `reader` and `writer` read and write their calls, and `source` follows a whole model.
"""

from typing import TYPE_CHECKING

from poolscope.frameworks.record import Framework

if TYPE_CHECKING:
    from poolscope.frameworks.flax.pools import *  # noqa: F403

_TELLS = (
    r"nn\.compact\b|nnx\.\w|lax\.reduce_window\b",
    r"nn\.(?:Conv|ConvTranspose|Dense)\(.*\b(?:features|kernel_init)\b",
    # TensorFlow has these names too, but other keywords, and is called as `tf.nn`.
    r"nn\.(?:max|avg)_pool\((?!.*\b(?:ksize|data_format|value|input|name)\b)",
    r"(?:max|avg)_pool\(.*\bwindow_shape\b",
)

FRAMEWORK = Framework(
    "flax",
    "Flax",
    ("pools",),
    summary="`max_pool` and `avg_pool`, which stride by 1, and JAX's `reduce_window`.",
    modules=("linen", "nnx", "jax", "lax"),
    packages=("flax", "jax"),
    tells="|".join(_TELLS),
    usual={"flax": "flax", "nn": "flax.linen", "nnx": "flax.nnx", "jax": "jax", "jnp": "jax.numpy", "lax": "jax.lax"},
)
