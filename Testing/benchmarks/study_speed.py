"""How a study grows with its cohort, and one real case beside rt-utils with surface-distance."""

import tempfile
from pathlib import Path

import surface_distance
from support.cohorts import write_cohort
from support.outside import real_case
from support.timing import measured_command, peers, seconds, show

from AutoSegDoseLib.io.ct import open_ct
from AutoSegDoseLib.io.structures import read_structures
from AutoSegDoseLib.study.case_list import CaseFiles
from AutoSegDoseLib.study.matching import Case
from AutoSegDoseLib.workflows.compare import compare_sets, write_comparison_csv
from AutoSegDoseLib.workflows.study_case import StudyOptions

PAIRS = {"Prostata": "Prostate_DL", "Vescica": "Bladder_DL", "Retto": "Anorectum_DL"}


def growth(folder):
    for count in (34, 339):
        cohort = write_cohort(folder / f"{count}", count)
        took, peak_mb = measured_command(
            "study", cohort, "-o", folder / f"out{count}", "--test", "*_DL", "--jobs", 2
        )
        print(f"{count} cases: {took:.1f} s, {peak_mb:.0f} MB in the largest process", flush=True)


def real(folder):
    export = real_case("pelvis-002")

    def ours():
        rules = StudyOptions(["*_DL"], organs=["Prostate", "Bladder", "Rectum"]).rules
        case = Case(CaseFiles("", sorted(export.rglob("*.dcm"))), rules)
        write_comparison_csv(
            folder / "table.csv",
            compare_sets(case.reference.drawn, case.test("*_DL").drawn, case.ct.grid),
        )

    ct = open_ct(export / "ct")
    drawn = read_structures(export / "rtstruct.dcm", ct)
    masks = [[drawn[name].full_mask(ct.grid) for name in pair] for pair in PAIRS.items()]

    def measuring():
        for pair in masks:
            found = surface_distance.compute_surface_distances(*pair, ct.grid.spacing_mm)
            surface_distance.compute_robust_hausdorff(found, 95)
            surface_distance.compute_surface_dice_at_tolerance(found, 3)
            surface_distance.compute_dice_coefficient(*pair)

    ((loading, _),) = peers(
        [["masks", export / "ct", export / "rtstruct.dcm", [*PAIRS, *PAIRS.values()]]]
    )
    show("pelvis-002, from DICOM to a table", seconds(ours), peer=loading + seconds(measuring))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        growth(Path(name))
        real(Path(name))
