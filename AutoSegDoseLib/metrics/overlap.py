"""Volumes, overlap and centres of two masks on one lattice."""

from dataclasses import dataclass

import numpy as np

from ..core.grid import Grid
from ..core.volume import Volume


@dataclass(frozen=True)
class Overlap:
    """None where a figure has no meaning, because a mask is empty or there is no image."""

    reference_volume_cc: float
    test_volume_cc: float
    volume_difference_cc: float
    volume_ratio: float | None
    dsc: float
    jaccard: float
    sensitivity: float | None
    specificity: float | None
    discordance_index: float | None
    geographical_miss_index: float | None
    centre_distance_mm: float | None


def overlap(reference: Volume, test: Volume, image: Grid | None = None) -> Overlap:
    """At least one mask holds a voxel. Specificity counts the voxels of `image`."""
    in_reference, in_test, in_both = _counts(reference, test)
    voxel_cc = reference.grid.voxel_cc
    apart = centre_mm(test) - centre_mm(reference) if in_reference and in_test else None
    return Overlap(
        reference_volume_cc=in_reference * voxel_cc,
        test_volume_cc=in_test * voxel_cc,
        volume_difference_cc=(in_test - in_reference) * voxel_cc,
        volume_ratio=_ratio(in_test, in_reference),
        dsc=2 * in_both / (in_reference + in_test),
        jaccard=in_both / (in_reference + in_test - in_both),
        sensitivity=_ratio(in_both, in_reference),
        specificity=_specificity(reference, test, image) if image and in_test else None,
        discordance_index=_ratio(in_test - in_both, in_test),
        geographical_miss_index=_ratio(in_reference - in_both, in_reference),
        centre_distance_mm=None if apart is None else float(np.linalg.norm(apart)),
    )


def centre_mm(mask: Volume) -> np.ndarray:
    ones = mask.voxels.view(np.uint8)
    by_slice_and_column = ones.sum(axis=1, dtype=np.uint16)
    by_row = ones.sum(axis=0, dtype=np.uint16).sum(axis=1)
    profiles = by_slice_and_column.sum(axis=1), by_row, by_slice_and_column.sum(axis=0)
    return mask.grid.to_patient([np.average(np.arange(len(p)), weights=p) for p in profiles])


def _counts(reference: Volume, test: Volume) -> tuple[int, int, int]:
    both = reference.common_voxels(test)
    first, second, third = (int(np.count_nonzero(v)) for v in (reference.voxels, test.voxels, both))
    return first, second, third


def _specificity(reference: Volume, test: Volume, image: Grid) -> float | None:
    in_reference, in_test, in_both = _counts(reference.within(image), test.within(image))
    negatives = int(np.prod(image.shape)) - in_reference
    return _ratio(negatives - (in_test - in_both), negatives)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
