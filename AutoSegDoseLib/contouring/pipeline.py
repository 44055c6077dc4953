"""CT to landmarks, to ROIs, to organs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.anatomy.organs import EXTERNAL, Sex, organ_named
from ..core.body import body_outline
from ..core.grid import Box
from ..core.progress import Progress, part_of, silent
from ..core.status import Status
from ..core.volume import Volume
from ..io.model_folders import choose_organs
from .checks.absence import absent_by_sex, absent_in_region, absent_with_region
from .checks.scan import doubts_about_scan, find_clipping
from .checks.sides import doubts_about_axes, doubts_about_sides
from .checks.surgery import BLADDER, doubts_about_bladder
from .checks.verdict import judge_external, judge_organ
from .description import Description, OrganDescription
from .imported_organs import contour_imported
from .landmarks import KINDS, Landmark, landmark_name
from .model import Model
from .placing import WHOLE_SCAN, PlacedRegion, place_regions, roi_names, tasks_of
from .recognising import placed_by_organs
from .results import Absence, Contouring, Finding, Hints, OrganResult, Roi, absent
from .segment import Segment, segment, without_overlaps

SEARCH_SHARE = 0.2
"""Of the progress bar."""
AROUND_BODY_MM = (12, 12, 1e4)


def contour_volume(
    ct: Volume,
    model: Model,
    organs: Sequence[str] = (),
    *,
    sex: Sex = Sex.UNKNOWN,
    progress: Progress = silent,
    hints: Hints | None = None,
) -> Contouring:
    """Contour the named organs, or all that the model knows, on a CT in HU."""
    hints, description = hints or Hints(), model.description
    wanted = choose_organs(description.organ_names, organs)
    region_names = [region.name for region in description.regions]
    progress(0, f"Looking for the {' and the '.join(region_names or ['organs'])}")
    placed = place_regions(ct, model, hints)
    body = body_outline(ct) if description.external else None
    scan = ct.grid.bounds
    if body and body.voxels.size:
        # The air around the patient would only cost time.
        scan = body.grid.bounds.grown(AROUND_BODY_MM).clipped_to(scan)
    drawing = part_of(progress, SEARCH_SHARE, 1)
    segments: dict[str, Segment] = {}
    if description.keeps_every_label:
        imported = contour_imported(
            ct, model, placed=placed, wanted=wanted, hints=hints, progress=drawing
        )
        rois = imported.rois
    else:
        imported = Contouring()
        placed = placed_by_organs(ct, model, placed, scan)
        segments, rois = _run_networks(
            ct, model, placed=placed, wanted=wanted, scan=scan, hints=hints, progress=drawing
        )
    recognised = [each.box_of(each.region.organs, scan) for each in placed if each.found]
    recognised = recognised or [roi.final for roi in rois.values()]
    results = {}
    region_of = {organ.name: each for each in placed for organ in each.region.organs}
    for name, organ in description.organs.items():
        if name not in wanted:
            continue
        result = imported.organs.get(name)
        # An imported model may well define a man's breast.
        keeps_it = result and result.structure and organ_named(name).female_only
        results[name] = (
            (None if keeps_it else absent_by_sex(organ, sex))
            or result
            or _judge(
                organ,
                region_of[name],
                segment=segments.get(name),
                rois=rois,
                ct=ct,
                seen=recognised,
                sex=sex,
            )
        )
    masks = {name: each.structure.mask(ct.grid) for name, each in results.items() if each.structure}
    drawn = {name: each.mask for name, each in segments.items()}
    if BLADDER in masks:
        doubts = doubts_about_bladder(drawn, description.organs, sex=sex, ct_grid=ct.grid)
        results[BLADDER] = results[BLADDER].with_findings(*doubts)

    findings = doubts_about_axes(description, ct.grid) + imported.findings
    findings += about_unused_hints([description], hints)
    if clipping := find_clipping(ct):
        findings.append(clipping.about_scan)
        for name, result in results.items():
            in_question = result.reason in (None, Absence.NOT_FOUND, Absence.NO_REGION)
            if in_question and clipping.spoils(description.organs[name], ct, masks.get(name)):
                results[name] = result.with_findings(clipping.about_organ)
    findings += doubts_about_sides(imported.scores | drawn, ct)
    if not recognised:
        names = " or ".join(region_names)
        remedy = "" if clipping else " If the scan shows one, check its orientation."
        findings.append(Finding(f"No {names} was found.{remedy}"))
    findings += doubts_about_scan(ct, [roi.final for roi in rois.values()], masks)
    if body and EXTERNAL in wanted:
        results[EXTERNAL] = judge_external(body, ct)
    return Contouring(
        organs={name: replace(each, model=description.name) for name, each in results.items()},
        landmarks=_landmarks_to_show(placed, results, hints),
        rois=rois,
        findings=findings,
        scores={name: imported.scores.get(name) or segments[name].scores for name in masks},
    )


def hint_names(description: Description) -> set[str]:
    """Of its landmarks and its ROIs."""
    known = {WHOLE_SCAN} if description.keeps_every_label else set()
    for region in description.regions:
        known.update(region.landmarks_mm)
        for design in description.networks:
            known.update(roi_names(design, region))
    return known


def about_unused_hints(descriptions: list[Description], hints: Hints) -> list[Finding]:
    """They may have been placed for another model."""
    known = {name for each in descriptions for name in hint_names(each)}
    unused = [name for name in (*hints.landmarks_mm, *hints.rois) if name not in known]
    return [
        Finding(f"This model has no landmark or ROI '{name}'; it is not used.") for name in unused
    ]


def _run_networks(
    ct: Volume,
    model: Model,
    *,
    placed: list[PlacedRegion],
    wanted: list[str],
    scan: Box,
    hints: Hints,
    progress: Progress,
) -> tuple[dict[str, Segment], dict[str, Roi]]:
    """Each network that draws a wanted organ runs in the ROI of all its organs."""
    bounds = {organ.name: each.bounds_of(organ) for each in placed for organ in each.region.organs}
    runs = [
        (design, network, task)
        for design, network in zip(model.description.networks, model.networks, strict=True)
        for task in tasks_of(design, placed, scan=scan, hints=hints)
        if any(organ.name in wanted for organ in task.organs)
    ]
    segments: dict[str, Segment] = {}
    rois = {}
    for index, (design, network, task) in enumerate(runs):
        drawn, final = segment(
            ct,
            design,
            network=network,
            roi=task.roi,
            device=model.device,
            organs=task.organs,
            bounds=bounds,
            limits=None if task.placed_by_user else scan,
            progress=part_of(progress, index / len(runs), (index + 1) / len(runs)),
        )
        segments |= drawn
        shown = [organ.name for organ in task.organs if organ.name in wanted]
        rois[task.name] = Roi(first=task.roi, final=final, organs=shown)
    return without_overlaps(segments, model.description.organs), rois


def _judge(
    organ: OrganDescription,
    placed: PlacedRegion,
    *,
    segment: Segment | None,
    rois: dict[str, Roi],
    ct: Volume,
    seen: list[Box],
    sex: Sex,
) -> OrganResult:
    """`seen` has the ROIs of the regions that were found."""
    result = absent(Absence.NOT_FOUND)
    if segment:
        landmark = placed.landmarks.get(landmark_name(organ.name, "centre"))
        centre_mm = landmark.position_mm if landmark else None
        result = judge_organ(organ, segment, ct=ct, centre_mm=centre_mm, sex=sex)
        if result.status is not Status.ABSENT:
            return result
    elif not placed.found:
        return absent_with_region(organ, ct, other_regions=seen)
    # Without landmarks, a network has run only because a user placed its ROI.
    in_rois = {name: roi.first.centre_mm for roi in rois.values() for name in roi.organs}
    expected_mm: np.ndarray = (placed.centres_mm or in_rois)[organ.name]
    return absent_in_region(organ, result, centre_mm=expected_mm, ct=ct, rough=placed.borrowed)


def _landmarks_to_show(
    placed: list[PlacedRegion], results: dict[str, OrganResult], hints: Hints
) -> dict[str, Landmark]:
    """Agents find where an organ would be, even in a patient who has none. Those are withdrawn."""
    landmarks: dict[str, Landmark] = {}
    for each in placed:
        if any(organ.name in results for organ in each.region.organs):
            landmarks |= each.landmarks
    for organ, result in results.items():
        for name in landmarks.keys() & {landmark_name(organ, kind) for kind in KINDS}:
            if not result.structure and name not in hints.landmarks_mm:
                landmarks[name] = Landmark.at(None, landmarks[name].agreement)
    return landmarks
