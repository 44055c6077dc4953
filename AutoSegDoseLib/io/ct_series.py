"""Reading a DICOM CT series."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import FileDataset
from pydicom.pixels.utils import pixel_array

from ..core.errors import InputError
from ..core.grid import Grid, refuse_oversized
from ..core.progress import Progress, silent
from ..core.volume import AIR_HU, Volume
from .dicom_files import reading
from .find_series import find_ct_series

SAME_SLICE_MM = 0.01
EVEN_WITHIN_MM = 0.1
"""Scanners round positions; slices this near to an even spacing count as even."""
SAME_STEP_MM = 1e-3
MAX_GAP_MM = 12.0
DENSEST_BONE_HU = 3000


@dataclass(frozen=True, eq=False)
class CtSeries:
    """What a structure set must know of the images that it refers to."""

    headers: list[FileDataset]
    positions_mm: np.ndarray
    """The first pixel of each slice, in the order of the grid's slices."""
    grid: Grid
    warnings: list[str]

    @property
    def female(self) -> bool:
        return str(self.headers[0].get("PatientSex", "")).strip().upper() in ("F", "FEMALE")


def read_ct_series(path: Path, progress: Progress = silent) -> tuple[Volume, CtSeries]:
    """Whole HU. Slices that are unevenly spaced are interpolated onto an even grid."""
    series = _arrange(path, find_ct_series(path))
    hu = np.empty((len(series.headers), *series.grid.shape[1:]), np.int16)
    for index, header in enumerate(series.headers):
        progress(index / len(hu), "Reading the CT")
        hu[index] = _hounsfield(header)
    if series.warnings:
        hu = _evenly_spaced(hu, series.grid.to_index(series.positions_mm)[:, 0], series.grid)
    return Volume(hu, series.grid), series


def _arrange(path: Path, headers: list[FileDataset]) -> CtSeries:
    if len(headers) < 2:
        raise InputError(f"{path} holds a single CT slice. Give the whole series.")
    shapes, steps, positions = (
        np.array(part) for part in zip(*map(_geometry, headers), strict=True)
    )
    if (shapes != shapes[0]).any() or abs(steps - steps[0]).max() > SAME_STEP_MM:
        raise InputError(f"The slices of {path} differ in size or tilt. Export one reconstruction.")
    normal = np.cross(steps[0, 1], steps[0, 0])
    heights = positions @ normal / max(np.linalg.norm(normal), 1e-12)
    order = np.argsort(heights)
    positions, heights = positions[order], heights[order]
    count, warnings = _slice_count(path, heights)
    refuse_oversized((count, *shapes[0]), path)
    slice_step = (positions[-1] - positions[0]) / (count - 1)
    with reading(path):
        grid = Grid.from_steps((count, *shapes[0]), positions[0], [slice_step, *steps[0]])
    if (abs(grid.to_index(positions)[:, 1:]) > 0.5).any():
        raise InputError(f"The slices of {path} are shifted sideways. Export one reconstruction.")
    return CtSeries([headers[index] for index in order], positions, grid, warnings)


def _geometry(header: FileDataset) -> tuple[tuple[int, int], np.ndarray, np.ndarray]:
    """Rows and columns; the steps to the next row and column; the first pixel's position."""
    with reading(Path(str(header.filename))):
        along_row, along_column = np.array(header.ImageOrientationPatient, float).reshape(2, 3)
        between_rows, between_columns = map(float, header.PixelSpacing)
        steps = np.array([along_column * between_rows, along_row * between_columns])
        position = np.array(header.ImagePositionPatient, float).reshape(3)
        return (int(header.Rows), int(header.Columns)), steps, position


def _slice_count(path: Path, heights_mm: np.ndarray) -> tuple[int, list[str]]:
    """How many even slices span the series, with a warning if they are not the series' own."""
    gaps = np.diff(heights_mm)
    if not gaps.min() > SAME_SLICE_MM:
        raise InputError(
            f"{path} has several slices at {heights_mm[gaps.argmin()]:.1f} mm, as a 4D CT does. "
            "Export one phase."
        )
    even = np.linspace(heights_mm[0], heights_mm[-1], len(heights_mm))
    if abs(heights_mm - even).max() <= EVEN_WITHIN_MM:
        return len(heights_mm), []
    below, above = heights_mm[gaps.argmax() :][:2]
    gap = f"slices are missing or uneven, with none between {below:.1f} and {above:.1f} mm"
    if gaps.max() > MAX_GAP_MM:
        raise InputError(f"In {path}, {gap}. Export the whole series.")
    spacing_mm = max(gaps.min(), np.median(gaps) / 3)
    return round(gaps.sum() / spacing_mm) + 1, [f"In this CT, {gap}. Gaps are interpolated."]


def _hounsfield(header: FileDataset) -> np.ndarray:
    path = Path(str(header.filename))
    with reading(path):
        slope = float(header.get("RescaleSlope") or 1)
        intercept = float(header.get("RescaleIntercept") or 0)
        if header.file_meta.TransferSyntaxUID.is_compressed:
            # SimpleITK carries every JPEG decoder, and applies the rescale itself.
            hu = sitk.GetArrayFromImage(sitk.ReadImage(str(path), sitk.sitkFloat32))
        else:
            hu = pixel_array(header) * np.float32(slope) + np.float32(intercept)
        del header.PixelData
        # Padding below air is harmless; padding above bone would look like a metal ring.
        padding_hu = (header.get("PixelPaddingValue") or 0) * slope + intercept
        if padding_hu > DENSEST_BONE_HU:
            hu[np.isclose(hu, padding_hu)] = AIR_HU
        limits = np.iinfo(np.int16)
        return np.rint(hu.clip(limits.min, limits.max)).reshape(header.Rows, header.Columns)


def _evenly_spaced(hu: np.ndarray, slice_indices: np.ndarray, grid: Grid) -> np.ndarray:
    even = np.empty(grid.shape, hu.dtype)
    for index, place in enumerate(np.interp(range(len(even)), slice_indices, range(len(hu)))):
        below = min(int(place), len(hu) - 2)
        even[index] = np.rint((below + 1 - place) * hu[below] + (place - below) * hu[below + 1])
    return even
