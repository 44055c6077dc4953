"""An nnU-Net, built from its plan."""

import copy
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from ...core.grid import Box, Grid
from ...core.packages import explain_missing_packages
from ...core.volume import Volume
from ...tensors.device import cpu_has_bfloat16
from ..description import ImportedDesign
from .imported_voxels import NetworkVoxels
from .tiles import blend_tiles


class InstanceNorm3d(nn.InstanceNorm3d):
    """In place, on one image whose channels are last in memory. torch's own would reorder it."""

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        _, channels, _, _, columns = image.shape
        voxels = image.movedim(1, -1)
        if self.track_running_stats or len(image) > 1 or not voxels.is_contiguous():
            return super().forward(image)
        # Whole rows fill the processor's vectors, which a few channels do not.
        rows = voxels.view(-1, columns * channels)

        def by_channel(sums: torch.Tensor) -> torch.Tensor:
            return sums.float().view(columns, channels).mean(dim=0) / len(rows)

        def by_row(values: torch.Tensor) -> torch.Tensor:
            return values.to(rows.dtype).repeat(columns)

        rows.sub_(by_row(by_channel(rows.sum(dim=0))))
        scale = (by_channel(rows.square().sum(dim=0)) + self.eps).rsqrt()
        if self.affine:
            rows.mul_(by_row(scale * self.weight)).add_(by_row(self.bias))
        else:
            rows.mul_(by_row(scale))
        return image


ARCHITECTURES = ("PlainConvUNet", "ResidualEncoderUNet")
LAYERS = {
    each.__name__: each
    for each in (nn.Conv3d, InstanceNorm3d, nn.BatchNorm3d, nn.LeakyReLU, nn.ReLU, nn.Dropout3d)
}
"""A plan names its layers. They are looked up here, and never imported by that name."""
MAX_BLOCKS = 200
LEAD_PER_SCORE = 100.0
FEWEST_PASSES = 4
"""With fewer, a trial of bfloat16 costs more than it saves."""
MOST_CHANGED = 0.01
"""The voxels whose label bfloat16 may change, as a share of the labelled ones."""


class ImportedNetwork(nn.Module):
    def __init__(self, design: ImportedDesign) -> None:
        super().__init__()
        with explain_missing_packages():
            from dynamic_network_architectures.architectures import unet
        if design.architecture not in ARCHITECTURES:
            raise ValueError(f"its network is {design.architecture}, not a U-Net of nnU-Net's own")
        arguments: dict[str, Any] = {
            key: LAYERS[value.rpartition(".")[2]] if isinstance(value, str) else value
            for key, value in design.arguments.items()
        }
        counts = (np.max(value) for key, value in arguments.items() if key.startswith("n_"))
        if arguments["n_stages"] * max(counts) > MAX_BLOCKS:
            raise ValueError("its network is absurdly deep")
        self.design = design
        self.folds = nn.ModuleList(
            getattr(unet, design.architecture)(
                input_channels=1, num_classes=design.outputs, deep_supervision=False, **arguments
            )
            for _ in range(design.folds)
        )
        for fold in self.folds:
            _drop_aliases(fold)

    def logits(self, tile: torch.Tensor) -> torch.Tensor:
        """(label, z, y, x): the mean of all folds and mirror images."""
        image = self._as_input(tile)
        passes = list(itertools.product(self.folds, self._flips))
        answers = (fold(image.flip(a)).flip(a) if a else fold(image) for fold, a in passes)
        if len(passes) == 1:
            return next(answers)[0]
        total = next(answers).float()
        for answer in answers:
            total += answer
        return total[0].div_(len(passes))

    def at_best_speed(self, sample: torch.Tensor, tiles: int) -> "ImportedNetwork":
        """A copy in bfloat16, if the CPU has that and it labels the `sample` tile alike."""
        passes = tiles * len(self.folds) * len(self._flips)
        if passes < FEWEST_PASSES or sample.device.type != "cpu" or not cpu_has_bfloat16():
            return self
        quick = copy.deepcopy(self).bfloat16()
        exact, rough = (
            each.folds[0](each._as_input(sample))[0].movedim(0, -1).argmax(dim=-1)
            for each in (self, quick)
        )
        changed = (exact != rough).count_nonzero()
        return quick if changed < MOST_CHANGED * exact.count_nonzero() else self

    @property
    def _flips(self) -> list[tuple[int, ...]]:
        axes = [2 + axis for axis in self.design.mirror_axes]
        return [each for n in range(len(axes) + 1) for each in itertools.combinations(axes, n)]

    def _as_input(self, tile: torch.Tensor) -> torch.Tensor:
        image = tile[None, None].to(next(self.parameters()).dtype)
        return image.contiguous(memory_format=torch.channels_last_3d)

    def forward(self, tile: torch.Tensor) -> torch.Tensor:
        """(1 + organs, z, y, x): the highest logit of all other labels, then of each organ's."""
        logits = self.logits(tile)
        own = list(itertools.chain(*self.design.labels))
        others = [label for label in range(self.design.outputs) if label not in own]
        return torch.stack([logits[labels].amax(dim=0) for labels in (others, *self.design.labels)])

    def scores(
        self, ct: Volume, roi: Box, device: torch.device, after_tile: Callable[[float], None]
    ) -> tuple[torch.Tensor, Grid]:
        """(organ, z, y, x) on a block of the CT's voxels: above a half where the organ wins.

        For the few organs of format 2. `label_map` serves any number.
        """
        voxels = NetworkVoxels(ct, self.design, roi, device)
        logits = blend_tiles(
            self,
            voxels.planes(),
            tile=self.design.tile_voxels,
            starts=[axis.tile_starts for axis in voxels.axes],
            after_tile=after_tile,
        )
        to_ct = [axis.to_ct for axis in voxels.axes]
        return _leads([_resized(each, to_ct) for each in logits]), voxels.grid


def _leads(logits: list[torch.Tensor]) -> torch.Tensor:
    """Each organ's score, from its lead over the best of the rest. In place: these are large."""
    first, second = logits[0], torch.full_like(logits[0], -torch.inf)
    scores = first.new_empty(len(logits) - 1, *first.shape)
    for each, scratch in zip(logits[1:], scores, strict=True):
        torch.maximum(second, torch.minimum(first, each, out=scratch), out=second)
        torch.maximum(first, each, out=first)
    for each, score in zip(logits[1:], scores, strict=True):
        torch.sub(each, torch.where(each == first, second, first, out=score), out=score)
    return scores.div_(LEAD_PER_SCORE).add_(0.5).clamp_(0, 1)


def _drop_aliases(network: nn.Module) -> None:
    """These networks list most layers under several names, which would be stored several times."""
    for block in [each for each in network.modules() if hasattr(each, "all_modules")]:
        for alias in dict(block.named_children()).keys() - {"all_modules"}:
            delattr(block, alias)
    del network.get_submodule("decoder").encoder


def _resized(values: torch.Tensor, matrices: list[np.ndarray]) -> torch.Tensor:
    for matrix in matrices:
        values = torch.tensordot(values, values.new_tensor(matrix), dims=([0], [1]))
    return values
