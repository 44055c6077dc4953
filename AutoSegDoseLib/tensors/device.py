"""Choosing where the networks run."""

import re
from typing import TypeVar

import torch

from ..core.errors import InputError

CPU = torch.device("cpu")
Network = TypeVar("Network", bound=torch.nn.Module)


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is the first CUDA GPU if there is one, else the CPU."""
    name = name.strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d{1,2})?", name):
        raise InputError(f"'{name}' is not a device. Use auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no GPU '{name}' on this machine. Use the device cpu.")
    return device


def cpu_has_bfloat16() -> bool:
    """Elsewhere it is imitated, and slower. An old torch cannot tell."""
    ask = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(ask and ask()) and torch.backends.mkldnn.is_available()


def on_device(network: Network, device: torch.device) -> Network:
    return network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
