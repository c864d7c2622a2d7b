from dataclasses import replace
from types import SimpleNamespace

import pytest

from poolscope.frameworks.cann.formulas import as_printed, corrected
from poolscope.geometry.axis import Padding
from support import proofs


def legal_pads(axis):
    return [axis.before < axis.span, axis.after < axis.span]


MODES = {
    "same": (Padding.SAME_UPPER, False, proofs.starts_in_input, proofs.no_pads),
    "valid": (Padding.VALID, False, proofs.fits, proofs.no_pads),
    "floor": (Padding.EXPLICIT, False, proofs.fits, legal_pads),
    "ceil": (Padding.EXPLICIT, True, proofs.nearly_fits_and_starts_in_time, legal_pads),
}


@pytest.mark.parametrize("axis", "DHW")
@pytest.mark.parametrize("mode", MODES)
def test_each_corrected_formula_counts_the_windows_that_exist(mode, axis):
    padding, ceil_mode, exists, assume = MODES[mode]
    assert proofs.counterexample(corrected(axis, padding, ceil_mode), exists, assume) is None


def undilated(assume):
    return lambda axis: [*assume(axis), axis.dilation == 1]


@pytest.mark.parametrize("mode", MODES)
def test_so_does_each_that_has_no_dilation(mode):
    padding, ceil_mode, exists, assume = MODES[mode]
    assert proofs.counterexample(corrected("W", padding, ceil_mode, dilates=False), exists, undilated(assume)) is None


@pytest.mark.parametrize("dilates", [True, False])
@pytest.mark.parametrize("kept", [("expression",), ("drop_if",), ("expression", "drop_if")])
def test_each_misprint_is_refuted_alone_and_together(kept, dilates):
    right, printed = (text("W", Padding.EXPLICIT, True, dilates=dilates) for text in (corrected, as_printed))
    wrong = replace(right, **{part: getattr(printed, part) for part in kept})
    axis = SimpleNamespace(**proofs.counterexample(wrong, proofs.nearly_fits_and_starts_in_time, undilated(legal_pads)))
    assert wrong.count(axis) != right.count(axis)


def test_one_trim_is_not_enough_for_pads_past_the_span():
    assert proofs.counterexample(corrected("W", Padding.EXPLICIT, True), proofs.nearly_fits_and_starts_in_time)
