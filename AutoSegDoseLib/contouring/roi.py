"""The region of interest: placed by the landmarks, and grown until it holds the organs."""

import numpy as np

from ..core.grid import Box
from .description import Region

GROWTH_MM = 30.0
EDGE_VOXELS = 2


def first_roi(region: Region, centres_mm: dict[str, np.ndarray], scan: Box) -> Box:
    corners = [
        centres_mm[organ.name] + corner
        for organ in region.organs
        for corner in (organ.roi_lower_mm, organ.roi_upper_mm)
    ]
    return Box.around(corners).clipped_to(scan)


def grown_roi(roi: Box, mask: np.ndarray, scan: Box) -> Box | None:
    """Move out each face that the mask reaches. None if it reaches none that can move."""
    lower, upper = np.zeros(3), np.zeros(3)
    for axis in range(3):
        planes = np.moveaxis(mask, 2 - axis, 0)
        lower[axis], upper[axis] = planes[:EDGE_VOXELS].any(), planes[-EDGE_VOXELS:].any()
    grown = Box(roi.lower_mm - GROWTH_MM * lower, roi.upper_mm + GROWTH_MM * upper).clipped_to(scan)
    return None if np.allclose(grown.size_mm, roi.size_mm) else grown
