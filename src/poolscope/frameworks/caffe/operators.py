"""The layers without windows whose checks are Caffe's own."""

from dataclasses import replace

from poolscope.errors import SpecError, counted
from poolscope.models.indexing import Index
from poolscope.models.operators import Broadcast, Join, Linear, Text, match, place_of
from poolscope.models.tensors import Dims, SizeMismatch, cell_count, shape_of
from poolscope.ops.arguments import Integer, Integers, argument


class InnerProduct(Linear):
    """Caffe sizes its weights by its input, so it takes any. Weights that were trained do not."""

    caveat: str = argument(Text(), "That its input is not what the net's own input gives.", default="")

    def proviso(self, x: Dims) -> str:
        return self.caveat


class Eltwise(Broadcast):
    """It spreads no input over another, but along the axes that a Scale's or a Bias's second input lacks."""

    spread: tuple[int, ...] = argument(Integers(), "Those axes.", default=())

    def apply(self, x: Dims, *others: Dims) -> Dims:
        filled = (tuple(x[at] if at in self.spread else dim for at, dim in enumerate(it)) for it in others)
        return match(x, *filled)


class Crop(Index):
    """Its key holds the offsets. It is cut to the sizes of its second input, from `axis` on."""

    axis: int = argument(Integer(), "The first axis that is cut.")

    def apply(self, x: Dims, *others: Dims) -> Dims:
        dims, (like,) = list(x), others
        for place in range(self.axis, len(x)):
            offset, size, wanted = self.key[place][0], x[place].size, like[place_of(place, like)].size
            if size is not None and wanted is not None and offset + wanted > size:
                problem = (
                    f"It cuts {counted(wanted, 'cell')} from axis {place} of {shape_of(x)}, after an offset of "
                    f"{offset}, and so needs {offset + wanted}."
                )
                fix = f"Use an offset of at most {size - wanted}." if size >= wanted else "Put the larger bottom first."
                raise SizeMismatch(problem, fix)
            dims[place] = replace(x[place], size=wanted)
        return tuple(dims)


class Loss(Join):
    """A loss or an accuracy, which is one number. It counts its labels, and takes them in any shape."""

    classes: int | None = argument(Integer(), "The axis of the classes, unless each has a target.", default=None)

    def apply(self, x: Dims, *others: Dims) -> Dims:
        classes = None if self.classes is None else place_of(self.classes, x)
        scored = tuple(dim for place, dim in enumerate(x) if place != classes)
        for labels in others[:1]:
            wanted, given = cell_count(shape_of(scored)), cell_count(shape_of(labels))
            if None in (wanted, given) or wanted == given:
                continue
            noun = "target" if classes is None else "label"
            problem = (
                f"Its scores, {shape_of(x)}, need {counted(wanted or 0, noun)}, but {shape_of(labels)} has {given}."
            )
            if len(labels) > 2 and len(x) > 2 and shape_of(labels[-2:]) != shape_of(x[-2:]):
                raise SizeMismatch(problem, "Give the scores the labels' height and width, as with a Crop layer.")
            if len(labels) < len(scored):
                raise SizeMismatch(problem, "End in an InnerProduct, or in a pool with global_pooling: true.", excess=1)
            raise SpecError(problem, f"Give it {noun}s of {shape_of(scored)}.", cause="upstream-size")
        return ()
