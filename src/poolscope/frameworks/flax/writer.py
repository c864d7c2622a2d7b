"""A port as a function that calls Flax, or JAX itself for a dilated window."""

from functools import partial

from poolscope.ops.windowed import Windowed
from poolscope.writing import ARRAY_METHODS, EVERY_STAGE, Library, Recipe, Writer, pad_by_pairs

_IMPORTS = {"nn": "import flax.linen as nn", "jax": "import jax", "jnp": "import jax.numpy as jnp"}


def _call(recipe: Recipe, op: Windowed) -> str:
    return op.native_call().replace("flax.linen.", "nn.").replace("jax.numpy.", "jnp.")


_LIBRARY = Library(
    "", "jnp", partial(pad_by_pairs, "jnp.pad", "reflect"), _call, gather="jnp.take(x, jnp.array(cells), axis={axis})"
)


def _write(recipe: Recipe) -> str:
    code = _LIBRARY.write(recipe)
    return "\n".join(line for name, line in _IMPORTS.items() if f" {name}." in code or name == "jnp") + code


WRITER = Writer(_write, EVERY_STAGE, stand_ins=ARRAY_METHODS, aliases=("jax",))
