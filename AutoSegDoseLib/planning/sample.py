"""The voxels that the optimiser looks at: all at the PTVs' surfaces, and fewer further away."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ..core.anatomy.organs import EXTERNAL
from ..core.grid import Box, Grid
from ..core.structure import Structure
from ..core.volume import Volume
from .patient import Patient

DISTANCES_MM = (-9.0, -4.0, 4.0, 12.0, 20.0, 30.0)
RATES = (0.35, 1.0, 1.0, 0.25, 0.06, 1 / 70)
"""The share of the voxels that is sampled at each distance from a PTV's surface."""
USUAL_VOXELS = 12_000
"""Near the PTVs. Four times as many are thinned to twice as many, and so on."""
ORGAN_VOXELS = 1500
"""No organ gets fewer, if it has them."""
NEAR_MM = 30.0
"""Distances are measured up to this."""
BODY_PER_PTV = 75.0
"""The body counts as so many PTVs. Else the scan's length or the target's size shifts the plan."""
EVEN_STRIDES = (0.8191725133961645, 0.6710436067037893, 0.5497004779019703)
"""Multiples of these, summed over a voxel's indices, fill 0 to 1 evenly (the R3 sequence)."""


@dataclass(frozen=True, eq=False)
class Part:
    """Some of the sampled voxels."""

    places: np.ndarray
    """They count through the sample."""
    volumes: np.ndarray
    """The share of a structure's volume that each stands for."""

    @classmethod
    def of(cls, volumes: np.ndarray, whole: float | None = None) -> "Part":
        """`volumes` has one for each sampled voxel."""
        (places,) = np.nonzero(volumes)
        return cls(places, (volumes[places] / (whole or volumes.sum())).astype(np.float32))


class Sample:
    """Whether a voxel is taken depends on its place alone, so like contours get like samples."""

    def __init__(
        self, patient: Patient, shares: dict[str, Volume], ptvs: dict[str, Structure]
    ) -> None:
        """`shares` has the coverage of each structure on the patient's grid, the PTVs' too."""
        grid = patient.density.grid
        rates = _rates(grid, [shares[name] for name in ptvs])
        for share in shares.values():
            inside = share.voxels > 0
            least = min(ORGAN_VOXELS / max(int(inside.sum()), 1), 1)
            block = rates[share.window_in(grid)]
            np.maximum(block, least, out=block, where=inside)
        is_taken = (_lots(grid) < rates) & patient.body
        self.indices = np.nonzero(is_taken)
        """(z, y, x), on the patient's grid."""
        (self.voxels,) = np.nonzero(is_taken[patient.body])
        """They count through the body's."""
        stands_for = 1 / rates[self.indices]
        taken = {name: each.on_block(grid).voxels[self.indices] for name, each in shares.items()}
        self.parts = {
            name: Part.of(each * stands_for) for name, each in taken.items() if each.any()
        }
        in_ptvs = np.max([taken[name] for name in ptvs], axis=0) * stands_for
        self.parts[EXTERNAL] = Part.of(stands_for - in_ptvs, BODY_PER_PTV * in_ptvs.sum())
        points_mm = grid.to_patient(np.transpose(self.indices))
        self.distances_mm = {
            name: _distance_mm(points_mm, ptv, inside=taken[name] > 0.5)
            for name, ptv in ptvs.items()
        }
        """From each PTV: 0 inside it, and `NEAR_MM` at most."""


def _rates(grid: Grid, ptvs: list[Volume]) -> np.ndarray:
    """(z, y, x): the chance of each voxel."""
    rates = np.full(grid.shape, RATES[-1], np.float32)
    for share in ptvs:
        near = grid.window(share.grid.bounds.grown(DISTANCES_MM[-1]).corners_mm)
        inside = share.on_block(grid.crop(near)).voxels > share.voxels.max() / 2
        outward_mm = ndimage.distance_transform_edt(~inside, grid.spacing_mm)
        inward_mm = ndimage.distance_transform_edt(inside, grid.spacing_mm)
        # They are distances between centres, and the surface lies halfway.
        half_mm = grid.spacing_mm[0] / 2
        signed_mm = np.where(inside, half_mm - inward_mm, outward_mm - half_mm)
        rates[near] = np.maximum(rates[near], np.interp(signed_mm, DISTANCES_MM, RATES))
    count = rates[rates > np.float32(RATES[-1])].sum()
    return rates * np.float32(min(np.sqrt(USUAL_VOXELS / count), 1))


def _lots(grid: Grid) -> np.ndarray:
    """(z, y, x): from 0 to 1, and counted from the patient's origin, wherever the grid starts."""
    first = np.rint(grid.origin_mm[::-1] / grid.spacing_mm)
    z, y, x = (
        ((start + np.arange(count)) * stride % 1).astype(np.float32)
        for start, count, stride in zip(first, grid.shape, EVEN_STRIDES, strict=True)
    )
    sums = z[:, None, None] + y[:, None] + x
    return sums - np.floor(sums)


def _distance_mm(points_mm: np.ndarray, ptv: Structure, *, inside: np.ndarray) -> np.ndarray:
    near = Box.around(ptv.hull_mm).grown(NEAR_MM).contains(points_mm) & ~inside
    surface_mm = ptv.slabs.corners_mm()
    # A flat end has corners at its rim alone, so the voxels inside count too.
    tree = cKDTree(np.vstack([surface_mm, points_mm[inside]]), leafsize=64, balanced_tree=False)
    distance_mm = np.where(inside, 0, NEAR_MM)
    distance_mm[near] = tree.query(points_mm[near], eps=0.02, distance_upper_bound=NEAR_MM)[0]
    return distance_mm.clip(max=NEAR_MM).astype(np.float32)
