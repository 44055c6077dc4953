"""What a patch teaches: the labels at its organs' borders, and at a sample of its other voxels.

Scoring every voxel for every organ would take longer than the network itself.
"""

from dataclasses import dataclass, fields

import torch
from numpy.random import Generator

INNER_STRIDE = 13
"""One in this many of the voxels away from a border is scored. No patch's edge is a multiple."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Lesson:
    voxels: torch.Tensor
    """(voxel,) indices into the flattened patch."""
    weights: torch.Tensor
    """How many of the patch's voxels each one stands for."""
    shares: torch.Tensor
    """(voxel, organ): how much of it each organ fills."""
    known: torch.Tensor
    """(voxel, organ): 1 where the organ would have been drawn, had it been there."""

    @classmethod
    def joined(cls, lessons: list["Lesson"], patch_voxels: int) -> "Lesson":
        """For a batch of patches, flattened one after the other."""
        columns = {
            field.name: [getattr(each, field.name) for each in lessons] for field in fields(cls)
        }
        columns["voxels"] = [each.voxels + n * patch_voxels for n, each in enumerate(lessons)]
        return cls(**{name: torch.cat(parts) for name, parts in columns.items()})


def scored_voxels(labels: torch.Tensor, random: Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """The indices and weights of the voxels to score in a (z, y, x) label map."""
    border = at_borders(labels).flatten()
    chosen = border.clone()
    chosen[int(random.integers(INNER_STRIDE)) :: INNER_STRIDE] = True
    voxels = chosen.nonzero()[:, 0]
    return voxels, torch.where(border[voxels], 1.0, float(INNER_STRIDE))


def at_borders(labels: torch.Tensor) -> torch.Tensor:
    """The voxels that share a face with one of another label."""
    border = torch.zeros_like(labels, dtype=torch.bool)
    for axis in range(3):
        lines, marks = labels.movedim(axis, 0), border.movedim(axis, 0)
        differs = lines[1:] != lines[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    return border


def label_shares(labels: torch.Tensor, indices: torch.Tensor, count: int) -> torch.Tensor:
    """(point, count): each label's trilinear share at (point, 3) fractional (z, y, x) indices."""
    last = indices.new_tensor(labels.shape) - 1
    indices = indices.clamp(torch.zeros_like(last), last)
    lower = indices.floor()
    corners = _to_corners(lower.long(), torch.minimum(lower + 1, last).long())
    z, y, x = _to_corners(1 - (indices - lower), indices - lower)
    shares = indices.new_zeros(len(indices), count)
    return shares.scatter_add_(1, labels[corners].flatten(1).long(), (z * y * x).flatten(1))


def _to_corners(below: torch.Tensor, above: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Two (point, 3) tensors as a z, a y and an x that broadcast to (point, 2, 2, 2)."""
    z, y, x = torch.stack([below, above], dim=2).unbind(dim=1)
    return z[:, :, None, None], y[:, None, :, None], x[:, None, None, :]
