"""The answers of the exercises on convolutions and U-Nets, from torch and each problem's own words."""

import re
from itertools import count

import pytest
import torch
from torch import nn
from torch.nn import functional

from poolscope.scenes.exercises.topics import TOPICS, lesson_of, problem_for


def numbers(text):
    return [int(it) for it in re.findall(r"-?\d+", text.replace("−", "-"))]


def row(line):
    return torch.tensor([[numbers(line)]], dtype=torch.float32)


def join_error(width, levels):
    """The two widths in torch's message, if this U-Net fails."""
    skips = [torch.zeros(1, 1, width)]
    for _ in range(levels):
        skips.append(functional.max_pool1d(skips[-1], 2))
    x = skips.pop()
    try:
        for skip in reversed(skips):
            x = torch.cat([skip, functional.interpolate(x, scale_factor=2)], 1)
    except RuntimeError as error:
        return [int(it) for it in re.findall(r"size (\d+)", str(error))]
    return None


def in_torch(topic, problem):
    match topic, numbers(problem.question):
        case "convolution-shape", shape:
            return eval(problem.code[0], {"torch": torch, "x": torch.zeros(shape)}).shape
        case "convolution-weights", [height, width, s, given, made]:
            return [sum(it.numel() for it in nn.Conv2d(given, made, (height, width), s).parameters())]
        case "convolution-cell" | "transposed-cell", [s, p, output, _]:
            layer = functional.conv_transpose1d if "transposed" in topic else functional.conv1d
            return [layer(*map(row, problem.code), stride=s, padding=p)[0, 0, output].item()]
        case "transposed-shape", [size, *settings]:
            return nn.ConvTranspose1d(1, 1, *settings)(torch.zeros(1, size)).shape[1:]
        case "transposed-back", [k, s, p, size, small, _, _]:
            y = nn.Conv1d(1, 1, k, s, p)(torch.zeros(1, size))
            assert y.shape[1] == small
            return [extra for extra in range(s) if nn.ConvTranspose1d(1, 1, k, s, p, extra)(y).shape[1] == size]
        case "unet-unpool", [k]:
            pooled = functional.max_pool1d(row(problem.code[0]), k, return_indices=True)
            return functional.max_unpool1d(*pooled, k).ravel().tolist()
        case "unet-join", [levels, _, width]:
            return join_error(width, levels)
        case "unet-size", [levels, _, width]:
            return [next(it for it in count(width) if not join_error(it, levels))]
    pytest.fail(f"{topic} is not read: {problem.question}")


@pytest.mark.parametrize("topic", [topic for topic in TOPICS if lesson_of(topic) > 10])
def test_torch_gives_the_answer(topic):
    for seed in range(101):
        problem = problem_for(topic, seed)
        assert list(in_torch(topic, problem)) == list(problem.answer), seed
