"""The deep image-to-image network."""

from itertools import pairwise

import torch
from torch import nn

from ..description import NetworkDesign
from .layers import Windows, convolution, upsampled


class DI2IN(nn.Module):
    """Stride-2 convolutions down, trilinear upsampling up, features concatenated at each level."""

    def __init__(self, design: NetworkDesign) -> None:
        super().__init__()
        levels = list(pairwise(design.channels))
        organ_count = len(design.outputs)
        self.entry = nn.Sequential(
            Windows(design.windows_hu), convolution(len(design.windows_hu), design.channels[0])
        )
        self.down = nn.ModuleList(
            nn.Sequential(convolution(fine, coarse, stride=2), convolution(coarse, coarse))
            for fine, coarse in levels
        )
        # Narrowing before the upsampling does the same work on an eighth of the voxels.
        self.narrow = nn.ModuleList(convolution(coarse, fine) for fine, coarse in levels[::-1])
        self.merge = nn.ModuleList(convolution(2 * fine, fine) for fine, _ in levels[::-1])
        self.exit = nn.Conv3d(design.channels[0], 1 if organ_count == 1 else 1 + organ_count, 1)
        # Most voxels are background; starting so spares the first few hundred steps.
        nn.init.constant_(self.exit.get_parameter("bias")[-organ_count:], -3)

    def forward(self, hu: torch.Tensor) -> torch.Tensor:
        """(batch, z, y, x) HU to (batch, 1 + organs, z, y, x) logits, background first."""
        return self.logits(self.features(hu))

    def features(self, hu: torch.Tensor) -> torch.Tensor:
        features = self.entry(hu)
        skipped = []
        for down in self.down:
            skipped.append(features)
            features = down(features)
        for narrow, merge in zip(self.narrow, self.merge, strict=True):
            fine = skipped.pop()
            features = upsampled(narrow(features), fine.shape[2:])
            features = merge(torch.cat([features, fine], dim=1))
        return features

    def logits(self, features: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.exit(features)
        if logits.shape[1] == 1:
            # A softmax against zero is the single output's sigmoid.
            return torch.cat([torch.zeros_like(logits), logits], dim=1)
        return logits
