"""A forward pass as the steps that mix or move cells. What only changes the layout, or each cell alone, is no step."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import inf

from poolscope.debug.padded import PaddedOp
from poolscope.debug.pairing import effects
from poolscope.debug.pairing.axes import (
    UNNAMED,
    Axes,
    Parts,
    joined,
    named,
    names_in,
    reshaped,
    resized,
    size_of,
    with_new,
)
from poolscope.debug.pairing.chains import Applied, rejoined
from poolscope.debug.pairing.crops import Crops
from poolscope.debug.pairing.effects import CONCATENATION, Effect, effect_of, function_of
from poolscope.debug.pairing.steps import Flow, Kind, Padded, PadOrCrop, Step, Whole
from poolscope.geometry.borders import Border
from poolscope.geometry.plan import Layout, Role
from poolscope.geometry.reduction import UNBOUNDED, Reduce
from poolscope.geometry.upsampling import Interpolation, Resampled
from poolscope.inputs import Shape
from poolscope.models import indexing, operators
from poolscope.models.forward import ForwardPass, Layer, Stop
from poolscope.models.tensors import Tensor, cell_count
from poolscope.ops import spelling
from poolscope.ops.arguments import Pair
from poolscope.ops.convolution import Conv
from poolscope.ops.pad import ArrayPad, Pad
from poolscope.ops.pool import Pool
from poolscope.ops.resize import Resize
from poolscope.ops.windowed import Windowed

_RESHAPES = (operators.Flatten, operators.Reshape, operators.InferredReshape, indexing.Squeeze, indexing.Unsqueeze)
_CELL_BY_CELL = (operators.Keep, operators.Normalize, indexing.NormalizeLast)


class Outline:
    def __init__(self, forward: ForwardPass, layout: Layout) -> None:
        """`layout` is that of the model's input."""
        self.forward, self.layout = forward, layout
        self._readers = Counter(
            forward.layers[it.source].name for layer in forward.layers for it in layer.inputs if it.source is not None
        )
        self._crops = Crops(self._add)
        self._follow()
        while shared := self._crops.shared(self.steps):
            self._crops = Crops(self._add, self._crops.left_whole | shared)
            self._follow()
        for step in self.steps:
            for place, source in enumerate(step.sources):
                source.uses.append((step, place))

    def _follow(self) -> None:
        forward = self.forward
        self._made = [Step(Kind.INPUT, None)]
        self._input = Flow(self._made[0], named(self.layout.names, forward.shape))
        self._other_inputs: dict[str, Flow] = {}
        self._flows: list[Flow | None] = []
        for layer in forward.layers:
            self._flows.append(self._after(layer))
        ends = [self._stopped(forward.stop)] if forward.stop else self._outputs()
        # What reaches no output cannot matter, and an export leaves it out.
        needed = set(self._made if forward.stop else [self._made[0], *ends])
        for step in reversed(self._made):
            needed.update(step.sources if step in needed else ())
        self.steps = [step for step in self._made if step in needed]

    @property
    def flows(self) -> list[Flow]:
        """The inputs of all steps."""
        return [flow for step in self.steps for flow in step.inputs]

    def _add(self, step: Step) -> Step:
        self._made.append(step)
        return step

    def _flow(self, tensor: Tensor) -> Flow | None:
        """`None` for a constant."""
        if tensor.source is not None:
            flow, layer = self._flows[tensor.source], self.forward.layers[tensor.source]
            return flow if not flow or tensor.shape == layer.output_shape else self._opaque(layer, [flow], tensor.shape)
        if tensor == self.forward.input:
            return self._input
        return self._other_input(tensor.input_name, tensor.shape) if tensor.input_name else None

    def _other_input(self, name: str, shape: Shape) -> Flow:
        if name not in self._other_inputs:
            names = self.layout.names if len(shape) == len(self.layout) else plain_layout(len(shape)).names
            self._other_inputs[name] = Flow(self._add(Step(Kind.INPUT, None)), named(names, shape))
        return self._other_inputs[name]

    def _given(self, layer: Layer | Stop) -> list[Flow]:
        return list(filter(None, map(self._flow, layer.inputs)))

    def _outputs(self) -> list[Step]:
        flows = filter(None, map(self._flow, (self.forward.output, *self.forward.other_outputs)))
        steps = []
        for number, flow in enumerate(map(self._settled, flows), 1):
            # Each model may have its channels at its own end.
            axes = sorted(filter(None, flow.axes), key=lambda parts: names_in(parts) == ("C",))
            reads = {str(place): parts for place, parts in enumerate(axes)}
            steps.append(self._add(Step(Kind.OUTPUT, None, [flow], reads, settings=number)))
        return steps

    def _stopped(self, stop: Stop) -> Step:
        given, op = self._given(stop), stop.operator
        if given and isinstance(op, Pool | Conv) and len(op.layout(rank := len(given[0].axes))) == rank:
            return self._with_windows(stop, op, given[0])
        return self._add(Step(Kind.OPAQUE, stop, list(map(self._settled, given))))

    def _after(self, layer: Layer) -> Flow | None:
        op, given, function = layer.operator, self._given(layer), function_of(layer)
        if isinstance(op, operators.Input):
            return self._other_input(layer.name, layer.output_shape)
        if not given or function in effects.CONSTANTS:
            return None
        flow = given[0]
        if isinstance(op, Pad) and layer.plan:
            return self._padded(layer, flow, [axis.pads for axis in layer.plan.axes], op.fill or 0, op.border)
        if isinstance(op, Windowed):
            return self._windowed(layer, op, flow)
        if isinstance(op, operators.Broadcast | operators.Concatenate):
            return self._joined(layer, given)
        if moved := self._moved(layer, flow):
            return moved
        is_known = type(op) is operators.Inferred and effect_of(function) is not Effect.UNKNOWN
        keeps_cells = isinstance(op, _CELL_BY_CELL) or (is_known and layer.output_shape == layer.input_shape)
        if keeps_cells and not effects.moves_cells(function):
            return self._through(flow, function, layer)
        if isinstance(op, operators.Linear) and len(given) == 1:
            return self._dense(layer, self._settled(flow))
        return self._opaque(layer, given)

    def _through(self, flow: Flow, function: str, layer: Layer) -> Flow:
        """A pad can wait for the next step only if the cells that it added stay as they are, and count for no norm."""
        padded = flow.padded
        keeps_zeros = padded and padded.fill == 0 and function in ("relu", "relu6")
        keeps_crop = padded and padded.only_crops and not Applied(function, layer).reads_others
        can_wait = not padded or keeps_crop or keeps_zeros or effect_of(function) is Effect.NONE
        return (flow if can_wait else self._settled(flow)).through(function, layer)

    def _opaque(self, layer: Layer, given: Sequence[Flow], shape: Shape | None = None) -> Flow:
        """Two of these are known to be alike only if they are one operator, of one name, on the same axes."""
        op, given, function = layer.operator, list(map(self._settled, given)), function_of(layer)
        is_hidden = isinstance(op, operators.Inferred) or effects.moves_cells(function)
        settings = None if is_hidden else (op, [list(map(names_in, flow.axes)) for flow in given])
        step = self._add(Step(Kind.OPAQUE, layer, given, function=function, settings=settings))
        return Flow(step, resized(given[0].axes, layer.output_shape if shape is None else shape))

    # Layers that move cells.

    def _moved(self, layer: Layer, flow: Flow) -> Flow | None:
        op, order = layer.operator, list(range(len(flow.axes)))
        if isinstance(op, operators.Transpose | indexing.SwapAxes):
            return flow.transposed([place or 0 for place in op.output_shape(order)])
        if isinstance(op, indexing.Reduce):
            return self._reduced(layer, op, self._settled(flow))
        is_whole = cell_count(layer.input_shape) == cell_count(layer.output_shape)
        if isinstance(op, indexing.Slicing):
            op = op.as_index(layer.inputs[0].dims)
            if any(isinstance(entry, tuple) and entry[2] not in (None, 1) for entry in op.key):
                return None
            if not is_whole:
                cuts = _cuts(op, flow.shape)
                return self._padded(layer, flow, cuts) if cuts else None
        elif not isinstance(op, _RESHAPES) and not (is_whole and isinstance(op, indexing.Expand)):
            return None
        if isinstance(op, operators.Flatten) and op.moves_channels:
            flow = flow.transposed([*order[:1], *order[2:], *order[1:2]])
        return self._reshaped(layer, flow)

    def _reshaped(self, layer: Layer, flow: Flow) -> Flow | None:
        if layer.output_shape == flow.shape:
            return flow
        if flow.padded and (carried := flow.with_unit_axes(layer.output_shape)):
            return carried
        flow = self._settled(flow)
        if (axes := reshaped(flow.axes, layer.output_shape)) is None:
            return None
        if list(filter(None, axes)) == list(filter(None, flow.axes)):
            return replace(flow, axes=axes)
        return replace(flow, axes=axes, reshape=layer, reshaped=flow.axes)

    def _padded(
        self, layer: Layer, flow: Flow, pairs: Sequence[Pair], fill: float = 0, border: Border = Border.CONSTANT
    ) -> Flow:
        if not any(map(any, pairs)):
            return flow
        new = Padded((layer,), tuple(pairs), fill, border)
        if merged := flow.padded and flow.padded.then(new):
            return self._crops.taken_in(replace(flow, padded=merged))
        return self._crops.taken_in(replace(self._settled(flow), padded=new))

    def _settled(self, flow: Flow) -> Flow:
        """With any pad as a step of its own, since what comes next cannot take it in."""
        if not (padded := flow.padded):
            return flow
        sides = sorted((it for it in zip(flow.axes, padded.pairs, strict=True) if it[0] or any(it[1])), key=_by_names)
        names = ["".join(names_in(parts)) or UNNAMED for parts, _ in sides]
        names = [name + "'" * names[:place].count(name) for place, name in enumerate(names)]
        holds = spelling.choose(ArrayPad, Role.BORDER, [padded.border])
        op = PadOrCrop([pair for _, pair in sides], constant_values=padded.fill or None, **holds)
        *others, layer = padded.layers
        step = Step(Kind.WINDOWS, layer, [replace(flow, padded=None)], folded=tuple(others))
        step.extents = {name: size_of(parts) for name, (parts, _) in zip(names, sides, strict=True)}
        step.windows, step.copies = PaddedOp(op, Layout(tuple(names))), padded.only_crops
        is_non_negative = flow.is_non_negative and padded.fill >= 0
        return Flow(self._add(step), resized(flow.axes, flow.shape), is_non_negative=is_non_negative)

    # Layers that mix cells.

    def _windowed(self, layer: Layer, op: Windowed, flow: Flow) -> Flow:
        plan = layer.plan
        assert plan
        if op.left_out:
            return self._opaque(layer, [flow])
        if isinstance(op, Conv):
            for part in op.parts:
                step = self._with_windows(layer, part, flow)
                flow = Flow(step, named(plan.layout.names, part.output_shape(flow.shape)))
            return flow.through(function_of(layer), layer) if op.applies else flow
        rule = plan.reduction
        if (clamp := rule.clamp) != UNBOUNDED:
            plain = op.replace(**spelling.choose(type(op), Role.CLAMP, [UNBOUNDED]))
            pooled = self._windowed(replace(layer, plan=plain.plan(layer.input_shape)), plain, flow)
            return pooled.through(operators.rectifier(clamp[1]) if clamp[0] == 0 else "clip", layer)
        is_plain = op.reduce is not Reduce.LP and not isinstance(rule.divisor, int) and rule.factor == 1
        if isinstance(op, Pool | Resize) and is_plain and all(axis.is_identity for axis in plan.axes):
            return self._reshaped(layer, flow) or flow
        step = self._with_windows(layer, op, flow)
        assert step.windows
        reads = [axis.interpolation for axis in plan.axes if isinstance(axis, Resampled) and not axis.is_identity]
        step.copies = bool(reads) and not any(it.blends for it in reads)
        is_non_negative = step.inputs[0].is_non_negative and (step.windows.fill >= 0 or op.reduce is Reduce.MAX)
        is_non_negative &= all(it is Interpolation.LINEAR or not it.blends for it in reads)
        names = [name for place, name in enumerate(step.windows.layout.names) if place not in plan.squeezed]
        return Flow(step, named(names, layer.output_shape), is_non_negative=is_non_negative)

    def _with_windows(self, layer: Layer | Stop, op: Windowed, flow: Flow) -> Step:
        layout = op.layout(len(flow.axes))
        if not (flow.padded and flow.padded.suits(op, layout)):
            flow = self._settled(flow)
        if isinstance(op, Resize) and isinstance(layer, Layer):
            layout = _as_resized(layout, layer, flow.axes)
        if "keepdims" in op.arguments:
            op = op.replace(keepdims=True)  # An axis of 1 is no matter here.
        reads = dict(zip(layout.names, flow.axes, strict=True))
        extents = {name: size_of(parts) for name, parts in reads.items()}
        windows, padded = PaddedOp(op, layout), flow.padded
        if padded:
            added = {layout.names[place]: padded.pairs[place] for place in layout.spatial}
            windows = replace(windows, added=added, fill=padded.fill, border=padded.border)
            # Such cells never beat one of the input's, so they are as good as none wherever a window has one.
            never_win = op.reduce is Reduce.MAX and flow.is_non_negative and padded.fill <= 0
            if never_win and not any(it.has_empty_window() for it in windows.padded_plan(extents, checked=False).axes):
                windows = replace(windows, fill=-inf)
        folded = padded.layers if padded else ()
        return self._add(Step(Kind.WINDOWS, layer, [flow], reads, windows=windows, extents=extents, folded=folded))

    def _reduced(self, layer: Layer, op: indexing.Reduce, flow: Flow) -> Flow | None:
        rank, function = len(flow.axes), function_of(layer)
        places = range(rank) if op.axes is None else [axis % rank for axis in op.axes]
        gone, names = joined(flow.axes[place] for place in places), names_in(joined(flow.axes))
        axes = tuple(() if at in places else it for at, it in enumerate(flow.axes) if op.keeps or at not in places)
        if len(set(names)) < len(names) or UNNAMED in names or function not in effects.REDUCTIONS:
            return None
        if not gone:
            return replace(flow, axes=axes)
        if not all(part.is_spatial for part in gone):
            step = Step(Kind.OPAQUE, layer, [flow], function=function, settings=sorted(names_in(gone)))
            return Flow(self._add(step), axes, is_non_negative=flow.is_non_negative)
        extents, earlier, step = {it.name: it.size for it in joined(flow.axes)}, flow.step, Step(Kind.WINDOWS, layer)
        # A mean over one axis and then another is one pool.
        is_next = earlier.windows and isinstance(earlier.windows.op, Whole) and earlier.windows.op.function == function
        if is_next and isinstance(earlier.layer, Layer) and not flow.functions:
            flow, step.folded = earlier.inputs[0], (*earlier.folded, earlier.layer)
            extents = {name: size or 1 for name, size in earlier.extents.items()}
        layout, kept = Layout.of(3 if "D" in extents else 2), names_in(joined(axes))
        step.windows = PaddedOp(
            Whole(function, [extents[it] if it in kept else 1 for it in layout.spatial_names]), layout
        )
        step.inputs, step.extents = [flow], dict.fromkeys(layout.names, 1) | extents
        return Flow(self._add(step), axes, is_non_negative=flow.is_non_negative)

    def _dense(self, layer: Layer, flow: Flow) -> Flow:
        size = layer.output_shape[-1]
        step = self._add(Step(Kind.DENSE, layer, [flow], {"C": flow.axes[-1]}, settings=size))
        made = Flow(step, with_new(flow.axes, len(flow.axes) - 1, size))
        return made.through(function_of(layer), layer) if layer.operator.applies else made

    def _joined(self, layer: Layer, given: Sequence[Flow]) -> Flow:
        op, shape, function = layer.operator, layer.output_shape, function_of(layer)
        if isinstance(op, operators.Concatenate):
            if len(given) < len(layer.inputs):
                return self._opaque(layer, given)
            return self._join(layer, given, CONCATENATION, op.axis % len(shape)) if given[1:] else given[0]
        if all((it.step, it.axes, it.shape) == (given[0].step, given[0].axes, shape) for it in given):
            if not given[1:]:  # Arithmetic with constants.
                return self._averaged(layer, given[0]) or self._through(given[0], function, layer)
            if not any(it.padded for it in given):
                functions = rejoined([it.functions for it in given], function, layer)
                return replace(given[0], functions=functions, is_non_negative=False)
        return (
            self._join(layer, given, function)
            if given[1:] and function in effects.JOINS
            else self._opaque(layer, given)
        )

    def _averaged(self, layer: Layer, flow: Flow) -> Flow | None:
        """A sum over windows that is then divided by a whole number is one pool."""
        step, (factor, offset) = flow.step, layer.operator.numbers or (0, 0)
        if not (step.windows and step.layer and isinstance(step.windows.op, Pool) and not offset and 1e-9 < factor < 1):
            return None
        is_next = self._readers[step.layer.name] == 1 and not (flow.functions or flow.padded or flow.reshape)
        if (
            not is_next
            or 1 / round(1 / factor) != factor
            or not (mean := step.windows.op.divided_by(round(1 / factor)))
        ):
            return None
        step.windows, step.folded = replace(step.windows, op=mean), (*step.folded, layer)
        return flow

    def _join(self, layer: Layer, given: Sequence[Flow], function: str, along: int | None = None) -> Flow:
        given, shape = list(map(self._settled, given)), layer.output_shape
        columns = list(zip(*(((),) * (len(shape) - len(it.axes)) + it.axes for it in given), strict=True))
        axes = tuple(map(max, columns))
        held = [() if along is None else flow.axes[along] for flow in given]
        if along is not None:
            is_named = len({names_in(parts) for parts in held if parts}) == len(axes[along]) == 1
            axes = resized(axes, shape) if is_named else with_new(axes, along, shape[along])
        inputs: list[Flow] = []
        reads: list[Parts] = []
        for flow, parts in zip(given, held, strict=True):
            is_inner = self._is_inner(flow, function, parts)
            inputs += flow.step.inputs if is_inner else [flow]
            reads += flow.step.reads.values() if is_inner else [parts]
        step = Step(Kind.JOIN, layer, inputs, {str(place): parts for place, parts in enumerate(reads)}, function)
        # The axis that is joined along, and any at which the inputs hold different things.
        mixed = [{names_in(parts) for parts in column if parts} for at, column in enumerate(columns) if at != along]
        step.settings = (
            names_in(() if along is None else axes[along]),
            sorted(sorted(it) for it in mixed if len(it) > 1),
        )
        step.copies = along is not None
        is_non_negative = all(flow.is_non_negative for flow in given) and "sub" not in function
        return Flow(self._add(step), axes, is_non_negative=is_non_negative and len(given) == len(layer.inputs))

    def _is_inner(self, flow: Flow, function: str, along: Parts) -> bool:
        """Whether it is a part of the same join, as a + b is of a + b + c."""
        step = flow.step
        if step.kind is not Kind.JOIN or step.function != function or flow.reshape or flow.functions:
            return False
        if function == CONCATENATION:
            return step.settings == (names_in(along), [])
        return function in ("add", "mul") and bool(step.layer and self._readers[step.layer.name] == 1)


