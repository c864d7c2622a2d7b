import io
import json
import os
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from PIL import Image

import poolscope as ps
from poolscope.cli import COMMANDS, lab, main
from support import pastes

STEM, SAME = "MaxPool2d(3, 2, 1)", "MaxPooling2D(3, 2, 'same')"
PROGRAM = [sys.executable, "-m", "poolscope"]
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: f"{text}\n\n".replace("\n", "\r\n").encode(),
    "cr": lambda text: f"{text}\n".replace("\n", "\r").encode(),
    "utf-16": lambda text: f"{text}\r\n".encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
}


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*words, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = main(words)
        out, err = capsys.readouterr()
        assert "poolscope itself failed" not in err
        return status, json.loads(out) if "--json" in words else out, err

    return run


@pytest.mark.parametrize("example", [example for command in COMMANDS for example in command.examples])
def test_every_example_in_help_runs(run, example, monkeypatch):
    monkeypatch.setattr(lab, "run", lambda *_: print("opened") or 0)
    before, _, command = example.rpartition(" | ")
    _, *words = shlex.split(command.partition(" > ")[0])
    assert example in run(words[0], "--help")[1]
    if any(word.endswith((".onnx", ".keras", ".py")) for word in words):
        return  # It needs the reader's own model.
    status, out, _ = run(*words, stdin=" ".join(shlex.split(before)[1:]).encode())
    assert status in (0, 1)
    assert out


@pytest.mark.parametrize(
    "shape",
    [["1x64x112x112"], ["--shape", "[1, 64, 112, 112]"], ["1", "64", "112", "112"], ["[1,", "64,", "112,", "112]"]],
)
def test_shape(run, shape):
    assert run("shape", STEM, "-q", *shape) == (0, "(1, 64, 56, 56)\n", "")


def test_shape_shows_its_work_and_its_assumptions(run):
    printed = "AvgPool2d(kernel_size=3, stride=2, padding=1)"
    assert run("shape", printed, "-1,3,8,8")[1] == f"{ps.parse(printed).explain((None, 3, 8, 8))}\n"
    assert "ceil_mode=False" in run("shape", printed, "1x3x8x8", "--quiet")[2]
    answer = run("shape", printed, "Nx3x8x8", "--json")[1]
    assert answer["output_shape"] == [None, 3, 4, 4]
    assert "ceil_mode=False" in answer["assumed"][0]


def test_shape_checks_the_types_that_the_text_states(run):
    assert run("shape", pastes.MLIR, "-q")[:2] == (0, "(1, 56, 56, 8)\n")
    status, out, _ = run("shape", pastes.MLIR.replace("56x56", "57x56"))
    assert status == 1
    assert "states (1, 57, 56, 8)" in out


def test_shape_takes_a_shape_for_each_input(run):
    assert run("shape", "tosa.CONCAT(axis=1)", "2x3", "2x4", "-q")[1] == "(2, 7)\n"


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("layer", "shape", "expected"),
    [
        (pastes.PRINTED_STEM, "1 × 64 × 112 × 112", "(1, 64, 56, 56)\n"),
        (pastes.KERAS_JSON, "(None, 9, 9, 3)", "(None, 5, 5, 3)\n"),
    ],
)
def test_saved_files_and_standard_input(run, tmp_path, save, layer, shape, expected):
    (tmp_path / "my layer.txt").write_bytes(save(layer))
    (tmp_path / "shape").write_bytes(save(shape))
    assert run("shape", "my layer.txt", "shape", "-q")[:2] == (0, expected)
    assert run("shape", "-", "shape", "-q", stdin=save(layer))[:2] == (0, expected)


@pytest.mark.parametrize(("size", "status", "verdict"), [(7, 0, "identical"), (112, 1, "values")])
def test_compare(run, size, status, verdict):
    got, answer, _ = run("compare", STEM, SAME, f"1x3x{size}x{size}", "--json")
    assert (got, answer["verdict"]) == (status, verdict)


@pytest.mark.parametrize(
    ("words", "status", "causes"),
    [
        (["MaxPool2d(3, 2)", "1x1x8x8", "--seen", "1x1x4x4"], 1, {"rounding"}),
        (["MaxPool2d(3, 2)", "1x1x8x8", "--seen", "1x1x3x3"], 0, set()),
        ([pastes.MLIR.replace("56x56", "57x57")], 1, set()),
        (["MaxPool2d(9)", "1x1x8x8"], 1, {"window-too-large"}),
        (["-" * 20 + "\nRuntimeError: Output size is too small"], 1, {"window-too-large"}),
        ([pastes.MLIR.replace("1, 0, 1, 0", "1, 1, 1, 1")], 1, {"divisibility"}),
    ],
)
def test_diagnose(run, words, status, causes):
    got, answer, _ = run("diagnose", *words, "--json")
    assert got == status
    assert causes <= set(answer["causes"])


