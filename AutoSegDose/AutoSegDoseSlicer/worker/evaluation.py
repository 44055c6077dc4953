"""The jobs that need only what Slicer bundles, unless they write a page."""

from pathlib import Path
from typing import Any

import numpy as np

from AutoSegDoseLib.core.dose import difference
from AutoSegDoseLib.core.errors import InputError
from AutoSegDoseLib.core.grid import Grid
from AutoSegDoseLib.core.progress import Progress
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.ct import ct_of_files
from AutoSegDoseLib.io.dose import image_in_gy
from AutoSegDoseLib.io.write_rtstruct import write_rtstruct
from AutoSegDoseLib.metrics.gamma import Criteria
from AutoSegDoseLib.workflows import compare, compare_doses
from AutoSegDoseLib.workflows.dvh import DvhOptions
from AutoSegDoseLib.workflows.record import Record

from .parcels import DoseParcel, DoseViews, Export, SegmentParcel
from .unpack import structure_set

MOST_PLOTTED_DOSES = 500
SAME_PLACE_MM = 0.1


def compare_contours(
    reference: list[SegmentParcel],
    test: list[SegmentParcel],
    ct_grid: Grid | None,
    options: dict[str, Any],
    export: Export | None,
    progress: Progress,
) -> Record:
    ours, theirs = (structure_set(each, ct_grid) for each in (reference, test))
    record = compare.compare_sets(
        ours, theirs, ct_grid, compare.CompareOptions(**options), progress
    )
    record["warnings"] = list(dict.fromkeys(ours.warnings + theirs.warnings + record["warnings"]))
    if export:
        compare.write_comparison(export.folder, record, export.with_page)
    return record


def compare_dose_pair(
    doses: list[DoseParcel],
    segments: list[SegmentParcel],
    ct_grid: Grid | None,
    gy_per_unit: float | None,
    options: dict[str, Any],
    criteria: dict[str, Any],
    export: Export | None,
    progress: Progress,
) -> DoseViews:
    reference, test = (image_in_gy(d.volume, d.name, gy_per_unit, d.units) for d in doses)
    drawn, settings = structure_set(segments, ct_grid), DvhOptions(**options)
    result = compare_doses.compare_doses(
        reference, test, drawn, settings, Criteria(**criteria), progress=progress
    )
    if export:
        compare_doses.write_dose_comparison(export.folder, result, export.with_page)
    gaps, gamma = difference(reference, test), result.gamma.map
    plotted = np.unique(np.linspace(0, len(result.doses_gy) - 1, MOST_PLOTTED_DOSES).astype(int))
    peaks_gy = [float(each.voxels.max()) for each in (reference, test)]
    return DoseViews(
        result.record,
        result.doses_gy[plotted],
        [(each.name, each.colour, curves[:, plotted]) for each, curves in result.curves.items()],
        Volume(np.nan_to_num(gaps.voxels, copy=False), gaps.grid),
        Volume(np.nan_to_num(gamma.voxels, nan=DoseViews.NO_POINT), gamma.grid),
        max(peaks_gy),
        [
            peak / (float(d.volume.voxels.max()) or 1) or 1
            for peak, d in zip(peaks_gy, doses, strict=True)
        ],
        reference.grid.to_patient(
            np.unravel_index(reference.voxels.argmax(), reference.grid.shape)
        ),
    )


def export_rtstruct(
    path: Path,
    segments: list[SegmentParcel],
    files: list[Path],
    grid: Grid | None,
    progress: Progress,
) -> list[str]:
    """`grid` is the CT node's, where the segments' positions go by it."""
    progress(0, "Reading the CT's headers")
    series = ct_of_files(files).series
    assert series
    if grid and not _same_place(grid.upright(), series.grid.upright()):
        raise InputError(
            "This CT has been moved, cropped or resampled since it was loaded, so the contours "
            "would not fit its DICOM files. Load it again."
        )
    drawn = structure_set(segments, series.grid)
    if not drawn.structures:
        raise InputError("The segmentation is empty. There is nothing to export.")
    progress(0.5, "Writing the RTSTRUCT")
    empty = [f"{name} is empty, and is left out." for name in drawn.left_out]
    return write_rtstruct(path, drawn.structures, series) + empty


def _same_place(node: Grid, series: Grid) -> bool:
    """Slicer may have evened out uneven or tilted slices, which moves the edges a little."""
    tolerance_mm = SAME_PLACE_MM if node.shape == series.shape else series.spacing_mm.max()
    ends = [(each.bounds.lower_mm, each.bounds.upper_mm) for each in (node, series)]
    return bool(
        np.ptp(ends, axis=0).max() <= tolerance_mm
        and (node.directions * series.directions).sum() > 2.8
    )
