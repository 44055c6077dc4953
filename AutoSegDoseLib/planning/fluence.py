"""From leaf positions to the blurred fluence maps that the dose is read from."""

import numpy as np
import torch

from .kernel import blur, commission, open_fluence
from .machine import PIXELS_PER_LEAF, Machine

MOMENTS = 4
"""The leaves' travel between two control points is sampled this often."""


class FluenceMaps:
    def __init__(
        self,
        machine: Machine,
        jaws_mm: tuple[float, float],
        leaf_reach_mm: float,
        map_reach_mm: float,
        device: torch.device,
    ) -> None:
        """Leaves stay within `leaf_reach_mm` of the axis. The maps end at `map_reach_mm`."""

        def tensor(values: np.ndarray) -> torch.Tensor:
            return torch.tensor(values, dtype=torch.float32, device=device)

        kernel = commission(machine)
        edges = machine.leaf_edges_mm
        self._machine = machine
        (between,) = np.nonzero((edges[1:] > jaws_mm[0]) & (edges[:-1] < jaws_mm[1]))
        self.pairs = slice(between[0], between[-1] + 1)
        y_edges = np.linspace(
            edges[between[0]], edges[between[-1] + 1], PIXELS_PER_LEAF * len(between) + 1
        )
        x_edges, centres = (
            _steps(reach, machine.pixel_mm) for reach in (leaf_reach_mm, map_reach_mm)
        )
        self.reach_mm, self.size = float(centres[-1]), len(centres)
        self._x_starts = tensor(x_edges[:-1])
        self._open = tensor(open_fluence(machine, x_edges, y_edges))
        self._along = tensor(blur(kernel.sigmas_mm, centres, x_edges)).mT
        self._across = tensor(blur(kernel.sigmas_mm, centres, y_edges.clip(*jaws_mm)))
        self._mixes = tensor(kernel.mixes)
        self._moments = tensor((np.arange(MOMENTS) + 0.5) / MOMENTS)[:, None, None, None]

    def __call__(self, leaves_mm: torch.Tensor, monitor_units: torch.Tensor) -> torch.Tensor:
        """(control point, bank, pair within the jaws), (sector) to (sector, component, y, x)."""
        passing = torch.lerp(leaves_mm[:-1], leaves_mm[1:], self._moments)
        before = (
            ((passing[..., None] - self._x_starts) / self._machine.pixel_mm).clamp(0, 1).mean(dim=0)
        )
        leak = self._machine.leaf_transmission
        opening = (leak + (1 - leak) * (before[:, 1] - before[:, 0])) * monitor_units[:, None, None]
        fluence = opening.repeat_interleave(PIXELS_PER_LEAF, dim=1) * self._open
        sideways = torch.einsum("syx,kxu->ksyu", fluence, self._along)
        return torch.einsum(
            "ck,ksvu->scvu", self._mixes, torch.einsum("kvy,ksyu->ksvu", self._across, sideways)
        )


def _steps(reach_mm: float, pixel_mm: float) -> np.ndarray:
    count = np.ceil(reach_mm / pixel_mm)
    return np.arange(-count, count + 1) * pixel_mm
