"""Layers that the networks and the agents share."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

EPSILON = 1e-5
"""Added to a variance before that divides."""


class Windows(nn.Module):
    """Turns (batch, z, y, x) HU into one channel for each window, from -1 to 1."""

    def __init__(self, windows_hu: list[list[float]]) -> None:
        super().__init__()
        if not all(low < high for low, high in windows_hu):
            raise ValueError("a window must run from a lower to a higher HU")
        self.windows_hu = windows_hu

    def forward(self, hu: torch.Tensor) -> torch.Tensor:
        channels = [(hu - (low + high) / 2) * (2 / (high - low)) for low, high in self.windows_hu]
        # Channels stay last in memory: narrow 3D convolutions are several times as fast so.
        return torch.stack(channels, dim=-1).clamp_(-1, 1).permute(0, 4, 1, 2, 3)


def convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    return NormalisedConvolution(
        nn.Conv3d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False),
        nn.BatchNorm3d(outputs, EPSILON, momentum=0.03),
        ReLU(inplace=True),
    )


class NormalisedConvolution(nn.Sequential):
    """Once trained, the normalisation is a factor and a shift, which the convolution can apply."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        layer, norm, relu = self
        if self.training or not isinstance(layer, OneDnnConv3d):
            return relu(norm(layer(input)))
        learned = norm.state_dict()
        factor = learned["weight"] * torch.rsqrt(learned["running_var"] + EPSILON)
        weight = layer.weight * factor[:, None, None, None, None]
        bias = learned["bias"] - learned["running_mean"] * factor
        return relu(torch.mkldnn_convolution(input, weight, bias, *layer.geometry))


class ReLU(nn.ReLU):
    """On a CPU in bfloat16, torch finds a clamp's gradient many times as fast as its own ReLU's."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if input.requires_grad:
            return functional.hardtanh(input, 0, torch.inf)
        return super().forward(input)


def upsampled(features: torch.Tensor, shape: torch.Size) -> torch.Tensor:
    """Trilinear. Its gradient is slow to find from a slice of channels, so that is copied first."""
    fine: torch.Tensor = functional.interpolate(features, shape, mode="trilinear")
    if fine.requires_grad:
        fine.register_hook(_with_channels_last)
    return fine


def _with_channels_last(gradient: torch.Tensor) -> torch.Tensor:
    return gradient.contiguous(memory_format=torch.channels_last_3d)


class OneDnnConv3d(nn.Module):
    """Runs a convolution's weights, under their own names, with oneDNN.

    For one small image torch picks a plain kernel, which takes twice as long.
    """

    def __init__(self, layer: nn.Conv3d) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.geometry: Any = layer.padding, layer.stride, layer.dilation, layer.groups

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return torch.mkldnn_convolution(image, self.weight, self.bias, *self.geometry)


def use_onednn(network: nn.Module) -> None:
    """Replace each convolution inside a network that is on the CPU."""
    if not torch.backends.mkldnn.is_available():
        return
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Conv3d:
                setattr(parent, name, OneDnnConv3d(layer))
