"""OpenVINO's MaxPool-14, AvgPool-14 and AvgPool-16, with the attribute names of its operation set.

Start with `pools`. `reader` reads a layer's XML or a call, and `graph` a whole model.
`writer` writes a port, and `errata` lists where the text is wrong.
"""

from typing import TYPE_CHECKING

from poolscope.frameworks.record import Framework

if TYPE_CHECKING:
    from poolscope.frameworks.openvino.pools import *  # noqa: F403

FRAMEWORK = Framework(
    "openvino",
    "OpenVINO",
    ("pools",),
    summary="MaxPool and AvgPool, with their rounding types.",
    modules=("ov", r"opset\d*+(?=\.[a-z]\w*+$)"),
    files={".xml": b""},
    marks=r"<layer\s",
)
