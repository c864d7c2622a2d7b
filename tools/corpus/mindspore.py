"""A model in MindSpore, on a CPU, in PyNative mode and in evaluation mode."""

import mindspore
import numpy as np
from mindspore import nn, ops

from tools.corpus.watching import Watcher

_WATCHER = Watcher(mindspore.Tensor, mindspore)
_WATCHER.watch(nn, r"Conv[123]d(Transpose)?|(Adaptive)?(Max|Avg)Pool[123]d|Upsample", "construct")
_WATCHER.watch(ops, r"(Adaptive)?(Max|Avg)Pool(\dD)?(WithArgmax)?|Resize(Bilinear|NearestNeighbor)(V2)?", "__call__")
_WATCHER.watch(ops, r"conv[123]d|(adaptive_)?(max|avg)_pool[123]d|interpolate")


def run(model, shapes):
    mindspore.set_context(mode=mindspore.PYNATIVE_MODE, pynative_synchronize=True)  # Or a failure shows later.
    built = model()
    built.set_train(False)
    return _WATCHER.outcome(built, (mindspore.Tensor(np.zeros(it, "float32")) for it in shapes))
