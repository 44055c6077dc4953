"""Whether a contour can be believed, and what its reader should be told."""

from dataclasses import dataclass

import numpy as np

from ..core.grid import Box, Grid
from ..core.organs import organ_named
from ..core.status import Status
from ..core.structure import Structure
from ..core.volume import Volume
from .description import OrganDescription
from .segment import Segment

FRAGMENT_SHARE = 0.2
"""A whole organ under this share of the smallest in the training data is taken for a mistake."""
MIN_CUT_ORGAN_CC = 2.0
UNUSUAL_FACTOR, IMPOSSIBLE_FACTOR = 1.8, 4.0
NOTABLE_DROPPED_SHARE = 0.1
HEART_RIGHT_OF_MIDLINE_MM = 5.0
BONE_HU, BONE_REACH_MM, SPINE_OVER_STERNUM = 200, (30, 30), 1.3


@dataclass(frozen=True)
class OrganResult:
    status: Status
    structure: Structure | None
    volume_cc: float | None
    warnings: list[str]


def absent(*warnings: str) -> OrganResult:
    return OrganResult(Status.ABSENT, None, None, list(warnings))


def judge_organ(organ: OrganDescription, segment: Segment, ct_grid: Grid) -> OrganResult:
    volume_cc = np.count_nonzero(segment.mask.voxels) * ct_grid.voxel_cc
    if not volume_cc:
        return absent()
    warnings = []
    if ct_grid.edge_reached_by(segment.mask.grid):
        warnings.append("Reaches the edge of the scan; the volume is that of the part inside.")
    if segment.cut_by_roi:
        warnings.append("Still reaches the edge of the largest ROI, and may be cut off there.")
    cut = bool(warnings)
    smallest, largest = organ.usual_volume_cc
    if volume_cc < (MIN_CUT_ORGAN_CC if cut else FRAGMENT_SHARE * smallest):
        return absent(f"Only {volume_cc:.1f} cc was found, too little to be this organ.")
    if volume_cc > largest * IMPOSSIBLE_FACTOR:
        cause = f"The network drew {volume_cc:.0f} cc, too much to be this organ."
        return OrganResult(Status.FAILED, None, None, [cause])
    if volume_cc > largest * UNUSUAL_FACTOR or (volume_cc < smallest / UNUSUAL_FACTOR and not cut):
        warnings.append(
            f"Unusual volume: the model learned from {smallest:.0f} to {largest:.0f} cc."
        )
    if segment.dropped_cc > NOTABLE_DROPPED_SHARE * volume_cc:
        warnings.append(f"{segment.dropped_cc:.0f} cc in separate pieces was left out.")
    structure = Structure(organ.name, segment.mask, organ_named(organ.name).colour)
    return OrganResult(Status.INCOMPLETE if cut else Status.OK, structure, volume_cc, warnings)


def side_warnings(segments: dict[str, Segment], ct: Volume) -> list[str]:
    """A wrong header shows as a heart on the right, or as a spine in front."""
    boxes = {name: s.mask.grid.bounds for name, s in segments.items() if s.mask.voxels.size}
    if not {"Lung_L", "Lung_R"} <= boxes.keys():
        return []
    lungs, findings = Box.around([boxes[name].corners_mm for name in ("Lung_L", "Lung_R")]), []
    if (
        "Heart" in boxes
        and boxes["Heart"].centre_mm[0] <= lungs.centre_mm[0] - HEART_RIGHT_OF_MIDLINE_MM
    ):
        findings.append("The heart lies on the right.")
    front, back = (_midline_bone(ct, lungs, side[1]) for side in (lungs.lower_mm, lungs.upper_mm))
    if front > SPINE_OVER_STERNUM * back:
        findings.append("The spine seems to lie in front.")
    return [f"{text} Check the image's orientation: sides may be swapped." for text in findings]


def _midline_bone(ct: Volume, lungs: Box, y_mm: float) -> int:
    centre = lungs.centre_mm * (1, 0, 1) + (0, y_mm, 0)
    around = Box.around(centre).grown((*BONE_REACH_MM, lungs.size_mm[2] / 2))
    return int(np.count_nonzero(ct.voxels[ct.grid.window(around.corners_mm)] > BONE_HU))
