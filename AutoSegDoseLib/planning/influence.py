"""The engine's dose at a few thousand voxels, as one sparse matrix on the fluence maps."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy import sparse

from .engine import Engine
from .fluence import FluenceMaps


class Influence:
    def __init__(self, engine: Engine, maps: FluenceMaps, voxels: np.ndarray) -> None:
        chosen, size = torch.from_numpy(voxels).to(engine.device), maps.size
        corners = torch.tensor([0, 1, size, size + 1], device=engine.device)
        columns, values = [], []
        for sector in range(engine.sectors):
            view = engine.view(sector, chosen)
            places = (view.field_mm / maps.reach_mm + 1) * (size - 1) / 2
            on_map = ((places >= 0) & (places < size - 1)).all(dim=1)
            first = places.floor().clamp(0, size - 2)
            x, y = (places - first).T
            shares = (
                torch.stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y], dim=1)
                * on_map[:, None]
            )
            layers = sector * view.gy_per_mu.shape[1] + torch.arange(
                view.gy_per_mu.shape[1], device=engine.device
            )
            pixels = (first[:, 1] * size + first[:, 0]).long()[:, None] + corners
            columns.append((layers[:, None] * size**2 + pixels[:, None]).flatten(1).int().cpu())
            values.append((view.gy_per_mu[..., None] * shares[:, None]).flatten(1).cpu())
        indices = torch.cat(columns, dim=1).numpy()
        rows = np.arange(len(indices) + 1, dtype=np.int32) * indices.shape[1]
        shape = len(indices), int(layers[-1] + 1) * size**2
        matrix = sparse.csr_matrix(
            (torch.cat(values, dim=1).numpy().ravel(), indices.ravel(), rows), shape
        )
        matrix.eliminate_zeros()
        self._matrices = [_as_torch(each, engine.device) for each in (matrix, matrix.T.tocsr())]

    def __call__(self, maps: torch.Tensor) -> torch.Tensor:
        return _Product.apply(maps.ravel(), *self._matrices)  # type: ignore[no-untyped-call]


class _Product(torch.autograd.Function):
    """torch would transpose the matrix anew for each gradient."""

    @staticmethod
    def forward(
        context: Any, vector: torch.Tensor, matrix: torch.Tensor, transposed: torch.Tensor
    ) -> torch.Tensor:
        context.transposed = transposed
        return _times(matrix, vector)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return _times(context.transposed, gradients[0]), None, None


def _times(matrix: torch.Tensor, vector: torch.Tensor) -> torch.Tensor:
    if not vector.is_cuda:
        return matrix @ vector
    # cuSPARSE adds in an order that varies, and the optimiser would magnify the last digit.
    terms = matrix.values() * vector.index_select(0, matrix.col_indices())
    return torch.segment_reduce(terms, "sum", offsets=matrix.crow_indices(), initial=0, unsafe=True)


def _as_torch(matrix: Any, device: torch.device) -> torch.Tensor:
    parts = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that CSR is in beta
        return torch.sparse_csr_tensor(next(parts), next(parts), next(parts), matrix.shape).to(
            device
        )
