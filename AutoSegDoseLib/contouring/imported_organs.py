"""The organs of an imported network: where it runs, and which of its voxels each one gets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage

from ..core.anatomy.organs import organ_named
from ..core.errors import ModelError
from ..core.grid import Box, Window
from ..core.progress import Progress, part_of
from ..core.status import Status
from ..core.volume import Volume
from .checks.plausibility import Opinions, doubts_about_contour
from .checks.verdict import about_dropped_pieces, cuts_of
from .description import OrganDescription
from .landmarks import landmark_name
from .model import Model
from .networks.imported import ImportedNetwork
from .networks.imported_labels import label_map
from .pieces import find_pieces
from .placing import WHOLE_SCAN, PlacedRegion, Task, around_matter, imported_tasks
from .results import (
    Absence,
    Contouring,
    Finding,
    Hints,
    OrganResult,
    Roi,
    absent,
    automatic_structure,
)
from .roi import at_faces, grown_roi

LARGEST_ROI_SHARE = 1 / 3
"""Of the scan. A larger ROI needs most of its tiles, as they overlap by half."""
FAR_APART_MM = 50.0
MOST_MASK_BYTES, MOST_SCANS = 2**31, 4
"""One network's masks may exceed one of these. A body's organs' boxes add up to about one scan."""
WITHOUT_REGION = Finding("Its body region was not found, so it may be other tissue.")


@dataclass(frozen=True, eq=False)
class Drawn:
    mask: Volume
    """Trimmed and not empty, on a block of the CT's grid."""
    dropped_cc: float = 0.0
    cut_by_roi: Volume | None = None
    """Its voxels at a face of the ROI that the scan goes on beyond."""


def contour_imported(
    ct: Volume,
    model: Model,
    *,
    placed: list[PlacedRegion],
    wanted: list[str],
    hints: Hints,
    progress: Progress,
) -> Contouring:
    """It leaves out an organ that was not drawn if the landmarks can say why.

    Its `scores` are the masks of all that was drawn, wanted or not.
    """
    description, scan = model.description, around_matter(ct)
    runs = [
        (network, task)
        for network in model.networks
        if isinstance(network, ImportedNetwork)
        for task in imported_tasks(
            network.design, description, placed, wanted=wanted, scan=scan, hints=hints
        )
    ]
    bounds = {
        organ.name: each.bounds_of(organ) or each.usual_box(organ)
        for each in placed
        if each.centres_mm
        for organ in each.region.organs
    }
    drawn: dict[str, Drawn] = {}
    rois: dict[str, Roi] = {}
    for index, (network, task) in enumerate(runs):
        own, labels, final = _draw_organs(
            ct,
            network,
            task,
            scan=scan,
            bounds=bounds,
            device=model.device,
            progress=part_of(progress, index / len(runs), (index + 1) / len(runs)),
        )
        predictor = network.design.predictor
        if predictor and predictor.of_totalsegmentator:
            earlier = {name: drawn.pop(name) for name in drawn.keys() - network.design.organs}
            drawn |= _without_labelled(earlier, labels)
        drawn |= own
        shown = [organ.name for organ in task.organs if organ.name in wanted]
        shown = rois[task.name].organs + shown if task.name in rois else shown
        rois[task.name] = Roi(first=task.roi, final=final, organs=shown)

    landmarks = {name: mark for each in placed for name, mark in each.landmarks.items()}
    has_a_region = any(each.found for each in placed)
    lost = [organ.name for each in placed if not each.found for organ in each.region.organs]
    unplaced = [organ.name for organ in description.unplaced]
    results = {}
    for name, organ in description.organs.items():
        if name in wanted and name in drawn:
            landmark = landmarks.get(landmark_name(name, "centre"))
            centre_mm = landmark.position_mm if landmark else None
            results[name] = _judge(organ, drawn[name], ct=ct, centre_mm=centre_mm)
            if name in lost and results[name].status is Status.OK:
                results[name] = results[name].with_findings(WITHOUT_REGION)
        elif name in wanted and (name in unplaced or (WHOLE_SCAN in rois and not has_a_region)):
            results[name] = absent(Absence.NOT_FOUND)
    unused = hints.rois.keys() - rois.keys() if WHOLE_SCAN in rois else {WHOLE_SCAN} & {*hints.rois}
    return Contouring(
        organs=results,
        rois=rois,
        findings=[Finding(f"The ROI '{name}' is not used for these organs.") for name in unused],
        scores={name: each.mask for name, each in drawn.items()},
    )


