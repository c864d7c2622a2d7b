"""MLX's formula and reading. Its values are replayed in `test_recordings`."""

import pytest

import poolscope as ps
from support import proofs

IMPORT = "import mlx.nn as nn\n"


def test_the_formula_counts_the_windows_that_exist():
    op = ps.mlx.MaxPool2d(3, 2, 1)
    formula = op.formula(op.plan((1, 8, 8, 1)).spatial[1])
    assert proofs.counterexample(formula, proofs.fits, lambda it: [it.dilation == 1, it.before == it.after]) is None


def test_the_import_decides_between_mlx_and_torch():
    assert ps.parse(f"{IMPORT}pool = nn.MaxPool2d(3, 2, 1)") == ps.mlx.MaxPool2d(3, 2, 1)
    assert ps.parse("pool = nn.MaxPool2d(3, 2, 1)") == ps.torch.max_pool2d(3, 2, 1)
    with pytest.raises(ps.SpecError, match="no argument 'ceil_mode'"):
        ps.parse(f"{IMPORT}nn.MaxPool2d(2, ceil_mode=True)")


def test_a_live_layer_is_read_by_what_it_holds():
    # As in MLX, it is a dict too.
    layer = type("AvgPool2d", (dict,), {"__module__": "mlx.nn.layers.pooling"})()
    vars(layer).update(_pooling_function=sum, _kernel_size=[3, 2], _stride=[2, 1], _padding=[(1, 1), (0, 0)])
    assert ps.parse(layer) == ps.mlx.AvgPool2d((3, 2), (2, 1), (1, 0))


def test_a_port_pads_narrow_integers_by_hand():
    assert "constant_values=-128" in ps.port("nn.MaxPool2d(3, 2, 1)", "mlx", (1, 1, 8, 8), "int8").code
