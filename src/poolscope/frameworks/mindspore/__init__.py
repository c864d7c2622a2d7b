"""MindSpore: the layers of `nn`, and the functions and primitives of `ops`.

Start with `common`, the rules of its kernels, and then `layers`. `reader` also reads the pools of `mint`.
"""

from typing import TYPE_CHECKING

from poolscope.frameworks.record import Framework

if TYPE_CHECKING:
    from poolscope.frameworks.mindspore.adaptive import *  # noqa: F403
    from poolscope.frameworks.mindspore.functions import *  # noqa: F403
    from poolscope.frameworks.mindspore.layers import *  # noqa: F403

_POOL = r"(?:Max|Avg|Adaptive(?:Max|Avg))Pool\w*|(?:adaptive_)?(?:max|avg)_pool[123]d"

FRAMEWORK = Framework(
    "mindspore",
    "MindSpore",
    ("layers", "adaptive", "functions"),
    summary="The layers, which stride by 1; the functions and primitives of `ops`.",
    modules=("ms", "mint", rf"(?:ops|P)(?=\.(?:{_POOL})$)"),
)
