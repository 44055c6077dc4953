"""Polygons to a mask."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .grid import Grid
from .volume import Volume

OFF_PLANE_SLICES = 0.25
"""How far from a slice's plane a contour may lie, in slices."""
SAME_CONTOUR_MM = 0.1
NESTED_SHARE = 0.98


@dataclass(frozen=True, eq=False)
class Polygons:
    points_mm: list[np.ndarray]
    """One (n, 3) array for each closed planar contour."""
    exclusive_or: bool = False
    """DICOM's CLOSEDPLANAR_XOR. Otherwise nested contours are holes, and overlapping ones unite."""


def rasterise(polygons: Polygons, grid: Grid) -> Volume:
    """The voxels whose centres are inside, on the block of `grid` that the polygons span."""
    block = grid.crop(grid.window(np.concatenate(polygons.points_mm)))
    by_slice = defaultdict(list)
    for points in polygons.points_mm:
        indices = block.to_index(points)
        plane = round(indices[0, 0])
        if abs(indices[:, 0] - plane).max() > OFF_PLANE_SLICES:
            raise InputError("The contours lie off the slices. Use the CT that they were drawn on.")
        if 0 <= plane < block.shape[0]:
            by_slice[plane].append(indices[:, 1:])
    mask = np.zeros(block.shape, bool)
    for plane, loops in by_slice.items():
        for loop in _distinct(loops, SAME_CONTOUR_MM / block.spacing_mm[1:].min()):
            window, inside = _fill(loop, block.shape[1:])
            pixels = mask[plane][window]
            if polygons.exclusive_or:
                pixels ^= inside
            else:
                pixels[inside] = pixels[inside].sum() < NESTED_SHARE * inside.sum()
    return Volume(mask, block)


def _distinct(loops: list[np.ndarray], tolerance: float) -> list[np.ndarray]:
    """Largest first, without the near-identical copies that some systems store."""
    kept: list[np.ndarray] = []
    areas, boxes = np.empty(len(loops)), np.empty((len(loops), 2, 2))
    for loop in sorted(loops, key=_area, reverse=True):
        count = len(kept)
        areas[count], boxes[count] = _area(loop), (loop.min(axis=0), loop.max(axis=0))
        perimeter = np.linalg.norm(loop - np.roll(loop, 1, axis=0), axis=1).sum()
        same_box = abs(boxes[:count] - boxes[count]).max(axis=(1, 2)) <= tolerance
        same_area = areas[:count] - areas[count] <= tolerance * perimeter
        if not (same_box & same_area).any():
            kept.append(loop)
    return kept


def _area(loop: np.ndarray) -> float:
    rows, columns = (loop - loop[0]).T
    return float(abs(rows @ np.roll(columns, 1) - columns @ np.roll(rows, 1)) / 2)


def _fill(loop: np.ndarray, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], np.ndarray]:
    """Even-odd fill of one (row, column) loop: its window of the slice, and the pixels inside."""
    # Rounding decides an edge through a pixel's centre the same way on every grid.
    loop = loop.round(6)
    first, stop = np.clip(np.ceil([loop.min(axis=0), loop.max(axis=0)]), 0, shape).astype(int)
    height, width = stop - first
    start, end = loop - first, np.roll(loop, -1, axis=0) - first
    top, bottom = np.sort(np.clip(np.ceil([start[:, 0], end[:, 0]]), 0, height), axis=0).astype(int)
    counts = bottom - top
    edge = np.repeat(np.arange(len(loop)), counts)
    rows = np.arange(len(edge)) - (counts.cumsum() - counts - top)[edge]
    run = (end - start)[edge]
    crossing = start[edge, 1] + (rows - start[edge, 0]) * run[:, 1] / run[:, 0]
    columns = np.clip(np.ceil(crossing.round(6)), 0, width).astype(int)
    flips = np.bincount(rows * (width + 1) + columns, minlength=height * (width + 1))
    inside = flips.reshape(height, width + 1).cumsum(axis=1)[:, :-1] % 2 == 1
    return (slice(first[0], stop[0]), slice(first[1], stop[1])), inside
