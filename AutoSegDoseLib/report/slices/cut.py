"""One square plane through the patient, as pixels and lines. Rows run down the picture."""

import base64
import io
from dataclasses import dataclass
from functools import cached_property

import contourpy
import numpy as np
import scipy
from PIL import Image

from ...core.grid import Grid
from ...core.structure import Structure
from ...core.volume import AIR_HU, Volume
from .face import Face

PLANES = {"Axial": (0, 1, "RL"), "Coronal": (0, 2, "RL"), "Sagittal": (1, 2, "AP")}
"""The patient axes that run across and along each picture, and its left and right ends."""
COVER_COLOUR = (52, 62, 78)
FACE_NOTE = "Blue-grey covers the face and what lies just under it. Review that part elsewhere."


@dataclass(frozen=True, eq=False)
class Cut:
    name: str
    """One of `PLANES`."""
    middle_mm: np.ndarray
    reach_mm: float
    """From the middle to an edge."""
    face: Face | None
    pixels: int = 256

    @property
    def axis(self) -> int:
        """The patient axis that it cuts."""
        return 3 - sum(PLANES[self.name][:2])

    @property
    def label(self) -> str:
        return f"{self.name}, {'xyz'[self.axis]} = {self.middle_mm[self.axis]:z.1f} mm"

    @cached_property
    def grid(self) -> Grid:
        across, along, _ = PLANES[self.name]
        steps_mm = np.eye(3)[[self.axis, along, across]] * 2 * self.reach_mm / self.pixels
        if self.name != "Axial":
            steps_mm[1] *= -1
        first_mm = self.middle_mm - (self.pixels - 1) / 2 * steps_mm[1:].sum(axis=0)
        return Grid.from_steps((1, self.pixels, self.pixels), first_mm, steps_mm)

    @cached_property
    def covered(self) -> np.ndarray:
        return self.face.covers(self.grid)[0] if self.face else np.zeros(self.grid.shape[1:], bool)

    def ct_colours(self, ct: Volume | None, window_hu: tuple[int, int]) -> np.ndarray:
        """(row, column, 3), from 0 to 255. The face is covered."""
        grey = np.zeros(self.covered.shape)
        if ct:
            grey = np.interp(ct.resampled(self.grid, AIR_HU).voxels[0], window_hu, (0, 255))
        return np.where(self.covered[..., None], COVER_COLOUR, grey[..., None])

    def dose(self, dose_gy: Volume) -> np.ndarray:
        """NaN outside its grid, and under the cover: a dose that ends at the skin shows a face."""
        return np.where(self.covered, np.nan, dose_gy.resampled(self.grid, np.nan).voxels[0])

    def outline(self, structure: Structure, *, ends_at_cover: bool = False) -> list[np.ndarray]:
        """Lines of (column, row)."""
        if not self.grid.crop(self.grid.window(structure.hull_mm)).shape[0]:
            return []
        if isinstance(structure.source, Volume):
            mask = structure.source.trimmed().with_rim()
            near = self.grid.crop(self.grid.window(mask.grid.corners_mm))
            inside = mask.resampled(near, outside=0).on_block(self.grid).voxels[0]
        else:
            inside = structure.full_mask(self.grid)[0].astype(np.float32)
            # Enough to round off the picture's own pixels, but not to lose a line one pixel wide.
            inside = scipy.ndimage.gaussian_filter(inside, 0.7)
        if ends_at_cover:
            inside = np.where(self.covered, np.nan, inside)
        return lines_at(inside, 0.5)


def lines_at(values: np.ndarray, level: float) -> list[np.ndarray]:
    """Where a plane has this value, as lines of (column, row). They end at NaN."""
    if not (values > level).any():
        return []
    lines = contourpy.contour_generator(z=values, line_type="Separate").lines(level)
    return [np.asarray(line) for line in lines]


def jpeg_text(pixels: np.ndarray, quality: int) -> str:
    """Grey or coloured bytes as a JPEG file in base64."""
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "jpeg", quality=quality, optimize=True)
    return base64.b64encode(stream.getvalue()).decode()
