import numpy as np
import pytest

from AutoSegDoseLib.training.anatomy import estimated_landmarks, labelled_landmarks
from AutoSegDoseLib.training.phantom import trunk_phantom

TRUNK = trunk_phantom(np.random.default_rng(0), 5)


def between(lowest_mm, highest_mm):
    return TRUNK.crop(TRUNK.grid.window([(-999, -999, lowest_mm), (999, 999, highest_mm)]))


def test_landmarks_are_the_centre_top_and_bottom():
    expected = np.array([(0, 0, 0), (0, 0, 21), (0, 0, -21)])
    assert labelled_landmarks(TRUNK, ["Prostate"]) == pytest.approx(expected, abs=7)


def test_an_organ_cut_from_below_keeps_only_its_top():
    known = np.isfinite(labelled_landmarks(between(0, 200), ["Prostate"])[:, 0])
    assert known.tolist() == [False, True, False]


def test_a_scan_of_both_regions_tells_where_the_heart_lies_from_a_pelvis():
    estimates = estimated_landmarks([TRUNK, between(-80, 150)], ["Heart"])
    assert estimates[1] == pytest.approx(labelled_landmarks(TRUNK, ["Heart"]), abs=0.1)


def test_without_such_a_scan_nothing_is_guessed():
    assert np.isnan(estimated_landmarks([between(280, 590), between(-80, 150)], ["Heart"])[1]).all()
