"""Apple's MLX: the pooling layers of `mlx.nn`, which have PyTorch's names and take the channels last.

Start with `pools`. `reader` and `writer` read and write their calls.
"""

from typing import TYPE_CHECKING

from poolscope.frameworks.record import Framework

if TYPE_CHECKING:
    from poolscope.frameworks.mlx.pools import *  # noqa: F403

FRAMEWORK = Framework("mlx", "MLX", ("pools",), summary="PyTorch's names, with the channels last and no `ceil_mode`.")
