"""The expected shapes are those that torch gives for modules that print like these."""

import random

import pytest

import poolscope as ps


def printed(kind, *numbered, **named):
    rows = [f"({name}): {child}".replace("\n", "\n  ") for name, child in (dict(enumerate(numbered)) | named).items()]
    return "\n  ".join([f"{kind}(", *rows]) + "\n)"


def conv(a, b, k=3, s=1, p=1):
    return f"Conv2d({a}, {b}, kernel_size=({k}, {k}), stride=({s}, {s}), padding=({p}, {p}))"


def linear(a, b):
    return f"Linear(in_features={a}, out_features={b}, bias=True)"


def block(a, b, s, name="downsample", k=1):
    side = {name: printed("Sequential", conv(a, b, k, s, 0), f"BatchNorm2d({b}, eps=1e-05)")} if s > 1 else {}
    return printed("BasicBlock", conv1=conv(a, b, s=s), relu=RELU, conv2=conv(b, b), **side)


RELU = "ReLU(inplace=True)"
POOL = "MaxPool2d(kernel_size=2, stride=2, padding=0, dilation=1, ceil_mode=False)"
GLOBAL = "AdaptiveAvgPool2d(output_size=(1, 1))"
FEATURES = printed("Sequential", conv(3, 4), RELU, POOL, conv(4, 8), POOL)
VGG = printed("VGG", features=FEATURES, classifier=printed("Sequential", "Dropout(p=0.5)", linear(128, 10)))
STAGE = printed("Sequential", block(4, 4, 1), block(4, 8, 2))
RESNET = printed("ResNet", conv1=conv(3, 4), relu=RELU, maxpool=POOL, layer1=STAGE, avgpool=GLOBAL, fc=linear(8, 10))
IMAGE = (2, 3, 16, 16)


def test_the_order_and_the_flatten_are_said_to_be_assumed():
    found = ps.trace(VGG, IMAGE)
    assert found.headline.startswith("If its layers run as printed, (2, 3, 16, 16) gives (2, 10).")
    assert ps.diagnose(VGG, IMAGE).headline == found.headline
    assert [layer.name for layer in found.layers[-3:]] == ["flatten", "classifier.0", "classifier.1"]
    assert "in the order printed" in found.notes[0]
    assert "flatten is assumed" in found.notes[1]


def test_a_misfit_after_an_assumed_order_is_no_failure_but_has_its_fix():
    found = ps.trace(VGG, (2, 3, 32, 32))
    assert (found.ok, found.stop.is_failure) == (False, False)
    assert "Either the model fails here" in found.headline
    assert found.mend == "If it does fail, set in_features=512, or use 16×16 images."


@pytest.mark.parametrize("name", ["downsample", "shortcut", "proj"])
def test_a_residual_block_is_followed_and_said_to_be_assumed(name):
    found = ps.trace(RESNET.replace("downsample", name), (2, 3, 19, 22))
    shapes = {layer.name: (layer.input_shape, layer.output_shape) for layer in found.layers}
    assert shapes[f"layer1.1.{name}.0"] == ((2, 4, 9, 11), (2, 8, 5, 6))
    assert found.output_shape == (2, 10)
    assert any("shortcut is assumed" in note for note in found.notes)


def test_a_downsample_that_ends_a_block_is_in_line():
    down = printed("Down", conv1=conv(3, 4), conv2=conv(4, 4), downsample=conv(4, 4, s=2))
    assert ps.trace(printed("Sequential", down), IMAGE).output_shape == (2, 4, 8, 8)


def test_a_squeeze_and_excitation_keeps_the_shape():
    gate = printed("SqueezeExcitation", avgpool=GLOBAL, fc1=conv(4, 2, 1, 1, 0), fc2=conv(2, 4, 1, 1, 0))
    found = ps.trace(printed("Sequential", conv(3, 4), gate, POOL), IMAGE)
    assert (found.output_shape, found.layers[-1].receptive_field) == ((2, 4, 8, 8), None)


def test_a_linear_that_fits_bears_out_a_lone_pool():
    net = printed("Net", conv1=conv(3, 4), conv2=conv(4, 4), pool=POOL, fc=linear(256, 10))
    assert ps.trace(net, IMAGE).output_shape == (2, 10)


