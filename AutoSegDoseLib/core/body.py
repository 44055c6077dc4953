"""The patient's body in a CT, without the couch."""

import numpy as np
import scipy

from .volume import AIR_HU, NOWHERE, Volume

TISSUE_HU = -400
SKIN_HU = -450.0
"""About halfway between air and fat."""
SOLID_HU = -250
"""On coarse pixels, a couch's top and a mattress mostly stay below this."""
LEAST_LUNG_HU, LUNG_WALL_SHARE = -950, 0.7
COUCH_MM = 6.0
"""What is thinner than twice this, or hangs on by such a neck, is not the body."""
LEAST_PIECE = 0.03
"""Nor is a piece that is smaller than this share of the largest. An arm is larger."""
COARSE_PIXEL_MM = 3.0
WALL_PIXELS = 4
ON_SLICES = np.pad([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], ((1, 1), (0, 0), (0, 0)))
"""Which voxels count as joined."""


def without_couch(tissue: np.ndarray, pixel_mm: float) -> np.ndarray:
    """Thin a (z, y, x) mask of tissue, keep the large pieces, and grow those back."""
    ndimage = scipy.ndimage
    steps = max(round(COUCH_MM / pixel_mm), 1)
    thinned = tissue
    for _ in range(steps):
        thinned = ~_grown(~thinned)
    pieces, _ = ndimage.label(thinned)
    sizes = np.bincount(pieces[thinned], minlength=1)
    body = (sizes >= max(LEAST_PIECE * sizes.max(), 1))[pieces]
    for _ in range(steps + 1):
        body = _grown(body) & tissue
    return body


def filled(mask: np.ndarray) -> np.ndarray:
    """With whatever it encloses on each slice."""
    framed = np.pad(~mask, ((0, 0), (1, 1), (1, 1)), constant_values=True)
    pockets, _ = scipy.ndimage.label(framed, ON_SLICES)
    return (pockets != pockets[:, :1, :1])[:, 1:-1, 1:-1]


def body_outline(ct: Volume) -> Volume:
    """The skin and all inside it, as a trimmed mask on a block of the CT's grid.

    The body is found on coarse pixels. Their partial volumes then place the skin between them.
    """
    order, backwards = ct.grid.upright_axes()
    upright = ct.reordered(order, backwards)
    pixel_mm = upright.grid.spacing_mm[1:]
    block = np.maximum(np.rint(COARSE_PIXEL_MM / pixel_mm), 1).astype(int)
    hu = _block_means(upright.voxels, block)
    body = without_couch(hu > SOLID_HU, float(np.mean(block * pixel_mm)))
    body = filled(_with_lungs(filled(_grown(body) & (hu > SKIN_HU)), hu))
    if not body.any():
        return Volume(np.zeros((0, 0, 0), bool), ct.grid.crop(NOWHERE))
    # Only the pixels on either side of the outline keep their own values.
    np.minimum(hu, SKIN_HU - 1, out=hu, where=~body)
    hu[~_grown(body)] = AIR_HU
    hu[~_grown(~body)] = 0
    rows, columns = (
        _interpolation(fine, coarse, size)
        for fine, coarse, size in zip(upright.grid.shape[1:], hu.shape[1:], block, strict=True)
    )
    mask = np.empty(upright.grid.shape, bool)
    for fine, coarse in zip(mask, np.minimum(hu, 0), strict=True):
        fine[:] = rows @ (columns @ coarse.T).T > SKIN_HU
    as_stored = np.flip(mask, tuple(np.flatnonzero(backwards))).transpose(np.argsort(order))
    return Volume(as_stored, ct.grid).trimmed()


def _with_lungs(body: np.ndarray, hu: np.ndarray) -> np.ndarray:
    """A thin chest wall goes with the couch, and leaves its lung open. This closes it again.

    The hollow of a couch is enclosed too, but not by the body. Air beside an arm is darker.
    """
    tissue = hu > SKIN_HU
    pockets, count = scipy.ndimage.label(filled(tissue) & ~tissue & ~body, ON_SLICES)
    inside = pockets > 0

    def totals(where: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(pockets[where], weights, minlength=count + 1)

    rim = inside & _grown(~inside)
    walled = totals(rim & _grown(_grown(body))) > LUNG_WALL_SHARE * totals(rim)
    aerated = totals(inside, hu[inside]) > LEAST_LUNG_HU * totals(inside)
    lungs = (walled & aerated)[pockets]
    for _ in range(WALL_PIXELS):
        lungs |= _grown(lungs) & tissue
    return body | lungs


def _grown(mask: np.ndarray) -> np.ndarray:
    """By one pixel, on each slice. Shifted copies are much faster than scipy's dilation."""
    result = mask.copy()
    result[:, 1:] |= mask[:, :-1]
    result[:, :-1] |= mask[:, 1:]
    result[:, :, 1:] |= mask[:, :, :-1]
    result[:, :, :-1] |= mask[:, :, 1:]
    return result


def _block_means(hu: np.ndarray, block: np.ndarray) -> np.ndarray:
    """In each slice. Padding values and metal are clipped first, so they do not bleed."""

    def sums(plane: np.ndarray) -> np.ndarray:
        return _row_sums(_row_sums(plane, block[0]).T, block[1]).T

    return np.stack([sums(plane.clip(AIR_HU, 200)) for plane in hu]) / sums(np.ones(hu.shape[1:]))


def _row_sums(plane: np.ndarray, rows: int) -> np.ndarray:
    """Of each run of so many rows. The last run may be shorter."""
    total = plane[::rows].astype(np.float32)
    for first in range(1, rows):
        part = plane[first::rows]
        total[: len(part)] += part
    return total


def _interpolation(fine: int, coarse: int, block: int) -> "scipy.sparse.csr_array":
    """(fine, coarse): linear weights."""
    places = np.clip((np.arange(fine) + 0.5) / block - 0.5, 0, coarse - 1)
    weights = np.maximum(1 - abs(places[:, None] - np.arange(coarse)), 0)
    return scipy.sparse.csr_array(weights.astype(np.float32))
