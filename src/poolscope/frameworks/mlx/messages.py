"""What the errors in `messages.toml` mean, where no other framework has their like."""

from poolscope.inputs import Shape
from poolscope.reading.meanings import channels
from poolscope.reading.messages import Meaning, Terms


def conv_channels(terms: Terms, sizes: Shape = (), weights: Shape = ()) -> Meaning:
    """The weights have their input channels last."""
    return channels(terms, weights[-1] if weights else None, sizes=sizes)