@pytest.mark.parametrize(("shape", "output"), [((2, 1, 2, 4), (2, 3)), ((2, 8), (2, 3)), ((2, 5, 8), (2, 5, 3))])
def test_an_input_is_flattened_only_if_it_must_be(shape, output):
    assert ps.trace(printed("MLP", fc1=linear(8, 4), fc2=linear(4, 3)), shape).output_shape == output


def after_a_stem(inner):
    return printed("Sequential", conv(3, 4), inner, conv(4, 4), conv(4, 4))


CONVS = printed("ModuleList", conv(3, 3), conv(3, 3))
SOUND = {
    "conv2": printed("LeNet", conv1=conv(3, 4), pool=POOL, conv2=conv(4, 4), fc=linear(64, 10)),
    "second": printed("Functions", first=conv(3, 4), second=conv(4, 4), fc=linear(64, 10)),
    "b": printed("Net", a=conv(3, 4), pool=POOL, b=conv(4, 4), c=conv(4, 4), gap=GLOBAL, fc=linear(4, 2)),
    "pool": printed("UNet", pool=POOL, down1=conv(3, 4), down2=conv(4, 4)),
    "UNet": printed("UNet", encoders=CONVS, decoders=CONVS),
    "fc": printed("Net", features=printed("Sequential", conv(3, 4, s=2)), fc=linear(4, 2)),
    "var": printed("VAE", body=printed("Sequential", "Flatten()"), mean=linear(768, 2), var=linear(768, 2)),
    "aux": printed("Net", conv=conv(3, 3), aux=conv(3, 3, s=2), out=conv(3, 3)),
}
BLOCKS = [
    printed("Fire", squeeze=conv(4, 1), expand1=conv(1, 2), expand3=conv(1, 2)),
    printed("Unit", conv=conv(4, 4, s=2), shortcut="AvgPool2d(kernel_size=3, stride=2, padding=1)"),
    printed("Unit", conv=conv(4, 4, s=2), downsample=POOL),
    printed("Context", pool=GLOBAL, conv=conv(4, 4)),
    printed("ConvPadSame", conv=conv(4, 4, p=0)),
    printed("UpsampleConv", conv=conv(4, 4)),
    printed("Block", act=RELU),
    printed("ModuleDict", a=conv(4, 4), b=conv(4, 4)),
    "Scaled(\n  factor=2\n  (conv): " + conv(4, 4) + "\n)",
]


@pytest.mark.parametrize(("name", "text"), [*SOUND.items(), *(("1", after_a_stem(it)) for it in BLOCKS)])
def test_it_stops_where_the_order_cannot_hold(name, text):
    found = ps.trace(text, IMAGE)
    assert (found.stop.name, found.stop.is_failure) == (name, False)
    assert all(layer.output_shape[2:] in ((16, 16), (8, 8), ()) for layer in found.layers)
    assert "ps.diagnose(model, x)" in found.mend or "If it does fail" in found.mend


def test_an_unpool_is_followed_only_where_no_cell_was_lost():
    text = printed("SegNet", pool=POOL, unpool="MaxUnpool2d(kernel_size=(2, 2), stride=(2, 2), padding=(0, 0))")
    assert ps.trace(text, IMAGE).output_shape == IMAGE
    assert ps.trace(text, (2, 3, 17, 17)).stop.name == "unpool"


LINES = VGG.splitlines()


@pytest.mark.parametrize(
    ("text", "output"),
    [
        (f"(features): {FEATURES}", (2, 8, 4, 4)),
        ("\n".join(LINES[2:7]), (2, 8, 4, 4)),
        ("\n".join(LINES[:5]), (2, 4, 8, 8)),
        ("\n".join(LINES[1:]), (2, 10)),
        ("\n".join(LINES[2:]), (2, 10)),
        ("\n".join(line.strip() for line in LINES), (2, 10)),
        (" ".join(LINES), (2, 10)),
        (f">>> print(model)\n{VGG}\nWhat is wrong (if anything)?", (2, 10)),
        (f"(0-2): 3 x {printed('Block', conv=conv(3, 3), pool=POOL)}", (2, 3, 2, 2)),
        (printed("DataParallel", module=VGG), (2, 10)),
    ],
)
def test_a_part_of_a_print_out(text, output):
    assert ps.trace(text, IMAGE).output_shape == output


