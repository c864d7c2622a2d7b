"""A model in MindSpore, on a CPU, in PyNative mode and in evaluation mode."""

from contextlib import suppress

import mindspore
import numpy as np
from mindspore import nn, ops

from tools.corpus.watching import Watcher

BUILDERS = ("defaultdict", "set", "_cfg")
_WATCHER = Watcher(mindspore.Tensor, mindspore)
_WATCHER.watch(nn, r"Conv[123]d(Transpose)?|(Adaptive)?(Max|Avg)Pool[123]d|Upsample", "construct")
_WATCHER.watch(ops, r"(Adaptive)?(Max|Avg)Pool(\dD)?(WithArgmax)?|Resize(Bilinear|NearestNeighbor)(V2)?", "__call__")
_WATCHER.watch(ops, r"conv[123]d|(adaptive_)?(max|avg)_pool[123]d|interpolate")


def run(model, shapes):
    mindspore.runtime.launch_blocking()  # Or a failure shows later.
    with suppress(SystemError):  # Beside NumPy 2, the first call that looks for NumPy's types fails.
        ops.ReduceMean()(mindspore.Tensor(np.zeros((1, 1), "float32")), (0, 1))
    built = model()
    built.set_train(False)
    return _WATCHER.outcome(built, (mindspore.Tensor(np.zeros(it, "float32")) for it in shapes))
