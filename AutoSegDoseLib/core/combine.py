"""Union, intersection and difference of structures, voxel by voxel on a grid of any fineness."""

from collections.abc import Callable

import numpy as np

from .grid import Grid
from .structure import Structure
from .volume import Volume


def union(name: str, first: Structure, second: Structure, grid: Grid) -> Structure:
    return _combined(name, first, second, grid, np.logical_or)


def intersection(name: str, first: Structure, second: Structure, grid: Grid) -> Structure:
    return _combined(name, first, second, grid, np.logical_and)


def difference(name: str, first: Structure, second: Structure, grid: Grid) -> Structure:
    """`first` without `second`."""
    return _combined(name, first, second, grid, np.greater)


def _combined(
    name: str,
    first: Structure,
    second: Structure,
    grid: Grid,
    rule: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Structure:
    block = grid.extended_to([first.hull_mm, second.hull_mm])
    voxels = rule(first.full_mask(block), second.full_mask(block))
    return Structure(name, Volume(voxels, block).trimmed(), first.colour)
