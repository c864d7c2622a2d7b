"""Ported code that was run in the real frameworks, replayed without them."""

import numpy as np
import pytest

from tools.conformance import ports
from tools.conformance.record import RECORDINGS, recorded

TARGETS = sorted(path.stem for path in (RECORDINGS / "ports").iterdir())
CASES = [
    pytest.param(target, case, id=f"{target}-{case['name']}")
    for target in TARGETS
    for case in recorded(f"ports/{target}")
]


@pytest.mark.parametrize(("target", "case"), CASES)
def test_port_writes_the_code_that_was_run(target, case):
    found = ports.ported(case, target)
    assert found.code == case["code"], (
        f"This code has not been run in {target}. If the change is meant, run `make record`; or, for the ports alone, "
        f"`PYTHONPATH=src python -m tools.conformance.record --only ports {target}` in its environment."
    )
    assert found.ok


@pytest.mark.parametrize(("target", "case"), CASES)
def test_the_code_gave_the_values_of_its_source(target, case):
    expected, output = ports.source_output(case), case["output"]
    assert "error" not in output
    assert (output["dtype"], tuple(output["shape"])) == (expected.dtype.name, expected.shape)
    np.testing.assert_allclose(output["values"], expected.ravel(), rtol=2e-3 if case["dtype"] == "float16" else 2e-5)
