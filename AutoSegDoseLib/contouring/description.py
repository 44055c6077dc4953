"""What a model says about itself: the content of `model.json`."""

from dataclasses import dataclass
from typing import Any

FORMAT_VERSION = 1
LENGTHS_MM = (0.5, 100)
"""The voxel sizes and steps that a model may ask for."""


@dataclass(frozen=True)
class Scale:
    """One stage of the search: the voxel size of what an agent sees, and its step."""

    voxel_mm: float
    step_mm: float

    def __post_init__(self) -> None:
        _check_lengths(self.voxel_mm, self.step_mm)


@dataclass(frozen=True)
class AgentDesign:
    scales: list[Scale]
    patch_voxels: int
    channels: int
    windows_hu: list[list[float]]

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "AgentDesign":
        return cls(**{**entry, "scales": [Scale(**scale) for scale in entry["scales"]]})


@dataclass(frozen=True)
class NetworkDesign:
    spacing_mm: float
    channels: list[int]
    windows_hu: list[list[float]]
    symmetric: bool
    """Whether a left-right mirror image of the region is as valid as the region."""

    def __post_init__(self) -> None:
        _check_lengths(self.spacing_mm)


@dataclass(frozen=True)
class OrganDescription:
    name: str
    definition: str
    roi_lower_mm: list[float]
    roi_upper_mm: list[float]
    """The corners of the organ's ROI, from its centre landmark."""
    usual_volume_cc: list[float]


@dataclass(frozen=True)
class Region:
    """Organs that share one ROI, one network and one team of agents."""

    name: str
    organs: list[OrganDescription]
    landmarks_mm: dict[str, list[float]]
    """The mean arrangement of the landmarks, in the order of the agents."""
    agents: AgentDesign
    network: NetworkDesign

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "Region":
        return cls(
            entry["name"],
            [OrganDescription(**organ) for organ in entry["organs"]],
            entry["landmarks_mm"],
            AgentDesign.from_dict(entry["agents"]),
            NetworkDesign(**entry["network"]),
        )


@dataclass(frozen=True)
class Description:
    name: str
    regions: list[Region]
    training: dict[str, Any]
    """The scans, credits and recipe that the weights come from."""
    format_version: int = FORMAT_VERSION

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "Description":
        return cls(**{**entry, "regions": [Region.from_dict(r) for r in entry["regions"]]})

    @property
    def organ_names(self) -> list[str]:
        return [organ.name for region in self.regions for organ in region.organs]


def _check_lengths(*lengths_mm: float) -> None:
    if not all(LENGTHS_MM[0] <= length <= LENGTHS_MM[1] for length in lengths_mm):
        raise ValueError(f"voxel sizes and steps must be {LENGTHS_MM[0]} to {LENGTHS_MM[1]} mm")
