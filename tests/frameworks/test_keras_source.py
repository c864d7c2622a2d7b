"""Keras source, with no Keras. `tools/conformance/test_keras_source.py` runs the same texts in the real one."""

import ast
import random
import re

import pytest

import poolscope as ps
from tests.support.keras_texts import IMPORTS, ONLY_AS_SOURCE, RUNS
from tools.conformance.record import recorded


@pytest.mark.parametrize("case", (RUNS | ONLY_AS_SOURCE).values(), ids=RUNS | ONLY_AS_SOURCE)
def test_it_gives_the_output_that_keras_gives(case):
    for shape, output in case.outputs.items():
        found = ps.trace(case.text, shape)
        assert found.output_shape == output, found
        assert output or found.stop.is_failure, found


# Every recorded model, written in each style.

RECORDED = [it for it in recorded("traces/keras") if "source" in it["forms"]]
SPELLINGS = {
    "import keras\nfrom keras import layers": ("keras.", "layers."),
    "import tensorflow as tf": ("tf.keras.", "tf.keras.layers."),
    "from tensorflow import keras as k\nimport tensorflow.keras.layers as L": ("k.", "L."),
    "from tf_keras.models import *\nfrom tf_keras.layers import *": ("", ""),
    "": ("", ""),
}


def as_source(rng, layers, sample):
    """The same chain in a random style, in which parts of it are nested, wrapped or made in a loop."""

    def nested(layers):
        start = rng.randrange(len(layers))
        inner = f"keras.Sequential([{', '.join(layers[start:])}])"
        return [*layers[:start], rng.choice([inner, f"Block({inner})"])] if rng.random() < 0.5 else layers

    layers, declared = nested(layers), f"keras.Input({sample})"
    bodies = {
        "list": [f"model = keras.Sequential([{declared}, {', '.join(layers)}])"],
        "add": ["model = keras.Sequential()", *(f"model.add({it})" for it in (declared, *layers))],
        "functional": [f"x = first = {declared}", *(f"x = {it}(x)" for it in layers), "model = keras.Model(first, x)"],
        "subclassed": [
            "class Net(keras.Model):",
            "    def __init__(self):",
            "        super().__init__()",
            f"        self.parts = [{', '.join(layers)}]",
            "    def call(self, x):",
            "        for part in self.parts:",
            "            x = part(x)",
            "        return x",
            "model = Net()",
        ],
    }
    block = "class Block(layers.Layer):\n    def __init__(self, inner):\n        super().__init__()\n"
    block += "        self.inner = inner\n    def call(self, x):\n        return self.inner(x)"
    imports, modules = rng.choice(list(SPELLINGS.items()))
    body = "\n".join([block, *rng.choice(list(bodies.values())), "model.compile('adam')", "model.fit(data)"])
    return f"{imports}\n" + re.sub(r"\b(keras|layers)\.", lambda it: modules[it[1] == "layers"], body)


@pytest.mark.parametrize("case", RECORDED, ids=[it["name"] for it in RECORDED])
def test_a_recorded_model_in_a_random_style(case):
    rng = random.Random(case["name"])
    _, *layers = map(ast.unparse, ast.parse(case["forms"]["source"]).body[0].value.args[0].elts)
    # Half of them declare other sizes than they are traced at.
    text = as_source(rng, layers, tuple(size + rng.choice([0, 0, 7]) for size in case["input"][1:]))
    found = ps.trace(text, case["input"])
    assert [list(it.output_shape) for it in found.layers] == case["shapes"], (text, found)
    assert found.stop.is_failure if case["refused"] else found.ok, (text, found)


# What only older versions run. The expected values are by their documents.

KERAS_1 = """
from keras.layers.convolutional import Convolution2D, MaxPooling2D
from keras.layers import Input, merge
from keras.models import Model
x = Input(shape=(3, 33, 33))
a = Convolution2D(8, 5, 3, subsample=(2, 2), border_mode="valid", dim_ordering="th", init="he_normal")(x)
b = MaxPooling2D(pool_size=(2, 2), border_mode="same", dim_ordering="th")(a)
model = Model(input=x, output=merge([b, b], mode="concat", concat_axis=1))
"""


def test_keras_1():
    found = ps.trace(KERAS_1)
    assert [it.output_shape[1:] for it in found.layers] == [(8, 15, 16), (8, 8, 8), (16, 8, 8)]
    assert "written for Keras 1" in str(found)


def test_names_and_lines():
    found = ps.trace(RUNS["u-net"].text, (1, 30, 32, 1))
    assert [it.name for it in found.layers][:4] == ["conv2d", "max_pooling2d", "conv2d_1", "max_pooling2d_1"]
    assert "MaxPooling2D()" in found.culprit.line.text
    assert "layers.concatenate(" in found.stop.line.text


@pytest.mark.parametrize(
    "text",
    [
        "model = Sequential([Conv2D(4, 3, input_shape=x_train.shape[1:]), MaxPooling2D()])",
        "x = Input(shape)\ny = MaxPooling2D()(Conv2D(x.shape[-1] + 1, 3)(x))\nmodel = Model(x, y)",
        "x = Input(shape)\ny = Conv2D(4, 3)(x)\ny = MaxPooling2D()(y)",
        "x = np.random.rand(1, 5, 5, 3)\ny = Conv2D(4, 3)(x)\ny = MaxPooling2D()(y)",
    ],
)
def test_a_given_shape_stands_for_one_that_comes_from_the_data(text):
    assert ps.trace(text, (2, 11, 9, 3)).output_shape == (2, 4, 3, 4)


