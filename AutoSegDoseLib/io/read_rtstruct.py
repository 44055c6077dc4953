"""Reading a DICOM RT Structure Set."""

from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.uid import RTStructureSetStorage

from ..core.errors import InputError
from ..core.organs import organ_named
from ..core.rasterise import Polygons
from ..core.structure import Structure, StructureSet
from .ct_series import CtSeries
from .dicom_files import reading

MAX_ROIS = 2000
CLOSED_TYPES = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")


def read_rtstruct(path: Path, series: CtSeries | None = None) -> StructureSet:
    """With `series`, a set that was drawn in another frame of reference is refused."""
    with reading(path):
        dataset = pydicom.dcmread(path, force=True)
        if dataset.get("SOPClassUID") != RTStructureSetStorage:
            raise InputError(f"{path} is not an RT Structure Set. Give the RTSTRUCT file.")
        if "RTROIObservationsSequence" not in dataset and _ends_early(dataset):
            raise InputError(f"{path} is cut short. Export it again.")
        rois = dataset.StructureSetROISequence
        if len(rois) > MAX_ROIS:
            raise InputError(f"{path} has {len(rois)} ROIs; the limit is {MAX_ROIS}. Export fewer.")
        if series:
            _refuse_other_frame(path, rois, series)
        drawings = {int(each.ReferencedROINumber): each for each in dataset.ROIContourSequence}
        structures, left_out = [], {}
        for roi in rois:
            name = str(roi.get("ROIName") or f"ROI {roi.ROINumber}")
            drawing = drawings.get(int(roi.ROINumber), Dataset())
            contours = drawing.get("ContourSequence") or []
            polygons = _polygons(contours)
            colour = drawing.get("ROIDisplayColor") or organ_named(name).colour
            if polygons.points_mm:
                structures.append(Structure(name, polygons, tuple(map(int, colour))))
            else:
                left_out[name] = "points or lines only" if contours else "no contours"
        return StructureSet(structures, left_out)


def _ends_early(dataset: Dataset) -> bool:
    """pydicom reads a cut file in silence. The cut shows as ROIs that lack their contours."""
    return len(dataset.get("ROIContourSequence", [])) < len(dataset.StructureSetROISequence)


def _refuse_other_frame(path: Path, rois: list[Dataset], series: CtSeries) -> None:
    ours = series.headers[0].get("FrameOfReferenceUID")
    for theirs in {roi.get("ReferencedFrameOfReferenceUID") for roi in rois}:
        if ours and theirs and ours != theirs:
            raise InputError(
                f"{path} is drawn in the frame of reference {theirs}, and the CT is in {ours}. "
                "Use the CT that it was drawn on."
            )


def _polygons(contours: list[Dataset]) -> Polygons:
    closed = [each for each in contours if each.ContourGeometricType in CLOSED_TYPES]
    loops = [points for points in map(_points_mm, closed) if len(points) >= 3]
    return Polygons(loops, any(each.ContourGeometricType == CLOSED_TYPES[1] for each in closed))


def _points_mm(contour: Dataset) -> np.ndarray:
    # The raw bytes parse many times as fast as pydicom's one object for each number.
    text = (contour.get_item("ContourData").value or b"").strip(b" \0")
    points = np.array(text.split(b"\\") if text else [], float).reshape(-1, 3)
    if not np.isfinite(points).all() or len(points) < int(
        contour.get("NumberOfContourPoints") or 0
    ):
        raise ValueError("a contour lacks some of its points")
    return points
