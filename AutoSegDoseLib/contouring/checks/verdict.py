"""Whether a contour can be believed, and what its reader should be told."""

from dataclasses import replace

import numpy as np

from ...core.anatomy.organs import EXTERNAL, Sex, organ_named
from ...core.field_of_view import cut_surface_mm
from ...core.grid import Grid
from ...core.status import Status
from ...core.volume import METAL_HU, Volume
from ..description import OrganDescription
from ..results import Absence, Finding, OrganResult, absent, automatic_structure
from ..segment import Segment
from .image_quality import doubts_about_image
from .plausibility import Opinions, doubts_about_contour

FRAGMENT_SHARE = 0.2
"""A whole organ under this share of the smallest in the training data is taken for a mistake."""
MALE_BREAST_SHARE = 0.4
"""The same for a breast, unless the header says that the patient is a woman."""
MIN_CUT_ORGAN_CC = 2.0
OPEN_ENDED_SHARE = 0.15
"""The same for one that is never whole."""
SMALL_FACTOR, IMPOSSIBLE_FACTOR = 1.1, 4.0
NOTABLE_DROPPED_SHARE = 0.1
CORTEX_BEYOND_FACTOR = 0.4
PROSTHESIS_SHARE = 1 / 3
"""A bone with more metal has been replaced. Nails and screws take up less."""


def judge_organ(
    organ: OrganDescription,
    segment: Segment,
    ct: Volume,
    centre_mm: np.ndarray | None = None,
    *,
    sex: Sex = Sex.UNKNOWN,
) -> OrganResult:
    """The status and warnings of what a network drew. `centre_mm` is the organ's landmark."""
    mask = segment.mask
    volume_cc = np.count_nonzero(mask.voxels) * ct.grid.voxel_cc
    if not volume_cc:
        return absent(Absence.NOT_FOUND)
    findings = cuts_of(organ, mask, ct.grid, at_roi=segment.cut_by_roi)
    cut = bool(findings)
    smallest, largest = organ.usual_volume_cc
    partial = cut or organ.open_ended
    least_cc = max(MIN_CUT_ORGAN_CC, OPEN_ENDED_SHARE * smallest if organ.open_ended else 0)
    may_be_a_man_s = organ_named(organ.name).female_only and sex is not Sex.FEMALE
    least_share = MALE_BREAST_SHARE if may_be_a_man_s else FRAGMENT_SHARE
    if volume_cc < (least_cc if partial else least_share * smallest):
        cause = f"Only {volume_cc:.1f} cc was found, too little to be this organ."
        return absent(Absence.NOT_FOUND, Finding(cause))
    if volume_cc > largest * IMPOSSIBLE_FACTOR:
        cause = f"The network drew {volume_cc:.0f} cc, too much to be this organ."
        return OrganResult(status=Status.FAILED, warnings=[cause])
    if organ.edge == "cortex" and (share := _metal_share(mask, ct)) > PROSTHESIS_SHARE:
        cause = f"{share:.0%} of what lies in its place is metal, as in a prosthesis."
        return absent(Absence.NOT_FOUND, Finding.at(cause, mask.voxels, mask.grid))
    opinions = Opinions.of_passes(segment.views)
    if organ.edge == "cortex":
        # The image has moved the outline far from where either pass had it.
        opinions = replace(opinions, beyond_factor=CORTEX_BEYOND_FACTOR)
    findings += doubts_about_contour(
        organ,
        mask,
        ct=ct,
        centre_mm=centre_mm,
        opinions=opinions,
        cut=partial,
    )
    findings += doubts_about_image(organ, mask, ct)
    may_be_missing = organ_named(organ.name).male_only and organ.centre_mm is None
    if may_be_missing and volume_cc < SMALL_FACTOR * smallest and not cut:
        cause = (
            "It is small. In a woman, or after its removal, the model can take other tissue for it."
        )
        findings.append(Finding.at(cause, mask.voxels, mask.grid))
    findings += about_dropped_pieces(segment.dropped_cc, volume_cc)
    structure = automatic_structure(organ.name, mask)
    status = Status.INCOMPLETE if cut else Status.OK
    return OrganResult(status=status, volume_cc=volume_cc, structure=structure).with_findings(
        *findings
    )


def _metal_share(mask: Volume, ct: Volume) -> float:
    return float(np.mean(ct.within(mask.grid).voxels[mask.voxels] >= METAL_HU))


def judge_external(body: Volume, ct: Volume) -> OrganResult:
    """The body goes on beyond the first and the last slice, but should not beyond their edges."""
    if not body.voxels.size:
        return absent(Absence.NOT_FOUND, Finding("The scan shows no body."))
    result = OrganResult(
        status=Status.OK,
        volume_cc=np.count_nonzero(body.voxels) * ct.grid.voxel_cc,
        structure=automatic_structure(EXTERNAL, body),
    )
    points_mm = cut_surface_mm(ct)
    points_mm = points_mm[body.at(points_mm) > 0.5]
    if not len(points_mm):
        return result
    cause = "The scan's field of view cuts the body off, so the outline there is not the skin."
    slices_mm = (float(points_mm[:, 2].min()), float(points_mm[:, 2].max()))
    finding = Finding(cause, points_mm[len(points_mm) // 2], slices_mm)
    return replace(result, status=Status.INCOMPLETE).with_findings(finding)


def cuts_of(
    organ: OrganDescription, mask: Volume, ct_grid: Grid, *, at_roi: Volume | None
) -> list[Finding]:
    """By the scan, and by the ROI. `at_roi` has the organ's voxels at a face of that."""
    findings = [] if organ.open_ended else cut_by_scan(mask, ct_grid)
    if at_roi:
        cause = "Reaches the edge of its ROI, and may be cut off there."
        findings.append(Finding.at(cause, at_roi.voxels, at_roi.grid))
    return findings


def about_dropped_pieces(dropped_cc: float, volume_cc: float) -> list[Finding]:
    if dropped_cc > NOTABLE_DROPPED_SHARE * volume_cc:
        return [Finding(f"{dropped_cc:.0f} cc in separate pieces was left out.")]
    return []


def cut_by_scan(mask: Volume, ct_grid: Grid) -> list[Finding]:
    if not ct_grid.edge_reached_by(mask.grid):
        return []
    inner = ct_grid.crop(tuple(slice(1, count - 1) for count in ct_grid.shape))
    on_edge = mask.voxels & ~mask.within(inner).on_block(mask.grid).voxels
    cause = "Reaches the edge of the scan; the volume is that of the part inside."
    return [Finding.at(cause, on_edge, mask.grid)]
