"""The pencil kernel: Gaussians whose weights change with depth, fitted to the measured beam."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import optimize, special
from scipy.interpolate import PchipInterpolator

from .machine import Machine

SCATTER_SIGMAS_MM = (5.0, 11.0, 25.0, 55.0, 120.0)
FWHM_PER_SIGMA = 2.355
REFERENCE_FIELD_MM = REFERENCE_DEPTH_MM = 100.0
DEEPEST_MM, EXTRAPOLATED_FROM_MM, BUILD_UP_MM = 700, 80, 20
STIFFNESS = 0.03
"""Keeps the weights from following the noise of the measurements."""
COMPONENTS = 3


@dataclass(frozen=True, eq=False)
class Kernel:
    """At depth d, Gaussian k weighs `by_depth[d] @ mixes[:, k]`. So few fluence maps are needed."""

    sigmas_mm: np.ndarray
    mixes: np.ndarray
    by_depth: np.ndarray
    """Gy for each MU, at every whole millimetre."""


def blur(sigmas_mm: np.ndarray, centres_mm: np.ndarray, edges_mm: np.ndarray) -> np.ndarray:
    """(Gaussian, centre, pixel): how much of each pixel reaches each centre, along one axis."""
    return np.diff(special.ndtr((edges_mm - centres_mm[:, None]) / sigmas_mm[:, None, None]))


def open_fluence(machine: Machine, x_edges_mm: np.ndarray, y_edges_mm: np.ndarray) -> np.ndarray:
    x, y = ((each[1:] + each[:-1]) / 2 for each in (x_edges_mm, y_edges_mm))
    return np.interp(np.hypot(x, y[:, None]), machine.fluence_radii_mm, machine.fluence)


@cache
def commission(machine: Machine) -> Kernel:
    sigmas = np.array([machine.penumbra_fwhm_mm / FWHM_PER_SIGMA, *SCATTER_SIGMAS_MM])
    fields = np.array(machine.tpr_fields_mm)
    depths, *ratios = np.transpose(machine.tpr)
    output = PchipInterpolator(np.log(machine.output_fields_mm), machine.output_factors)(
        np.log(fields)
    )
    at_reference = np.array([np.interp(REFERENCE_DEPTH_MM, depths, each) for each in ratios])
    doses = np.transpose(ratios) * output / at_reference
    on_axis = np.array([_on_axis(machine, sigmas, size) for size in fields])
    weights = _extended(depths, _fitted(on_axis, doses, depths))
    # The few components are to be right in relative terms, and most of all past the build-up.
    scale = np.where(np.arange(len(weights)) < BUILD_UP_MM, 0.3, 1) / weights.sum(axis=1)
    mixes = np.linalg.svd((weights * scale[:, None])[: int(depths[-1])], full_matrices=False)[2][
        :COMPONENTS
    ]
    by_depth = np.linalg.lstsq(on_axis @ mixes.T, on_axis @ weights.T, rcond=None)[0].T
    reference = (
        by_depth[int(REFERENCE_DEPTH_MM)] @ mixes @ _on_axis(machine, sigmas, REFERENCE_FIELD_MM)
    )
    return Kernel(sigmas, mixes, by_depth * machine.gy_per_mu / reference)


def _on_axis(machine: Machine, sigmas_mm: np.ndarray, field_mm: float) -> np.ndarray:
    edges = np.linspace(-field_mm / 2, field_mm / 2, 81)
    reach = blur(sigmas_mm, np.zeros(1), edges)[:, 0]
    return np.einsum("ky,yx,kx->k", reach, open_fluence(machine, edges, edges), reach)


def _fitted(on_axis: np.ndarray, doses: np.ndarray, depths_mm: np.ndarray) -> np.ndarray:
    """(depth, Gaussian): no weight is negative, and their shares change smoothly with depth."""
    count, scale = on_axis.shape[1], doses.mean(axis=1, keepdims=True)
    steady = STIFFNESS * np.diff(np.eye(len(doses)), axis=0) * (depths_mm[1:, None] > BUILD_UP_MM)
    system = np.vstack([np.kron(np.eye(len(doses)), on_axis), np.kron(10 * steady, np.eye(count))])
    wanted = np.concatenate([(doses / scale).ravel(), np.zeros(len(steady) * count)])
    return optimize.nnls(system, wanted, maxiter=10**5)[0].reshape(-1, count) * scale


def _extended(depths_mm: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """At each millimetre. Past the deepest measurement, the dose keeps falling at its last rate."""
    every_mm = np.arange(DEEPEST_MM + 1)
    last = depths_mm >= depths_mm[-1] - EXTRAPOLATED_FROM_MM
    rate = np.polyfit(depths_mm[last], np.log(weights[last].sum(axis=1)), 1)[0]
    measured = np.transpose([np.interp(every_mm, depths_mm, each) for each in weights.T])
    return measured * np.exp(rate * np.maximum(every_mm - depths_mm[-1], 0))[:, None]
