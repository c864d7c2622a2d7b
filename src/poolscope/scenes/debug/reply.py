"""What the box shows for its text: an answer, or a question back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from poolscope.drawing.scene import Block, Point, Status
from poolscope.errors import SpecError
from poolscope.models.trace import Trace


@dataclass(frozen=True)
class Reply:
    blocks: Sequence[Block]
    fields: Mapping[str, str] = field(default_factory=dict)
    """Those of the form that bear on this text, each with what it says while it is empty."""
    problem: SpecError | None = None
    is_model: bool = False
    trace: Trace | None = None
    """Its graph and its table follow the blocks."""
    points: Mapping[str, Point] = field(default_factory=dict)
    tour: Sequence[str] = ()


def refusal(error: SpecError, fields: Mapping[str, str], *, is_model: bool = False) -> Reply:
    return Reply([Status("That could not be read.", "plain")], fields, error, is_model)
