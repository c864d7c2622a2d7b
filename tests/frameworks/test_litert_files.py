"""Files that the real converter made of the Keras models in `litert_models`, and the MLIR that it prints of them."""

import random
import struct
import tracemalloc
from io import BytesIO

import pytest

import poolscope as ps
from poolscope.frameworks.litert.file import read_file
from poolscope.inputs import shapes_match
from tools.conformance.litert_models import FOLDER, SOURCES

CLASSIFIER = FOLDER / "classifier.tflite"
QUANTISED = "x!quant.uniform<i8:f32, 0.009390098974108696:24>>"
POOL = (
    '%7 = "tfl.average_pool_2d"(%6) <{filter_height = 2 : i32, filter_width = 2 : i32, fused_activation_function = '
    '"RELU6", padding = "VALID", stride_h = 1 : i32, stride_w = 1 : i32}> : '
    f"(tensor<?x4x4x4{QUANTISED}) -> tensor<?x3x3x4{QUANTISED}"
)
AXES = '%8 = "tfl.pseudo_const"() <{value = dense<[1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>\n'
MEAN = (
    f'%9 = "tfl.mean"(%7, %8) <{{keep_dims = false}}> : (tensor<?x3x3x4{QUANTISED}, tensor<2xi32>) -> '
    "tensor<?x4x!quant.uniform<i8:f32, 0.0027786281425505877:-128>>"
)


def compared(name, source):
    return ps.compare(source, FOLDER / f"{name}.tflite", (1, 8, 8, 1) if "any" in name else None)


@pytest.mark.parametrize("name", SOURCES)
def test_a_file_is_its_source(name):
    assert compared(name, SOURCES[name]).verdict == "identical"


@pytest.mark.parametrize("name", ["unet", "classifier-int8"])
def test_each_shape_is_the_one_that_the_converter_states(name):
    data = (FOLDER / f"{name}.tflite").read_bytes()
    stated = {it.name: it.shape for op in read_file(BytesIO(data), name).operators for it in op.outputs}
    layers = [it for it in ps.trace(data).layers if it.kind != "TILE"]
    assert len(layers) > 6
    assert [it for it in layers if not shapes_match(it.output_shape, stated[it.name])] == []


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("classifier", "ReLU(6)", "ReLU()", "activation"),
        ("classifier-int8", "layers.ReLU(6)", "", "activation"),
        ("classifier", "AveragePooling2D(2, 1)", "MaxPooling2D(2, 1)", "reduction"),
        ("classifier", "GlobalAverage", "GlobalMax", "reduction"),
        ("sequence", "dilation_rate=3", "dilation_rate=2", "dilation"),
        ("sequence", '"causal"', '"same"', "same-split"),
        ("sequence", "(1, 2)", "(2, 1)", "pad-order"),
        ("dilated", "dilation_rate=2, ", "", "dilation"),
        ("unet", "UpSampling2D()", 'UpSampling2D(interpolation="bilinear")', "interpolation"),
    ],
)
def test_another_source_is_told_apart(name, old, new, cause):
    found = compared(name, SOURCES[name].replace(old, new))
    assert (found.verdict, cause in found.causes) == ("values", True)


@pytest.mark.parametrize(
    ("name", "shape", "stop"),
    [
        ("unet-any-size", (1, 9, 9, 1), "ADD"),
        ("unet-any-size", (1, 16, 16, 1), None),
        ("sequence", (1, 64, 1), "RESHAPE"),
    ],
)
def test_another_size_stops_where_the_interpreter_does(name, shape, stop):
    found = ps.trace(FOLDER / f"{name}.tflite", shape).stop
    assert (found and found.kind) == stop


def test_an_audit_keeps_the_clamp():
    found = ps.audit(CLASSIFIER, target="torch")
    assert [it.fix.code for it in found.findings if "torch.clip(x, 0.0, 6.0)" in it.fix.code]
    assert ps.audit(CLASSIFIER, target="tflite").ok


def test_mlir_gives_the_same_pools_as_the_file():
    _, pool, mean = (it.op for it in ps.trace(FOLDER / "classifier-int8.tflite").pools)
    assert (ps.parse(POOL), ps.parse(AXES + MEAN), ps.parse(MEAN)) == (pool, mean, mean)
    assert (pool.zero_point, mean.output_zero_point) == (24, -128)
    assert ps.parse(MEAN).assumed and not ps.parse(AXES + MEAN).assumed
    with pytest.raises(ps.SpecError, match="spatial axes"):
        ps.parse(AXES.replace("1, 2", "2, 3") + MEAN)


def test_a_pool_among_other_operators_is_not_called_identical():
    with pytest.raises(ps.SpecError, match=r"not tfl\.tanh"):
        ps.compare(f'{POOL}\n%9 = "tfl.tanh"(%7) : (tensor<?x3x3x4xf32>) -> tensor<?x3x3x4xf32>', POOL)


def test_a_fix_of_the_windows_keeps_the_fused_activation():
    fix = ps.diagnose(POOL.replace("?x3x3", "?x4x4")).findings[0].fix
    assert ps.parse(fix.code) == ps.parse(POOL).replace(padding="SAME")


def test_weights_are_not_held(tmp_path):
    data = bytearray(CLASSIFIER.read_bytes())
    # The dense layer's 128 bytes are said to run on for 50 MB.
    (weights,) = (it.inputs[1].raw for it in read_file(BytesIO(data), "").operators if it.kind == "FULLY_CONNECTED")
    struct.pack_into("<I", data, data.index(weights) - 4, 50_000_000)
    with (path := tmp_path / "model.bin.tflite").open("wb") as file:
        file.write(data)
        file.truncate(60_000_000)
    ps.trace(CLASSIFIER)
    tracemalloc.start()
    try:
        assert ps.trace(path).output_shape == (None, 8)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_a_file_is_known_by_what_it_holds(tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(CLASSIFIER.read_bytes())
    assert ps.trace(path).output_shape == (None, 8)
    (path := tmp_path / "model.tflite").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ps.SpecError, match="Git LFS"):
        ps.trace(path)


@pytest.mark.parametrize("name", ["classifier-int8", "sequence", "unet-any-size"])
def test_a_damaged_file_gets_an_answer_or_a_refusal(name):
    whole, rng, refused = (FOLDER / f"{name}.tflite").read_bytes(), random.Random(name), 0
    for _ in range(25):
        with pytest.raises(ps.SpecError, match="not a whole LiteRT model"):
            ps.trace(whole[: rng.randrange(8, len(whole) - 16)])
        data = bytearray(whole)
        for _ in range(3):
            data[rng.randrange(8, len(data))] = rng.choice([0, 1, 2, 255, rng.randrange(256)])
        try:
            str(ps.trace(bytes(data)))
        except ps.SpecError:
            refused += 1
    assert 0 < refused < 25
