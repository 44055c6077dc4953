"""The dose behind slabs, and the time of a plan, beside pyRadPlan's."""

import json
import tempfile
from pathlib import Path

import numpy as np
from support.outside import real_case
from support.timing import in_environment, measured_command

from AutoSegDoseLib.io.ct import open_ct
from AutoSegDoseLib.io.dose import read_dose
from AutoSegDoseLib.io.image import write_image
from AutoSegDoseLib.io.structures import read_structures


def time_plans(folder):
    """pyRadPlan gets the slices of our dose grid, cut to the body, and our structures."""
    case = real_case("pelvis-002")
    ours, peak_mb = measured_command(
        "plan", "--ct", case / "ct", "--structures", case / "rtstruct.dcm", "-o", folder
    )
    print(f"autosegdose plan pelvis-002: {ours:.1f} s, {peak_mb:.0f} MB", flush=True)
    ct = open_ct(case / "ct")
    part = ct.read_hounsfield().crop(
        ct.grid.window(read_dose(folder / "rtdose.dcm").volume.grid.corners_mm)
    )
    write_image(folder / "ct.nrrd", part.voxels, part.grid)
    for each in read_structures(folder / "rtstruct.dcm", ct).structures:
        write_image(
            folder / f"{each.name}.nrrd", each.full_mask(part.grid).view(np.uint8), part.grid
        )
    theirs = json.loads(in_environment("radplan", "plan", folder))
    print(
        f"pyRadPlan, nine fields: {theirs}, {theirs['seconds'] / ours:.1f} times ours", flush=True
    )


def compare_slabs():
    from support.beams import on_axis_gy, tank

    from AutoSegDoseLib.planning.machine import read_machine

    water, *ours = (on_axis_gy(tank(150, hu), read_machine(), 100) for hu in (0, -700, 800))
    for name, own, theirs in zip(
        ("lung", "bone"), ours, json.loads(in_environment("radplan", "slabs")), strict=True
    ):
        share = own / water
        print(f"Behind {name}: {share:.4f}, pyRadPlan {theirs:.4f} ({share / theirs - 1:+.1%})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        time_plans(Path(name))
    compare_slabs()
