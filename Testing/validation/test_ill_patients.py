"""The starter model on check scans that were made ill, and how often it warns of healthy organs."""

from functools import cache

import numpy as np
import pytest
from support import ill_patients
from support.generated import dice
from support.outside import real_case

from AutoSegDoseLib.contouring.model import open_model
from AutoSegDoseLib.contouring.pipeline import contour_volume
from AutoSegDoseLib.core.grid import Grid
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.ct import open_ct
from AutoSegDoseLib.io.structures import read_structures

pytestmark = pytest.mark.validation

# Where there are three contours of an organ, the reference is their majority.
REFERENCES = {
    "pelvis-002": {
        "Prostate": ["Prostata", "Prostate_DL", "Prostate_MBS"],
        "Bladder": ["Vescica", "Bladder_DL", "Bladder_MBS"],
        "Rectum": ["Retto", "Anorectum_DL", "Rectum_MBS"],
        "Femur_Head_L": ["Femur_Head_L_DL"],
        "Femur_Head_R": ["Femur_Head_R_DL"],
    },
    "lung1-002": {"Lung_L": ["Lung L"], "Lung_R": ["Lung R"], "Heart": ["Heart"]},
    "breast": {"Lung_L": ["Lt Lung"], "Heart": ["Heart"]},
}
ILLNESSES = [
    (case, *illness)
    for case in REFERENCES
    for illness in (ill_patients.PELVIS if case == "pelvis-002" else ill_patients.THORAX)
]
LEAST_DSC = 0.70


@cache
def healthy(case):
    """On pixels of twice the size, which makes the set four times as quick to paint."""
    ct = open_ct(real_case(case) / "ct").read_hounsfield().upright()
    drawn = read_structures(real_case(case) / "rtstruct.dcm")

    def halved(values):
        depth, rows, columns = values.shape
        return values.reshape(depth, rows // 2, 2, columns // 2, 2).mean((2, 4), np.float32)

    organs = {}
    for organ, names in REFERENCES[case].items():
        votes = sum(drawn[name].full_mask(ct.grid).astype(np.uint8) for name in names)
        organs[organ] = halved(votes > len(names) / 2) >= 0.5
    hu, origin_mm = halved(ct.voxels.clip(-1000)), ct.grid.to_patient([0, 0.5, 0.5])
    grid = Grid.from_steps(hu.shape, origin_mm, ct.grid.steps_mm * [[1], [2], [2]])
    return ill_patients.Patient(hu, grid, organs)


def judged(patient):
    """Each organ's DSC, and whether it has a warning. A removed organ that is not drawn has 1."""
    results = contour_volume(Volume(patient.hu, patient.grid), open_model(), [*patient.organs])
    found = {}
    for organ, reference in patient.organs.items():
        result = results.organs[organ]
        drawn = result.structure.full_mask(patient.grid) if result.structure else reference & False
        dsc = dice(drawn, reference) if (drawn | reference).any() else 1.0
        found[organ] = (dsc, bool(result.warnings))
    return found


@pytest.fixture(scope="module")
def contours():
    rows = []
    for seed, (case, illness, *settings) in enumerate(ILLNESSES):
        found = judged(illness(healthy(case), np.random.default_rng(seed), *settings))
        cells = [f"{organ} {dsc:.2f}{'!' * warned}" for organ, (dsc, warned) in found.items()]
        print(f"\n{case} {illness.__name__} {settings}: {', '.join(cells)}", end="")
        rows += [(case, illness.__name__, organ, *each) for organ, each in found.items()]
    return rows


def test_nine_in_ten_contours_are_usable(contours):
    usable = [dsc >= LEAST_DSC for *_, dsc, _ in contours]
    print(f"\n{sum(usable)} of {len(usable)} contours on {len(ILLNESSES)} scans are usable")
    assert len(ILLNESSES) >= 30
    assert np.mean(usable) >= 0.9


def test_no_poor_contour_lacks_a_warning(contours):
    assert [row for *row, dsc, warned in contours if dsc < LEAST_DSC and not warned] == []


def test_few_healthy_organs_get_a_warning():
    """That a scan ends in an organ is a fact, and no doubt about its contour."""
    warned, count = [], 0
    for case in REFERENCES:
        ct = open_ct(real_case(case) / "ct")
        for name, organ in contour_volume(
            ct.read_hounsfield(), open_model(), sex=ct.sex
        ).organs.items():
            doubts = [
                t for t in organ.warnings if "edge of the scan" not in t and "field of" not in t
            ]
            count += bool(organ.structure)
            warned += [(case, name, doubts)] if doubts and organ.structure else []
    print(f"\n{len(warned)} of {count} unaltered organs have a warning: {warned}")
    assert len(warned) <= count / 10
