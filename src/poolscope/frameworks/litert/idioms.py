"""The layers that the converter writes out as several operators, put together again so that they can be compared."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from poolscope.frameworks.litert.file import FileOperator, FileTensor
from poolscope.inputs import shapes_match

Run = Sequence[FileOperator]

_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")


def rejoined(operators: Run, outputs: Sequence[FileTensor]) -> list[FileOperator]:
    """Each operator keeps its place, and its output's name."""
    makers = {it.name: op for op in operators for it in op.outputs[:1]}
    uses = Counter(it.name for op in operators if op.kind != "SHAPE" for it in op.inputs)
    uses.update(it.name for it in outputs)
    changed: dict[int, FileOperator | None] = {}

    def before(op: FileOperator) -> Iterator[FileOperator]:
        """The operator and those before it, nearest first, as far as nothing else reads their cells."""
        for _ in range(6):
            if not (op.inputs and op.outputs):
                return
            yield op
            if uses[op.inputs[0].name] != 1 or op.inputs[0].name not in makers:
                return
            op = makers[op.inputs[0].name]

    for op in operators:
        if idiom := {"BATCH_TO_SPACE_ND": _dilated, "TILE": _repeated}.get(op.kind):
            run = list(before(op))
            changed |= zip(map(id, run), idiom(run), strict=False)
    return list(filter(None, (changed.get(id(op), op) for op in operators)))


def _dilated(run: Run) -> Sequence[FileOperator]:
    """A plain convolution on blocks of the input is a dilated one, between a pad and a crop."""
    kinds = [op.kind for op in run]
    run = run[: kinds.index("SPACE_TO_BATCH_ND") + 1] if "SPACE_TO_BATCH_ND" in kinds else ()
    match run:
        case [last, conv, first]:
            around: Run = ()
        case [last, squeeze, conv, expand, first] if _is_row(expand, conv, squeeze):
            around = squeeze, expand
        case _:
            return ()
    plain = {"padding": "VALID", **dict.fromkeys(("stride_h", "stride_w", "dilation_h", "dilation_w"), 1)}
    if conv.kind not in _CONVOLUTIONS or not plain.items() <= conv.options.items():
        return ()
    blocks = first.inputs[1].integers if len(first.inputs) == len(last.inputs) == 3 else ()
    if len(blocks) != (1 if around else 2) or blocks != last.inputs[1].integers:
        return ()
    conv = replace(conv, options={**conv.options, "dilation_h": (1, *blocks)[-2], "dilation_w": blocks[-1]})
    first, last = (replace(op, options={"is_dilation": True}) for op in (first, last))
    if not around:
        return last, conv, first
    return last, replace(squeeze, kind="SQUEEZE", inputs=squeeze.inputs[:1], options={"axes": [1]}), conv, expand, first


def _is_row(expand: FileOperator, conv: FileOperator, squeeze: FileOperator) -> bool:
    """Whether a convolution of height 1 stands for one along a single axis."""
    wide, narrow = conv.outputs[0].shape or (), squeeze.outputs[0].shape or ()
    is_expanded = expand.kind == "EXPAND_DIMS" and expand.inputs[-1].integers in ((1,), (-3,))
    is_squeezed = len(wide) == 4 and wide[1] == 1 and shapes_match((wide[0], *wide[2:]), narrow)
    return is_expanded and is_squeezed and squeeze.kind in ("RESHAPE", "SQUEEZE")


def _repeated(run: Run) -> Sequence[FileOperator | None]:
    """Keras upsamples one axis at a time: it adds an axis, tiles that, and reshapes."""
    if not (factors := _factors(run)):
        return ()
    x, rest = run[1].inputs[0], run[2:]
    # The axis before it. Those operators stay, since the last reshape asks for their shape.
    while rest and rest[0].kind == "RESHAPE" and len(earlier := _factors(rest[1:])) == len(factors):
        source = rest[2].inputs[0]
        grown = tuple(n and n * times for n, times in zip(source.shape or (), (1, *earlier, 1), strict=True))
        if not shapes_match(grown, x.shape or ()):
            break
        x, rest, factors = source, rest[3:], [a * b for a, b in zip(factors, earlier, strict=True)]
    return replace(run[0], inputs=[x], options={"factors": factors}), None


def _factors(run: Run) -> list[int]:
    """How often each cell is repeated along each spatial axis, if these two operators do that."""
    if [(op.kind, len(op.inputs)) for op in run[:2]] != [("TILE", 2), ("EXPAND_DIMS", 2)]:
        return []
    counts, axis, rank = run[0].inputs[1].integers, run[1].inputs[1].integers, len(run[1].inputs[0].shape or ())
    if not (3 <= rank <= 5 and len(counts) == rank + 1 and len(axis) == 1 and 2 <= (new := axis[0]) < rank):
        return []
    return list(counts[2:-1]) if all(count == 1 for place, count in enumerate(counts) if place != new) else []
