"""TensorFlow's converter, in a process of its own, since TensorFlow and LiteRT are in different environments.

`convert` asks it. Run as a module, it answers each pickled request on its standard input with a pickled result.
"""

import os
import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]


@cache
def _worker():
    command = [ROOT / ".venv-frameworks" / "bin" / "python", "-m", __name__]
    return subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def convert(code, shape, dtype="float32"):
    """The file that the `pool(x)` of this code converts to. Integers get a scale of 1 and a zero point of 0."""
    pickle.dump((code, shape, dtype), _worker().stdin)
    _worker().stdin.flush()
    if isinstance(result := pickle.load(_worker().stdout), str):
        raise RuntimeError(result)
    return result


def _converted(code, shape, dtype):
    import numpy as np
    import tensorflow as tf

    def quantised(x):
        ends = np.iinfo(dtype)
        return tf.quantization.fake_quant_with_min_max_args(x, ends.min, ends.max, num_bits=ends.bits)

    exec(code, names := {})
    pool = names["pool"] if "float" in dtype else lambda x: quantised(names["pool"](quantised(x)))
    spec = tf.TensorSpec(shape, dtype if "float" in dtype else "float32")
    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [tf.function(pool, autograph=False).get_concrete_function(spec)]
    )
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    if "float" not in dtype:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.inference_input_type = converter.inference_output_type = tf.as_dtype(dtype)
    return converter.convert()


def _serve():
    # The converter prints.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):
        try:
            result = _converted(*pickle.load(sys.stdin.buffer))
        except Exception as error:  # The asker raises it.
            result = f"{type(error).__name__}: {error}"
        pickle.dump(result, replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
