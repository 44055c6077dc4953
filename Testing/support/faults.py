"""The ways in which a contour goes wrong. Masks are on an upright grid."""

import numpy as np


def shifted(mask, grid, offset_mm):
    return np.roll(
        mask, np.rint(np.divide(offset_mm[::-1], grid.spacing_mm)).astype(int), (0, 1, 2)
    )


def truncated(mask, from_top):
    """Without 40% of its slices."""
    slices, cut = np.flatnonzero(mask.any(axis=(1, 2))), mask.copy()
    cut[slices[:: -1 if from_top else 1][: round(0.4 * len(slices))]] = False
    return cut


def leaking(mask, grid, direction):
    """With a ball on its surface, of 0.6 times the radius that its volume would have."""
    points = grid.to_patient(np.argwhere(mask)[::7])
    radius_mm = max(0.6 * (mask.sum() * grid.voxel_cc * 750 / np.pi) ** (1 / 3), 16)
    centre = points[(points @ direction).argmax()] + 0.5 * radius_mm * np.array(direction)
    window, leak = grid.window([centre - radius_mm, centre + radius_mm]), mask.copy()
    leak[window] |= np.linalg.norm(grid.crop(window).centres_mm() - centre, axis=-1) < radius_mm
    return leak


def faults_of(mask, grid):
    return {
        "shifted left": shifted(mask, grid, (15, 0, 0)),
        "shifted forward": shifted(mask, grid, (0, -15, 0)),
        "shifted up": shifted(mask, grid, (0, 0, 20)),
        "cut from the top": truncated(mask, True),
        "cut from the bottom": truncated(mask, False),
        "leaking right": leaking(mask, grid, (-1, 0, 0)),
        "leaking forward": leaking(mask, grid, (0, -1, 0)),
    }