def plain_layout(rank: int) -> Layout:
    """For an input that no window slides over."""
    return Layout.of(rank - 2) if rank > 1 else Layout(("C",) * rank)


def _by_names(side: tuple[Parts, Pair]) -> tuple[str, ...]:
    return names_in(side[0])


def _cuts(op: indexing.Index, shape: Shape) -> list[Pair] | None:
    """What a slice with no steps takes off each axis, as pads of less than nothing."""
    key = list(op.key)
    if ... in key:
        key[key.index(...) : key.index(...) + 1] = [(None,)] * (len(shape) - len(key) + 1)
    if not all(isinstance(entry, tuple) for entry in key):
        return None
    key += [(None,)] * (len(shape) - len(key))
    kept = [range(size or 0)[slice(*entry)] for size, entry in zip(shape, key, strict=True)]
    return [(-run.start, run.stop - (size or 0)) for run, size in zip(kept, shape, strict=True)] if all(kept) else None


def _as_resized(layout: Layout, layer: Layer, axes: Axes) -> Layout:
    """A resize that takes any layout may be given the channels last."""
    last = Layout.of(len(layout.spatial), channels_last=True)
    if not layer.plan or len(last) != len(axes) or not layer.plan.axes[-1].is_identity:
        return layout
    return last if not layer.plan.axes[1].is_identity or names_in(axes[-1]) == ("C",) else layout
