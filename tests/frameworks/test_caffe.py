"""Caffe's Pooling. What Caffe 1.0 itself answers is in tests/recorded/caffe.jsonl."""

import numpy as np
import pytest

import poolscope as ps
from poolscope import scenes
from poolscope.frameworks.caffe import errata
from poolscope.geometry.axis import Rounding, Sliding
from poolscope.geometry.reduction import Divisor, Reduce
from poolscope.scenes.kinds import start
from poolscope.scenes.side_by_side import Question, survey
from support import proofs

Pooling = ps.caffe.Pooling
SHAPE = (1, 3, 112, 112)
LAYER = """layer {
  name: "pool1"
  type: "Pooling"
  bottom: "conv1"
  top: "pool1"
  pooling_param {
    pool: AVE
    kernel_size: 3  # the window
    stride: 2
  }
}"""
MEANT = Pooling("AVE", 3, stride=2)


def even_legal_pads(axis):
    return [axis.dilation == 1, axis.before == axis.after, axis.before < axis.kernel]


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize(
    ("args", "exists", "assume"),
    [
        ({}, proofs.nearly_fits, proofs.plain),
        ({"pad": 1}, proofs.nearly_fits_and_starts_in_time, even_legal_pads),
        ({"pad": 1, "round_mode": "FLOOR"}, proofs.fits, even_legal_pads),
        # Caffe's source trims after the floor too, which would drop nothing.
        (
            {"pad": 1, "round_mode": "FLOOR"},
            lambda axis, i: proofs.fits(axis, i) & proofs.nearly_fits_and_starts_in_time(axis, i),
            even_legal_pads,
        ),
    ],
)
def test_each_formula_counts_the_windows_that_exist(args, exists, assume, place):
    op = Pooling(kernel_size=2, stride=2, **args)
    assert proofs.counterexample(op.formula(op.plan(SHAPE).spatial[place]), exists, assume) is None


def test_the_tutorial_s_formula_is_refuted_and_its_correction_proved():
    assert proofs.counterexample(errata.PRINTED, proofs.nearly_fits, even_legal_pads)
    assert proofs.counterexample(errata.CORRECTED, proofs.nearly_fits, even_legal_pads) is None


def test_a_pad_on_one_axis_trims_both():
    op = Pooling(kernel_h=2, kernel_w=1, stride=2)
    assert op.output_shape((1, 1, 4, 4)) == (1, 1, 2, 3)
    assert op.replace(pad_h=1, pad_w=0).output_shape((1, 1, 4, 4)) == (1, 1, 3, 2)


@pytest.mark.parametrize(
    ("pool", "stride", "empty"), [("MAX", 2, np.finfo("float32").min), ("AVE", 2, np.nan), ("AVE", 3, 0)]
)
def test_a_window_past_the_input(pool, stride, empty):
    op, x = Pooling(pool, 1, stride=stride), np.float32([[[[5, 6]]]])
    np.testing.assert_array_equal(op(x).ravel(), [5, empty])
    assert "starts past the input" in op.explain(x.shape).notes[0]


def test_both_kinds_of_empty_average_in_one_output_have_no_port():
    op, x = Pooling("AVE", 1, stride_h=2, stride_w=3), np.float32([[[[1, 2], [3, 4]]]])
    np.testing.assert_array_equal(op(x)[0, 0], [[1, 0], [np.nan, np.nan]])
    assert not ps.port(op, "torch", x.shape).code
    assert ps.port(op, "caffe", x.shape).ok


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ({}, "no window"),
        ({"kernel_h": 2}, "kernel_h cannot be given alone"),
        ({"kernel_size": 2, "kernel_h": 2, "kernel_w": 2}, "together"),
        ({"kernel_size": 2, "stride": 2, "stride_w": 2}, "stride and stride_w cannot be given together"),
        ({"kernel_size": 2, "pad_w": 1}, "both pad_h and pad_w"),
        ({"kernel_size": 2, "pad_h": 1, "pad_w": 2}, "pad_w has 2 on axis W"),
        ({"kernel_h": 2, "kernel_w": 200}, "On axis W, kernel_w 200"),
        ({"kernel_size": [2, 2]}, "kernel_size must be an integer"),
        ({"kernel_size": 2, "stride": 2, "pad": 0, "global_pooling": True}, "Leave out kernel_size and stride"),
        ({"kernel_size": 2, "pool": "STOCHASTIC"}, "no rule for it"),
        ({"kernel_size": 2, "pool": 2}, "no rule for it"),
        ({"kernel_size": 2, "pool": "AVG"}, "Did you mean AVE"),
        ({"kernel_size": 2, "round_mode": "FLOOR", "edition": "1.0"}, "1.0 has no round_mode"),
    ],
)
def test_refusals(args, words):
    with pytest.raises(ps.SpecError, match=words):
        Pooling(**args).output_shape(SHAPE)


