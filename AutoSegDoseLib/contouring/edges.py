"""Moving an outline to an edge that the CT shows more finely than the network's voxels."""

import numpy as np
from scipy import ndimage

from ..core.body import filled
from ..core.volume import Volume

AERATED_BELOW_HU = -250
BONE_ABOVE_CONTENTS_HU = 100
LEAST_SCORE = 0.05
"""Air where the network gives less is not taken up."""
WALL_ABOVE_HU, LEAST_POCKET_CC = -500, 1.0
CORTEX_HU, UNSURE_SCORES = 100, (0.3, 0.9)
"""With a lower first score, a femoral head takes in much of the acetabulum."""
HU_PER_SCORE = 400


def snapped(scores: Volume, ct: Volume, edge: str) -> Volume:
    """Air can only add to an organ, so its vessels stay inside. Bone can only take away."""
    if not edge or not (scores.voxels > 0.5).any():
        return scores
    # Smoothed on each slice, so that noise does not fray the outline.
    size = np.full(3, 3)
    size[scores.grid.upright_axes()[0][0]] = 1
    hu = ndimage.uniform_filter(ct.within(scores.grid).voxels.astype(np.float32), size)
    if edge == "air":
        return _with_its_air(scores, hu)
    if edge == "cortex":
        return _to_cortex(scores, hu)
    bone_hu = np.median(hu[scores.voxels > 0.5]) + BONE_ABOVE_CONTENTS_HU
    return Volume(np.minimum(scores.voxels, _darker_than(float(bone_hu), hu)), scores.grid)


def _with_its_air(scores: Volume, hu: np.ndarray) -> Volume:
    """But for a pocket behind a wall that the network mostly left out, such as gas in the colon."""
    within_reach = scores.voxels > LEAST_SCORE
    by_image = _darker_than(AERATED_BELOW_HU, hu) * within_reach
    is_air = within_reach & (hu < WALL_ABOVE_HU)
    pockets, _ = ndimage.label(is_air)
    sizes = np.bincount(pockets[is_air])
    drawn = np.bincount(pockets[is_air], scores.voxels[is_air] > 0.5)
    is_foreign = (sizes * scores.grid.voxel_cc > LEAST_POCKET_CC) & (drawn < sizes / 2)
    if is_foreign.any():
        by_image[ndimage.maximum_filter(is_foreign[pockets], 3)] = 0
    return Volume(np.maximum(scores.voxels, by_image), scores.grid)


def _to_cortex(scores: Volume, hu: np.ndarray) -> Volume:
    """Where the network is unsure the image decides. Marrow is dark, but enclosed."""
    unsure = (scores.voxels > UNSURE_SCORES[0]) & (scores.voxels < UNSURE_SCORES[1])
    result = Volume(np.where(unsure, 1 - _darker_than(CORTEX_HU, hu), scores.voxels), scores.grid)
    fill_holes(result)
    return result


def fill_holes(scores: Volume) -> None:
    """On each slice, in place."""
    slices = scores.upright().voxels
    slices[filled(slices > 0.5) & (slices <= 0.5)] = UNSURE_SCORES[1]


def _darker_than(edge_hu: float, hu: np.ndarray) -> np.ndarray:
    """A score that is a half at the edge."""
    return np.clip(0.5 + (edge_hu - hu) / HU_PER_SCORE, 0, 1)
