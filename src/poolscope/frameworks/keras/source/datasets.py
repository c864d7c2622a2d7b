"""The images of `keras.datasets`, from whose shapes a script may take its model's sizes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from poolscope.frameworks.keras.source.state import state
from poolscope.reading.python.arrays import distinct, new_array, shape_of
from poolscope.reading.python.tensors import Recorder
from poolscope.reading.python.values import Instance, Native


def _load(count: int, image: tuple[int, ...], label: tuple[int, ...], classes: int, run: Recorder) -> Any:
    if image[2:] and state(run).data_format == "channels_first":
        image = (image[2], *image[:2])

    def part(size: int) -> tuple[Instance, Instance]:
        labels = new_array(run, (size, *label))
        labels.state["distinct"] = range(classes)
        return new_array(run, (size, *image)), labels

    return part(count), part(10_000)


def _cifar100(run: Recorder, label_mode: Any = "fine") -> Any:
    return _load(50_000, (32, 32, 3), (1,), {"fine": 100, "coarse": 20}[run.data(label_mode)], run)


def to_categorical(run: Recorder, labels: Any, num_classes: Any = None, dtype: Any = None) -> Instance:
    *sizes, last = shape_of(run, labels)
    sizes = sizes if sizes and last == 1 else [*sizes, last]
    return new_array(run, (*sizes, run.data(num_classes) or int(max(distinct(run, labels))) + 1))


_DIGITS = partial(_load, 60_000, (28, 28), (), 10)
_LOADERS: dict[str, Callable[..., Any]] = {
    "mnist": _DIGITS,
    "fashion_mnist": _DIGITS,
    "cifar10": partial(_load, 50_000, (32, 32, 3), (1,), 10),
    "cifar100": _cifar100,
}
DATASETS = {f"datasets.{name}.load_data": Native("load_data", it) for name, it in _LOADERS.items()}
