import math

import pytest
import torch

from AutoSegDoseLib.training.losses import loss_of


def loss(kind):
    """The organ fills 200 of 1000 voxels, and the network gives it a quarter everywhere."""
    shares = torch.zeros(1, 1, 10, 10, 10)
    shares[0, 0, :2] = 1
    logits = torch.tensor([0.75, 0.25]).log().reshape(1, 2, 1, 1, 1).expand(1, 2, 10, 10, 10)
    return loss_of(kind, logits, shares, torch.tensor([[True]])).item()


def test_cross_entropy_is_the_mean_surprise_at_each_voxel_s_label():
    assert loss("cross_entropy") == pytest.approx(-0.2 * math.log(0.25) - 0.8 * math.log(0.75))


def test_the_dice_loss_counts_the_organ_and_the_background_alike():
    organ = (2 * 200 * 0.25 + 20) / (1000 * 0.25**2 + 200 + 20)
    background = (2 * 800 * 0.75 + 20) / (1000 * 0.75**2 + 800 + 20)
    assert loss("dice") == pytest.approx(1 - (organ + background) / 2)
