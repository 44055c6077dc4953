"""Why a contour needs a second look, and on which slices."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...core.anatomy.organs import organ_named
from ...core.volume import Volume
from ..description import OrganDescription
from ..edges import WALL_ABOVE_HU
from ..results import Finding
from .measures import SPACING_MM, View, measures, on_grid

UNUSUAL_VOLUME_FACTOR = 1.8
# How far each measure may exceed the highest of the training data, and what it then says.
EXCESSES = {
    "air": (0.06, "{:.0%} of it is air or lung"),
    "fat": (0.08, "{:.0%} of it is fat"),
    "soft": (0.06, "{:.0%} of it is soft tissue"),
    "dense": (0.05, "{:.0%} of it is as dense as bone or contrast"),
    "air_around": (0.06, "{:.0%} of what surrounds it is air or lung"),
    "start": (0.3, "Going up, it widens abruptly, by {:.0%} of its largest area"),
    "end": (0.3, "Going up, it ends or narrows abruptly, by {:.0%} of its largest area"),
}
OFF_CENTRE_MM = 25.0
WALLED_OFF_CC = 3.0
"""Twice the largest pocket in the starter model's contours of the training collection."""
FREE_AIR_HU, FREE_AIR_SHARE = -975, 0.05
LEAST_APART_CC = 1.0
APART_MM, MISSED_SLICES_SHARE = 6.0, 0.3


@dataclass(frozen=True)
class Opinions:
    """Other drawings of an organ, and how much of a contour may lie far from them.

    A limit in cc is its factor times the volume to the power 2/3, so it grows with the surface.
    """

    masks: list[Volume]
    whose: str
    beyond_factor: float
    left_out_factor: float

    @classmethod
    def of_passes(cls, masks: list[Volume]) -> "Opinions":
        return cls(masks, "the model's second opinion", beyond_factor=0.1, left_out_factor=0.1)

    @classmethod
    def of_model(cls, masks: list[Volume]) -> "Opinions":
        """People differ from a model far more than its own passes do."""
        return cls(masks, "the model's contour", beyond_factor=0.45, left_out_factor=0.8)


def doubts_about_contour(
    organ: OrganDescription,
    mask: Volume,
    *,
    ct: Volume,
    centre_mm: np.ndarray | None,
    opinions: Opinions,
    cut: bool,
) -> list[Finding]:
    """`centre_mm` is the organ's landmark. `cut` says that the scan or the ROI cuts it off."""
    view = View.of(ct, mask, opinions.masks)
    found = _about_volume(organ, mask, cut)
    if not view.inside.any():
        return found
    for name, measure in measures(view).items():
        slack, cause = EXCESSES[name]
        of_the_cut = cut and name in ("start", "end", "air_around")
        if name in organ.usual and measure.value > organ.usual[name][1] + slack and not of_the_cut:
            text = (
                f"{cause.format(measure.value)}; in training, {organ.usual[name][1]:.0%} at most."
            )
            found.append(Finding.at(text, measure.where, view.grid))
    if organ_named(organ.name).air_filled:
        found += _walled_off_air(view) + _free_air(view)
    if centre_mm is not None and not cut:
        own = view.grid.to_patient(ndimage.center_of_mass(view.inside))
        if (off_mm := np.linalg.norm(own - centre_mm)) > OFF_CENTRE_MM:
            found.append(
                Finding.at(f"It lies {off_mm:.0f} mm from its landmark.", view.inside, view.grid)
            )
    return found + _disagreements(view, opinions)


def _about_volume(organ: OrganDescription, mask: Volume, cut: bool) -> list[Finding]:
    volume_cc = np.count_nonzero(mask.voxels) * mask.grid.voxel_cc
    smallest, largest = organ.usual_volume_cc
    least_cc = 0 if cut else smallest / UNUSUAL_VOLUME_FACTOR
    if least_cc <= volume_cc <= largest * UNUSUAL_VOLUME_FACTOR:
        return []
    cause = f"Unusual volume: the model learned from {smallest:.0f} to {largest:.0f} cc."
    return [Finding.at(cause, mask.voxels, mask.grid)]


def _walled_off_air(view: View) -> list[Finding]:
    """An air-filled organ's air is all of one piece. Gas under the diaphragm lies behind a wall."""
    pockets, count = ndimage.label(view.inside & (view.hu < WALL_ABOVE_HU))
    if count < 2:
        return []
    sizes_cc = np.bincount(pockets.ravel())[1:] * view.grid.voxel_cc
    suspect = sizes_cc > WALLED_OFF_CC
    suspect[sizes_cc.argmax()] = False
    if not suspect.any():
        return []
    cause = (
        f"{sizes_cc[suspect].sum():.0f} cc of it is air behind a wall, which may be gas in the "
        "stomach or bowel."
    )
    return [Finding.at(cause, np.isin(pockets, 1 + np.flatnonzero(suspect)), view.grid)]


def _free_air(view: View) -> list[Finding]:
    """Even a lung with emphysema has vessels. Pleural air and bullae have none."""
    empty = ndimage.binary_opening(view.inside & (view.hu < FREE_AIR_HU))
    if empty.sum() <= FREE_AIR_SHARE * view.inside.sum():
        return []
    empty_cc = empty.sum() * view.grid.voxel_cc
    cause = f"{empty_cc:.0f} cc of it is free air, as in a pneumothorax or a bulla."
    return [Finding.at(cause, empty, view.grid)]


def _disagreements(view: View, opinions: Opinions) -> list[Finding]:
    if not opinions.masks:
        return []
    drawn = [on_grid(each, view.grid) for each in opinions.masks]
    beyond = view.inside & _far_from(np.all(drawn, axis=0))
    in_any_opinion = np.any(drawn, axis=0)
    left_out = in_any_opinion & _far_from(view.inside)
    surface = (view.inside.sum() * view.grid.voxel_cc) ** (2 / 3)
    found = []
    for cause, part, factor in (
        ("{:.0f} cc of it lies over {:g} mm outside {}.", beyond, opinions.beyond_factor),
        ("It leaves out {:.0f} cc, over {:g} mm away, of {}.", left_out, opinions.left_out_factor),
    ):
        if (part_cc := part.sum() * view.grid.voxel_cc) > max(factor * surface, LEAST_APART_CC):
            found.append(
                Finding.at(cause.format(part_cc, APART_MM, opinions.whose), part, view.grid)
            )
    missed = in_any_opinion & ~view.inside.any(axis=(1, 2), keepdims=True)
    share = missed.any(axis=(1, 2)).sum() / max(in_any_opinion.any(axis=(1, 2)).sum(), 1)
    if share > MISSED_SLICES_SHARE:
        cause = f"It is not drawn on {share:.0%} of the slices of {opinions.whose}."
        found.append(Finding.at(cause, missed, view.grid))
    return found


def _far_from(mask: np.ndarray) -> np.ndarray:
    reach = int(APART_MM / SPACING_MM)
    ball = np.linalg.norm(np.indices((2 * reach + 1,) * 3) - reach, axis=0) <= reach
    return ~ndimage.binary_dilation(mask, ball)
