"""Loading a CT with all its ROIs as masks, beside plastimatch and rt-utils."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from support.dicom_rt import frame_of, rtstruct
from support.generated import dicom_ct
from support.outside import real_case
from support.shapes import circle
from support.timing import our_command, peers, process, seconds, show, show_growth

from AutoSegDoseLib.core.grid import Grid
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.ct import open_ct
from AutoSegDoseLib.io.structures import read_structures


def load(case):
    ct = open_ct(case / "ct")
    masks = [each.mask(ct.grid) for each in read_structures(case / "rtstruct.dcm", ct).structures]
    return ct.read_hounsfield(), masks


def generated(folder, slices, rois):
    grid = Grid.from_steps((slices, 256, 256), (-128, -128, 0), np.diag([1, 1, 2])[::-1])
    dicom_ct(folder / "ct", Volume(np.tile([-1000, 0], (slices, 256, 128)), grid))
    drawn = {f"R{n}": [circle(30, 2 * z, (n, -n), 60) for z in range(slices)] for n in range(rois)}
    rtstruct(folder / "rtstruct.dcm", drawn, frame_of(folder / "ct"))
    return partial(load, folder)


def main(scratch):
    for name in ("pelvis-002", "lung1-002"):
        case = real_case(name)
        ct, drawn = case / "ct", case / "rtstruct.dcm"
        plastimatch = process(
            "plastimatch",
            "convert",
            "--input",
            drawn,
            "--referenced-ct",
            ct,
            "--output-ss-img",
            scratch / "theirs.nrrd",
        )
        others = {"plastimatch": seconds(plastimatch)}
        if name == "pelvis-002":  # rt-utils refuses the other, whose slice UIDs match nothing
            others["rt-utils"] = min(time for time, _ in peers([("masks", ct, drawn)] * 2))
        show(f"Load {name}", seconds(partial(load, case)), **others)
        ours = our_command(
            "convert", drawn, "--ct", ct, "-o", scratch / "a.seg.nrrd", "--overwrite"
        )
        show("  convert command", seconds(ours), plastimatch=others["plastimatch"])
        show("  inspect command", seconds(our_command("inspect", case)))
    small = generated(scratch / "small", 40, 5)
    show_growth("Ten times the slices", small, generated(scratch / "slices", 400, 5))
    show_growth("Ten times the ROIs", small, generated(scratch / "rois", 40, 50))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
