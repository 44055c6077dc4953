"""New pelvic contents on a real scan: the bones and muscles stay, the organs are drawn afresh."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ..core.grid import Grid
from ..core.volume import AIR_HU
from .cases import Case
from .painting import (
    BONE_HU,
    FAT_HU,
    axes_mm,
    depth_mm,
    ellipsoid,
    paint,
    smooth_noise,
    tube,
    wandering_path,
)

SURROUNDINGS_MM = (35, 25, 55)


def repaint_pelvis(whole: Case, random: Generator) -> None:
    if not {"Bladder", "Rectum"} <= whole.shown_organs:
        return
    box = whole.box(["Bladder", "Rectum"]).grown(SURROUNDINGS_MM)
    case = whole.crop(whole.grid.window(box.corners_mm))
    room = _room(case)
    grain = random.uniform(3, 14) * smooth_noise(random, case.grid, 3)
    if random.random() < 0.7:
        _redraw_rectum(case, room, grain, random)
    if random.random() < 0.65:
        _redraw_bladder(case, room, grain, random)
    else:
        _refill_bladder(case, random)
    if "Prostate" in case.shown_organs:
        _retouch_prostate(case, grain, random)
    if random.random() < 0.7:
        _add_bowel(case, room, grain, random)


def _room(case: Case) -> np.ndarray:
    """Where organs may grow: clear of the bones, the side walls and the abdominal wall."""
    organs = case.labels > 0
    dense = (case.hu > BONE_HU) & ~ndimage.binary_dilation(organs, iterations=2)
    bone = ndimage.binary_dilation(ndimage.binary_opening(dense, np.ones((2, 2, 1))), iterations=3)
    bladder = case.box(["Bladder"])
    x, y, z = axes_mm(case.grid)
    rise = np.clip(z - bladder.lower_mm[2], 0, 70)
    middle = (bladder.lower_mm[0] + bladder.upper_mm[0]) / 2
    between_walls = (abs(x - middle) < 36 + 0.4 * rise) & (
        y > bladder.lower_mm[1] + 6 - 0.25 * rise
    )
    return organs | (between_walls & ~bone)


def _erase(case: Case, organ: str, grain: np.ndarray, random: Generator) -> np.ndarray:
    """Turn an organ to fat, and return its mask."""
    mask = case.mask(organ)
    case.labels[mask] = 0
    rim = ndimage.binary_dilation(mask, iterations=2) & (case.labels == 0)
    paint(case.hu, rim, FAT_HU + random.uniform(0, 30) + grain)
    return mask


def _redraw_bladder(case: Case, room: np.ndarray, grain: np.ndarray, random: Generator) -> None:
    points = case.points_mm("Bladder")
    neck = points[points[:, 2] < points[:, 2].min() + 10].mean(axis=0)
    old = _erase(case, "Bladder", grain, random)
    size = random.uniform(19, 50)
    radii = size * random.uniform((0.95, 0.95, 0.6), (1.35, 1.3, 1.1))
    centre = neck + (
        random.normal(0, 4),
        -radii[1] * random.uniform(0, 0.5),
        radii[2] * random.uniform(0.5, 0.8),
    )
    reach = ellipsoid(case.grid, centre, radii, random.uniform(-0.7, 0.3))
    reach += random.uniform(0.03, 0.14) * smooth_noise(random, case.grid, 35)
    # The base stays on the prostate or the pelvic floor, as the old one did.
    base = old & (ellipsoid(case.grid, neck, (18, 16, 12)) < 1)
    free = room & (case.labels == 0)
    bladder = _rounded(((reach < 1) | base) & free) & (case.labels == 0)
    if not bladder.any():
        bladder = old
    wall_mm = np.clip(110 / size * random.uniform(0.7, 1.5), 2, 8)
    paint(case.hu, bladder, random.uniform(20, 48) + grain)
    paint(case.hu, depth_mm(bladder, case.grid) > wall_mm, _urine(case, centre, random) + grain)
    case.labels[bladder] = case.label_of("Bladder")


def _urine(case: Case, centre_mm: np.ndarray, random: Generator) -> np.ndarray:
    plain = np.full((1, 1, 1), random.uniform(-5, 25))
    if random.random() > 0.2:
        return plain
    # Contrast is heavy, and settles at the back.
    settled = axes_mm(case.grid)[1] - centre_mm[1] - random.uniform(-60, 15)
    return plain + random.uniform(60, 700) * np.clip(settled / 10, 0, 1)


def _refill_bladder(case: Case, random: Generator) -> None:
    """Keep the real bladder's shape, and change only what it holds."""
    lumen = depth_mm(case.mask("Bladder"), case.grid) > 3
    if lumen.any() and (case.hu[lumen].mean() > 50 or random.random() < 0.3):
        urine = _urine(case, case.points_mm("Bladder").mean(axis=0), random)
        filled = ndimage.binary_dilation(lumen, iterations=2) & (case.hu > 70) | lumen
        paint(case.hu, filled, urine + 8 * smooth_noise(random, case.grid, 3))


