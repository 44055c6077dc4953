"""Many patients out of few: a rolling pool of repainted and deformed scans."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Generic, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch.utils.data import DataLoader, Dataset

from ...core.volume import AIR_HU
from ...tensors.device import CPU
from ...tensors.resample import sample, sample_nearest, voxel_centres
from .. import processes
from ..data.cases import Case, Cases
from ..phantom import PHANTOM_ORGANS, phantom_like
from .implants import replace_hips
from .lessons import at_borders, label_shares
from .painting import axes_mm, paint, rounded, smooth_noise
from .repaint_pelvis import repaint_pelvis
from .repaint_thorax import repaint_thorax

POOL_SIZE, FIRST_POOL_SIZE = 40, 8
MOST_WORKERS = 8
MOST_SWELLINGS = 2
Held = TypeVar("Held")


@dataclass(frozen=True)
class Variants(Dataset[Case]):
    """An endless series. Its seed and a number decide each one, so any process can make it."""

    cases: Cases
    organs: list[str]
    """The region's."""
    taught: list[str]
    """Those of them that are being learned."""
    repaint: bool
    phantom_share: float
    seed: tuple[int, ...]

    def __getitem__(self, number: int) -> Case:
        random = np.random.default_rng([*self.seed, 1, number])
        # Choosing the organ first gives a rare one, such as the prostate, its share.
        organ = random.choice(self.taught if random.random() < 0.5 else self.organs)
        showing = {*self.cases.showing([organ])} & {*self.cases.teaching(self.taught)}
        case = self.cases[random.choice(sorted(showing) or self.cases.showing(self.taught))]
        if {*self.taught} & {*PHANTOM_ORGANS} and random.random() < self.phantom_share:
            return phantom_like(case, self.taught, random)
        if not self.repaint:
            return case
        if "Bladder" in self.organs and random.random() < 0.8:
            repaint_pelvis(case, random)
        if "Lung_L" in self.organs and random.random() < 0.75:
            repaint_thorax(case, random)
        if random.random() < 0.18:
            replace_hips(case, random)
        if "Bag_Bowel" in self.organs and random.random() < 0.35:
            _add_oral_contrast(case, random)
        present = sorted(case.copy().shown_organs & {*self.organs})
        for name in random.permutation(present)[:MOST_SWELLINGS]:
            if random.random() < 0.7 and case.mask(name).any():
                _swell(case, name, random)
        _thicken_fat(case, random)
        if random.random() < 0.5:
            _add_couch(case, random)
        return case.copy()  # a copy forgets which organs the original showed


class VariantPool(Generic[Held]):
    """The newest variants, as `prepare` makes them ready. For a GPU, other processes paint them."""

    def __init__(
        self, variants: Variants, prepare: Callable[[Case], Held], device: torch.device
    ) -> None:
        self._variants, self._prepare, self._device = variants, prepare, device
        self._held = deque[Held](maxlen=POOL_SIZE)
        self._coming: Iterator[Case] | None = None
        self._next = 0

    def advance_to(self, number: int) -> None:
        end = number + FIRST_POOL_SIZE
        if self._coming is None:
            self._next = max(end - POOL_SIZE, 0)
            self._coming = self._series_from(self._next)
        for _ in range(self._next, end):
            self._held.append(self._prepare(next(self._coming)))
        self._next = end

    def draw(self, random: Generator) -> Held:
        return self._held[random.integers(len(self._held))]

    def _series_from(self, first: int) -> Iterator[Case]:
        numbers = count(first * processes.count() + processes.rank(), processes.count())
        workers = min((os.cpu_count() or 1) // processes.count() - 1, MOST_WORKERS)
        if self._device.type == "cpu" or workers < 1:
            return map(self._variants.__getitem__, numbers)
        import loky

        # Unlike torch's own, these workers need neither `fork` nor a `__main__` guard.
        context = loky.backend.get_context("loky")
        return iter(
            DataLoader(
                self._variants,
                None,
                sampler=numbers,
                num_workers=workers,
                multiprocessing_context=context,
            )
        )


def _swell(whole: Case, organ: str, random: Generator) -> None:
    """Swell, shrink and nudge an organ, pushing its neighbours along."""
    box = whole.box([organ])
    radii = np.minimum(box.size_mm / 2 + 3, 55)
    centre = box.centre_mm
    centre += random.uniform(-1, 1, 3) * np.maximum(box.size_mm / 2 - radii, 0)
    case = whole.crop(whole.grid.window([centre - 2.4 * radii, centre + 2.4 * radii]))
    points = voxel_centres(case.grid, CPU)
    outward = points - points.new_tensor(centre)
    falloff = (1 - (outward / points.new_tensor(2.4 * radii)).square().sum(-1, keepdim=True)).relu()
    squeeze = points.new_tensor(random.uniform(-0.4, 0.3) + random.uniform(-0.15, 0.15, 3))
    nudge = points.new_tensor(random.uniform(-0.15, 0.15, 3) * radii)
    points += falloff**2 * (outward * squeeze + nudge)
    # What lies beyond the scan's end is unknown: repeat its last slice.
    inner = case.grid.bounds.grown(-0.1)
    points.clamp_(points.new_tensor(inner.lower_mm), points.new_tensor(inner.upper_mm))
    case.hu[...] = sample(torch.from_numpy(case.hu)[None], case.grid, points, 0)[0].numpy()
    labels = torch.from_numpy(case.labels)
    moved = sample_nearest(labels, case.grid, points)
    # A vote of the eight voxels around a point keeps the borders smooth.
    border = at_borders(moved)
    indices = points.new_tensor(case.grid.to_index(points[border].numpy()))
    moved[border] = label_shares(labels, indices, 1 + len(case.organs)).argmax(dim=1).byte()
    case.labels[...] = moved.numpy()


def _add_oral_contrast(case: Case, random: Generator) -> None:
    loops = case.mask("Bag_Bowel", "Stomach") & (case.hu > -10)
    if loops.any():
        filled = loops & (smooth_noise(random, case.grid, 45) > random.uniform(-0.8, 0.6))
        paint(case.hu, rounded(filled, 0.8), random.uniform(120, 600))


def _thicken_fat(case: Case, random: Generator) -> None:
    """A thin patient has little fat between the organs, and it is denser."""
    if random.random() < 0.5:
        fatness = np.clip(1 - abs(case.hu + 100) / 130, 0, 1)
        patches = np.clip(random.uniform(0, 0.6) + 0.3 * smooth_noise(random, case.grid, 25), 0, 1)
        case.hu[...] += random.uniform(40, 120) * fatness * patches


def _add_couch(case: Case, random: Generator) -> None:
    y = axes_mm(case.grid)[1]
    for _ in range(2):
        sheet = abs(y - y.max() + random.uniform(0, 25)) < random.uniform(1, 5)
        case.hu[sheet & (case.hu < AIR_HU + 150) & (case.labels == 0)] = random.uniform(-600, 400)
