"""What needs the real TensorFlow, Keras and OpenVINO, besides the random calls: the errata and the generated source."""

import random
from importlib.util import find_spec

import numpy as np
import pytest

import poolscope as ps
from poolscope.frameworks.keras.errata import ERRATA as KERAS_ERRATA
from poolscope.frameworks.tf.errata import ERRATA as TF_ERRATA
from tools.conformance import errata, frameworks
from tools.conformance.cases import disagreement
from tools.conformance.record import recorded

# Each driver sets its framework up before it imports it.
DRIVERS = {name: frameworks.load(name) for name in ["tf", "keras"] + ["openvino"] * bool(find_spec("openvino"))}
tf, keras = DRIVERS["tf"].tf, DRIVERS["keras"].keras

HALVES = [1, 2, 2, 1]


@pytest.mark.parametrize("name", DRIVERS)
def test_the_framework_answers_the_errata_as_recorded(name):
    assert errata.cases(name) == recorded(f"errata/{name}")


def test_without_onednn_an_eager_window_a_little_too_wide_gives_size_0():
    x = np.ones((1, 2, 2, 1), "float32")
    assert tf.nn.max_pool2d(x, 3, 1, "VALID").shape == keras.layers.MaxPooling2D(3, 1)(x).shape == (1, 0, 0, 1)


@pytest.mark.parametrize(
    "erratum", [it for it in TF_ERRATA + KERAS_ERRATA if "Not fixed" in it.status], ids=lambda it: it.anchor
)
def test_the_words_of_an_open_erratum_are_still_printed(erratum):
    module, names = (
        (tf.nn, ps.tf.nn.__all__)
        if erratum in TF_ERRATA
        else (keras.layers, [name.partition(".")[2] for name in ps.keras.FRAMEWORK.spellings])
    )
    text = " ".join(" ".join(getattr(module, name).__doc__ for name in names).replace("`", "").split())
    assert all(words in text for words in erratum.printed.split(" ... "))


@pytest.mark.parametrize("dtype", ["qint8", "quint8", "qint32"])
@pytest.mark.parametrize(
    ("function", "rank"), [(tf.nn.avg_pool2d, 4), (tf.nn.avg_pool3d, 5), (tf.compat.v1.nn.avg_pool, 4)]
)
def test_the_average_refuses_quantized_types(function, rank, dtype):
    with pytest.raises(tf.errors.InvalidArgumentError, match="not in the list of allowed values"):
        function(tf.zeros([1] * rank, dtype), 1, 1, "VALID")


def test_the_error_quoted_for_1x_is_tensorflows_own():
    with tf.Graph().as_default():
        for ksize in (tf.constant(HALVES), np.array(HALVES)):
            with pytest.raises(TypeError) as theirs:
                tf.raw_ops.AvgPool(value=tf.zeros(HALVES), ksize=ksize, strides=HALVES, padding="SAME")
            with pytest.raises(ps.SpecError) as ours:
                ps.op("tf.nn.avg_pool@1.x", ksize=ksize, strides=HALVES, padding="SAME")
            assert str(theirs.value) in ours.value.problem


def test_today_a_tensor_will_do_for_ksize_in_eager_mode_alone():
    assert ps.tf.nn.max_pool(tf.constant(HALVES), 2, "SAME").ksize == tuple(HALVES)
    with tf.Graph().as_default(), pytest.raises(ps.SpecError, match="MaxPoolV2"):
        ps.tf.nn.max_pool(tf.constant(HALVES), 2, "SAME")


def run_source(framework, source, x):
    if framework != "openvino":
        return eval(source, {"tf": tf, "keras": keras, "x": tf.constant(x)}).numpy()
    openvino = DRIVERS["openvino"].ov
    parameter = openvino.opset14.parameter(x.shape, x.dtype)
    node = eval(source, {"openvino": openvino, "x": parameter})
    model = openvino.Model(node.outputs(), [parameter])
    return openvino.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x)[0]


@pytest.mark.parametrize("framework", DRIVERS)
def test_the_framework_runs_each_native_call(framework):
    driver, rng, ran = DRIVERS[framework], random.Random(0), set()
    for call in (driver.draw(rng) for _ in range(400)):
        (x,) = call.arrays()
        has_kernel = x.dtype == "float32" and x.size and not str(call.args.get("data_format")).startswith("NC")
        if has_kernel and (answer := driver.answer(call)) and answer.values and not disagreement(call, answer):
            op = ps.op(call.op, **call.args)
            np.testing.assert_allclose(run_source(framework, op.native_call(), x).ravel(), answer.values, atol=1e-5)
            ran.add(type(op))
    assert ran == set(getattr(ps, framework).FRAMEWORK.pools.values())
