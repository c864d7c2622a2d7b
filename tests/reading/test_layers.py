import subprocess
import sys
from types import SimpleNamespace

import pytest
from onnx import TensorProto, helper, printer

import poolscope as ps
from poolscope.frameworks.registry import FRAMEWORKS
from poolscope.limits import MAX_TEXT
from poolscope.loading.layers import is_chain, read
from poolscope.reading.reader import Reader
from poolscope.reading.syntax import Call, Expression, Source
from support import pastes
from support.pastes import LAYERS, NODE, ONNX, ONNX_12, PRINTED_STEM, SAME, STEM, recorded_calls


def parse(layer):
    return read(layer).op


SEQUENTIAL = f"""Sequential(
  (0): Conv2d(1, 6, kernel_size=(5, 5), padding=same)
  (1-3): 3 x ReLU()
  (down): Block(
    (pool): {PRINTED_STEM}
  )
)"""
DISGUISES = [
    lambda text: f"\ufeff  {text} \n".replace("\n", "\r\n"),
    lambda text: f"```python\n{text}\n```",
    lambda text: "In [12]: " + text.replace("\n", "\n    ...: "),
    lambda text: "> >>> " + text.replace("\n", "\n> ... "),
    lambda text: f"# was nn.AvgPool2d(5)\n{text},  # it's (not) this",
    lambda text: text.replace('"', "“").replace("'", "’").replace(" ", "\xa0").replace("-1", "−1"),
    lambda text: f"\x1b[32m{text}\x1b[0m",
    lambda text: text.replace("<", "&lt;").replace(">", "&gt;"),
    lambda text: repr(text),
    lambda text: text.encode("utf-16"),
]


@pytest.mark.parametrize(("text", "op"), LAYERS.items(), ids=range(len(LAYERS)))
def test_each_form_is_read_however_it_was_copied(text, op):
    assert parse(text) == op
    for disguise in DISGUISES:
        assert parse(disguise(text)) == op, disguise(text)


def test_an_operator_is_read_back_from_its_own_texts():
    ops = {op for call, answer in recorded_calls() if answer.shape is not None for op in [ps.op(call.op, **call.args)]}
    for op in [*sorted(ops, key=repr)[::3], ps.textbook.avg_pool(2, p=[[0, 1]]), ps.cann.MaxPool3D([2], [1], "SAME")]:
        assert repr(parse(repr(op))) == repr(op)
        # A native call does not show the edition, and spells out whatever its framework requires.
        if op.edition != op.find_edition(None):
            continue
        # An ONNX node only names its other inputs. Without its weights it has no channels, and it needs the rest.
        if op.family in ("onnx.Pad", "onnx.Resize") or (op.family == "onnx.MaxUnpool" and op.output_size):
            with pytest.raises(ps.SpecError, match="Write its value in its place"):
                parse(op.native_call())
            continue
        is_node = op.family in ("onnx.Conv", "onnx.ConvTranspose")
        shown = op.replace(in_channels=None, out_channels=None) if is_node else op
        again = parse(op.native_call())
        assert again.family == op.family
        assert shown.args.items() <= again.args.items()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("AvgPool2d(kernel_size=3, stride=2, padding=1)", "ceil_mode=False, count_include_pad=True"),
        (pastes.KERAS_DICT, "does not name its class"),
        ("{'name': 'down', 'pool_size': (2,)}", "keras.MaxPooling1D is assumed as a guess"),
        (pastes.PRINTABLE, "opset"),
        ("max_pool2d(x, 2)", "read as torch.max_pool2d"),
        ("keras.ops.average_pool(x, 2)", "two are assumed"),
        ("x = ZeroPadding2D(1)(x)\nx = MaxPooling2D(3, 2)(x)", "ZeroPadding2D"),
        (pastes.PRINTABLE_GRAPH.replace("  %y, %i", "  %x = Conv(%in, %w)\n  %y"), "and not 'Conv'"),
        ("%2 = tosa.avg_pool2d %x, %a, %b kernel([1, 1]) stride([1, 1]) pad([0, 0, 0, 0])", "input_zp is assumed"),
        (pastes.XML.replace("opset14", "opset8"), "opset 8"),
    ],
)
def test_what_was_assumed_is_said(text, words):
    op = parse(text)
    assert words in str(op.explain((None,) * len(op.usual_layout(1 if "(2,)" in text else 2))))