def test_port(run):
    code = ps.port(STEM, to="keras", shape=(1, 3, 8, 8)).code
    assert run("port", STEM, "1x3x8x8", "--to", "keras", "-q")[:2] == (0, f"{code.rstrip()}\n")
    assert run("port", STEM, "1x3x8x8", "--to", "keras", "--json")[1]["code"] == code
    assert run("port", "nn.LPPool2d(2, 2)", "1x3x8x8", "--to", "cann", "-q")[:2] == (1, "")


def test_figure(run, tmp_path):
    for name in ("a.svg", "a.png", "a.gif"):
        assert run("figure", "MaxPool1d(2)", "1x1x6", "-o", name)[0] == 0
    assert "(1, 1, 3)" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    with Image.open(tmp_path / "a.png") as still, Image.open(tmp_path / "a.gif") as moving:
        assert (still.format, moving.n_frames) == ("PNG", 3)
    link = ps.explore(ps.parse("MaxPool1d(2)"), (1, 1, 6)).scene["link"]
    assert run("figure", f"https://example.org/explorer/#{link}", "-o", "b.svg")[0] == 0
    assert (tmp_path / "b.svg").read_bytes() == (tmp_path / "a.svg").read_bytes()


def test_lab_passes_options_on(run, monkeypatch):
    calls = []
    monkeypatch.setattr(lab, "run", lambda *args: calls.append(args) or 0)
    run("lab", "--port", "8890", "--no-browser")
    run("lab", "--no-browser", "mine")
    assert calls == [("poolscope-notebooks", ["--port=8890", "--no-browser"]), ("mine", ["--no-browser"])]


def test_version(run):
    assert run("--version") == (0, f"poolscope {ps.__version__}\n", "")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["shap"], "Did you mean shape"),
        (["shape"], "required"),
        (["shape", STEM], "shape is missing"),
        (["shape", STEM, "1x1x8x8", "--loud"], "unrecognized"),
        (["shape", STEM, "big"], "not a shape"),
        (["shape", "1x1x8x8", STEM], "no pooling layer"),
        (["shape", "MaxPool2d(9)", "1x1x8x8"], "no window fits"),
        (["shape", "layer.json", "1x1x8x8"], "no file"),
        (["shape", ".", "1x1x8x8"], "cannot be read"),
        (["shape", "binary", "1x1x8x8"], "UTF-8"),
        (["shape", "huge", "1x1x8x8"], "limit"),
        (["shape", "-", "1x1x8x8"], "empty"),
        (["compare", "-", "-"], "twice"),
        (["diagnose", STEM, "--seen", "1x1x4x4"], "input's shape"),
        (["diagnose", "IOError: a/b is missing"], "no error message"),
        (["diagnose", "torch.max_pool2d(x, k)"], "never evaluated"),
        (["port", STEM, "--to", "tensorflo"], "tensorflo"),
        (["figure", STEM, "-o", "no/folder/a.svg"], "cannot be written"),
        (["figure", STEM, "-o", "a.bmp"], ".svg"),
    ],
)
def test_bad_input_exits_2_with_its_cause(run, tmp_path, words, said):
    (tmp_path / "binary").write_bytes(bytes(range(256)))
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(100_000_000)
    status, out, err = run(*words)
    assert (status, out) == (2, "")
    assert said in err


def test_an_error_is_json_too(run):
    status, answer, _ = run("shape", "MaxPool2d(9)", "1x1x8x8", "--json")
    assert (status, answer["ok"], answer["cause"]) == (2, False, "window-too-large")


def test_an_ascii_terminal_gets_ascii():
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*PROGRAM, "shape", STEM, "1x1x8x8"], capture_output=True, env=environment, check=True)
    assert "floor((8 + " in done.stdout.decode("ascii")


@pytest.mark.parametrize(("words", "status"), [(["compare", STEM, SAME, "1x1x8x8"], 1), (["--help"], 0)])
def test_a_closed_pipe_changes_neither_the_status_nor_the_silence(words, status):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*PROGRAM, *words], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.parametrize(
    "layer",
    [
        "nn.Conv2d(3, 8, 3, 2, 1)",
        "nn.ConvTranspose2d(3, 8, 3, 2, 1)",
        "nn.MaxUnpool2d(2)",
        "F.pad(x, (1, 0, 0, 1))",
        "nn.Upsample(scale_factor=2)",
    ],
)
def test_each_command_takes_each_kind_of_layer(run, layer):
    shape = str(ps.parse(layer).output_shape((1, 3, 6, 6)))
    assert run("shape", layer, "1x3x6x6", "-q")[:2] == (0, f"{shape}\n")
    assert run("compare", layer, layer, "1x3x6x6", "--json")[1]["verdict"] == "identical"
    assert run("diagnose", layer, "1x3x6x6", "--seen", shape)[0] == 0
    assert run("diagnose", layer, "1x3x6x6", "--seen", "1x3x13x13", "--json")[1]["ok"] is False
    assert run("port", layer, "1x3x6x6", "--to", "onnx")[0] in (0, 1)
    assert run("figure", layer, "1x3x6x6", "-o", "layer.svg")[0] == 0
