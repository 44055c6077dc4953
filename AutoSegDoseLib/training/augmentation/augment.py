"""Changes of pose, shape and scanner that are drawn afresh for each sample."""

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch.nn import functional

from ...core.volume import AIR_HU

THICKEST_SLICE_MM = 5.5
HEAVY_NOISE_SHARE, OTHER_CONTRAST_SHARE = 0.12, 0.4
TURN_DEGREES = (9, 5, 6)
"""Standard deviations about x, y and z. The pelvis tilts most."""


def random_poses(random: Generator, count: int, symmetric: bool) -> torch.Tensor:
    """(count, 3, 3) matrices that take offsets in a sample to offsets in the scan."""
    turns = Rotation.from_rotvec(random.normal(0, TURN_DEGREES, (count, 3)), degrees=True)
    zoom = np.exp(random.normal(0, 0.07, (count, 1, 1)) + random.normal(0, 0.07, (count, 1, 3)))
    poses = (turns.as_matrix() + random.normal(0, 0.03, (count, 3, 3))) * zoom
    if symmetric:
        poses[random.random(count) < 0.5, :, 0] *= -1
    return torch.from_numpy(poses).float()


def random_warps(random: Generator, count: int, shape: tuple[int, ...], cells: int) -> torch.Tensor:
    """(count, z, y, x, 3) smooth displacements, with a standard deviation of 1 at their knots."""
    knots = torch.from_numpy(random.standard_normal((count, 3, cells, cells, cells), np.float32))
    warps = functional.interpolate(knots, shape, mode="trilinear", align_corners=True)
    return warps.permute(0, 2, 3, 4, 1)


def vary_intensity(hu: torch.Tensor, random: Generator, most_noise_hu: float) -> torch.Tensor:
    """Another calibration and dose for each of a batch of (batch, z, y, x) images."""
    size = (len(hu), 1, 1, 1)
    gain = hu.new_tensor(random.normal(1, 0.07, size))
    offset = hu.new_tensor(random.normal(0, 8, size))
    noise = torch.from_numpy(random.standard_normal(hu.shape, np.float32)).to(hu.device)
    noise *= hu.new_tensor(most_noise_hu * random.random(size) ** 2)
    return torch.where(hu > AIR_HU + 20, hu * gain + offset + noise, hu)


def vary_scanner(hu: torch.Tensor, spacing_mm: float, random: Generator) -> torch.Tensor:
    """One (z, y, x) image as another scanner would give it: slices, kernel, contrast and noise."""
    if random.random() < OTHER_CONTRAST_SHARE:
        hu = _with_other_contrast(hu, random)
    generator = torch.Generator(hu.device).manual_seed(int(random.integers(2**31)))
    noise = torch.randn(hu.shape, generator=generator, device=hu.device)
    for axis in (1, 2):
        noise = _blurred(noise, axis, random.uniform(0, 0.3))
    heavy = random.random() < HEAVY_NOISE_SHARE
    hu = hu + (random.uniform(30, 130) if heavy else 32 * random.random() ** 2) * noise
    slice_mm = random.uniform(min(spacing_mm, THICKEST_SLICE_MM), THICKEST_SLICE_MM)
    if random.random() < 0.35 and slice_mm > spacing_mm:
        count = max(round(len(hu) * spacing_mm / slice_mm), 1)
        slices = functional.interpolate(
            _blurred(hu, 0, 0.2)[None, None], (count, *hu.shape[1:]), mode="trilinear"
        )
        hu = functional.interpolate(slices, hu.shape, mode="trilinear")[0, 0]
    in_plane = random.uniform(-0.3, 0.15)
    for axis, weight in enumerate((random.uniform(-0.3, 0.1), in_plane, in_plane)):
        hu = _blurred(hu, axis, weight)
    # A smooth offset stands for beam hardening and for uneven enhancement.
    knots = hu.new_tensor(
        random.normal(random.normal(0, 8), random.uniform(0, 12), (1, 1, 5, 5, 5))
    )
    offset = functional.interpolate(knots, hu.shape, mode="trilinear")[0, 0]
    return hu + (hu > AIR_HU + 100) * (hu * random.normal(0, 0.08) + offset)


def _with_other_contrast(hu: torch.Tensor, random: Generator) -> torch.Tensor:
    """Another tube voltage or phase: what is denser than muscle, and fat, change on their own."""
    dense = (hu - random.uniform(20, 60)).clamp(0, random.uniform(60, 400))
    fatty = (hu + 20).clamp(-90, 0) * (hu > -300)
    return hu + random.uniform(-0.55, 0.7) * dense + random.uniform(-0.3, 0.25) * fatty


def _blurred(values: torch.Tensor, axis: int, weight: float) -> torch.Tensor:
    """A negative weight sharpens."""
    lines = values.movedim(axis, 0).clone()
    lines[1:-1] += weight * (lines[:-2] - 2 * lines[1:-1] + lines[2:])
    return lines.movedim(0, axis)
