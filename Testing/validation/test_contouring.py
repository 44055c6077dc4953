"""The starter model against clinical contours, on patients that it has not learned from."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from support.generated import dice
from support.outside import dciodvfy_errors, plastimatch_masks, real_case

from AutoSegDoseLib.io.ct import open_ct
from AutoSegDoseLib.io.structures import read_structures
from AutoSegDoseLib.workflows.contour import contour

pytestmark = pytest.mark.validation

SHOWN = {
    "pelvis-002": ["Prostate", "Bladder", "Rectum"],
    "lung1-002": ["Lung_L", "Lung_R", "Heart"],
    "breast": ["Lung_L", "Lung_R", "Heart"],
}
# Case, organ, its name in the clinic, and the lowest DSC allowed.
ORGANS = [
    ("pelvis-002", "Prostate", "Prostata", 0.60),
    ("pelvis-002", "Bladder", "Vescica", 0.60),
    ("pelvis-002", "Rectum", "Retto", 0.60),
    ("lung1-002", "Lung_L", "Lung L", 0.93),
    ("lung1-002", "Lung_R", "Lung R", 0.90),
    ("lung1-002", "Heart", "Heart", 0.75),
    ("breast", "Lung_L", "Lt Lung", 0.93),
    ("breast", "Heart", "Heart", 0.75),
]


@pytest.fixture(scope="module")
def contoured(tmp_path_factory):
    @cache
    def run(name):
        folder, output = real_case(name), tmp_path_factory.mktemp(name)
        return SimpleNamespace(
            ct=folder / "ct",
            output=output,
            grid=open_ct(folder / "ct").grid,
            clinical=read_structures(folder / "rtstruct.dcm"),
            result=contour(folder / "ct", output).contouring,
        )

    return run


@pytest.mark.parametrize("name", SHOWN)
def test_the_right_organs_are_found_and_no_others(contoured, name):
    assert [structure.name for structure in contoured(name).result.structures] == SHOWN[name]


@pytest.mark.parametrize(("name", "organ", "clinical_name", "lowest_dsc"), ORGANS)
def test_landmark_roi_and_contour_meet_the_clinical_organ(
    contoured, name, organ, clinical_name, lowest_dsc
):
    case = contoured(name)
    theirs = case.clinical[clinical_name].full_mask(case.grid)
    ours = case.result.organs[organ].structure.full_mask(case.grid)
    points = case.grid.to_patient(np.argwhere(theirs))
    error_mm = np.linalg.norm(
        case.result.landmarks[f"{organ} centre"].position_mm - points.mean(axis=0)
    )
    (roi,) = case.result.rois.values()
    in_roi = roi.first.contains(points).mean()
    scored = ~case.clinical["GTV-1"].full_mask(case.grid) if organ == "Lung_R" else True
    dsc = dice(ours & scored, theirs & scored)
    print(f"\n{name} {organ}: DSC {dsc:.3f}, landmark {error_mm:.1f} mm, first ROI {in_roi:.1%}")
    assert dsc >= lowest_dsc
    assert error_mm <= 15
    assert in_roi >= 0.95


@pytest.mark.parametrize("name", SHOWN)
def test_other_programs_accept_the_rtstruct(contoured, name, tmp_path):
    case = contoured(name)
    theirs = plastimatch_masks(case.output / "rtstruct.dcm", case.ct, tmp_path)
    for structure in case.result.structures:
        assert np.count_nonzero(theirs[structure.name] != structure.full_mask(case.grid)) == 0
    assert dciodvfy_errors(case.output / "rtstruct.dcm") == []