@pytest.mark.parametrize(
    "text",
    [
        LAYER,
        LAYER.replace("layer", "layers").replace('"Pooling"', "POOLING"),
        "pooling_param: { pool: AVE, kernel_size: 3, stride: 2, engine: CAFFE }",
        "n.pool1 = L.Pooling(n.conv1, pool=P.Pooling.AVE, kernel_size=3, stride=2, name='pool1')",
        "caffe.layers.Pooling(x, pooling_param=dict(pool=1, kernel_size=3, stride=2))",
        MEANT.native_call(),
        repr(MEANT),
    ],
)
def test_one_layer_is_read(text):
    assert ps.parse(text) == MEANT
    assert ps.trace(text, SHAPE).output_shape == (1, 3, 56, 56)


@pytest.mark.parametrize("read", [ps.parse, lambda text: ps.trace(text, SHAPE), lambda text: ps.diagnose(text, SHAPE)])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (LAYER[:-1], "ends inside"),
        ("pooling_param { kernel_size: 2 * 3 }", "other than fields"),
        ("pooling_param { kernel_size: 2 stride: }", "other than fields"),
        ("pooling_param { kernel_size: 2 kernel_size: 3 }", "twice"),
        ("pooling_param { kernel_size: 2 dilation: 2 }", "no field 'dilation'"),
    ],
)
def test_nothing_is_skimmed(read, text, words):
    with pytest.raises(ps.SpecError, match=words):
        read(text)


@pytest.mark.parametrize(
    "text", ["pooling_param { kernel_size: 2 ceil_mode: false }", "L.Pooling(x, kernel_size=2, ceil_mode=False)"]
)
def test_the_ceil_mode_of_a_fork_is_read_and_named(text):
    assert ps.parse(text) == Pooling(kernel_size=2, round_mode="FLOOR")
    assert "forks" in ps.parse(text).assumed[0]


def test_someone_s_own_class_is_not_taken_for_caffe_s():
    with pytest.raises(ps.SpecError):
        ps.parse("Pooling(kernel_size=2)")


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("nn.MaxPool2d(3, 2, 1, ceil_mode=True)", Pooling(kernel_size=3, stride=2, pad=1)),
        ("nn.AvgPool2d((3, 2), 2)", Pooling("AVE", kernel_h=3, kernel_w=2, stride=2, round_mode="FLOOR")),
        ("nn.AdaptiveAvgPool2d(1)", Pooling("AVE", global_pooling=True)),
        ("nn.AdaptiveMaxPool2d(1)", Pooling(global_pooling=True)),
    ],
)
def test_a_port_is_prototxt_that_reads_back_and_ports_back(source, wanted):
    ported = ps.port(source, "caffe")
    assert ported.ok and ps.parse(ported.code) == wanted
    assert ("Caffe 1.0 has no round_mode" in ported.code) == ("round_mode" in wanted.args)
    back, x = ps.port(wanted, "torch"), np.arange(42, dtype="float32").reshape(1, 1, 6, 7)
    assert back.ok
    np.testing.assert_array_equal(back.recipe.op(x), ps.parse(source)(x))


def test_a_fix_may_change_the_method_or_make_it_global():
    assert "set `pool: AVE`" in str(ps.compare(MEANT, MEANT.replace(pool="MAX"), SHAPE))
    assert "leave out `kernel_size`" in str(ps.compare("nn.AdaptiveAvgPool2d(1)", Pooling("AVE", 7), SHAPE))


def test_side_by_side_asks_for_the_reduction_and_the_divisor():
    axes = [Sliding(name, 6, 3, stride, 1, 1, 1, Rounding.CEIL) for name, stride in (("H", 2), ("W", 3))]
    found = survey(Question(axes, Reduce.AVERAGE, default_stride=True))
    (reply,) = [it for group in found.groups for it in group if it.framework == "Caffe"]
    assert reply.op == Pooling("AVE", 3, pad=1)
    assert survey(Question(axes, Reduce.AVERAGE, Divisor.CELLS)).refusals["Caffe"].cause == "divisor"


def test_the_explorer_carries_a_pool_there_and_back():
    def after(state, **values):
        changed = scenes.answer(state, [{"id": name, "value": value} for name, value in values.items()])["state"]
        return changed, ps.op(changed["op"], **changed["args"])

    source = ps.torch.avg_pool2d(3, 2, 1, ceil_mode=True)
    state, op = after(start(source, (1, 1, 6, 6))[0], framework="caffe")
    assert op == MEANT.replace(pad=1)
    assert after(state, framework="torch")[1] == source
    assert after(state, kernel_size_W=2)[1] == Pooling("AVE", kernel_h=3, kernel_w=2, stride=2, pad=1)
    whole, op = after(state, global_pooling=True)
    assert op == Pooling("AVE", global_pooling=True)
    assert after(whole, global_pooling=False)[1] == Pooling("AVE", 2, stride=2)
    onnx, op = after(whole, framework="onnx")
    assert op.family == "onnx.GlobalAveragePool"
    assert after(onnx, framework="caffe")[1] == Pooling("AVE", global_pooling=True)