@pytest.mark.parametrize("text", [PRINTED_STEM, "nn.AvgPool2d(3, 2, 1)", pastes.KERAS_JSON, pastes.PRINTER_MODEL])
def test_a_text_that_says_everything_assumes_nothing(text):
    assert parse(text).assumed == ()


@pytest.mark.parametrize(
    ("text", "shape", "dtype", "output"),
    [
        (pastes.MLIR, (1, 112, 112, 8), "float32", (1, 56, 56, 8)),
        (pastes.XML, (None, 3, 8, 8), "float32", (None, 3, 4, 4)),
        (pastes.KERAS_JSON, (None, 112, 112, 64), None, None),
        (pastes.PRINTABLE_GRAPH, (None, 3, None, 8), "float32", None),
        (pastes.PRINTER_MODEL, (None, 3, None, 8), "float32", None),
        (pastes.PROTOBUF_MODEL, (None, 3, None, 8), "float32", None),
        ("x = torch.randn(1, 3, 8, 9)\nF.max_pool2d(x, 2)", (1, 3, 8, 9), None, None),
    ],
)
def test_stated_tensors_are_kept(text, shape, dtype, output):
    reading = read(text)
    assert (reading.input_shapes, reading.dtype, reading.output_shape) == ((shape,), dtype, output)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("hello", "no pooling layer"),
        (None, "not a pooling layer"),
        (b"\xff\x00", "UTF-8"),
        ("nn.MaxPool2d(3, 2", "ends before"),
        ("%y = MaxPool[kernel_shape = [3, 3], strides = [2,", "ends before"),
        (pastes.PROTOBUF[:-10], "ends inside"),
        ("%y = MaxPool[kernel_shape = [3, 3], strides: [2, 2]](%x)", "strides"),
        ("%0 = tosa.max_pool2d %x {kernel = array<i64: 3, 3", "cut off"),
        ("{'pool_size': 2, 'pool_size': 3}", "twice"),
        ('{"class_name": "Dense", "config": {}}', "'Dense', is not"),
        ("tf.nn.pool(x, [2], 'MAX', dilations=[2])", "dilations"),
        ("1," * 300_000, "words and signs"),
        ({"op": "torch.max_pool2d", "args": {"**": 3, 1: 2}}, "no argument"),
        ("nn.MaxPool2d(k)", "never evaluated"),
        ("k = 2\nk += step\nnn.MaxPool2d(k)", "never evaluated"),
        ("k = 2\nif wide:\n    k = 3\nnn.MaxPool2d(k)", "never evaluated"),
        ("pool = nn.MaxPool2d(2)\nif odd:\n    pool.ceil_mode = True", "never evaluated"),
        ("pool = nn.MaxPool2d(2)\npool.kernel_size = 3", "after it is made"),
        ("eqx.nn.MaxPool2d(kernel_size=2)", "from eqx"),
        ("import jittor.nn as nn\nnn.MaxPool2d(2)", "from jittor"),
        ("from mine import MaxPool2d\nMaxPool2d(2)", "from mine"),
        ("k = 2\nfor k in sizes:\n    nn.MaxPool2d(k)", "never evaluated"),
        ("nn.MaxPool2d(3, padding=k // 2)", "never evaluated"),
        ("nn.MaxPool2d(9**9**9)", "never evaluated"),
        ("nn.MaxPool2d([2] * 1000000000000)", "never evaluated"),
        ("nn.MaxPool2d(2, **options)", "options"),
        ("nn.MaxPool2d(2, kernel_size=3)", "twice"),
        ("nn.MaxPool2d(2, strides=2)", "Did you mean stride"),
        ("nn.MaxPool2d(2.0)", "must be an integer"),
        ("nn.MaxPol2d(2)", "Did you mean MaxPool2d"),
        ("nn.FractionalMaxPool2d(2, output_size=3)", "no operator"),
        ("slim.max_pool2d(net, [3, 3])", "slim"),
        ("x = self.pool(x)", "made elsewhere"),
        ("<MaxPooling2D name=max_pooling2d, built=True>", "get_config"),
        ("a = nn.MaxPool2d(2)\nb = nn.AvgPool2d(2)", "several"),
        ("%7 = tosa.tile %2, %6", "defines %6"),
        (SEQUENTIAL, "network"),
        (f"nn.MaxPool2d({'9' * 5000})", "digits"),
        ("MaxPool2d" + "(" * 10_000 + "2" + ")" * 10_000, "nested"),
        ('{"a":' * 10_000, "nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_cause(text, words):
    with pytest.raises(ps.SpecError, match=words):
        parse(text)


def test_a_huge_paste_is_refused():
    for reader in (parse, ps.parse_shape):
        with pytest.raises(ps.SpecError, match=f"{MAX_TEXT:,}"):
            reader("x" * 100_000_000)


def test_nothing_is_evaluated(tmp_path):
    call = f"open({str(tmp_path / 'made')!r}, 'w')"
    assert parse(f"{call}\nF.max_pool2d({call}, 3, 2, 1)") == STEM
    with pytest.raises(ps.SpecError, match="never evaluated"):
        parse(f"nn.MaxPool2d({call})")
    assert not list(tmp_path.iterdir())


def test_a_printed_module_becomes_nested_records():
    [model] = Source(SEQUENTIAL).values()
    conv, relu, block = model.children
    assert conv == Call("Conv2d", (1, 6), {"kernel_size": [5, 5], "padding": Expression("same")}, name="0")
    assert (relu.kind, relu.repeats) == ("ReLU", 3)
    assert [(child.name, child.kind) for child in block.children] == [("pool", "MaxPool2d")]


@pytest.mark.parametrize(
    "text",
    [
        SEQUENTIAL,
        "[nn.Conv2d(1, 6, 5), nn.MaxPool2d(2)]",
        "nn.Conv2d(1, 6, 5),\nnn.MaxPool2d(2),",
        "(0): ReLU()\n(1): MaxPool2d(2)",
        "keras.Sequential([layers.MaxPooling2D()])",
        '{"class_name": "Functional", "config": {"layers": []}}',
    ],
)
def test_chains_are_told_from_single_layers(text):
    assert is_chain(text)


def test_live_objects_are_known_by_what_they_have():
    module = type("MaxPool2d", (SimpleNamespace,), {})
    assert parse(module(kernel_size=3, stride=2, padding=1, training=True)) == STEM
    assert "base class" in parse(type("Mine", (module,), {})(kernel_size=3)).assumed[0]
    config = {"name": "down", "pool_size": (3, 3), "strides": (2, 2), "padding": "same"}
    assert parse(type("MaxPooling2D", (), {"get_config": lambda self: config})()) == SAME
    assert parse(config) == SAME
    assert parse(STEM) is STEM


def test_onnx_objects_and_their_fresh_prints():
    node = helper.make_node("MaxPool", ["x"], ["y"], **NODE)
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 3, 8, 8]) for name in "xy")
    model = helper.make_model(helper.make_graph([node], "g", [x], [y]), opset_imports=[helper.make_opsetid("", 13)])
    # The oldest onnx that poolscope takes prints a node only within a graph.
    (line,) = (line for line in printer.to_text(model).splitlines() if "MaxPool" in line)
    assert {parse(form) for form in (node, str(node), line)} == {ONNX}
    assert {parse(form) for form in (model, str(model), printer.to_text(model))} == {ONNX_12}


def test_a_torch_layer_loads_no_other_framework():
    program = """
import sys
from poolscope.loading.layers import read
for text in ("MaxPool2d(3, 2, 1)", "nn.AvgPool2d(2)", "F.max_pool2d(F.relu(x), 2)"):
    read(text)
print(*{name.split(".")[2] for name in sys.modules if name.startswith("poolscope.frameworks.") and name.count(".") > 2})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["torch"]


@pytest.mark.parametrize("name", ["ps.cann.MaxPool3D(", "cann.MaxPool3D(", "cann.MaxPool3D(x, ", "ge.max_pool3d(t, "])
def test_a_framework_needs_no_reader_of_its_own(name):
    assert type(FRAMEWORKS["cann"].reader) is Reader
    assert parse(f'{name}[2], [1], padding="SAME")') == ps.cann.MaxPool3D([2], [1], "SAME")
    # Nothing says whether such a name is a class, so a variable is not taken for its input.
    with pytest.raises(ps.SpecError, match="ksize"):
        parse('cann.MaxPool3D(k, [2], "SAME")')
