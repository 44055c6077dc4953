"""A named part of the patient, kept as the polygons or the mask that it came from."""

from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .grid import Grid
from .organs import Colour, Organ
from .rasterise import Polygons, rasterise
from .volume import Volume


@dataclass(frozen=True, eq=False)
class Structure:
    name: str
    source: Polygons | Volume
    colour: Colour = Organ.colour

    def mask(self, grid: Grid) -> Volume:
        """The voxels of `grid` whose centres are inside, cropped to their bounding box.

        `grid` is that of the image on which the structure was drawn, or a block of it.
        """
        try:
            if isinstance(self.source, Polygons):
                return rasterise(self.source, grid).trimmed()
            return _part_within(self.source, grid).trimmed()
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error

    def full_mask(self, grid: Grid) -> np.ndarray:
        """The mask as an array of the whole grid."""
        mask = self.mask(grid)
        whole = np.zeros(grid.shape, bool)
        whole[grid.window_of(mask.grid)] = mask.voxels
        return whole


@dataclass(frozen=True)
class StructureSet:
    structures: list[Structure]
    left_out: dict[str, str]
    """ROIs that enclose no volume, and why."""

    def __getitem__(self, name: str) -> Structure:
        found = [structure for structure in self.structures if structure.name == name]
        if len(found) != 1:
            names = ", ".join(structure.name for structure in self.structures)
            raise InputError(f"{len(found)} structures are named '{name}'. The set holds: {names}.")
        return found[0]


def _part_within(mask: Volume, grid: Grid) -> Volume:
    wanted = mask.grid.window_of(grid)
    ends = [
        np.clip([w.start, w.stop], 0, n).tolist()
        for w, n in zip(wanted, mask.grid.shape, strict=True)
    ]
    return mask.crop(tuple(slice(*end) for end in ends))
