"""A training recipe, read from TOML."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..contouring.description import AgentDesign, NetworkDesign
from ..core.settings_file import entries_of, find_file, read_toml

RECIPES = Path(__file__).with_name("recipes")
DEFAULT_RECIPE = "di2in"
LOSSES = ("cross_entropy", "dice", "both")


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    learning_rate: float
    anneal: bool = True
    """A short warm-up and a cosine down to zero, not a constant rate."""
    weight_decay: float = 0.02
    epsilon: float = 1e-8
    checks: int = 40
    """How often the losses are noted."""
    patience: int = 15
    """Training stops after this many checks without a lower validation loss."""

    def __post_init__(self) -> None:
        counts = self.steps, self.batch, self.checks, self.patience
        if not all(isinstance(n, int) and n > 0 for n in counts) or not self.learning_rate > 0:
            raise ValueError("a schedule's counts must be whole numbers, and all values above 0")


@dataclass(frozen=True)
class Augmentation:
    probability: float = 1.0
    rotation_degrees: list[float] = field(default_factory=lambda: [16, 9, 10])
    """At most, about the left-right, front-back and head-foot axis."""
    shift_mm: float = 25.0
    zoom: list[float] = field(default_factory=lambda: [0.83, 1.2])
    warp_points: list[int] = field(default_factory=lambda: [6, 13])
    warp_sigma_mm: list[float] = field(default_factory=lambda: [8.0, 2.5])
    """Each B-spline's control points along an edge, and the deviation of their shifts."""
    scanner: bool = True
    """Calibration, noise, sharpness and slice thickness."""
    repaint: bool = True
    wrong_roi_share: float = 0.08
    cut_scan_share: float = 0.15

    def __post_init__(self) -> None:
        fitting = len(self.warp_points) == len(self.warp_sigma_mm) and len(self.zoom) == 2
        if not fitting or len(self.rotation_degrees) != 3 or min(self.warp_points, default=4) < 4:
            raise ValueError("give 3 rotations, 2 zooms, and 4 or more points for each warp")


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
    augmentation: Augmentation
    loss: str = "both"

    def __post_init__(self) -> None:
        if self.loss not in LOSSES or len(self.agent_schedules) != len(self.agents.scales):
            raise ValueError(f"give a loss of {LOSSES}, and one agent schedule for each scale")

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "RegionRecipe":
        network = NetworkDesign(list(entry["organs"]), **entry["network"])
        read: dict[str, Any] = {
            "agents": AgentDesign.from_dict(entry["agents"]),
            "agent_schedules": [Schedule(**schedule) for schedule in entry["agent_schedules"]],
            "network": network,
            "network_schedule": Schedule(**entry["network_schedule"]),
            "patch_shapes": [[n] * 3] if (n := network.tile_voxels) else entry["patch_shapes"],
            "augmentation": Augmentation(**entry.get("augmentation", {})),
        }
        return cls(**entry | read)

    @property
    def designs(self) -> list[NetworkDesign]:
        """One DI2IN for all organs, or one U-Net for each."""
        groups = [[o] for o in self.organs] if self.network.kind == "unet" else [list(self.organs)]
        return [replace(self.network, organs=group) for group in groups]


@dataclass(frozen=True)
class Recipe:
    name: str
    regions: list[RegionRecipe]
    seed: int = 1
    phantom_share: float = 0.0
    scans: dict[str, str] = field(default_factory=dict)
    """Of public training data: each scan's name, and its credit."""

    @property
    def organs(self) -> tuple[str, ...]:
        """In the order of their values in the label maps, from 1."""
        return tuple(organ for region in self.regions for organ in region.organs)

    def with_steps(self, steps: int) -> "Recipe":
        regions = [
            replace(
                region,
                agent_schedules=[replace(each, steps=steps) for each in region.agent_schedules],
                network_schedule=replace(region.network_schedule, steps=steps),
            )
            for region in self.regions
        ]
        return replace(self, regions=regions)

    def of_organs(self, organs: list[str]) -> "Recipe":
        """An organ that the recipe lacks gets a region of its own, set up like the first."""
        regions = [
            replace(region, organs={o: text for o, text in region.organs.items() if o in organs})
            for region in self.regions
        ]
        regions += [
            replace(self.regions[0], name=organ, organs={organ: ""})
            for organ in organs
            if organ not in self.organs
        ]
        return replace(self, regions=[region for region in regions if region.organs])


def read_recipe(name_or_path: str | Path) -> Recipe:
    path = find_file(name_or_path, RECIPES, "recipe")
    with entries_of(path, "recipe"):
        entry = _with_base(path)
        entry["regions"] = [RegionRecipe.from_dict(region) for region in entry["regions"]]
        return Recipe(**entry)


def _with_base(path: Path) -> dict[str, Any]:
    """A recipe's entries replace those of its `base`. Its regions do so by name, key by key."""
    entry = read_toml(path)
    if "base" not in entry:
        return entry
    base = _with_base(find_file(entry.pop("base"), RECIPES, "recipe", path.parent))
    known = {region["name"]: region for region in base["regions"]}
    regions = [known.get(each["name"], {}) | each for each in entry.get("regions", known.values())]
    return base | entry | {"regions": regions}
