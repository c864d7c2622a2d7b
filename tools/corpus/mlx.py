"""A model in MLX, in evaluation mode. It works out shapes at once, and no values until they are asked for."""

import mlx.core as mx
from mlx import nn

from tools.corpus.watching import Watcher

BUILDERS = ("ModelConfig", "Metrics", "Transform", "HFWeights")
_WATCHER = Watcher(mx.array, nn)
_WATCHER.watch(nn, r"Conv(Transpose)?[123]d|(Max|Avg)Pool[123]d|Upsample", "__call__")


def run(model, shapes):
    built = model()
    built.eval()
    return _WATCHER.outcome(built, map(mx.zeros, shapes))
