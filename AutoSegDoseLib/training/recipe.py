"""A training recipe, read from TOML."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..contouring.description import AgentDesign, NetworkDesign
from ..core.settings_file import read_toml


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    learning_rate: float


@dataclass(frozen=True)
class RegionRecipe:
    name: str
    organs: dict[str, str]
    """Each organ's definition."""
    agents: AgentDesign
    agent_schedules: list[Schedule]
    """One for each scale."""
    network: NetworkDesign
    network_schedule: Schedule
    patch_shapes: list[list[int]]

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "RegionRecipe":
        return cls(
            entry["name"],
            entry["organs"],
            AgentDesign.from_dict(entry["agents"]),
            [Schedule(**schedule) for schedule in entry["agent_schedules"]],
            NetworkDesign(**entry["network"]),
            Schedule(**entry["network_schedule"]),
            entry["patch_shapes"],
        )


@dataclass(frozen=True)
class Recipe:
    name: str
    seed: int
    phantom_share: float
    regions: list[RegionRecipe]
    scans: dict[str, str]
    """Each training scan's name, and its credit."""

    @property
    def organs(self) -> tuple[str, ...]:
        """In the order of their values in the label maps, from 1."""
        return tuple(organ for region in self.regions for organ in region.organs)


def read_recipe(path: Path) -> Recipe:
    entry = read_toml(path)
    return Recipe(**{**entry, "regions": [RegionRecipe.from_dict(r) for r in entry["regions"]]})