@pytest.mark.parametrize(
    ("call", "change", "classes", "output"),
    [
        ("mnist.load_data()", "x = x.reshape(-1, x.shape[1], x.shape[2], 1)", "len(np.unique(y))", (14, 14, 10)),
        (
            "fashion_mnist.load_data()",
            "x = np.expand_dims(x, -1) / 255",
            "to_categorical(y, 12).shape[1]",
            (14, 14, 12),
        ),
        ("cifar10.load_data()", "x = x.astype('float32')", "to_categorical(y).shape[1]", (16, 16, 10)),
        ("cifar100.load_data('coarse')", "", "to_categorical(y).shape[-1]", (16, 16, 20)),
        ("cifar100.load_data()", "y[0] = 100", "len(np.unique(y))", None),
    ],
)
def test_sizes_that_come_from_a_data_set_of_keras(call, change, classes, output):
    """The shapes are those that each loader's docstring asserts."""
    text = f"{IMPORTS}from keras.utils import to_categorical\n(x, y), _ = keras.datasets.{call}\n{change}\n"
    found = ps.trace(f"{text}model = Sequential([Input(x.shape[1:]), MaxPooling2D(), Dense({classes})])")
    assert found.output_shape == (output and (None, *output))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("model.add(keras.applications.VGG16(include_top=False))", "keras.applications.VGG16 is a ready-made model"),
        ("model.add(layers.LocallyConnected2D(2, 3))", "LocallyConnected2D"),
        ("model.add(Lambda(lambda x: tf.signal.fft2d(x)))", "fft2d"),
        ("model.add(Conv2D(args.filters, 3))", "args.filters"),
        ("if args.is_deep: model.add(MaxPooling2D())", "args.is_deep"),
        ("blocks.add_to(model)", "may add layers"),
    ],
)
def test_what_is_not_followed_stops_at_its_line_after_all_before_it(line, said):
    lines = ["model = Sequential([Input((32, 32, 3)), MaxPooling2D()])", line, "model.add(Flatten())"]
    found = ps.trace(IMPORTS + "\n".join(lines))
    assert [it.output_shape for it in found.layers] == [(None, 16, 16, 3)]
    assert (found.stop.is_failure, found.stop.line.text) == (False, line)
    assert said in found.headline


def test_a_functional_model_keeps_the_layers_before_an_unknown_function():
    found = ps.trace(IMPORTS + "x = Input((8, 8, 1))\nmodel = Model(x, Flatten()(blocks.head(MaxPooling2D()(x))))")
    assert ([it.name for it in found.layers], found.stop.is_failure) == (["max_pooling2d"], False)


def test_what_only_keras_2_has():
    text = """from keras.layers.convolutional import Deconv2D
from keras.utils import multi_gpu_model
class Net(Model):
    def __init__(self):
        super().__init__()
        self.parts = [Deconv2D(5, 3, strides=2), MaxPool2D()]
    def call(self, x):
        for layer in self.parts.layers:
            x = layer(x)
        return x
model = multi_gpu_model(Net(), gpus=2)"""
    found = ps.trace(IMPORTS + text, (1, 8, 6, 3), model="model")
    assert found.output_shape == (1, 8, 6, 5)
    assert any("Keras 2" in it for it in found.notes)
    assert ps.trace(IMPORTS + text.replace("self.parts.layers", "self.parts[:].copy().layers"), (1, 8, 6, 3)).stop


def test_a_look_alike_from_a_star_import_is_not_taken_for_keras():
    with pytest.raises(ps.SpecError, match="mxnet"):
        ps.trace("from mxnet.gluon.nn import *\nnet = Sequential()\nnet.add(MaxPool2D(2))", (1, 3, 8, 8))


@pytest.mark.parametrize(
    ("imports", "size", "said"),
    [
        ("", "x.shape[-1].value", "TensorFlow 1"),
        ("from distutils.version import LooseVersion as V", "4 * (V(tf.__version__) > V('2.5'))", "version"),
    ],
)
def test_what_hangs_on_the_version_of_tensorflow_says_which_is_assumed(imports, size, said):
    found = ps.trace(f"{IMPORTS}{imports}\nx = Input((8, 8, 4))\nmodel = Model(x, MaxPool2D({size})(x))")
    assert found.output_shape == (None, 2, 2, 4)
    assert said in str(found)


@pytest.mark.parametrize("package", ["tensorflow_addons.layers", "keras_contrib.layers.normalization"])
def test_an_instance_norm_of_an_add_on_keeps_the_shape(package):
    model = "Sequential([Input((8, 8, 4)), InstanceNormalization(axis=-1), MaxPool2D()])"
    found = ps.trace(f"{IMPORTS}from {package} import InstanceNormalization\nmodel = {model}")
    assert found.output_shape == (None, 4, 4, 4)
