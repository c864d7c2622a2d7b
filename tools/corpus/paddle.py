"""A model in Paddle, on a CPU and in evaluation mode."""

import paddle

from tools.corpus.watching import Watcher

BUILDERS = ("Constant", "Normal", "KaimingNormal", "TruncatedNormal", "ComponentManager")
_WATCHER = Watcher(paddle.Tensor, paddle)
_WATCHER.watch(paddle.nn, r"Conv[123]D(Transpose)?|(Adaptive)?(Max|Avg)Pool[123]D|Upsampl\w+", "forward")
_WATCHER.watch(paddle.nn.functional, r"conv[123]d(_transpose)?|(adaptive_)?(max|avg)_pool[123]d|interpolate|upsample")


def run(model, shapes):
    built = model()
    built.eval()
    with paddle.no_grad():
        return _WATCHER.outcome(built, map(paddle.zeros, shapes))
