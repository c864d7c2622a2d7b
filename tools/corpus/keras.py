"""A model in Keras, run on TensorFlow. It is built as if its text declared the input that it is given."""

import re

import keras
import tensorflow as tf

from tools.corpus import Outcome

BUILDERS = {*dir(keras.layers), *dir(keras.initializers), "Model", "Sequential", "array", ""}
"""A layer that is applied at once has no name."""
_WINDOWED = ("Conv", "Pool", "UpSampling", "Resizing")
_FUNCTION = re.compile(
    r"(max|avg)_pool.*|(depthwise_)?conv[123]d|resize(_images|_bilinear|_nearest_neighbor)?|extract_patches"
)
_MAKE_INPUT = keras.layers.InputLayer.__init__
_TOOLS = ("keras", "tf_keras")


def prepare(shapes):
    """The first input of this rank, and each that is declared like it, gets these sizes."""
    sample, declared = tuple(shapes[0][1:]), []

    def resized(name, sizes):
        batch = tuple(sizes[: name.startswith("batch")])
        sizes = tuple(sizes[len(batch) :])
        declared.extend([sizes] * (len(sizes) == len(sample)))
        return (*batch, *(sample if [sizes] == declared[:1] else sizes))

    def initialize(layer, **given):
        shaped = {name: resized(name, it) for name, it in given.items() if name.endswith("shape") and it is not None}
        _MAKE_INPUT(layer, **given | shaped)

    keras.layers.InputLayer.__init__ = initialize


def _is_windowed(layer):
    own = next(it for it in type(layer).__mro__ if it.__module__.startswith(_TOOLS))
    return any(word in own.__name__ for word in _WINDOWED) or "LSTM" in own.__name__


def _watch(windows):
    """Each layer that has windows, and each such function that a layer of the file's own calls."""
    inside = []
    tf.config.run_functions_eagerly(True)  # A compiled function hides its calls.

    def watched(function, is_windowed):
        def call(*args, **keywords):
            if inside or not is_windowed(*args[:1]):
                return function(*args, **keywords)
            inside.append(function)
            result = function(*args, **keywords)
            inside.pop()
            if "LSTM" not in type(args[0] if args else None).__name__:
                windows.append(list(tf.nest.flatten(result)[0].shape))
            return result

        return call

    keras.layers.Layer.__call__ = watched(keras.layers.Layer.__call__, _is_windowed)
    for module in (tf.nn, tf.image, tf.compat.v1.nn, tf.compat.v1.image):
        for name in filter(_FUNCTION.fullmatch, dir(module)):
            setattr(module, name, watched(getattr(module, name), lambda *_: True))


def run(model, shapes):
    inputs, windows = [tf.zeros(shape) for shape in shapes], []
    x = inputs if inputs[1:] else inputs[0]
    try:
        built = model()
        keras.layers.InputLayer.__init__ = _MAKE_INPUT  # A Sequential makes one for whatever it is first given.
        if not built.built:
            built(x)
        _watch(windows)
        result = built(x)
    except (ValueError, tf.errors.OpError) as error:
        return Outcome(error=repr(error)[:400], is_ordered=False)
    return Outcome(windows, [list(it.shape) for it in tf.nest.flatten(result)], is_ordered=False)
