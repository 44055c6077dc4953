"""What a model says about itself: the content of `model.json`."""

import math
from dataclasses import dataclass, field
from typing import Any

from ..core.anatomy.organs import EXTERNAL

FORMAT_VERSION = 3
OLDEST_FORMAT_VERSION = 2
"""It lacks only fields that have a default."""
EDGES = ("air", "bone", "cortex")
"""An organ ends with its own air, at the bone around it, or with its own bone."""
MAX_TILE_VOXELS = 2**24
ANY_VOLUME_CC = (0.0, 1e6)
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
    """A DI2IN or a U-Net."""

    organs: list[str]
    spacing_mm: float
    channels: list[int]
    windows_hu: list[list[float]]
    symmetric: bool
    """Whether a left-right mirror image, with its sides renamed, is as valid as the scan."""
    kind: str = "di2in"
    kernel: int = 3
    tile_voxels: int | None = None
    """The edge of the cubes that a U-Net works on."""
    neighbours: list[str] = field(default_factory=list)
    """Structures that it learned only to tell them from its organs."""
    name: str = ""
    """Of its ROI, where that is not a region's."""

    @property
    def outputs(self) -> list[str]:
        """What it scores, after the background."""
        return [*self.organs, *self.neighbours]

    def __post_init__(self) -> None:
        _check_lengths(self.spacing_mm)
        if self.kind not in ("di2in", "unet"):
            raise ValueError("a network's kind is di2in or unet")
        if self.kind == "unet":
            tile, halvings = self.tile_voxels or 0, 2 ** (len(self.channels) - 1)
            if not 0 < tile**3 <= MAX_TILE_VOXELS or tile % halvings:
                raise ValueError(f"tile_voxels must be a multiple of {halvings}, up to 256")


@dataclass(frozen=True)
class Predictor:
    """How an imported network's own program resamples and tiles. The defaults are nnU-Net's."""

    image_order: int = 3
    label_order: int = 1
    """Of the splines that take the CT to the network's voxels, and its answer back."""
    anisotropy: float | None = 3.0
    thick_order: int = 0
    """Of both, along an axis whose voxels are over `anisotropy` times as long as another's."""
    tile_step: float = 0.5
    """As a share of a tile."""
    of_totalsegmentator: bool = False
    """It resamples before it normalises, between the centres of the first and the last voxels."""

    def __post_init__(self) -> None:
        orders = (self.image_order, self.label_order, self.thick_order)
        if not all(order in range(6) for order in orders) or not 0.1 <= self.tile_step <= 1:
            raise ValueError("its resampling is not one of nnU-Net's")


@dataclass(frozen=True)
class ImportedDesign:
    """An nnU-Net. Lengths, sizes and axes are in the order of its own arrays."""

    organs: list[str]
    labels: list[list[int]]
    """The outputs that make up each organ."""
    outputs: int
    architecture: str
    arguments: dict[str, Any]
    folds: int
    spacing_mm: list[float]
    tile_voxels: list[int]
    transpose: list[int]
    mirror_axes: list[int]
    orientation: str | None
    """Where its images' x, y and z point, such as RAS. None takes a scan as it is stored."""
    normalisation_hu: list[float] | None
    """Lowest, highest, mean and deviation. None takes the mean and deviation of each scan."""
    kind: str = "nnunet"
    predictor: Predictor | None = None
    """None in format 2, whose organs are drawn and checked as those of our own networks are."""

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "ImportedDesign":
        predictor = entry.get("predictor")
        return cls(**{**entry, "predictor": predictor and Predictor(**predictor)})

    def __post_init__(self) -> None:
        _check_lengths(*self.spacing_mm)
        if not 0 < math.prod(self.tile_voxels) <= MAX_TILE_VOXELS or not 0 < self.folds <= 20:
            raise ValueError("its patches are too large, or it has over 20 folds")


Design = NetworkDesign | ImportedDesign


