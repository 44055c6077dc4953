"""Training DI2IN on patches."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional

from ..contouring.di2in import DI2IN
from ..contouring.resample import sample, voxel_centres
from ..core.grid import Box, Grid
from ..core.progress import Progress, silent
from ..core.volume import AIR_HU
from .augment import random_poses, random_warps, vary_intensity, vary_sharpness
from .cases import CPU, Case
from .loop import optimise
from .recipe import RegionRecipe
from .variants import VariantPool

SAMPLES_PER_VARIANT = 12
WRONG_ROI_SHARE = 0.08
CUT_SCAN_SHARE = 0.15


def train_network(
    recipe: RegionRecipe,
    pool: VariantPool,
    random: Generator,
    device: torch.device,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> DI2IN:
    network = DI2IN(recipe.network, len(recipe.organs))
    network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    schedule = recipe.network_schedule

    def loss_at(step: int) -> torch.Tensor:
        if step * schedule.batch % SAMPLES_PER_VARIANT < schedule.batch:
            pool.renew()
        # Several shapes keep the network from learning where a patch's faces are.
        shape = random.choice(recipe.patch_shapes)
        patches = [draw_patch(recipe, pool, shape, random) for _ in range(schedule.batch)]
        hu, shares = (torch.stack(part).to(device) for part in zip(*patches, strict=True))
        return _cross_entropy_and_dice(network(vary_intensity(hu, random, 25)), shares)

    optimise(network, loss_at, schedule, checkpoint, progress)
    return network


def draw_patch(
    recipe: RegionRecipe, pool: VariantPool, shape: np.ndarray, random: Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """(z, y, x) HU, and the (organ, z, y, x) share of each voxel that each organ fills."""
    organs, spacing_mm = list(recipe.organs), recipe.network.spacing_mm
    size_mm = shape[::-1] * spacing_mm
    if random.random() < WRONG_ROI_SHARE:
        case = pool.originals[random.integers(len(pool.originals))]
        bounds = case.grid.bounds
        centre = bounds.lower_mm + bounds.size_mm * random.uniform((0.2, 0.2, 0), (0.8, 0.8, 1))
    else:
        case = pool.draw()
        centre = _centre_near_organs(case, organs, size_mm, random)
    offsets = voxel_centres(Grid.covering(Box(-size_mm / 2, size_mm / 2), spacing_mm), CPU)
    for cells, most_mm in ((4, 3.0), (9, 1.0)):
        offsets += (
            random.uniform(0, most_mm)
            * spacing_mm
            * random_warps(random, 1, tuple(shape), cells)[0]
        )
    points = offsets @ random_poses(random, 1, recipe.network.symmetric)[0].T + offsets.new_tensor(
        centre
    )
    part = case.crop(case.grid.window(points[::4, ::4, ::4].numpy(), margin=10))
    layers = np.stack([part.hu - AIR_HU, *map(part.mask, organs)], dtype=np.float32)
    patch = sample(torch.from_numpy(layers), part.grid, points, 0)
    patch[0] = vary_sharpness(patch[0], random)
    if random.random() < CUT_SCAN_SHARE:
        lost = random.integers(1, shape[0] // 2)
        patch[:, slice(lost) if random.random() < 0.5 else slice(-lost, None)] = 0
    return patch[0] + AIR_HU, patch[1:]


def _centre_near_organs(
    case: Case, organs: list[str], size_mm: np.ndarray, random: Generator
) -> np.ndarray:
    box = case.box([organ for organ in organs if organ in case.shown_organs])
    play_mm = np.maximum(box.size_mm - size_mm, 0) / 2 + 0.15 * size_mm
    return (box.lower_mm + box.upper_mm) / 2 + random.uniform(-play_mm, play_mm)


def _cross_entropy_and_dice(logits: torch.Tensor, shares: torch.Tensor) -> torch.Tensor:
    # Voxels by classes: softmax is fastest along the last axis.
    log_probability = functional.log_softmax(logits.movedim(1, -1).flatten(0, -2), dim=1)
    organs = shares.movedim(1, -1).flatten(0, -2)
    wanted = torch.cat([1 - organs.sum(dim=1, keepdim=True), organs], dim=1)
    cross_entropy = -(wanted * log_probability).sum(dim=1).mean()
    probability = log_probability.exp()
    # With squares, the best answer for a partly filled voxel is its share, not 0 or 1.
    overlap, total = (probability * wanted).sum(dim=0), (probability**2 + wanted**2).sum(dim=0)
    return cross_entropy + 1 - ((2 * overlap + 20) / (total + 20))[1:].mean()
