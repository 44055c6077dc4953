"""A dose comparison, ready for the views."""

import numpy as np

from AutoSegDoseLib.core.dose import difference
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.workflows.compare_doses import DoseComparison

from .parcels import DoseViews

MOST_PLOTTED_DOSES = 500


def views_of(result: DoseComparison, gy_per_unit: list[float]) -> DoseViews:
    reference, gamma = result.reference_gy, result.gamma.map
    gaps = difference(reference, result.test_gy)
    plotted = np.unique(np.linspace(0, len(result.doses_gy) - 1, MOST_PLOTTED_DOSES).astype(int))
    hot = np.argwhere(reference.voxels >= 0.9 * reference.voxels.max())
    return DoseViews(
        result.record,
        result.doses_gy[plotted],
        [(each.name, each.colour, curves[:, plotted]) for each, curves in result.curves.items()],
        Volume(np.nan_to_num(gaps.voxels, copy=False), gaps.grid),
        Volume(np.nan_to_num(gamma.voxels, nan=DoseViews.NO_POINT), gamma.grid),
        max(float(each.voxels.max()) for each in (reference, result.test_gy)),
        gy_per_unit,
        reference.grid.to_patient(np.median(hot, axis=0)),
    )
