"""A model of linen or nnx, in evaluation mode. JAX works out its shapes, and no weights or values."""

import inspect

import flax
import jax
from flax import linen, nnx

from tools.corpus.watching import Watcher

BUILDERS = ("he_normal",)
_WATCHER = Watcher((jax.Array, jax.ShapeDtypeStruct), flax, jax)
for _module in (linen, nnx):
    _WATCHER.watch(_module, "Conv|ConvTranspose", "__call__")
    _WATCHER.watch(_module, "(max|avg)_pool")
_WATCHER.watch(jax.image, "resize")
_WATCHER.watch(jax.lax, "reduce_window")


def run(model, shapes):
    def applied(*inputs):
        built = model()
        names = inspect.signature(built.__call__).parameters
        others = {name: it for name, it in {"train": False, "rngs": nnx.Rngs(0)}.items() if name in names}
        if isinstance(built, linen.Module):
            return built.init_with_output(jax.random.key(0), *inputs, **others)[0]
        built.eval()
        return built(*inputs, **others)

    inputs = [jax.ShapeDtypeStruct(tuple(it), "float32") for it in shapes]
    return _WATCHER.outcome(lambda *given: jax.eval_shape(applied, *given), inputs)
