"""Training a DI2IN or a U-Net on patches."""

from contextlib import AbstractContextManager
from typing import Any, cast

import numpy as np
import torch

from ..contouring.description import NetworkDesign
from ..contouring.networks.di2in import DI2IN
from ..contouring.networks.unet import UNet
from ..core.grid import Box
from ..core.progress import Progress, silent
from ..tensors.device import cpu_has_bfloat16
from . import processes
from .augmentation.lessons import Lesson
from .augmentation.patches import NO_AUGMENTATION, Source, cut_patch
from .augmentation.variants import VariantPool, Variants
from .data.cases import Case, Cases
from .loop import Run
from .losses import loss_of
from .recipe import RegionRecipe

SAMPLES_PER_VARIANT = 12
MOST_VALIDATION_CASES = 32


def train_network(
    run: Run,
    recipe: RegionRecipe,
    *,
    design: NetworkDesign,
    variants: Variants,
    elsewhere: Cases,
    validation: Cases,
    device: torch.device,
    progress: Progress = silent,
) -> None:
    """`elsewhere` holds whole scans, for patches that show what a misplaced ROI would."""
    batch, augmentation = run.schedule.batch, recipe.augmentation

    def source_of(case: Case) -> Source:
        return Source.of(case, device, _places(case, design.organs, recipe.drawn))

    pool = VariantPool(variants, source_of, device)

    def loss_at(step: int) -> torch.Tensor:
        random = np.random.default_rng([*variants.seed, processes.rank(), step])
        pool.advance_to(step * batch // SAMPLES_PER_VARIANT)
        # Several shapes keep the network from learning where a patch's faces are.
        shape = random.choice(recipe.patch_shapes).tolist()
        sources = [
            _anywhere(elsewhere[random.integers(len(elsewhere))], random, device)
            if random.random() < augmentation.wrong_roi_share
            else pool.draw(random)
            for _ in range(batch)
        ]
        patches = [cut_patch(each, design, shape, augmentation, random) for each in sources]
        return loss_on(patches)

    def loss_on(patches: list[tuple[torch.Tensor, Lesson]]) -> torch.Tensor:
        network = cast(DI2IN | UNet, run.network)
        hu = torch.stack([each for each, _ in patches])
        lesson = Lesson.joined([each for _, each in patches], patch_voxels=hu[0].numel())
        with _mixed_precision(device):
            features = network.features(hu)
        scored = features.movedim(1, -1).flatten(0, -2).index_select(0, lesson.voxels).float()
        logits = network.logits(scored[None, :, None, None].movedim(-1, 1))
        return loss_of(recipe.loss, logits.movedim(1, -1).flatten(0, -2), lesson)

    fixed = [
        cut_patch(
            source_of(validation[index]),
            design,
            recipe.patch_shapes[0],
            NO_AUGMENTATION,
            np.random.default_rng(0),
        )
        for index in validation.teaching(design.organs)[:MOST_VALIDATION_CASES]
    ]

    def validate() -> torch.Tensor:
        return torch.stack([loss_on([patch]) for patch in fixed]).mean()

    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        run.optimise(loss_at, validate if fixed else None, progress)


def _places(case: Case, organs: list[str], others: list[str]) -> list[Box]:
    """The box of all the organs, and that of each, so that small ones get their share."""
    shown = case.organ_boxes()
    boxes = [shown[organ] for organ in organs if organ in shown]
    if not boxes:
        # A woman's pelvis is centred on her other organs, to teach that it has no prostate.
        return [case.box(others).grown(30) if case.mask(*others).any() else case.grid.bounds]
    return [Box.around([box.corners_mm for box in boxes]), *boxes]


def _anywhere(case: Case, random: np.random.Generator, device: torch.device) -> Source:
    bounds = case.grid.bounds
    centre = bounds.lower_mm + bounds.size_mm * random.uniform((0.2, 0.2, 0), (0.8, 0.8, 1))
    return Source.of(case, device, [Box.around(centre)])


def _mixed_precision(device: torch.device) -> AbstractContextManager[Any]:
    """bfloat16 where the hardware has it: that nearly halves a step, also on a recent CPU."""
    if device.type == "cuda":
        fast = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        fast = cpu_has_bfloat16()
    return torch.autocast(device.type, torch.bfloat16, enabled=fast)
