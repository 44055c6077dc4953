"""Losses between logits and the share of each voxel that each organ fills."""

import torch

SMOOTHING_VOXELS = 20


def loss_of(
    kind: str, logits: torch.Tensor, shares: torch.Tensor, drawn: torch.Tensor
) -> torch.Tensor:
    """(batch, 1 + organs, z, y, x) logits, (batch, organs, z, y, x) shares, (batch, organs) flags.

    An organ that was not drawn counts as background, in the answer as in the labels. So the
    network is neither praised nor blamed for finding it.
    """
    # Voxels by classes: softmax is fastest along the last axis.
    probability = logits.float().movedim(1, -1).flatten(1, -2).softmax(dim=-1)
    known = drawn[:, None].float()
    organs = probability[..., 1:] * known
    background = probability[..., :1] + (probability[..., 1:] - organs).sum(-1, keepdim=True)
    answer = torch.cat([background, organs], dim=-1).flatten(0, 1)
    labelled = shares.movedim(1, -1).flatten(1, -2) * known
    wanted = torch.cat([1 - labelled.sum(dim=-1, keepdim=True), labelled], dim=-1).flatten(0, 1)
    loss = logits.new_zeros((), dtype=torch.float32)
    if kind != "dice":
        loss = loss - (wanted * (answer + 1e-20).log()).sum(dim=1).mean()
    if kind != "cross_entropy":
        # With squares, the best answer for a partly filled voxel is its share, not 0 or 1.
        overlap = (answer * wanted).sum(dim=0)
        total = (answer**2 + wanted**2).sum(dim=0)
        dice = (2 * overlap + SMOOTHING_VOXELS) / (total + SMOOTHING_VOXELS)
        loss = loss + 1 - (dice if kind == "dice" else dice[1:]).mean()
    return loss