@pytest.mark.parametrize("gap", ["...", "  …", "  (...)", "  ⋮", "  and so on", ""])
@pytest.mark.parametrize("ends", [slice(None), slice(1, -1)])
def test_rows_that_are_left_out_stop_it(gap, ends):
    last = f"  ({'pool' if gap else 9}): {POOL}"
    found = ps.trace("\n".join(["Sequential(", f"  (0): {RELU}", gap, last, ")"][ends]), IMAGE)
    assert (len(found.layers), found.stop.is_failure) == (1, False)
    assert "left out" in found.headline


def test_a_row_that_is_cut_short_stops_it():
    assert ps.trace(FEATURES[: FEATURES.index("stride=2")], IMAGE).stop.name == "2"


@pytest.mark.parametrize(
    "layer", ["BatchNorm1d(4)", "ReflectionPad2d((16, 16, 0, 0))", "LayerNorm((4,))", linear(4, 2)]
)
@pytest.mark.parametrize("label", ["", "(features): "])
def test_what_torch_refuses_in_a_sequential_fails(layer, label):
    stop = ps.trace(label + printed("Sequential", conv(3, 4), layer), IMAGE).stop
    assert (stop.kind, stop.is_failure) == (layer.partition("(")[0], True)


@pytest.mark.parametrize(
    "text",
    [
        printed("Sequential", "MaxPool2D(kernel_size=2, stride=None, padding=0)", RELU),
        printed("Sequential", **{"layers.0": conv(3, 4), "layers.1": RELU}),
        f"{VGG}\n{RESNET}",
    ],
)
def test_look_alikes_and_two_models_are_refused(text):
    with pytest.raises(ps.SpecError, match=r"as (Paddle|MLX) prints it|2 printed models"):
        ps.trace(text, IMAGE)


@pytest.mark.parametrize("text", [VGG, RESNET], ids=["VGG", "ResNet"])
def test_no_cut_of_a_sound_model_fails_past_its_first_layer(text):
    rng, traced = random.Random(0), 0
    for _ in range(60):
        start = rng.randrange(text.index("Conv2d"))
        try:
            found = ps.trace(text[start : rng.randrange(start, len(text))], IMAGE)
        except ps.SpecError:
            continue
        traced += 1
        assert not (found.stop and found.stop.is_failure and found.layers), found
    assert traced > 20


def test_a_post_gives_its_shape_and_its_error():
    error = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (2x512 and 128x10)"
    padded = VGG.replace("(features)", "(input_pad): ZeroPad2d((0, 0, 0, 0))\n  (features)")
    found = ps.trace(f"My input is (2, 3, 32, 32), and this is the model:\n{padded}\n{error}")
    assert (found.input_shape, found.stop.name, found.model.error) == ((2, 3, 32, 32), "classifier.1", error)
    assert "The pasted error agrees" in str(found)


def test_code_beside_a_print_out_is_said_to_be_unread():
    found = ps.trace(f"{VGG}\nmodel.classifier[1] = nn.Linear(128, 2)", IMAGE)
    assert "Only the print-out is read, and not the code beside it." in found.notes
    assert not any("code" in note for note in ps.trace("\n".join(LINES[1:]), IMAGE).notes)


def test_each_answer_names_what_it_rests_on():
    for answer in (str(ps.input_sizes(VGG, IMAGE)), ps.audit(VGG, IMAGE).headline):
        assert answer.startswith("If its layers run as printed")


@pytest.mark.parametrize(
    "text",
    ["Sequential((0-9): 3000 x " * 3 + "Sequential())))", f"(a): {RELU}\n(b): {RELU}\n" + ")\n" * 3000],
    ids=["repeats", "closing brackets"],
)
def test_absurd_print_outs_meet_a_limit(text):
    with pytest.raises(ps.SpecError, match="limit"):
        ps.trace(text, IMAGE)


@pytest.mark.parametrize("prefix", ["#", "# ", "INFO:root:", "[rank0]: ", "2024-01-02 10:11:{},123 - train - INFO - "])
def test_a_prefix_on_every_line_changes_nothing(prefix):
    text = "\n".join(prefix.format(place) + line for place, line in enumerate(VGG.splitlines()))
    assert str(ps.trace(text, IMAGE)) == str(ps.trace(VGG, IMAGE))
    assert ps.diagnose(text, IMAGE).output_shape == (2, 10)


def test_a_print_out_in_a_comment_is_not_taken_for_the_code():
    comment = "".join(f"# {line}\n" for line in VGG.splitlines())
    assert ps.trace(f"{comment}nn.MaxPool2d(4)", IMAGE).output_shape == (2, 3, 4, 4)
