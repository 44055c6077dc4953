"""Labelled scans to learn from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from ..contouring.resample import interpolate, resample_ct
from ..core.grid import Box, Grid, Window
from ..core.volume import Volume

CPU = torch.device("cpu")


@dataclass(frozen=True, eq=False)
class Case:
    """A CT on a grid along the patient's axes, with a label for each voxel.

    Label 1 is `organs[0]`, and so on. Every one of these organs that the scan shows is labelled.
    """

    name: str
    hu: np.ndarray
    labels: np.ndarray
    grid: Grid
    organs: tuple[str, ...]

    @property
    def ct(self) -> Volume:
        return Volume(self.hu, self.grid)

    @cached_property
    def shown_organs(self) -> set[str]:
        counts = np.bincount(self.labels.ravel(), minlength=1 + len(self.organs))
        return {organ for organ, count in zip(self.organs, counts[1:], strict=True) if count}

    def label_of(self, organ: str) -> int:
        return 1 + self.organs.index(organ)

    def mask(self, organ: str) -> np.ndarray:
        return self.labels == self.label_of(organ)

    def points_mm(self, organ: str) -> np.ndarray:
        trimmed = Volume(self.mask(organ), self.grid).trimmed()
        return trimmed.grid.to_patient(np.argwhere(trimmed.voxels))

    def box(self, organs: list[str]) -> Box:
        """Around the centres of these organs' voxels."""
        mask = np.any([self.mask(organ) for organ in organs], axis=0)
        return Volume(mask, self.grid).trimmed().grid.bounds.grown(-self.grid.spacing_mm[::-1] / 2)

    def crop(self, window: Window) -> "Case":
        """A view: painting on it paints on this case."""
        grid = self.grid.crop(window)
        return Case(self.name, self.hu[window], self.labels[window], grid, self.organs)

    def copy(self) -> "Case":
        return Case(self.name, self.hu.copy(), self.labels.copy(), self.grid, self.organs)


def isotropic_case(
    name: str, ct: Volume, labels: Volume, organs: tuple[str, ...], spacing_mm: float
) -> Case:
    # Staying inside the scan keeps the labels of a cut organ on the last slice.
    grid = Grid.covering(ct.grid.bounds.grown(-spacing_mm / 2), spacing_mm)
    resampled = np.zeros(grid.shape, np.uint8)
    for label in np.unique(labels.voxels[labels.voxels > 0]):
        mask = labels.voxels == label
        window = grid.window(Volume(mask, labels.grid).trimmed().grid.corners_mm)
        share = interpolate(torch.from_numpy(mask).float(), labels.grid, grid.crop(window), 0)
        resampled[window][share.numpy() > 0.5] = label
    return Case(name, resample_ct(ct, grid, CPU).numpy(), resampled, grid, organs)
