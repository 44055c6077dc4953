"""The objectives as one function of the dose at a sample of voxels."""

import numpy as np
import torch
from scipy.spatial import cKDTree

from ..core.grid import Box
from ..core.structure import Structure
from ..core.threads import core_count
from .patient import Patient
from .protocol import EXTERNAL, PTV, Objective

STRIDES = {10.0: 1, 30.0: 2, np.inf: 4}
"""Up to each distance from the PTV in mm, every so many voxels along each axis are sampled."""
BODY_PER_PTV = 75.0
"""The body counts as so many PTVs. Else the scan's length or the target's size shifts the plan."""


class Cost:
    def __init__(
        self,
        patient: Patient,
        structures: dict[str, Structure],
        objectives: list[Objective],
        device: torch.device,
    ) -> None:
        grid, indices = patient.density.grid, np.argwhere(patient.body)
        shares = {
            name: each.coverage(grid).on_block(grid).voxels[patient.body]
            for name, each in structures.items()
        }
        points, ptv = grid.to_patient(indices), structures[PTV]
        near = Box.around(ptv.hull_mm).grown(30).contains(points)
        distance_mm = np.full(len(points), 1e3)
        surface = np.unique(np.rint(ptv.slabs.corners_mm() * 2) / 2, axis=0)
        distance_mm[near] = cKDTree(np.vstack([surface, points[shares[PTV] > 0.99]])).query(
            points[near], workers=core_count()
        )[0]
        strides = np.select([distance_mm <= reach for reach in STRIDES], list(STRIDES.values()))
        in_organ = np.any([each > 0 for each in shares.values()], axis=0)
        strides = np.where(in_organ, np.minimum(strides, 2), strides)
        # Counted from the patient's origin, so that the same voxels serve every set of contours.
        places = np.rint(points / grid.spacing_mm[0]).astype(int)
        (self.voxels,) = np.nonzero(~(places % strides[:, None]).any(axis=1))
        counted = strides[self.voxels] ** 3.0
        volumes = {name: each[self.voxels] * counted for name, each in shares.items()}
        outside = (counted - volumes[PTV]) / (BODY_PER_PTV * volumes[PTV].sum())
        volumes = {name: each / each.sum() for name, each in volumes.items() if each.any()}
        self._volumes = {
            name: torch.tensor(each, dtype=torch.float32, device=device)
            for name, each in (volumes | {EXTERNAL: outside}).items()
        }
        self._distance_mm = torch.tensor(
            distance_mm[self.voxels], dtype=torch.float32, device=device
        )
        self._objectives = [each for each in objectives if each.organ in self._volumes]

    def __call__(self, dose_gy: torch.Tensor) -> torch.Tensor:
        return torch.stack(
            [each.weight * self._miss(each, dose_gy) for each in self._objectives]
        ).sum()

    def mean_in_target(self, dose_gy: torch.Tensor) -> torch.Tensor:
        return self._volumes[PTV] @ dose_gy

    def _miss(self, objective: Objective, dose_gy: torch.Tensor) -> torch.Tensor:
        """The mean square of the miss, relative to the objective's dose."""
        volume = self._volumes[objective.organ]
        relative = dose_gy / objective.dose_gy
        match objective.kind:
            case "max_eud":
                eud = (volume @ relative.clamp(min=1e-2) ** objective.exponent + 1e-30) ** (
                    1 / objective.exponent
                )
                return (eud - 1).relu().square()
            case "fall_off":
                sunk = (self._distance_mm / objective.distance_mm).clamp(max=1)
                miss = (relative - 1 + sunk * (1 - objective.low_gy / objective.dose_gy)).relu()
            case "min_dose":
                miss = (1 - relative).relu()
            case "max_dose":
                miss = (relative - 1).relu()
            case _:
                miss = relative - 1
        return volume @ miss.square()
