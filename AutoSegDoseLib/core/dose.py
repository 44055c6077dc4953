"""A dose distribution, and what is needed of the plan behind it."""

from dataclasses import dataclass, field

import numpy as np

from .errors import refuse_outside
from .grid import Grid
from .volume import Volume

SAME_DOSE = 1e-6
"""A dose this much below a level, in relative terms, is the level itself after rounding."""


@dataclass(frozen=True, eq=False)
class Dose:
    """A dose distribution. `volume.voxels` is its array."""

    volume: Volume
    """In Gy."""
    frame_uid: str | None = None
    plan_uid: str | None = None
    warnings: list[str] = field(default_factory=list)
    plan: "Plan | None" = field(default=None, repr=False)
    """Where it has been looked for and found."""

    @property
    def grid(self) -> Grid:
        return self.volume.grid


@dataclass(frozen=True)
class Beam:
    number: int
    name: str
    radiation: str
    energy: float | None
    """In MV or MeV, at the first control point."""
    gantry_degrees: float | None
    meterset: float | None
    treats: bool
    """False for a set-up or imaging beam."""


@dataclass(frozen=True)
class Plan:
    uid: str
    label: str
    frame_uid: str | None
    structure_set_uid: str | None
    prescriptions_gy: list[float]
    """Each distinct target dose, highest first."""
    fractions: list[int]
    """One count for each fraction group."""
    fraction_gy: float | None
    beams: list[Beam]

    @property
    def prescription_gy(self) -> float | None:
        """None if the plan states none, or several."""
        return self.prescriptions_gy[0] if len(self.prescriptions_gy) == 1 else None


def difference(reference: Volume, test: Volume) -> Volume:
    """Test minus reference, on the reference's grid. NaN where the test has no voxel."""
    values = np.empty(reference.grid.shape, np.float32)
    plane = tuple(slice(0, count) for count in reference.grid.shape[1:])
    test = Volume(np.ascontiguousarray(test.voxels), test.grid)
    for index in range(len(values)):
        grid = reference.grid.crop((slice(index, index + 1), *plane))
        values[index] = test.resampled(grid, np.nan).voxels[0] - reference.voxels[index]
    return Volume(values, reference.grid)


def check_prescription(given_gy: float | None) -> None:
    if given_gy is not None:
        refuse_outside("The prescription", given_gy, 0.001, 1000, "Gy")
