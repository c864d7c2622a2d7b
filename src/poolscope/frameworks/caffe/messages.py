"""The meaning of the one message of Caffe's that no other framework has."""

from poolscope.inputs import Shape
from poolscope.reading.meanings import channels, features
from poolscope.reading.messages import Meaning, Terms, given

_RENAME = "Rename the layer, so that it is trained anew, or else restore its {}."


def saved_weights(terms: Terms, sizes: Shape = (), others: Shape = ()) -> Meaning:
    """The weights in a .caffemodel have `sizes`, and those that the prototxt asks for have `others`."""
    numbers = given(sizes and others and f"The saved weights are {sizes}, and the layer's are {others}.")
    # An InnerProduct's were once saved with four axes.
    sizes = sizes[2:] if len(others) == 2 and sizes[:2] == (1, 1) and sizes[3:] else sizes
    differ = [at for at, pair in enumerate(zip(sizes, others, strict=False)) if len(set(pair)) > 1]
    if differ == [1] and len(sizes) == len(others):
        return (features if len(sizes) == 2 else channels)(terms, got=others[1], wanted=sizes[1])
    if differ == [0] and len(sizes) == len(others):
        sentence = "The layer has another number of channels than the one of its name that the weights were saved from."
        return Meaning(("channels",), sentence, numbers, _RENAME.format("num_output"))
    sentence = "The layer, or its input, is not like the one of its name that the weights were saved from."
    return Meaning(
        ("upstream-size", "channels", "kernel"), sentence, numbers, _RENAME.format("fields and the input size")
    )
