"""A treatment machine: its limits and its measured beam."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.arc import Arc
from ..core.settings_file import entries_of, find_file, read_toml

MACHINES = Path(__file__).with_name("machines")
DEFAULT_MACHINE = "synergy-agility-6mv"
PIXELS_PER_LEAF = 2


@dataclass(frozen=True, eq=False)
class Machine:
    name: str
    energy_mv: float
    source_axis_mm: float
    leaf_pairs: int
    leaf_width_mm: float
    leaf_transmission: float
    least_gap_mm: float
    leaf_speed_mm_s: float
    gantry_speed_degrees_s: float
    dose_rate_mu_min: float
    penumbra_fwhm_mm: float
    gy_per_mu: float
    output_fields_mm: list[float]
    output_factors: list[float]
    fluence_radii_mm: list[float]
    fluence: list[float]
    tpr_fields_mm: list[float]
    tpr: list[list[float]]

    def __post_init__(self) -> None:
        numbers = np.concatenate([np.ravel(each) for each in list(vars(self).values())[1:]]).astype(
            float
        )
        rising = (
            self.output_fields_mm,
            self.fluence_radii_mm,
            self.tpr_fields_mm,
            np.array(self.tpr)[:, 0],
        )
        if (
            not (np.isfinite(numbers) & (numbers >= 0)).all()
            or min(np.diff(each).min() for each in rising) <= 0
        ):
            raise ValueError("no number may be negative, and sizes, radii and depths must rise")
        lengths = len(self.output_factors), len(self.fluence), len(self.tpr[0]) - 1
        if lengths != tuple(map(len, rising[:3])):
            raise ValueError("each size and radius needs one value")
        speeds = self.leaf_speed_mm_s, self.gantry_speed_degrees_s, self.dose_rate_mu_min
        if not (
            2 <= self.leaf_width_mm <= 20
            and 2 <= self.leaf_pairs <= 200
            and min(*speeds, self.gy_per_mu) > 0
        ):
            raise ValueError("it needs 2 to 200 leaf pairs of 2 to 20 mm, and speeds above 0")

    @property
    def leaf_edges_mm(self) -> np.ndarray:
        return (np.arange(self.leaf_pairs + 1) - self.leaf_pairs / 2) * self.leaf_width_mm

    @property
    def pixel_mm(self) -> float:
        return self.leaf_width_mm / PIXELS_PER_LEAF

    def seconds(self, arc: Arc) -> np.ndarray:
        """Between each two control points. The slowest of gantry, leaves and dose rate decides."""
        return np.max(
            [
                np.diff(arc.gantry_degrees) / self.gantry_speed_degrees_s,
                abs(np.diff(arc.leaves_mm, axis=0)).max(axis=(1, 2)) / self.leaf_speed_mm_s,
                np.diff(arc.monitor_units) * 60 / self.dose_rate_mu_min,
            ],
            axis=0,
        )


def read_machine(name_or_path: str | Path = DEFAULT_MACHINE) -> Machine:
    path = find_file(name_or_path, MACHINES, "machine")
    with entries_of(path, "machine"):
        return Machine(**read_toml(path))
