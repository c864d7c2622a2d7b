"""What `layered_sources` needs for Flax, whose models and convolutions are written like no other's."""

MODEL = """\
from functools import partial
from typing import Callable
import jax, jax.numpy as jnp, numpy as np
from flax import linen as nn, nnx
from jax import lax

class Block(nn.Module):
    features: int
    strides: tuple = (1, 1)
    act: Callable = nn.relu

    @nn.compact
    def __call__(self, x, train):
        x = nn.Conv(self.features, (3, 3), self.strides)(x)
        return self.act(nn.BatchNorm(use_running_average=not train)(x))

class Unit(nnx.Module):
    def __init__(self, features, *, rngs):
        pool = partial(nnx.avg_pool, window_shape=(2, 2), strides=(2, 2))
        self.body = nnx.Sequential(nnx.Conv(features, 5, (3, 3), rngs=rngs), nnx.relu, pool)

    def __call__(self, x):
        return self.body(x)

class Net(nn.Module):
    def setup(self):
{}
    @nn.compact
    def __call__(self, x):
{}
"""


def window(rng):
    """A convolution, a transposed one or a resize. Each argument is left out now and then, to try its default."""

    def pair(*values):
        return rng.choice(values), rng.choice(values)

    if (kind := rng.choice(["Conv", "ConvTranspose"] * 3 + ["resize"])) == "resize":
        shape = f"(x.shape[0], {rng.randint(2, 12)}, {rng.randint(2, 12)}, 4)"
        return f"partial(jax.image.resize, shape={shape}, method={rng.choice(['nearest', 'bilinear', 'cubic'])!r})"
    names = ["SAME", "VALID", *["same", "SAME_LOWER", "CIRCULAR", "REFLECT"] * (kind == "Conv")]
    options = {
        "strides": [rng.randint(1, 3), pair(1, 2, 3)],
        "padding": [*names, rng.randint(0, 3), pair(0, 1, 2), (pair(-1, 0, 1, 4), pair(0, 1, 2))],
        "kernel_dilation": [2, pair(1, 2)],
    }
    given = "".join(f", {key}={rng.choice(values)!r}" for key, values in options.items() if rng.random() < 0.7)
    return f"nn.{kind}(2, {pair(1, 2, 3, 5)}{given})"
