"""From a recipe and labelled scans to a model folder."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from ..contouring.description import Description
from ..contouring.di2in import DI2IN
from ..contouring.model import RegionNetworks, save_model
from ..contouring.q_network import QNetwork
from ..core.progress import Progress, silent
from ..core.volume import Volume
from .anatomy import describe_region
from .cases import Case, isotropic_case
from .recipe import Recipe, RegionRecipe
from .train_agents import train_agents
from .train_network import train_network
from .variants import VariantPool

ReadScan = Callable[[str], tuple[Volume, Volume]]
"""Takes a scan's name, and gives its CT and its label map."""

CASE_SPACING_SHARE = 0.8
"""Cases are a little finer than the network's voxels, because warping blurs them once more."""


def prepare_cases(recipe: Recipe, region: RegionRecipe, read_scan: ReadScan) -> list[Case]:
    spacing_mm = CASE_SPACING_SHARE * region.network.spacing_mm
    return [
        isotropic_case(name, *read_scan(name), recipe.organs, spacing_mm) for name in recipe.scans
    ]


class RegionTrainer:
    """Trains the parts of one region, in any order: each has its own seed and checkpoint."""

    def __init__(
        self,
        recipe: Recipe,
        region: RegionRecipe,
        read_scan: ReadScan,
        checkpoints: Path,
        device: torch.device,
    ) -> None:
        self._recipe, self._region = recipe, region
        self._checkpoints, self._device = checkpoints, device
        self._cases = prepare_cases(recipe, region, read_scan)
        self.description = describe_region(region, self._cases)

    def agents(self, progress: Progress = silent) -> list[QNetwork]:
        count = len(self.description.landmarks_mm)
        return [
            train_agents(self._region, scale, count, *self._set_up(f"agents-{index}", progress))
            for index, scale in enumerate(self._region.agents.scales)
        ]

    def network(self, progress: Progress = silent) -> DI2IN:
        return train_network(self._region, *self._set_up("network", progress))

    def _set_up(
        self, part: str, progress: Progress
    ) -> tuple[VariantPool, np.random.Generator, torch.device, Path, Progress]:
        name = f"{self._region.name}-{part}"
        random = np.random.default_rng([self._recipe.seed, *name.encode()])
        torch.manual_seed(random.integers(2**31))
        organs, share = list(self._region.organs), self._recipe.phantom_share
        pool = VariantPool(self._cases, self._region.name, organs, share, random)
        checkpoint = self._checkpoints / f"{name}.pt"
        return (
            pool,
            random,
            self._device,
            checkpoint,
            lambda done, loss: progress(done, f"{name} {loss}"),
        )


def build_model(
    recipe: Recipe,
    read_scan: ReadScan,
    folder: Path,
    checkpoints: Path,
    device: torch.device,
    progress: Progress = silent,
) -> None:
    """Train whatever has no finished checkpoint, and write the model folder."""
    regions, networks = [], []
    for region in recipe.regions:
        trainer = RegionTrainer(recipe, region, read_scan, checkpoints, device)
        regions.append(trainer.description)
        networks.append(RegionNetworks(trainer.agents(progress), trainer.network(progress)))
    training = asdict(recipe)
    credits = training.pop("scans")
    save_model(
        folder, Description(recipe.name, regions, {"scans": credits, "recipe": training}), networks
    )
