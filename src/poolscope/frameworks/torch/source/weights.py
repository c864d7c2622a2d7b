"""The parameters of the modules that a text builds, as `parameters()` would list them."""

from typing import Any

from poolscope.frameworks.torch.reader import READER
from poolscope.frameworks.torch.source.modules import CONTAINERS
from poolscope.frameworks.torch.source.tensors import PARAMETER
from poolscope.models.forward import Weights
from poolscope.reading.python.layered.modules import is_module
from poolscope.reading.python.tensors import Recorder, Symbol, weights_among
from poolscope.reading.python.values import External, Instance, Unknown

_OTHERS = """
    _BatchNorm _ConvNd Embedding Unfold Fold GLU CosineSimilarity PairwiseDistance DropPath StochasticDepth Rearrange
    Reduce
"""
_WHOLE = {*READER.layers, *(it.name for it in CONTAINERS), *_OTHERS.split()}
"""The classes whose every weight is made when they are. The rest, such as an LSTM, are followed without."""


def weight_norm(run: Recorder, module: Any, /, *args: Any, **keywords: Any) -> Any:
    """It changes no shape, but adds a weight that is not followed."""
    if isinstance(module, Instance):
        module.state["is_weight_normed"] = True
    return module


def weights_of(run: Recorder, module: Instance) -> Weights | None:
    """With those of its parts. `None` if anything in it was not followed, since that may hold more."""
    found: list[Symbol] = []
    pending, seen = [module], {module}
    while pending:
        part = pending.pop()
        kind = next(it.name for it in part.cls.ancestry if it.line is None)
        is_hidden = kind not in _WHOLE or "Lazy" in kind or part.cls.unknown_base or run.is_changed(part)
        if is_hidden or part.state.get("error") or part.state.get("is_weight_normed"):
            return None
        for name, value in part.attributes.items():
            if isinstance(value, Unknown | External):
                return None
            if is_module(value) and value not in seen:
                seen.add(value)
                pending.append(value)
            elif isinstance(value, Symbol) and value.is_a(PARAMETER) and name not in part.state.get("buffers", ()):
                found.append(value)
    return weights_among(found)
