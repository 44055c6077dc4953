"""A mask to polygons.

The outline passes midway between each pixel inside and its neighbour outside, so it has no
half-pixel bias. A hole is joined to the outline by a channel of no width (DICOM's keyhole), because
some readers fill a separate inner contour. Channels run between two rows, where no reader samples.
"""

import numpy as np

from ..volume import Volume
from .loops import Loops
from .slabs import Slabs

# An outline runs clockwise along a pixel's top, right, bottom and left side.
OUTWARD = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
ALONG = np.roll(OUTWARD, -1, axis=0)
TOP, LEFT, BOTTOM = 0, 3, 2
SMOOTHING_WEIGHTS = (0.5, 0.5, -1.0) * 16


def outline(volume: Volume, smooth: bool = False) -> Slabs:
    """Trace each slice of a mask, or of a signed distance that is negative inside."""
    traced = [
        np.insert(loop, 0, plane, axis=1)
        for plane, values in enumerate(volume.voxels)
        for loop in trace(values, smooth)
    ]
    indices = np.concatenate([np.zeros((0, 3)), *traced])
    sizes = np.array([len(loop) for loop in traced], int)
    slices = np.array([loop[0, 0] for loop in traced], int)
    return Slabs.on_slices(volume.grid, Loops.apart(indices[:, 1:], sizes, slices))


def trace(values: np.ndarray, smooth: bool = False) -> list[np.ndarray]:
    """One (n, 2) array of (row, column) for each island of a slice.

    Where `values` are signed distances, the outline moves off the middle to their zero.
    `smooth` evens out the pixels' steps, and then no longer keeps every pixel on its side.
    """
    is_mask = values.dtype == bool
    sides = _Outline(np.pad(values if is_mask else values < 0, 1))
    islands, holes = sides.first_corners()
    placed = sides.middles - 1
    if not is_mask:
        placed = _at_zero(placed, values)
    if smooth:
        placed = sides.smoothed(placed)
    for hole in holes:
        sides.open_channel(hole)
    added = [placed[side] if side >= 0 else point - 1 for point, side in sides.added]
    points = np.vstack([placed, *added])
    return [_without_straight_points(points[sides.loop(start)]) for start in islands]


def _at_zero(middles: np.ndarray, values: np.ndarray) -> np.ndarray:
    before, after = np.floor(middles), np.ceil(middles)
    first, second = (
        values[tuple(np.clip(pixels, 0, np.array(values.shape) - 1).astype(int).T)]
        for pixels in (before, after)
    )
    crosses = (first < 0) != (second < 0)
    share = np.divide(first, first - second, out=np.full(len(first), 0.5), where=crosses)
    return before + (after - before) * share[:, None]


class _Outline:
    """The middle of each pixel side that faces outward, linked to the next one along."""

    def __init__(self, mask: np.ndarray) -> None:
        self._mask = mask
        facing_out = np.stack([mask & ~np.roll(mask, -step, (0, 1)) for step in OUTWARD])
        self._keys = np.flatnonzero(facing_out)
        self._sides, *pixel_indices = np.unravel_index(self._keys, facing_out.shape)
        pixels = np.stack(pixel_indices, axis=1)
        ahead = pixels + ALONG[self._sides]
        diagonal = ahead + OUTWARD[self._sides]
        goes_on = mask[tuple(ahead.T)]
        bends_out = goes_on & mask[tuple(diagonal.T)]
        rows, columns = np.select([bends_out, goes_on], [diagonal.T, ahead.T], pixels.T)
        next_sides = (self._sides + np.select([bends_out, goes_on], [-1, 0], 1)) % 4
        self._following: list[int] = self._node(rows, columns, next_sides).tolist()
        self.middles = pixels + OUTWARD[self._sides] / 2
        self.added: list[tuple[np.ndarray, int]] = []
        """The channels' nodes, each with the side that it stands on; -1 between two sides."""

    def smoothed(self, points: np.ndarray) -> np.ndarray:
        """Taubin's filter along each loop: it takes out ripples, and shrinks nothing large."""
        after = np.array(self._following, int)
        before = np.argsort(after)
        for weight in SMOOTHING_WEIGHTS:
            points = points + weight * ((points[before] + points[after]) / 2 - points)
        return points

    def first_corners(self) -> tuple[list[int], list[int]]:
        """The top left point of each island's outline, and of each hole's."""
        firsts: dict[int, list[int]] = {TOP: [], BOTTOM: []}
        seen: set[int] = set()
        level = np.flatnonzero(np.isin(self._sides, list(firsts)))
        for node in level[np.lexsort(self.middles[level].T[::-1])].tolist():
            if node not in seen:
                seen.update(self.loop(node))
                firsts[self._sides[node]].append(node)
        return firsts[TOP], firsts[BOTTOM]

    def loop(self, start: int) -> list[int]:
        following, nodes, node = self._following, [start], start
        while (node := following[node]) != start:
            nodes.append(node)
        return nodes

    def open_channel(self, hole: int) -> None:
        """Join a hole to the first outline on its left."""
        above, column = (int(value) for value in self.middles[hole])
        two_rows = self._mask[above : above + 2, :column]
        column = np.flatnonzero(~two_rows.all(axis=0))[-1]
        if two_rows[0, column]:
            shore = int(self._node(above, column, BOTTOM))
        elif two_rows[1, column]:
            shore = int(self._node(above + 1, column, TOP))
        else:
            below = int(self._node(above + 1, column + 1, LEFT))
            shore = self._following[below] = self._add(np.add([above, column], 0.5), below, -1)
        copies = [self._copy(node) for node in (hole, shore)]
        self._following[shore], self._following[hole] = copies

    def _copy(self, node: int) -> int:
        extra = node - len(self.middles)
        point, side = self.added[extra] if extra >= 0 else (self.middles[node], node)
        return self._add(point, node, side)

    def _add(self, point: np.ndarray, beside: int, side: int) -> int:
        """A new node that leads to where `beside` leads."""
        self.added.append((point, side))
        self._following.append(self._following[beside])
        return len(self._following) - 1

    def _node(
        self, row: np.ndarray | int, column: np.ndarray | int, side: np.ndarray | int
    ) -> np.ndarray:
        rows, columns = self._mask.shape
        return np.asarray(np.searchsorted(self._keys, (side * rows + row) * columns + column))


def _without_straight_points(loop: np.ndarray) -> np.ndarray:
    arriving = (loop - np.roll(loop, 1, axis=0)) @ [1, 1j]
    turn = np.roll(arriving, -1) * arriving.conj()
    return loop[(turn.imag != 0) | (turn.real <= 0)]
