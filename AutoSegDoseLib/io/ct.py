"""A CT from whatever the user points at."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.progress import Progress, silent
from ..core.volume import Volume
from .ct_series import CtSeries, read_ct_series
from .image import is_image_file, read_image

MAX_SIZE_MM = (1500, 1500, 3000)
MIN_SHARE = 0.002
MAX_SHARE_NEAR_1000 = 0.04


@dataclass(frozen=True)
class Ct:
    volume: Volume
    series: CtSeries | None
    """None for NIfTI and NRRD."""


def read_ct(path: Path, progress: Progress = silent) -> Ct:
    """A DICOM folder, one file of a DICOM series, or a NIfTI or NRRD file."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_file() and is_image_file(path):
        ct = Ct(read_image(path), None)
    else:
        ct = Ct(*read_ct_series(path, progress))
    size_mm = ct.volume.grid.bounds.size_mm
    if (size_mm > MAX_SIZE_MM).any():
        raise InputError(
            f"{path} claims to span {size_mm.max():.0f} mm; the limit is 1500 mm across and "
            "3000 mm along the patient. Check its voxel size."
        )
    if cause := _why_not_hounsfield(ct.volume.voxels):
        raise InputError(f"{path} is not a CT in Hounsfield units: {cause}. Give the original CT.")
    return ct


def _why_not_hounsfield(voxels: np.ndarray) -> str | None:
    if voxels.dtype.kind == "f" and not all(np.isfinite(plane).all() for plane in voxels):
        return "some values are not numbers"
    values = voxels[::2, ::3, ::3]
    # Even a tight crop of a body holds some fat or air. MR, PET and rescaled images hold neither.
    if np.mean(values < -50) < MIN_SHARE:
        return f"it has no air or fat (values run from {voxels.min():g} to {voxels.max():g})"
    if np.mean((values > 900) & (values < 1130)) > MAX_SHARE_NEAR_1000:
        return "soft tissue lies near 1000, not near 0"
    if np.mean((values > -50) & (values < 150)) < MIN_SHARE:
        return "it has no soft tissue"
    return None
