"""Many patients out of few: a rolling pool of repainted and deformed scans."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.random import Generator

from ..contouring.resample import sample, voxel_centres
from ..core.volume import AIR_HU
from .cases import CPU, Case
from .painting import axes_mm, smooth_noise
from .phantom import PHANTOM_ORGANS, trunk_phantom
from .repaint_pelvis import repaint_pelvis
from .repaint_thorax import repaint_thorax

POOL_SIZE = 40
REPAINTERS: dict[str, Callable[[Case, Generator], None]] = {
    "pelvis": repaint_pelvis,
    "thorax": repaint_thorax,
}


class VariantPool:
    """Holds the newest variants of the scans that show a region's organs."""

    def __init__(
        self,
        cases: list[Case],
        region: str,
        organs: list[str],
        phantom_share: float,
        random: Generator,
    ) -> None:
        self.originals = cases
        self._region, self._organs, self._random = region, organs, random
        self._phantom_share = phantom_share if cases[0].organs == PHANTOM_ORGANS else 0
        self._variants = deque((c for c in cases if c.shown_organs & {*organs}), maxlen=POOL_SIZE)

    def __iter__(self) -> Iterator[Case]:
        return iter(self._variants)

    def draw(self) -> Case:
        return self._variants[self._random.integers(len(self._variants))]

    def renew(self) -> None:
        """Make one new variant, in place of the oldest."""
        random = self._random
        if random.random() < self._phantom_share:
            self._variants.append(
                trunk_phantom(random, float(self.originals[0].grid.spacing_mm[0]))
            )
            return
        # Choosing the organ first gives a rare one, such as the prostate, its share.
        organ = random.choice(self._organs)
        showing = [case for case in self.originals if organ in case.shown_organs]
        case = showing[random.integers(len(showing))].copy()
        if self._region in REPAINTERS and random.random() < 0.75:
            REPAINTERS[self._region](case, random)
        for name in self._organs:
            if random.random() < 0.6 and case.mask(name).any():
                _swell(case, name, random)
        _thicken_fat(case, random)
        if random.random() < 0.5:
            _add_couch(case, random)
        self._variants.append(case.copy())  # a copy forgets which organs the original showed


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
    present = np.unique(case.labels)
    layers = np.stack([case.hu, *(case.labels == label for label in present)], dtype=np.float32)
    moved = sample(torch.from_numpy(layers), case.grid, points, 0).numpy()
    case.hu[...] = moved[0]
    case.labels[...] = present[moved[1:].argmax(axis=0)]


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
