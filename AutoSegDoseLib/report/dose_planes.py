"""Doses and their difference in three planes, with both sets of contours."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from ..core.dose import difference
from ..core.structure import Structure
from ..core.volume import Volume
from .planes import PLANES, Plane

LOWEST_SHOWN, LEAST_DIFFERENCE, DIFFERENCE_REACH = 0.25, 0.004, 0.2
"""Shares of the prescription. The first two are the U-Net paper's."""


@dataclass(frozen=True, eq=False)
class Scene:
    ct: Volume
    reference: list[Structure]
    test: list[Structure]
    middle_mm: np.ndarray
    reach_mm: float


def dose_figure(scene: Scene, doses: dict[str, Volume], whole_gy: float) -> Figure:
    """One row for each dose, and with two doses a row for their difference."""
    wash = {"cmap": "turbo", "vmin": 0, "vmax": 1.1 * whole_gy}
    rows = [(f"{name} (Gy)", dose, LOWEST_SHOWN, wash) for name, dose in doses.items()]
    if len(doses) == 2:
        gaps = difference(*doses.values())
        reach_gy = DIFFERENCE_REACH * whole_gy
        signed = {"cmap": "RdBu_r", "vmin": -reach_gy, "vmax": reach_gy}
        rows.append(
            (
                "Test - reference (Gy)",
                Volume(np.nan_to_num(gaps.voxels), gaps.grid),
                LEAST_DIFFERENCE,
                signed,
            )
        )
    figure = Figure(figsize=(11, 3.35 * len(rows)), layout="constrained")
    masks = [
        (s.mask(scene.ct.grid), s.colour, s in scene.test) for s in scene.reference + scene.test
    ]
    for panels, (title, values, lowest, scale) in zip(
        figure.subplots(len(rows), 3, squeeze=False), rows, strict=True
    ):
        for axes, name in zip(panels, PLANES, strict=True):
            plane = Plane(axes, name, scene.middle_mm, scene.reach_mm, 300)
            plane.show(scene.ct)
            image = plane.wash(values, lowest * whole_gy, **scale)
            for each in masks:
                plane.outline(*each)
        figure.colorbar(image, ax=panels, label=title, pad=0.01)
    return figure
