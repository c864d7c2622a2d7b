"""Huawei CANN's MaxPool3D, MaxPoolV3 and AvgPool3D. Nothing here has run on an Ascend device.

Start with `pools`. `errata` lists where their headers are wrong.
"""

from typing import TYPE_CHECKING

from poolscope.frameworks.record import Framework

if TYPE_CHECKING:
    from poolscope.frameworks.cann.pools import *  # noqa: F403

FRAMEWORK = Framework(
    "cann",
    "CANN",
    ("pools",),
    summary="MaxPool3D, MaxPoolV3 and AvgPool3D, as printed and as corrected.",
    modules=("ge",),
)
