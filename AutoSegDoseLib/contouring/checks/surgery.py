"""After a prostatectomy, scar and fluid in the gland's bed look much like the bladder's neck."""

from collections.abc import Mapping

import numpy as np

from ...core.anatomy.organs import Sex
from ...core.grid import Grid
from ...core.volume import Volume
from ..description import OrganDescription
from ..results import Finding
from .verdict import FRAGMENT_SHARE, SMALL_FACTOR

BLADDER, PROSTATE, BULB = "Bladder", "Prostate", "PenileBulb"
BED_MM = 30.0


def doubts_about_bladder(
    masks: Mapping[str, Volume], organs: Mapping[str, OrganDescription], *, sex: Sex, ct_grid: Grid
) -> list[Finding]:
    """`masks` has all that the networks drew, wanted or not."""
    if sex is Sex.FEMALE or not {BLADDER, PROSTATE} <= masks.keys():
        return []
    bladder, prostate = masks[BLADDER], masks[PROSTATE]
    volume_cc = np.count_nonzero(prostate.voxels) * ct_grid.voxel_cc
    smallest_cc = organs[PROSTATE].usual_volume_cc[0]
    has_a_bulb = BULB in masks and masks[BULB].voxels.size
    is_a_man = sex is Sex.MALE or has_a_bulb or volume_cc >= FRAGMENT_SHARE * smallest_cc
    is_cut = prostate.voxels.size and ct_grid.edge_reached_by(prostate.grid)
    if not is_a_man or is_cut or volume_cc >= SMALL_FACTOR * smallest_cc:
        return []
    box = bladder.grid.bounds
    lowest_mm = float(box.lower_mm[2])
    cause = "Little or no prostate was found. If it was removed, the bladder may take in its bed."
    position_mm = np.array([*box.centre_mm[:2], lowest_mm + BED_MM / 2])
    return [Finding(cause, position_mm, (lowest_mm, lowest_mm + BED_MM))]
