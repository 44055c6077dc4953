"""Two doses in; pass rates and the gamma map out."""

from dataclasses import dataclass, field

import numpy as np

from ...core.errors import InputError
from ...core.progress import Progress, silent
from ...core.records import NOT_STORED, STORED_IF_ANY, STORED_INLINE
from ...core.status import COMPLETE_WITHIN, Status
from ...core.structure import Structure, StructureSet
from ...core.volume import Volume
from ...metrics.criteria import Criteria
from ...metrics.gamma import Gamma, Tally, gamma
from ...metrics.gamma_search import ACCURACY
from ..result import Result
from .cross_check import CrossCheck

UNLIKE_RATIO = 1.8
"""Maxima this far apart suggest a fraction against a course, or cGy against Gy."""


@dataclass(frozen=True)
class RegionTally(Tally):
    status: Status


@dataclass(frozen=True, kw_only=True)
class GammaSettings:
    criteria: Criteria = field(metadata=STORED_INLINE)
    base: str
    """What 100% is: "prescription" or "reference maximum"."""
    base_gy: float
    cutoff_gy: float
    accuracy: float
    rois: list[str]
    gy_per_unit: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class GammaResult(Result):
    """What `gamma` returns."""

    status: Status
    points: int
    pass_percent: float
    mean_gamma: float
    outside_points: int
    """Points that the test dose does not cover."""
    structures: dict[str, RegionTally] = field(repr=False)
    settings: GammaSettings = field(repr=False)
    cross_check: CrossCheck | None = field(default=None, metadata=STORED_IF_ANY, repr=False)
    index: Gamma | None = field(default=None, metadata=NOT_STORED, repr=False)
    """Gamma at each voxel. None in a result that was read from JSON."""

    @property
    def pass_percent_in(self) -> dict[str, float | None]:
        """Each structure."""
        return {name: tally.pass_percent for name, tally in self.structures.items()}

    @property
    def map(self) -> Volume:
        """On the reference's grid; NaN where a voxel is not a gamma point."""
        if self.index is None:
            raise InputError("A stored result has no gamma map. Run the comparison again.")
        return self.index.map


def evaluate_gamma(
    reference_gy: Volume,
    test_gy: Volume,
    criteria: Criteria,
    *,
    drawn: StructureSet | None = None,
    rois: list[str] | None = None,
    progress: Progress = silent,
) -> GammaResult:
    """Each structure of `drawn` gets a pass rate. With `rois`, only those hold gamma points."""
    drawn, rois = drawn or StructureSet([]), rois or []
    mask = _union_mask([drawn[name] for name in rois], reference_gy) if rois else None
    index = gamma(reference_gy, test_gy, criteria, mask=mask, progress=progress)
    tally = index.tally
    assert tally.pass_percent is not None and tally.mean_gamma is not None  # it has points
    return GammaResult(
        status=Status.INCOMPLETE if index.outside_points else Status.OK,
        points=tally.points,
        pass_percent=tally.pass_percent,
        mean_gamma=tally.mean_gamma,
        outside_points=index.outside_points,
        structures={name: _tally_in(drawn.get(name), index) for name in rois or drawn.names},
        general_warnings=_doubts(index.outside_points, tally.points, reference_gy, test_gy),
        settings=GammaSettings(
            criteria=Criteria.taken_from(criteria),
            base="prescription" if criteria.prescription_gy else "reference maximum",
            base_gy=index.base_gy,
            cutoff_gy=index.base_gy * criteria.cutoff_percent / 100,
            accuracy=ACCURACY,
            rois=rois,
        ),
        index=index,
    )


def _union_mask(structures: list[Structure], reference: Volume) -> np.ndarray:
    mask = np.zeros(reference.grid.shape, bool)
    for structure in structures:
        part = structure.mask(reference.grid)
        if not part.voxels.size:
            raise InputError(
                f"{structure.name} holds no voxel of the reference dose. Choose another ROI."
            )
        mask[reference.grid.window_of(part.grid)] |= part.voxels
    return mask


def _tally_in(structure: Structure | None, index: Gamma) -> RegionTally:
    if structure is None:
        return RegionTally(points=0, pass_percent=None, mean_gamma=None, status=Status.SKIPPED)
    is_plane = min(index.map.grid.shape) == 1  # which is meant to cut its structures
    is_cut = not is_plane and structure.share_outside(index.map.grid) > COMPLETE_WITHIN
    status = Status.INCOMPLETE if is_cut else Status.OK
    return RegionTally(**vars(index.tally_in(structure)), status=status)


def _doubts(outside: int, points: int, reference: Volume, test: Volume) -> list[str]:
    doubts = []
    if outside:
        doubts.append(
            f"{outside} of {points} points lie outside the test dose. "
            "They fail unless its edge matches them."
        )
        if 1 in test.grid.shape and 1 not in reference.grid.shape:
            doubts.append(
                "The test dose is one plane. To judge that plane alone, make it the reference."
            )
    highest = [float(dose.voxels.max()) for dose in (reference, test)]
    if max(highest) > UNLIKE_RATIO * min(highest):
        doubts.append(
            f"The reference reaches {highest[0]:.4g} Gy and the test {highest[1]:.4g} Gy. "
            "Neither is rescaled."
        )
    return doubts
