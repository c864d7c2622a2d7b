"""Where a net's blobs come from: its `input` fields, its Input layers and its data layers."""

from collections.abc import Iterator
from typing import NamedTuple

from poolscope.errors import SpecError, counted
from poolscope.frameworks.caffe.layers import Spec
from poolscope.frameworks.caffe.prototxt import Message
from poolscope.inputs import Shape, as_shape

_DATA = {
    "Data": "data_param",
    "ImageData": "image_data_param",
    "WindowData": "window_data_param",
    "MemoryData": "memory_data_param",
}
"""The layers that give images, and then a label for each."""
KINDS = (*_DATA, "Input", "DummyData", "HDF5Data")


class Feed(NamedTuple):
    name: str
    shape: Shape | None
    """`None` where only the data knows."""
    is_label: bool = False
    """Whether it is one number for each sample."""


def declared(net: Message) -> list[Feed]:
    """Those of the fields that came before the Input layer."""
    names, sizes, shapes = net.strings("input"), net.integers("input_dim", signed=True), _shapes(net, "input_shape")
    if sizes and (shapes or len(sizes) != 4 * len(names)):
        problem = f"The net has {counted(len(names), 'input')} and {len(sizes)} input_dim fields."
        raise SpecError(problem, "Give four for each input, or else one input_shape for each.")
    if shapes and len(shapes) != len(names):
        problem = f"The net has {counted(len(names), 'input')} and {len(shapes)} input_shape blocks."
        raise SpecError(problem, "Give one for each input.")
    shapes = shapes or [as_shape(sizes[start : start + 4]) for start in range(0, len(sizes), 4)]
    return [Feed(name, shapes[place] if shapes else None) for place, name in enumerate(names)]


def of_layer(spec: Spec) -> Iterator[Feed]:
    """The tops of a layer that has no bottom."""
    if spec.kind in _DATA:
        image = _image(spec.block.block(_DATA[spec.kind]), spec.block.block("transform_param"))
        yield from (Feed(name, None, True) if place else Feed(name, image) for place, name in enumerate(spec.tops))
        return
    param = spec.block.block("dummy_data_param" if spec.kind == "DummyData" else "input_param")
    old = [param.integers(name) for name in ("num", "channels", "height", "width")]
    shapes = _shapes(param, "shape")
    if all(old):
        shapes = [as_shape([each[place % len(each)] for each in old]) for place in range(len(spec.tops))]
    if len(shapes) not in (0, 1, len(spec.tops)):
        problem = f"It has {counted(len(spec.tops), 'top')} and {len(shapes)} shapes."
        raise SpecError(problem, "Give one shape, or one for each top.")
    yield from (Feed(name, shapes[place % len(shapes)] if shapes else None) for place, name in enumerate(spec.tops))


def _shapes(message: Message, name: str) -> list[Shape]:
    for block in message.blocks(name):
        block.refuse_others(["dim"])
    return [as_shape(block.integers("dim", signed=True)) for block in message.blocks(name)]


def _image(param: Message, transform: Message) -> Shape | None:
    crop = transform.integer("crop_size", param.integer("crop_size"))
    sizes = [param.integer(name) or crop or param.integer(f"new_{name}") for name in ("height", "width")]
    channels = param.integer("channels") or None
    if param.name == "image_data_param":
        channels = 3 if param.flag("is_color", default=True) else 1
    elif param.name == "window_data_param":
        channels = 3
    elif not channels and len(means := transform.numbers("mean_value")) > 1:  # One mean serves any number of channels.
        channels = len(means)
    return as_shape([param.integer("batch_size", 1), channels, *sizes]) if all(sizes) else None