@dataclass(frozen=True)
class OrganDescription:
    name: str
    definition: str
    roi_lower_mm: list[float] = field(default_factory=list)
    roi_upper_mm: list[float] = field(default_factory=list)
    """The corners of the organ's ROI, from its centre."""
    usual_volume_cc: list[float] = field(default_factory=lambda: [*ANY_VOLUME_CC])
    usual: dict[str, list[float]] = field(default_factory=dict)
    """The lowest and highest value of each of the `measures` in the training data."""
    centre_mm: list[float] | None = None
    """Of an organ that has no landmarks: its place in the arrangement of its region's."""
    open_ended: bool = False
    """It runs on beyond most scans, as the spinal canal does."""
    in_pieces: bool = False
    """Of any other organ, only the largest piece is kept."""
    edge: str = ""
    """One of `EDGES` if the CT shows its surface more finely than the network's voxels do."""
    length_mm: float | None = None
    """From its top, if it ends below at a level and not at an edge, as a femoral head does."""
    flat_top: bool = False
    """It ends above at a level, as the bowel bag does."""


@dataclass(frozen=True)
class Region:
    """Organs that one set of agents looks for."""

    name: str
    organs: list[OrganDescription]
    landmarks_mm: dict[str, list[float]]
    """The mean arrangement of the landmarks, in the order of the agents."""
    agents: AgentDesign
    place_mm: list[float] | None = None
    """Where the arrangement lies in a whole body. That lets another region stand in for it."""

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "Region":
        return cls(
            entry["name"],
            [OrganDescription(**organ) for organ in entry["organs"]],
            entry["landmarks_mm"],
            AgentDesign.from_dict(entry["agents"]),
            entry.get("place_mm"),
        )


@dataclass(frozen=True)
class Description:
    name: str
    regions: list[Region]
    networks: list[Design]
    training: dict[str, Any]
    """Where the weights come from."""
    external: bool = False
    """Whether it also gives the body's outline, which needs no network."""
    unplaced: list[OrganDescription] = field(default_factory=list)
    """Imported organs that have no landmarks. They are looked for in the whole scan."""
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        drawn = [organ for design in self.networks for organ in design.organs]
        placed = [organ for each in self.regions for organ in each.organs]
        if sorted(drawn) != sorted(organ.name for organ in (*placed, *self.unplaced)):
            raise ValueError("each organ needs exactly one network")
        if not all(len(each.roi_lower_mm) == len(each.roi_upper_mm) == 3 for each in placed):
            raise ValueError("each organ of a region needs an ROI")

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "Description":
        networks: list[Design] = [
            ImportedDesign.from_dict(each) if each["kind"] == "nnunet" else NetworkDesign(**each)
            for each in entry["networks"]
        ]
        regions = [Region.from_dict(each) for each in entry["regions"]]
        return cls(
            entry["name"],
            regions,
            networks,
            entry["training"],
            entry.get("external", False),
            [OrganDescription(**organ) for organ in entry.get("unplaced", [])],
        )

    @property
    def organs(self) -> dict[str, OrganDescription]:
        """Those that a network draws."""
        placed = [organ for region in self.regions for organ in region.organs]
        return {organ.name: organ for organ in (*placed, *self.unplaced)}

    @property
    def keeps_every_label(self) -> bool:
        """True of a model that was imported in format 3 or later."""
        return any(isinstance(each, ImportedDesign) and each.predictor for each in self.networks)

    @property
    def organ_names(self) -> list[str]:
        return [*self.organs, EXTERNAL] if self.external else [*self.organs]


def _check_lengths(*lengths_mm: float) -> None:
    if not all(LENGTHS_MM[0] <= length <= LENGTHS_MM[1] for length in lengths_mm):
        raise ValueError(f"voxel sizes and steps must be {LENGTHS_MM[0]} to {LENGTHS_MM[1]} mm")
