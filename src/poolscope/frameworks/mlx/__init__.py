"""Apple's MLX: the pooling layers of `mlx.nn`, which have PyTorch's names and take the channels last.

Start with `pools`. `reader` and `writer` read and write their calls.
"""

from typing import TYPE_CHECKING

from poolscope.frameworks.record import Framework

if TYPE_CHECKING:
    from poolscope.frameworks.mlx.pools import *  # noqa: F403

FRAMEWORK = Framework(
    "mlx",
    "MLX",
    ("pools",),
    summary="PyTorch's names, with the channels last and no `ceil_mode`.",
    packages=("mlx",),
    tells=r"mx\.(?:array|eval|mean|flatten|reshape|transpose|concatenate|pad|zeros|ones|maximum|softmax)\b"
    r"|mx\.(?:random\.(?:normal|uniform|randint|key)|arange|full|b?float(?:16|32)|expand_dims|stack|split|max|sum)\b",
    usual={"mlx": "mlx", "mx": "mlx.core", "nn": "mlx.nn", "": "mlx.nn"},
    printed_layer=r"(?:MaxPool[123]|AvgPool[23])d"
    r"\(kernel_size=\([\d, ]++\), stride=\([\d, ]++\), padding=\([\d, ]++\)\)",
    printed=r"\([\w-]++\.[\w.]++\): |\binput_dims="
    r"|\): Conv\w++\((?:[^()\n]|\([\d, ]*+\)){0,200}?\bdilation=1, (?:groups|bias|output_padding)=",
)
