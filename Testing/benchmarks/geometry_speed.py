"""All geometric metrics beside the surface-distance package, from the same whole masks."""

from functools import partial

import numpy as np
import surface_distance as peer
from support.outside import real_case
from support.timing import our_command, seconds, show

from AutoSegDoseLib.core.structure import Structure
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.ct import open_ct
from AutoSegDoseLib.io.structures import read_structures
from AutoSegDoseLib.metrics.geometry import compare_structures

PAIRS = [
    ("pelvis-002", "Prostata", "Prostate_DL", 0),
    ("pelvis-002", "Retto", "Anorectum_DL", 0),
    ("lung1-002", "GTV-1", "PTV-1", 0),
    ("lung1-002", "Lung L", "Lung L", 3),
    ("breast", "BODY", "BODY", 2),
]
"""The last number moves the test by that many voxels along each axis of a slice."""


def ours(masks, grid):
    return compare_structures(*(Structure("", Volume(mask, grid)) for mask in masks), grid)


def theirs(masks, grid):
    found = peer.compute_surface_distances(*masks, grid.spacing_mm)
    return {
        "hd95_mm": peer.compute_robust_hausdorff(found, 95),
        "hd_mm": peer.compute_robust_hausdorff(found, 100),
        "msd_mm": np.mean(peer.compute_average_surface_distance(found)),
        "surface_dsc": peer.compute_surface_dice_at_tolerance(found, 3.001),
        "dsc": peer.compute_dice_coefficient(*masks),
    }


def main():
    for case, first, second, shift in PAIRS:
        ct = open_ct(real_case(case))
        drawn = read_structures(real_case(case), ct)
        masks = (
            drawn[first].full_mask(ct.grid),
            np.roll(drawn[second].full_mask(ct.grid), shift, (1, 2)),
        )
        jobs = partial(ours, masks, ct.grid), partial(theirs, masks, ct.grid)
        show(f"{first} against {second}", seconds(jobs[0]), surface_distance=seconds(jobs[1], 3))
        mine, other = jobs[0]().distances, jobs[1]()
        print(
            "  "
            + ", ".join(
                f"{key} {getattr(mine, key):.3f} / {other[key]:.3f}"
                for key in ("hd95_mm", "hd_mm", "surface_dsc")
            )
        )
    path = real_case("pelvis-002") / "rtstruct.dcm"
    command = our_command(
        "compare",
        "--reference",
        path,
        "--test",
        path,
        "--ct",
        path.parent,
        "--pair",
        "Retto=Anorectum_DL",
    )
    show("compare command", seconds(command))


if __name__ == "__main__":
    main()
