"""DI2IN on an ROI, and its probabilities back on the CT's grid."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage

from ..core.grid import Box, Grid
from ..core.volume import Volume, occupied_window
from .description import Region
from .di2in import DI2IN
from .resample import interpolate, resample_ct
from .roi import grown_roi

MAX_GROWTHS = 5


@dataclass(frozen=True, eq=False)
class Segment:
    mask: Volume
    """On a block of the CT's grid."""
    dropped_cc: float
    """What the network drew apart from the largest piece."""
    cut_by_roi: bool


@torch.inference_mode()
def segment(
    ct: Volume, region: Region, network: DI2IN, roi: Box, device: torch.device
) -> tuple[dict[str, Segment], Box]:
    """Each organ of the region, and the ROI after any growth."""
    scan = ct.grid.bounds
    for growths in range(MAX_GROWTHS + 1):
        grid = Grid.covering(roi, region.network.spacing_mm)
        probabilities = _probabilities(
            network, resample_ct(ct, grid, device), region.network.symmetric
        )
        drawn = (probabilities > 0.5).cpu().numpy()
        pieces = [_largest_piece(mask) for mask in drawn]
        grown = grown_roi(roi, np.any(pieces, axis=0), scan)
        if grown is None or growths == MAX_GROWTHS:
            break
        roi = grown
    segments = {
        organ.name: Segment(
            _on_ct_grid(probability, Volume(piece, grid), ct.grid),
            dropped_cc=float(mask.sum() - piece.sum()) * grid.voxel_cc,
            cut_by_roi=grown_roi(roi, piece, scan) is not None,
        )
        for organ, probability, mask, piece in zip(
            region.organs, probabilities, drawn, pieces, strict=True
        )
    }
    return segments, roi


def _probabilities(network: DI2IN, hu: torch.Tensor, symmetric: bool) -> torch.Tensor:
    """(organ, z, y, x). A symmetric region is averaged with its mirror image."""
    probabilities: torch.Tensor = network(hu[None])[0].softmax(dim=0)[1:]
    if symmetric:
        return (probabilities + _probabilities(network, hu.flip(-1), symmetric=False).flip(-1)) / 2
    return probabilities


def _largest_piece(mask: np.ndarray) -> np.ndarray:
    pieces, count = ndimage.label(mask, np.ones((3, 3, 3)))
    return np.asarray(pieces == 1 + np.bincount(pieces[mask])[1:].argmax()) if count else mask


def _on_ct_grid(probability: torch.Tensor, piece: Volume, ct_grid: Grid) -> Volume:
    """Where the interpolated probability exceeds a half. So no voxel can be in two organs."""
    near = ndimage.maximum_filter(piece.voxels, 3)
    if not near.any():
        return Volume(np.zeros((0, 0, 0), bool), ct_grid.crop((slice(0, 0),) * 3))
    block = ct_grid.crop(ct_grid.window(piece.grid.crop(occupied_window(near)).corners_mm))
    kept = probability * torch.from_numpy(near).to(probability.device)
    inside = interpolate(kept, piece.grid, block, fill=0) > 0.5
    return Volume(inside.cpu().numpy(), block).trimmed()
