"""Voxels with their geometry."""

from dataclasses import dataclass

import numpy as np

from .grid import Grid, Window

AIR_HU = -1000.0


@dataclass(frozen=True, eq=False)
class Volume:
    """An array indexed (z, y, x), and the grid that places it in the patient."""

    voxels: np.ndarray
    grid: Grid

    def __post_init__(self) -> None:
        if self.voxels.shape != self.grid.shape:
            raise ValueError(f"{self.voxels.shape} voxels do not fit a {self.grid.shape} grid")

    def crop(self, window: Window) -> "Volume":
        return Volume(self.voxels[window], self.grid.crop(window))

    def trimmed(self) -> "Volume":
        """The smallest block that holds every voxel that is not zero."""
        return self.crop(occupied_window(self.voxels))


def occupied_window(voxels: np.ndarray) -> Window:
    window = []
    for others in ((1, 2), (0, 2), (0, 1)):
        used = np.flatnonzero(voxels.any(axis=others))
        window.append(slice(int(used[0]), int(used[-1]) + 1) if used.size else slice(0, 0))
    return tuple(window)
