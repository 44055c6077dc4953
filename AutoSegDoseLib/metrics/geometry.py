"""All geometric metrics of a test structure against its reference."""

from dataclasses import dataclass, field

import numpy as np

from ..core.errors import refuse_outside
from ..core.grid import Box, Grid, refuse_oversized
from ..core.status import COMPLETE_WITHIN, Status
from ..core.structure import Structure, own_grid
from ..core.volume import NOWHERE, Volume
from .distances import Distances, distances
from .overlap import Overlap, overlap


@dataclass(frozen=True)
class Scoring:
    surface_tolerance_mm: float = 3.0
    path_tolerance_mm: float = 1.0
    crop: Box | None = None
    """Score only what lies in this box."""
    reference_slices_only: bool = False

    def __post_init__(self) -> None:
        refuse_outside("The surface tolerance", self.surface_tolerance_mm, 0, 100, "mm")
        refuse_outside("The path tolerance", self.path_tolerance_mm, 0, 100, "mm")


@dataclass(frozen=True)
class Comparison:
    status: Status
    overlap: Overlap | None = None
    distances: Distances | None = None
    outside_percent: float = 0.0
    """Of the structure that leaves the image most. That part is scored too."""
    warnings: list[str] = field(default_factory=list)


def compare_structures(
    reference: Structure | None,
    test: Structure | None,
    image: Grid | None = None,
    scoring: Scoring | None = None,
) -> Comparison:
    """On the voxel centres of `image`, else of a grid of their own. None is an empty structure."""
    scoring = scoring or Scoring()
    drawn = [each for each in (reference, test) if each and np.ptp(each.hull_mm, axis=0).any()]
    if not drawn:
        return Comparison(Status.SKIPPED)
    image = image and image.upright()
    lattice = image or own_grid(drawn).upright()
    ours, theirs = (_mask(each, lattice, scoring.crop) for each in (reference, test))
    if scoring.reference_slices_only and ours.voxels.size:
        theirs = _on_slices_of(ours, theirs)
    roles = (("reference", ours), ("test", theirs))
    empty = [f"The {role} holds no voxel to score." for role, mask in roles if not mask.voxels.size]
    if len(empty) == 2:
        return Comparison(Status.SKIPPED, warnings=empty)
    outside = max(_share_outside(mask, image) for mask in (ours, theirs)) if image else 0.0
    incomplete = outside > COMPLETE_WITHIN
    return Comparison(
        Status.FAILED if empty else Status.INCOMPLETE if incomplete else Status.OK,
        overlap(ours, theirs, image),
        distances(ours, theirs, scoring.surface_tolerance_mm, scoring.path_tolerance_mm),
        100 * outside,
        empty + [f"{outside:.1%} lies outside the image, and is scored too."] * incomplete,
    )


def _mask(structure: Structure | None, lattice: Grid, crop: Box | None) -> Volume:
    if structure is None:
        return Volume(np.zeros((0, 0, 0), bool), lattice.crop(NOWHERE))
    block = lattice.extended_to(structure.hull_mm)
    refuse_oversized(tuple(count - 3 for count in block.shape), structure.name)
    mask = structure.mask(block)
    if crop is None or not mask.voxels.size:
        return mask
    kept = Structure("crop", Volume(np.ones((1, 1, 1), bool), Grid.covering(crop, crop.size_mm)))
    return Volume(mask.voxels & kept.full_mask(mask.grid), mask.grid).trimmed()


def _on_slices_of(reference: Volume, test: Volume) -> Volume:
    drawn = np.flatnonzero(reference.voxels.any(axis=(1, 2)))
    slices = reference.grid.window_of(test.grid)[0]
    kept = np.isin(np.arange(slices.start, slices.stop), drawn)
    return Volume(test.voxels & kept[:, None, None], test.grid).trimmed()


def _share_outside(mask: Volume, image: Grid) -> float:
    within = mask.within(image).voxels
    if within.shape == mask.voxels.shape:
        return 0.0
    return float(1 - np.count_nonzero(within) / np.count_nonzero(mask.voxels))
