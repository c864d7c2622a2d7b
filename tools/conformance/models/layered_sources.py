"""The same as `torch_sources`, for the other frameworks whose models are classes of layers, and with random windows."""

import random
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from tools.conformance.models import flax_sources, torch_sources
from tools.corpus import Outcome

_HEADS = {
    "paddle": ("import paddle\nfrom paddle import nn\nimport paddle.nn.functional as F", "Layer", "forward"),
    "mindspore": (
        "import mindspore as ms\nfrom mindspore import nn, ops, Tensor\nfrom mindspore.ops import operations as P",
        "Cell",
        "construct",
    ),
    "mlx": ("import mlx.core as mx\nimport mlx.nn as nn", "Module", "__call__"),
}
_MODEL = """\
from collections import OrderedDict
import numpy as np
{}

class Net(nn.{}):
    def __init__(self):
        super().__init__()
{{}}
    def {}(self, x):
{{}}
"""
NAMES = tuple(_HEADS)
RECORDED = (*NAMES, "flax")
"""With the one that has a model of its own, in `flax_sources`."""
DRAWS = 60


def checked_against(name):
    return f"{name} {version({'paddle': 'paddlepaddle'}.get(name, name))}"


def shapes(name):
    return ([2, 6, 8, 4], [1, 7, 9, 4]) if name in ("mlx", "flax") else torch_sources.SHAPES[:2]


def _window(name, rng):
    """A convolution, a transposed one or a resize. Each argument is left out now and then, to try its default."""

    def pair(*values):
        return rng.choice([rng.choice(values), (rng.choice(values), rng.choice(values))])

    def call(callee, *args, **options):
        given = (f"{key}={rng.choice(values)!r}" for key, values in options.items() if rng.random() < 0.6)
        return f"nn.{callee}({', '.join([*args, *given])})"

    scale = f"scale_factor={pair(0.5, 0.7, 1.5, 2.0, 3.0)}"
    if (kind := rng.choice("cccttr")) == "r" and name == "mlx":
        return call("Upsample", scale, mode=["nearest", "linear", "cubic"], align_corners=[True, False])
    if kind == "r":
        own = {"align_mode": [0, 1]} if name == "paddle" else {"recompute_scale_factor": [True]}
        target = rng.choice([scale, f"size={(rng.randint(2, 12), rng.randint(2, 12))}"])
        return call("Upsample", target, mode=["nearest", "bilinear", "bicubic"], align_corners=[True, False], **own)
    sides = tuple(rng.randint(0, 2) for _ in range(4))
    options = {
        "paddle": {"padding": [pair(0, 1, 2), sides, "same", "VALID"]},
        "mindspore": {"pad_mode": ["pad", "pad", "same", "valid"], "padding": [0, 0, 1, sides]},
        "mlx": {"padding": [pair(0, 1, 2)]},
    }[name] | {"stride": [pair(1, 2, 3)], "dilation": [pair(1, 2)]}
    plain, transposed = {"paddle": ("Conv2D", "Conv2DTranspose"), "mlx": ("Conv2d", "ConvTranspose2d")}.get(
        name, ("Conv2d", "Conv2dTranspose")
    )
    if kind == "c":
        return call(plain, "4", "2", str(pair(1, 2, 3, 5)), **options)
    return call(transposed, "4", "2", str(pair(1, 2, 3, 5)), **options, output_padding=[0, pair(0, 1)])


def sources(name, draws=DRAWS):
    model, rng = flax_sources.MODEL if name == "flax" else _MODEL.format(*_HEADS[name]), random.Random(0)
    window = flax_sources.window if name == "flax" else partial(_window, name)
    yield from torch_sources.sources(Path(__file__).with_name(f"{name}_sources.txt"), model)
    for body in (f"return {window(rng)}(x)" for _ in range(draws)):
        yield body, model.format(" " * 8 + "pass", " " * 8 + body), True


def cases(name, draws=DRAWS):
    driver = import_module(f"tools.corpus.{name}")
    for body, text, _ in sources(name, draws):
        exec(text, names := {"__name__": "__main__"})
        yield {"forward": body, "outcomes": [vars(_useful(driver.run(names["Net"], [it]))) for it in shapes(name)]}


def print_outs(name):
    """Those of the listed models that have layers, and of two pools alone."""
    texts = {text.partition(f"def {_HEADS[name][2]}")[0]: text for _, text, _ in sources(name, 0) if "self.f" in text}
    chain, rank = {"paddle": ("Sequential", "2D"), "mindspore": ("SequentialCell", "2d")}.get(
        name, ("Sequential", "2d")
    )
    for text in texts.values():
        exec(text, names := {})
        for model in ("Net()", f"nn.{chain}(nn.MaxPool{rank}(2), nn.AvgPool{rank}(2))"):
            yield {"framework": name, "text": str(eval(model, names))}


def _useful(outcome):
    """A window that does not fit may leave an empty tensor, which a trace counts as a failure."""
    is_empty = any(min(it) < 1 for it in outcome.windows)
    return Outcome(error="The output is empty.") if is_empty else outcome
