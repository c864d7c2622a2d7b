"""Keras models, converted now by the real converter, and compared with their files."""

import pytest

import poolscope as ps
from tools.conformance.litert_models import SOURCES, converted


@pytest.mark.parametrize("name", ["classifier-int8", "sequence"])
def test_a_live_model_is_the_file_that_it_converts_to(name):
    model, file = converted(name)
    assert ps.compare(model, file).verdict == ps.compare(SOURCES[name], file).verdict == "identical"
