"""Disease and contrast drawn onto a real thorax."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ...core.volume import AIR_HU
from ..data.cases import Case
from .painting import axes_mm, depth_mm, ellipsoid, grown, paint, smooth_noise

LUNGS = ("Lung_L", "Lung_R")
GAS_BELOW_SHARES = {"Lung_L": 0.4, "Lung_R": 0.08}
ENHANCED_HU = {"Liver": (15, 160), "Spleen": (35, 180), "Kidney_L Kidney_R": (25, 240)}
DARKEST_LUNG_HU = -945
"""Emphysema. Only free air is darker."""


def repaint_thorax(whole: Case, random: Generator) -> None:
    shown = whole.shown_organs
    if "Heart" in shown:
        _change_contrast(whole.around(["Heart"], 20), random)
    for names, range_hu in ENHANCED_HU.items():
        if (organs := sorted(shown & {*names.split()})) and random.random() < 0.5:
            _enhance(whole.around(organs, 5), organs, range_hu, random)
    for lung in sorted(shown & {*LUNGS}):
        case = whole.around([lung], (25, 10, 50))
        _change_aeration(case, lung, random)
        if random.random() < GAS_BELOW_SHARES[lung]:
            _add_gas_below(case, lung, random)
        if random.random() < 0.25:
            _add_opacity(case, lung, random)
        if random.random() < 0.3:
            _fill(case, lung, _tumour(case, lung, random), random.uniform(10, 60), random)
        if random.random() < 0.12:
            _fill(case, lung, _effusion(case, lung, random), random.uniform(0, 25), random)
        if random.random() < 0.12:
            _add_pleural_air(case, lung, random)


def _enhance(case: Case, organs: list[str], range_hu: tuple[int, int], random: Generator) -> None:
    """Another phase of contrast, or none. Low values are the most likely."""
    mask = case.mask(*organs)
    lowest, highest = range_hu
    wanted_hu = lowest + (highest - lowest) * random.random() ** 2
    now_hu = np.median(case.hu[mask])
    fleshy = grown(mask, 1) & (case.hu > 0)
    case.hu[fleshy] *= np.clip(wanted_hu / max(now_hu, 1), 0.15, 3) ** mask[fleshy].mean()


def _change_contrast(case: Case, random: Generator) -> None:
    """Wash the contrast out of the blood, or put some in."""
    heart = case.mask("Heart")
    if np.percentile(case.hu[heart], 75) > 90:
        near = ndimage.gaussian_filter(heart.astype(np.float32), 5) > 0.1
        case.hu[near] -= min(random.uniform(0, 1.3), 1) * np.maximum(case.hu[near] - 50, 0)
    elif random.random() < 0.2:
        blood = ndimage.binary_erosion(heart & (case.hu > 0), iterations=3)
        paint(
            case.hu, blood & (smooth_noise(random, case.grid, 35) > -0.6), random.uniform(100, 350)
        )


def _change_aeration(case: Case, lung: str, random: Generator) -> None:
    """From emphysema to a breath out."""
    mask = case.mask(lung)
    change = random.uniform(-0.08, 0.2) + 0.05 * smooth_noise(random, case.grid, 40)[mask]
    change = np.maximum(change, 1 - DARKEST_LUNG_HU / min(np.median(case.hu[mask]), -1))
    case.hu[mask] -= change * np.minimum(case.hu[mask], 0)


def _add_opacity(case: Case, lung: str, random: Generator) -> None:
    """Mottled lung that still holds some air, as in pneumonia or fibrosis. It remains lung."""
    place = _tumour(case, lung, random) if random.random() < 0.5 else _effusion(case, lung, random)
    blotches = smooth_noise(random, case.grid, random.uniform(5, 12))
    density = np.clip(random.uniform(0.25, 0.75) + 0.35 * blotches, 0, 1)
    paint(case.hu, place & case.mask(lung), case.hu + density * np.maximum(30 - case.hu, 0))


def _add_gas_below(case: Case, lung: str, random: Generator) -> None:
    """A stomach or a colon full of gas, with a thin wall, right under the diaphragm."""
    mask, z = case.mask(lung), axes_mm(case.grid)[2]
    points = case.points_mm(lung)
    base_mm = points[points[:, 2] < np.percentile(points[:, 2], 25)].mean(axis=0)
    radii_mm = random.uniform(16, 45) * random.uniform(0.7, 1.3, 3)
    centre_mm = base_mm + random.uniform((-30, -55, -40), (30, 5, -10))
    reach = ellipsoid(case.grid, centre_mm, radii_mm) + 0.1 * smooth_noise(random, case.grid, 20)
    has_lung_above = np.maximum.accumulate(mask[::-1], axis=0)[::-1]
    free = (case.labels == 0) | case.mask("Stomach", "Spleen", "Liver", "Bag_Bowel")
    below = has_lung_above & ~np.maximum.accumulate(mask, axis=0) & (z < base_mm[2] + 35)
    bowel = (reach < 1) & below & free & (case.hu > -300) & (case.hu < 200)
    paint(case.hu, bowel, random.uniform(10, 50))
    gas = depth_mm(bowel, case.grid) > random.uniform(2, 5)
    paint(case.hu, gas, AIR_HU + random.uniform(0, 120) * random.random())
    case.labels[bowel & case.mask("Spleen", "Liver")] = 0


def _add_pleural_air(case: Case, lung: str, random: Generator) -> None:
    """A pneumothorax: the lung falls back towards its hilum, and grows denser."""
    mask, points = case.mask(lung), case.points_mm(lung)
    inward = -1 if lung.endswith("_L") else 1
    reach_mm = np.maximum(np.ptp(points, axis=0), 1)
    towards = random.uniform((0, 0, -0.3), (0.4, 0.6, 0.1)) * (inward, 1, 1)
    from_hilum = ellipsoid(case.grid, points.mean(axis=0) + towards * reach_mm, reach_mm)
    from_hilum += 0.015 * smooth_noise(random, case.grid, 50)
    kept_share = random.uniform(0.12, 0.9)
    beyond = from_hilum > np.quantile(from_hilum[mask], kept_share)
    air = beyond & (mask | (grown(mask, 1) & (case.hu < -400) & (case.labels == 0)))
    collapsed = mask & ~air
    density = (case.hu[collapsed] - AIR_HU) / kept_share ** random.uniform(0, 0.8)
    case.hu[collapsed] = np.minimum(density + AIR_HU, np.maximum(case.hu[collapsed], -250))
    paint(case.hu, air, AIR_HU + random.uniform(0, 15))
    case.labels[air] = 0


def _tumour(case: Case, lung: str, random: Generator) -> np.ndarray:
    radii_mm = random.uniform(12, 50) * random.uniform(0.75, 1.25, 3)
    reach = ellipsoid(case.grid, random.choice(case.points_mm(lung)), radii_mm)
    return reach + 0.13 * smooth_noise(random, case.grid, 18) < 1


def _effusion(case: Case, lung: str, random: Generator) -> np.ndarray:
    level_mm = case.points_mm(lung)[:, 1].max() - random.uniform(15, 65)
    return axes_mm(case.grid)[1] + 5 * smooth_noise(random, case.grid, 60) > level_mm


def _fill(case: Case, lung: str, where: np.ndarray, value_hu: float, random: Generator) -> None:
    """Make part of a lung solid. It is then no longer lung."""
    mask = case.mask(lung)
    solid = where & grown(mask, 2) & (mask | (case.hu < -150))
    if (solid & mask).sum() < 0.4 * mask.sum():
        paint(case.hu, solid, value_hu + 10 * smooth_noise(random, case.grid, 4))
        case.labels[solid & mask] = 0
