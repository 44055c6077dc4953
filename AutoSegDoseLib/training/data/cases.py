"""Labelled scans to learn from."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import ndimage

from ...core.grid import Box, Grid, Window
from ...core.volume import Volume
from ...io.files import replacing
from ...tensors.device import CPU
from ...tensors.resample import interpolate, resample_ct


@dataclass(frozen=True, eq=False)
class Case:
    """A CT on a grid along the patient's axes, with a label for each voxel.

    Label 1 is `organs[0]`, and so on. An organ without a label is not in the scan, unless it
    is `undrawn`.
    """

    name: str
    hu: np.ndarray
    labels: np.ndarray
    grid: Grid
    organs: tuple[str, ...]
    undrawn: frozenset[str] = frozenset()
    drawn_between_mm: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The lowest and highest z of an organ that is drawn on only some of the slices."""

    @property
    def ct(self) -> Volume:
        return Volume(self.hu, self.grid)

    @cached_property
    def shown_organs(self) -> set[str]:
        counts = np.bincount(self.labels[self.labels > 0], minlength=1 + len(self.organs))
        return {organ for organ, count in zip(self.organs, counts[1:], strict=True) if count}

    def label_of(self, organ: str) -> int:
        return 1 + self.organs.index(organ)

    def mask(self, *organs: str) -> np.ndarray:
        """The voxels of any of them. An organ that has no label has none."""
        found = np.zeros(self.labels.shape, bool)
        for organ in {*organs} & {*self.organs}:
            found |= self.labels == self.label_of(organ)
        return found

    def known_between_mm(self, organ: str) -> tuple[float, float]:
        """The range of z in which a voxel without the organ's label is not that organ."""
        if organ in self.undrawn:
            return np.inf, -np.inf
        return self.drawn_between_mm.get(organ, (-np.inf, np.inf))

    def points_mm(self, organ: str) -> np.ndarray:
        trimmed = Volume(self.mask(organ), self.grid).trimmed()
        return trimmed.grid.to_patient(np.argwhere(trimmed.voxels))

    def box(self, organs: list[str]) -> Box:
        """Around the centres of these organs' voxels."""
        return _around_centres(Volume(self.mask(*organs), self.grid).trimmed().grid)

    def organ_boxes(self) -> dict[str, Box]:
        """The `box` of each organ that it shows."""
        windows = zip(self.organs, ndimage.find_objects(self.labels), strict=False)
        return {organ: _around_centres(self.grid.crop(each)) for organ, each in windows if each}

    def around(self, organs: list[str], margin_mm: ArrayLike) -> "Case":
        """A view of these organs and their surroundings."""
        return self.crop(self.grid.window(self.box(organs).grown(margin_mm).corners_mm))

    def crop(self, window: Window) -> "Case":
        """A view: painting on it paints on this case."""
        return replace(
            self, hu=self.hu[window], labels=self.labels[window], grid=self.grid.crop(window)
        )

    def copy(self) -> "Case":
        return replace(self, hu=self.hu.copy(), labels=self.labels.copy())

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            np.savez(
                temporary,
                hu=self.hu.round().astype(np.int16),
                labels=self.labels,
                affine=self.grid.affine,
                organs=self.organs,
                undrawn=sorted(self.undrawn),
                drawn_between_mm=json.dumps(self.drawn_between_mm),
                shown=sorted(self.shown_organs),
            )


def _around_centres(grid: Grid) -> Box:
    return grid.bounds.grown(-grid.spacing_mm[::-1] / 2)


@dataclass(frozen=True)
class Cases:
    """Saved cases. Each is read when it is asked for, so an archive need not fit in memory."""

    paths: list[Path]

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[Case]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int | np.integer) -> Case:
        with np.load(self.paths[index]) as stored:
            hu = stored["hu"].astype(np.float32)
            organs = tuple(stored["organs"].tolist())
            grid = Grid(hu.shape, stored["affine"])
            undrawn = frozenset(stored["undrawn"].tolist())
            return Case(
                self.paths[index].name,
                hu,
                labels=stored["labels"],
                grid=grid,
                organs=organs,
                undrawn=undrawn,
                drawn_between_mm=json.loads(stored["drawn_between_mm"].item()),
            )

    def showing(self, organs: list[str]) -> list[int]:
        return [index for index, (shown, _) in enumerate(self._names) if shown & {*organs}]

    def teaching(self, organs: list[str]) -> list[int]:
        """Those in which one of the organs is drawn, or known not to be there."""
        return [index for index, (_, undrawn) in enumerate(self._names) if {*organs} - undrawn]

    @cached_property
    def _names(self) -> list[tuple[set[str], set[str]]]:
        def read(path: Path) -> tuple[set[str], set[str]]:
            with np.load(path) as stored:
                return set(stored["shown"].tolist()), set(stored["undrawn"].tolist())

        return list(map(read, self.paths))


def isotropic_case(
    ct: Volume, masks: dict[str, Volume], organs: tuple[str, ...], box: Box, spacing_mm: float
) -> Case:
    """The part of a scan in `box`. Where masks overlap, the smaller organ wins."""
    # Staying inside the scan keeps the labels of a cut organ on the last slice.
    grid = Grid.covering(box.clipped_to(ct.grid.bounds.grown(-spacing_mm / 2)), spacing_mm)
    labels = np.zeros(grid.shape, np.uint8)
    for organ, mask in sorted(masks.items(), key=lambda each: -np.count_nonzero(each[1].voxels)):
        rimmed = mask.with_rim().within(ct.grid)
        window = grid.window(rimmed.grid.corners_mm)
        if labels[window].size:
            share = interpolate(
                torch.from_numpy(rimmed.voxels).float(), rimmed.grid, grid.crop(window), 0
            )
            labels[window][share.numpy() > 0.5] = 1 + organs.index(organ)
    return Case("", resample_ct(ct, grid, CPU).numpy(), labels, grid, organs)
