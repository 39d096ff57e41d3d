"""The command that regenerates the manual's accuracy tables and the model cards."""

from dataclasses import replace

import pytest
from figures import cells
from figures.measuring import Measurer, shipped

from ShapePriorLib.evaluation.measurements import Measurement


def test_a_measurement_is_kept_until_its_prior_changes_in_more_than_the_card(tmp_path):
    measurer, prior = Measurer(tmp_path, tmp_path), shipped("left-atrium")
    assert measurer.remembered(lambda: "first", prior) == "first"
    assert measurer.remembered(lambda: "second", replace(prior, card=replace(prior.card, accuracy={}))) == "first"
    assert measurer.remembered(lambda: "third", replace(prior, atlas=replace(prior.atlas, sparsity=9.0))) == "third"


def test_a_cell_gives_fold_2_apart_and_owns_up_to_refused_cases():
    rows = (1, {"Dice": 0.8}), (2, {"Dice": 0.9}), (2, {"Refused in the robot study": 1.0})
    found = [Measurement("", "", fold, "ssc", values) for fold, values in rows]
    assert cells.with_test_fold(found, "Dice") == "0.850 (0.900)"
    assert (cells.count(found), cells.least(found, "Dice")) == ("2, and 1 refused", "0.800")


@pytest.mark.parametrize(("value", "text"), [(-0.0042, "−0.004"), (-0.0002, "0.000"), (0.01, "+0.010")])
def test_a_change_has_a_sign_unless_it_rounds_to_zero(value, text):
    assert cells.number(value, "+.3f") == text
