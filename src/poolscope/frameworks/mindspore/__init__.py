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
_TELLS = (
    r"nn\.(?:Cell|SequentialCell|CellList|CellDict|Conv[123]dTranspose)\b",
    r"nn\.[A-Z]\w+\(.*\b(?:has_bias|pad_mode|weight_init|bias_init|gamma_init|beta_init|keep_prob)\b",
    r"(?:Max|Avg)Pool[123]d\(.*\bpad_mode\b",
    r"(?:ops|P)\.(?:Concat|Reduce(?:Mean|Max|Sum)|Reshape|TensorAdd|(?:Max|Avg)Pool)\(",
    r"(?:Max|Avg)Pool3D\(kernel_size\b(?!.*\b(?:stride|padding|exclusive|return_mask)\b)",
    r"ms\.(?:nn|ops|Tensor|float(?:16|32))\b|mstype\.\w",
)

FRAMEWORK = Framework(
    "mindspore",
    "MindSpore",
    ("layers", "adaptive", "functions"),
    summary="The layers, which stride by 1; the functions and primitives of `ops`.",
    modules=("ms", "mint", rf"(?:ops|P)(?=\.(?:{_POOL})$)"),
    packages=("mindspore",),
    tells="|".join(_TELLS),
    hints=r"\bdef construct\(self\b",
    usual={
        **dict.fromkeys(("mindspore", "ms"), "mindspore"),
        **dict.fromkeys(("ops", "P", "F"), "mindspore.ops"),
        **dict.fromkeys(("nn", ""), "mindspore.nn"),
        **{name: f"mindspore.{name}" for name in ("mint", "Tensor", "Parameter")},
        "mstype": "mindspore.dtype",
    },
    printed=r"\): \w++[(<](?:input_channels=|[^\n]{0,200}?\b(?:pad_mode|gamma)=)",
    marks=r"\b(?:Max|Avg)Pool[123]d<kernel_size=",
)
