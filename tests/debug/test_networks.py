import json
from collections import Counter

import numpy as np
import onnx
import pytest

import poolscope as ps
from poolscope.cli import main
from support.networks import LENET, LIGHT_MODELS, Network, unet


@pytest.fixture(scope="module")
def light():
    return [ps.trace(path) for path in LIGHT_MODELS]


def test_diagnose_takes_a_tensor_or_a_shape():
    for x in (np.zeros((4, 1, 28, 28)), (4, 1, 28, 28), "torch.Size([4, 1, 28, 28])"):
        answer = ps.diagnose(LENET, x)
        assert (answer.causes, answer.fix) == (["upstream-size"], answer.fixes[0])
        assert "nn.Conv2d(1, 6, 5, padding=2)" in answer.fixes[0].code
        assert answer.fixes[1].code == "    nn.Flatten(), nn.Linear(256, 120))"
        assert "32×32 images" in answer.fixes[-1].advice
    assert ps.diagnose(LENET, (4, 1, 33, 33)).ok


def test_diagnose_a_join():
    text = str(ps.diagnose(unet(), (1, 1, 700, 700)))
    assert all(words in text for words in ("halves 87 to 43", "multiples of 16", "688×688 or 704×704", "dropped"))


def test_diagnose_an_output_that_was_seen():
    answer = ps.diagnose("[MaxPool1d(2), MaxPool1d(2)]", (1, 1, 15), seen=(1, 1, 4))
    assert not answer.ok
    assert "16 to 19" in str(answer)


def test_diagnose_a_reshape_that_mixes_the_batch():
    net = Network()
    net.add("Reshape", net.add("MaxPool", "x", kernel_shape=[2, 2], strides=[2, 2]), [-1, 4])
    assert ps.diagnose(net.model(), (4, 1, 4, 4)).ok
    assert "a batch of 4 into 9 rows" in str(ps.diagnose(net.model(), (4, 1, 6, 6)))


def test_the_tosa_audit_finds_the_nine_that_break_its_division_rule(light):
    total = 0
    for found in light:
        broken = []
        for pool in found.pools:
            args = pool.op.args
            kernel, strides, pads = args.get("kernel_shape"), args.get("strides", [1, 1]), args.get("pads", [0] * 4)
            sizes = enumerate(pool.input_shape[2:])
            if kernel and any((size + pads[i] + pads[i + 2] - kernel[i]) % strides[i] for i, size in sizes):
                broken.append(pool.name)
        audit = ps.audit(found, target="tosa")
        assert list(audit.pools) == broken
        assert all(it.causes == ("divisibility",) and "tosa." in it.fix.code for it in audit.findings)
        total += len(broken)
    assert total == 9


def test_the_torch_audit_groups_repeats(light):
    findings = [finding for found in light for finding in ps.audit(found, target="torch").findings]
    assert Counter(it.causes[0] for it in findings for _ in it.pools) == {"divisor": 10, "padding": 6}
    shufflenet = light[[path.stem for path in LIGHT_MODELS].index("light_shufflenet")]
    padded = tuple(pool.name for pool in shufflenet.pools if pool.kind == "AveragePool" and any(pool.op.pads or ()))
    assert len(padded) == 3
    assert padded in [finding.pools for finding in findings]


@pytest.mark.parametrize(
    ("layer", "size", "target", "causes"),
    [
        ("MaxPool2d(3, 2, 1)", 112, "tf", []),
        ("MaxPool2d(3, 2, 1)", 112, "keras", ["same-vs-explicit"]),
        ("MaxPool2d(3, 2, 1)", 7, "keras", []),
        ("MaxPool2d(2, ceil_mode=True)", 8, "tosa", []),
        ("MaxPool2d(2, ceil_mode=True)", 8, "cann", []),
        ("AvgPool2d(2)", 8, "cann", []),
        ("LPPool2d(2, 2)", 8, "cann", ["reduction"]),
        ("AvgPool2d(3, 1, 1)", 8, "onnx", ["divisor"]),
        ("AvgPool2d(3, 1, 1)", 8, "torch", []),
        ("AdaptiveAvgPool2d(1)", 7, "tosa", []),
        ("AdaptiveAvgPool2d(5)", 8, "tosa", ["adaptive"]),
    ],
)
def test_audits(layer, size, target, causes):
    assert ps.audit([layer], (1, 2, size, size), target=target).causes == causes


def test_a_shape_that_depends_on_the_runtime():
    pool = ps.onnx.MaxPool([2], [2], [1, 1], ceil_mode=1, edition=17)
    (finding,) = ps.audit([pool], (1, 1, 11)).findings
    assert (finding.causes, finding.arithmetic[-1]) == (("trim",), "onnxruntime gives (1, 1, 6).")
    assert ps.parse(finding.fix.code).replace(edition=17).output_shape((1, 1, 11)) == (1, 1, 6)
    assert ps.audit([pool], (1, 1, 12)).ok


def test_the_command(tmp_path, capsys):
    def run(*words):
        return main(["trace", *words]), capsys.readouterr().out

    onnx.save(unet(), path := str(tmp_path / "unet.onnx"))
    assert run(path, "--shape", "1x1x32x32", "--target", "tosa")[0] == 0
    status, text = run(path, "1x1x700x700", "--target", "tosa")
    assert status == 1
    assert text.index("halves 87") < text.index("divide exactly") < text.index("receptive field")
    record = json.loads(run(path, "--shape", "1x1x700x700", "--target", "tosa", "--sizes", "--json")[1])
    assert (record["pools"], record["trace"]["culprit"]) == (["pool3", "pool4"], "pool4")
    assert record["sizes"]["runs"]["H"] == "multiples of 16"
    assert run(path, "--target", "cobol")[0] == run(str(tmp_path / "a.pth"))[0] == 2