def _redraw_rectum(case: Case, room: np.ndarray, grain: np.ndarray, random: Generator) -> None:
    old, points = case.mask("Rectum"), case.points_mm("Rectum")
    z = axes_mm(case.grid)[2]
    # The anal canal keeps its size and look: it is muscle among muscles.
    above_canal = np.clip((z - points[:, 2].min() - 25) / 20, 0, 1)
    swelling = random.uniform(-6, 6) + 2.5 * smooth_noise(random, case.grid, 30)
    inside = depth_mm(old, case.grid)
    # A thin stretch may not shrink away.
    swelling = np.maximum(swelling, 7 - inside.max(axis=(1, 2), keepdims=True)) * above_canal
    near = ndimage.binary_dilation(old, iterations=6)
    outside = ndimage.distance_transform_edt(~old, case.grid.spacing_mm)
    grown = (inside - outside + swelling > 0) & near & (z <= points[:, 2].max())
    rectum = _rounded(grown & (old | (room & (case.labels == 0)))) & (old | (case.labels == 0))
    redrawn = np.broadcast_to(above_canal > 0, old.shape)
    rim = ndimage.binary_dilation(old) & (old | (case.labels == 0)) & redrawn
    paint(case.hu, rim & ~rectum, FAT_HU + 15 + grain)
    paint(case.hu, rectum & redrawn, random.uniform(15, 50) + grain)
    lumen = depth_mm(rectum, case.grid) * above_canal > random.uniform(2.2, 6)
    paint(case.hu, lumen, _bowel_contents(case.grid, random) + grain)
    case.labels[old] = 0
    case.labels[rectum] = case.label_of("Rectum")


def _bowel_contents(grid: Grid, random: Generator) -> np.ndarray:
    """Fluid, mottled or dense stool, and pockets of gas."""
    contents = np.full(grid.shape, random.uniform(-30, 50), np.float32)
    if random.random() < 0.15:
        contents += random.uniform(40, 300)
    if random.random() < 0.55:
        bubbles = smooth_noise(random, grid, random.uniform(3, 6)) - random.uniform(-0.3, 1.2)
        contents -= random.uniform(80, 400) * np.clip(bubbles, 0, 2)
    contents[smooth_noise(random, grid, random.uniform(15, 40)) > random.uniform(-0.8, 2.5)] = (
        AIR_HU
    )
    return contents


def _retouch_prostate(case: Case, grain: np.ndarray, random: Generator) -> None:
    prostate, points = case.mask("Prostate"), case.points_mm("Prostate")
    if random.random() < 0.6:
        specks = ndimage.binary_dilation(prostate & (case.hu > 100), iterations=2) & prostate
        paint(case.hu, specks, 38 + grain)
    if random.random() < 0.4:
        for point in random.choice(points, random.integers(1, 5)):
            marker = ellipsoid(case.grid, (point + points.mean(axis=0)) / 2, random.uniform(1.6, 3))
            paint(case.hu, marker < 1, random.uniform(300, 3000))
    case.hu[prostate] += random.uniform(-8, 10)


def _add_bowel(case: Case, room: np.ndarray, grain: np.ndarray, random: Generator) -> None:
    """Unlabelled loops that lie on the bladder, and a sigmoid that leaves the rectum."""
    bladder, rectum = case.points_mm("Bladder"), case.points_mm("Rectum")
    dome = bladder[bladder[:, 2] > np.percentile(bladder[:, 2], 70)]
    starts = random.choice(dome, random.integers(1, 6)) + (0, 0, 16)
    paths = [wandering_path(random, start, random.normal(0, (1, 1, 0.2)), 90) for start in starts]
    junction = rectum[rectum[:, 2] > rectum[:, 2].max() - 4].mean(axis=0) + (0, -3, 6)
    paths.append(wandering_path(random, junction, (random.normal(0, 0.7), -1, 0.7), 80))
    organs = ndimage.binary_dilation(case.labels > 0) if random.random() < 0.5 else case.labels > 0
    free = room & ~organs & (axes_mm(case.grid)[2] > np.median(bladder[:, 2]))
    for path in paths:
        radius_mm = random.uniform(7, 15)
        distance = tube(case.grid, path, radius_mm)
        paint(case.hu, (distance < radius_mm) & free, random.uniform(15, 55) + grain)
        paint(
            case.hu, (distance < radius_mm - 3) & free, _bowel_contents(case.grid, random) + grain
        )


def _rounded(mask: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(mask.astype(np.float32), 1.3) > 0.5
