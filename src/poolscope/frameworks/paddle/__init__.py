"""PaddlePaddle: the pools of `paddle.nn.functional`, less their input.

Start with `pools`. `padding` has the five spellings of that argument, and `reader` the layer classes.
"""

from typing import TYPE_CHECKING

from poolscope.frameworks.record import Framework

if TYPE_CHECKING:
    from poolscope.frameworks.paddle.pools import *  # noqa: F403

_TELLS = (
    r"nn\.(?:[A-Z]\w+[123]D(?:Transpose)?|Layer|LayerList|LayerDict)\b",
    r"(?:nn|F)\.\w+\(.*\b(?:weight_attr|bias_attr|exclusive|return_mask)\b",
    r"Pool2D\(",
    # Keras has these names too, but other keywords.
    r"\w+Pool[123]D\((?:norm_type|kernel_size|output_size)\b(?!.*\b(?:strides|pad_mode)\b)",
)

FRAMEWORK = Framework(
    "paddle",
    "Paddle",
    ("pools",),
    summary="The pools, fixed and adaptive. An average leaves padding out, and `ceil_mode` drops no window.",
    modules=("fluid", r"layers(?=\.(?:adaptive_)?pool[23]d$)"),
    packages=("paddle",),
    hints=r"(?i:\bpaddlepaddle\b)|飞桨",
    tells="|".join(_TELLS),
    usual={"paddle": "paddle", "nn": "paddle.nn", "F": "paddle.nn.functional", "": "paddle.nn"},
    printed=r"\): (?:Conv|\w+Pool|BatchNorm)[123]D(?:Transpose)?\((?!\s*+\()|\bdata_format=N|, dtype=float32\)",
)
