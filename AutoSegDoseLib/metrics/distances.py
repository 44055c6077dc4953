"""Distances between two surfaces: mean, RMS, Hausdorff, HD95, surface DSC, added path length."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.grid import SAME_POSITION_MM, Grid
from ..core.threads import in_threads
from ..core.volume import Volume
from .nearest import nearest_mm
from .surface import Elements, surface_and_outlines

OTHER_SLICE_MM = 1e5
"""Sets the slices so far apart that an outline finds neighbours on its own slice alone."""


@dataclass(frozen=True)
class Distances:
    """A boundary difference is positive where the test reaches farther than the reference."""

    surface_dsc: float
    added_path_mm: float
    msd_mm: float | None = None
    rms_mm: float | None = None
    hd_mm: float | None = None
    hd95_mm: float | None = None
    hd95_pooled_mm: float | None = None
    right_mm: float | None = None
    left_mm: float | None = None
    anterior_mm: float | None = None
    posterior_mm: float | None = None
    inferior_mm: float | None = None
    superior_mm: float | None = None
    hd_at_mm: list[float] | None = None
    """Where the surfaces lie farthest apart."""


def distances(
    reference: Volume, test: Volume, surface_tolerance_mm: float, path_tolerance_mm: float
) -> Distances:
    """Of two upright masks on one lattice. If one is empty, there is no distance to measure."""
    lattice = reference.grid
    (ours, our_outlines), (theirs, their_outlines) = (
        surface_and_outlines(mask, lattice) for mask in (reference, test)
    )
    if not len(ours.sizes) or not len(theirs.sizes):
        return Distances(0.0, float(our_outlines.sizes.sum()))
    ways = (ours.corners, theirs.corners), (theirs.corners, ours.corners)
    directed = list(in_threads(lambda way: nearest_mm(*way, lattice.steps_mm), ways, 2))
    pooled = np.concatenate(directed)
    areas = np.concatenate([ours.sizes, theirs.sizes])
    near = pooled <= surface_tolerance_mm + SAME_POSITION_MM
    farthest = np.vstack([ours.corners, theirs.corners])[pooled.argmax()]
    figures = Distances(
        float(np.average(near, weights=areas)),
        _added_path_mm(our_outlines, their_outlines, lattice, path_tolerance_mm),
        float(np.average(pooled, weights=areas)),
        float(np.average(pooled**2, weights=areas) ** 0.5),
        float(pooled.max()),
        max(_percentile_95(directed[0], ours.sizes), _percentile_95(directed[1], theirs.sizes)),
        _percentile_95(pooled, areas),
        *(_reach_mm(theirs, lattice) - _reach_mm(ours, lattice)).tolist(),
    )
    return replace(figures, hd_at_mm=lattice.to_patient(farthest - 0.5).tolist())


def _added_path_mm(
    reference: Elements, test: Elements, lattice: Grid, tolerance_mm: float
) -> float:
    steps = np.array([lattice.normal * OTHER_SLICE_MM, *lattice.steps_mm[1:]])
    nearest = nearest_mm(reference.corners, test.corners, steps, tolerance_mm + SAME_POSITION_MM)
    return float(reference.sizes[np.isinf(nearest)].sum())


def _percentile_95(distances_mm: np.ndarray, areas_mm2: np.ndarray) -> float:
    """The least distance that 95% of the area lies within."""
    order = np.argsort(distances_mm)
    covered = areas_mm2[order].cumsum()
    return float(distances_mm[order[np.searchsorted(covered, (0.95 - 1e-9) * covered[-1])]])


def _reach_mm(surface: Elements, lattice: Grid) -> np.ndarray:
    """How far it goes to the right, left, anterior, posterior, inferior and superior."""
    points = lattice.steps_mm.T @ surface.corners.T
    return np.column_stack([-points.min(axis=1), points.max(axis=1)]).ravel()
