"""Voxels with their geometry."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from .grid import Grid, Window

AIR_HU, METAL_HU = -1000.0, 2500
NOWHERE: Window = (slice(0, 0),) * 3


@dataclass(frozen=True, eq=False)
class Volume:
    """An array indexed (z, y, x), and the grid that places it in the patient."""

    voxels: np.ndarray
    grid: Grid

    def __post_init__(self) -> None:
        if self.voxels.shape != self.grid.shape:
            raise ValueError(f"{self.voxels.shape} voxels do not fit a {self.grid.shape} grid")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.voxels, dtype) if copy else np.asarray(self.voxels, dtype)

    def __repr__(self) -> str:
        return f"<Volume of {self.voxels.shape} {self.voxels.dtype} voxels>"

    def crop(self, window: Window) -> "Volume":
        return Volume(self.voxels[window], self.grid.crop(window))

    def trimmed(self) -> "Volume":
        """The smallest block that holds every voxel that is not zero."""
        return self.crop(occupied_window(self.voxels))

    def upright(self) -> "Volume":
        """A view whose axes come as near as they can to ascending patient z, y and x."""
        return self.reordered(*self.grid.upright_axes())

    def reordered(self, order: list[int], backwards: np.ndarray) -> "Volume":
        """A view with its axes in another order, and those marked `backwards` then flipped."""
        voxels = np.flip(self.voxels.transpose(order), tuple(np.flatnonzero(backwards)))
        return Volume(voxels, self.grid.reordered(order, backwards))

    def on_block(self, block: Grid) -> "Volume":
        """The same voxels on another block of their lattice, with zeros where there are none."""
        voxels = np.zeros(block.shape, self.voxels.dtype)
        part = self.within(block)
        voxels[part.window_in(block)] = part.voxels
        return Volume(voxels, block)

    def with_rim(self) -> "Volume":
        """With one more voxel, of zero, on every side."""
        rim = self.grid.crop(tuple(slice(-1, count + 1) for count in self.grid.shape))
        return Volume(np.pad(self.voxels, 1), rim)

    def window_in(self, grid: Grid) -> Window:
        return grid.window_of(self.grid) if self.voxels.size else NOWHERE

    def within(self, block: Grid) -> "Volume":
        """The part that lies in another block of the same lattice."""
        wanted = zip(self.grid.window_of(block), self.grid.shape, strict=True)
        window = tuple(slice(*np.clip([w.start, w.stop], 0, n).tolist()) for w, n in wanted)
        return self.crop(window if self.voxels[window].size else NOWHERE)

    def some_points_mm(self) -> np.ndarray:
        """(n, 3): where a mask is set, thinned evenly to a number that is quick to work with."""
        step, numbers = 1 + np.count_nonzero(self.voxels) // 20_000, [np.zeros(0, np.intp)]
        # Slice by slice, because the indices of a whole body would take 100 MB.
        for index, plane in enumerate(self.voxels):
            numbers.append(np.flatnonzero(plane)[::step] + index * plane.size)
        sparse = np.unravel_index(np.concatenate(numbers), self.grid.shape)
        return self.grid.to_patient(np.transpose(sparse))

    def common_voxels(self, other: "Volume") -> np.ndarray:
        """Where two masks on one lattice are both set, on the block that they share."""
        return self.within(other.grid).voxels & other.within(self.grid).voxels

    def at(self, points_mm: np.ndarray) -> np.ndarray:
        """Trilinear values at (n, 3) points. Beyond the outermost centres the edge value holds."""
        # Twice as fast as scipy's map_coordinates, if the voxels are contiguous.
        last = np.array(self.grid.shape, np.float32)[:, None] - 1
        places = (self.grid.inverse[:3, :3] @ points_mm.T).astype(np.float32)
        places += self.grid.inverse[:3, 3:].astype(np.float32)
        places = np.minimum(np.maximum(places, 0, out=places), last, out=places)
        first = np.minimum(np.floor(places), np.maximum(last - 1, 0))
        _, rows, columns = self.grid.shape
        strides = np.array([rows * columns, columns, 1]) * (last[:, 0] > 0)
        start = np.einsum("i,in->n", strides, first.astype(np.intp))
        flat = self.voxels.ravel()
        offsets = itertools.product(*((0, step) for step in strides))
        values = [flat[sum(each) :].take(start).astype(np.float32, copy=False) for each in offsets]
        for share in (places - first)[::-1]:
            values = [a + share * (b - a) for a, b in zip(values[::2], values[1::2], strict=True)]
        return values[0]

    def squared_up(self) -> "Volume":
        """Upright, and interpolated onto perpendicular axes if its own are not."""
        volume = self.upright()
        if volume.grid.is_orthogonal:
            return volume
        axes, steps = np.linalg.qr(volume.grid.steps_mm[::-1].T)
        lattice = Grid.from_steps((1, 1, 1), volume.grid.origin_mm, (axes * np.diag(steps)).T[::-1])
        grid = lattice.extended_to(volume.grid.corners_mm)
        return volume.resampled(grid, outside=0)

    def resampled(self, grid: Grid, outside: float) -> "Volume":
        points = grid.centres_mm().reshape(-1, 3)
        values = np.where(self.grid.holds(points), self.at(points), np.float32(outside))
        return Volume(values.reshape(grid.shape), grid)


def occupied_window(voxels: np.ndarray) -> Window:
    slices = np.flatnonzero(voxels.any(axis=(1, 2)))
    if not slices.size:
        return NOWHERE
    shadow = np.asarray(voxels[slices[0] : slices[-1] + 1].any(axis=0))
    rows = np.flatnonzero(shadow.any(axis=1))
    columns = np.flatnonzero(shadow.any(axis=0))
    return tuple(slice(int(used[0]), int(used[-1]) + 1) for used in (slices, rows, columns))