def _draw_organs(
    ct: Volume,
    network: ImportedNetwork,
    task: Task,
    *,
    scan: Box,
    bounds: Mapping[str, Box],
    device: torch.device,
    progress: Progress,
) -> tuple[dict[str, Drawn], Volume, Box]:
    """Those of the task's organs that it drew, its label map, and the ROI in which it last ran.

    A pass takes long, so the ROI does not grow in steps: if an organ reaches its face, the whole
    scan is next. An organ with `bounds` loses the specks and the pieces outside them.
    """
    values = dict(zip(network.design.organs, network.design.labels, strict=True))
    for roi in _rois_to_try(task, scan):
        labels = label_map(
            ct,
            network,
            roi=roi,
            device=device,
            after_tile=lambda share: progress(share, f"Contouring the {task.name}"),
        )
        windows = _windows(labels, {organ.name: values[organ.name] for organ in task.organs})
        drawn = {}
        for organ in (each for each in task.organs if each.name in windows):
            block, own = labels.crop(windows[organ.name]), values[organ.name]
            mask = Volume(np.logical_or.reduce([block.voxels == each for each in own]), block.grid)
            # A lung stays the sum of its lobes.
            box = bounds.get(organ.name) if len(own) == 1 else None
            drawn[organ.name] = _without_strays(mask, organ, box)
        if not grown_roi(roi, [each.mask for each in drawn.values()], scan):
            break
    for name, each in drawn.items():
        if grown_roi(roi, [each.mask], scan):
            drawn[name] = replace(each, cut_by_roi=at_faces(each.mask, roi))
    return drawn, labels, roi


def _rois_to_try(task: Task, scan: Box) -> list[Box]:
    if task.placed_by_user:
        return [task.roi]
    saves_little = task.roi.size_mm.prod() > LARGEST_ROI_SHARE * scan.size_mm.prod()
    return [scan] if saves_little else [task.roi, scan]


def _without_labelled(drawn: dict[str, Drawn], labels: Volume) -> dict[str, Drawn]:
    """Among TotalSegmentator's networks, a later one takes the voxels of an earlier one."""
    kept = {}
    for name, each in drawn.items():
        free = labels.on_block(each.mask.grid).voxels == 0
        mask = Volume(each.mask.voxels & free, each.mask.grid).trimmed()
        if mask.voxels.size:
            kept[name] = replace(each, mask=mask)
    return kept


def _judge(
    organ: OrganDescription, drawn: Drawn, *, ct: Volume, centre_mm: np.ndarray | None
) -> OrganResult:
    """It is kept whatever its size: nothing here knows how the model defines it.

    `centre_mm` is the organ's landmark.
    """
    mask = drawn.mask
    volume_cc = np.count_nonzero(mask.voxels) * ct.grid.voxel_cc
    findings = cuts_of(organ, mask, ct.grid, at_roi=drawn.cut_by_roi)
    cut = bool(findings)
    if organ.usual:
        doubts = doubts_about_contour(
            organ, mask, ct=ct, centre_mm=centre_mm, opinions=Opinions.of_passes([]), cut=cut
        )
        findings += [replace(one, cause=f"By the starter's checks: {one.cause}") for one in doubts]
    findings += about_dropped_pieces(drawn.dropped_cc, volume_cc)
    known = organ_named(organ.name)
    is_one_organ = known.interpreted_type == "ORGAN" and not known.parts
    if is_one_organ and (gap_mm := _widest_gap_mm(mask)) > FAR_APART_MM:
        cause = f"It has pieces that lie {gap_mm:.0f} mm apart."
        findings.append(Finding.at(cause, mask.voxels, mask.grid))
    return OrganResult(
        status=Status.INCOMPLETE if cut else Status.OK,
        volume_cc=volume_cc,
        structure=automatic_structure(organ.name, mask),
    ).with_findings(*findings)


def _windows(labels: Volume, values: dict[str, list[int]]) -> dict[str, Window]:
    """Of each organ that is in the label map, from the values that make it up."""
    by_value = dict(enumerate(ndimage.find_objects(labels.voxels), start=1))
    windows = {}
    for organ, own in values.items():
        if found := [window for value in own if (window := by_value.get(value))]:
            windows[organ] = _around(found)
    needed = sum(labels.voxels[window].size for window in windows.values())
    if needed > max(MOST_MASK_BYTES, MOST_SCANS * labels.voxels.size):
        raise ModelError(
            f"The model scatters its labels over the whole scan, so their masks would take "
            f"{needed / 2**30:.0f} GB. Check that it suits this CT, or choose fewer `organs`."
        )
    return windows


def _around(windows: list[Window]) -> Window:
    return tuple(
        slice(min(part.start for part in parts), max(part.stop for part in parts))
        for parts in zip(*windows, strict=True)
    )


def _without_strays(mask: Volume, organ: OrganDescription, bounds: Box | None) -> Drawn:
    """If no piece lies where the landmarks say, it may be they that are wrong. Then all stay."""
    if not bounds:
        return Drawn(mask)
    kept = find_pieces(mask, organ, bounds).kept
    if not kept.voxels.size:
        return Drawn(mask)
    dropped = np.count_nonzero(mask.voxels) - np.count_nonzero(kept.voxels)
    return Drawn(kept, dropped_cc=float(dropped * mask.grid.voxel_cc))


def _widest_gap_mm(mask: Volume) -> float:
    """Between the planes that hold some of it, along any axis."""
    shadow = np.asarray(mask.voxels.any(axis=0))
    held = mask.voxels.any(axis=(1, 2)), shadow.any(axis=1), shadow.any(axis=0)
    gaps = [np.diff(np.flatnonzero(each)).max(initial=1) - 1 for each in held]
    return float(np.multiply(gaps, mask.grid.spacing_mm).max())
