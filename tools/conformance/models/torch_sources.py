"""Small models in source, which use each kind of call that the reader follows, and what torch makes of them."""

from pathlib import Path
from textwrap import indent

SHAPES = ([2, 4, 6, 8], [1, 4, 7, 9], [4, 6, 8])
_LISTED = Path(__file__).with_suffix(".txt")
_MODEL = """\
import copy, math
from collections import OrderedDict
import numpy as np
import torch
from torch import nn
import torch.nn.functional as F
from torch.autograd import Variable
from torch.utils.checkpoint import checkpoint

class Net(nn.Module):
    def __init__(self):
        super().__init__()
{}
    def forward(self, x):
{}
"""


def sources(listed=_LISTED, model=_MODEL):
    """Each model's `forward`, its whole text, and whether poolscope follows it."""
    for paragraph in listed.read_text("utf-8").split("\n\n")[1:]:
        setup = "\n".join(line for line in paragraph.splitlines() if not line.startswith(">"))
        for mark, _, body in (line.partition(" ") for line in paragraph.splitlines() if line.startswith(">")):
            yield body, model.format(indent(setup, " " * 8), indent(body.replace(";; ", "\n"), " " * 8)), mark == ">"


def cases():
    from tools.corpus import torch as driver

    for body, text, _ in sources():
        exec(text, names := {})
        yield {"forward": body, "outcomes": [vars(driver.run(names["Net"], [shape])) for shape in SHAPES]}
