"""PaddlePaddle: the pools of `paddle.nn.functional`, less their input.

Start with `pools`. `padding` has the five spellings of that argument, and `reader` the layer classes.
"""

from typing import TYPE_CHECKING

from poolscope.frameworks.record import Framework

if TYPE_CHECKING:
    from poolscope.frameworks.paddle.pools import *  # noqa: F403

FRAMEWORK = Framework(
    "paddle",
    "Paddle",
    ("pools",),
    summary="The pools, fixed and adaptive. An average leaves padding out, and `ceil_mode` drops no window.",
    modules=("fluid", r"layers(?=\.(?:adaptive_)?pool[23]d$)"),
)
