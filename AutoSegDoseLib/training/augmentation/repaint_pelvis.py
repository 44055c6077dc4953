"""New pelvic contents on a real scan: the bones and muscles stay, the organs are drawn afresh."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ...core.grid import Grid
from ...core.volume import AIR_HU
from ..data.cases import Case
from .implants import add_catheter, add_spacer
from .painting import (
    BONE_HU,
    FAT_HU,
    axes_mm,
    depth_mm,
    ellipsoid,
    grown,
    paint,
    rounded,
    smooth_noise,
    tube,
    wandering_path,
)
from .repaint_prostate import (
    enlarge_prostate,
    raise_prostate,
    redraw_vesicles,
    remove_prostate,
    retouch_prostate,
)

SURROUNDINGS_MM = (35, 25, 55)
SOFT_ORGANS = ("Prostate", "SeminalVes", "Bladder", "Rectum")
LARGE_GLAND_SHARE, PROSTATECTOMY_SHARE = 0.22, 0.12


def repaint_pelvis(whole: Case, random: Generator) -> None:
    if not {"Bladder", "Rectum"} <= whole.shown_organs:
        return
    case = whole.around(["Bladder", "Rectum"], SURROUNDINGS_MM)
    # The bowel gives way to whatever is drawn, and gets the rest of its room back.
    bowel = case.mask("Bag_Bowel")
    case.labels[bowel] = 0
    _repaint(case, _room(case, bowel, random), random)
    if bowel.any():
        case.labels[bowel & (case.labels == 0)] = case.label_of("Bag_Bowel")


def _repaint(case: Case, room: np.ndarray, random: Generator) -> None:
    grain = random.uniform(3, 14) * smooth_noise(random, case.grid, 3)
    male, fate = case.mask("Prostate").any(), random.random()
    enlarged = male and fate < LARGE_GLAND_SHARE
    if random.random() < 0.65:
        _redraw_rectum(case, room, grain, random)
    if enlarged:
        enlarge_prostate(case, room, grain, random)
    if enlarged or random.random() < 0.55:
        _redraw_bladder(case, room, grain, random)
    else:
        _refill_bladder(case, random)
    if male and fate > 1 - PROSTATECTOMY_SHARE:
        remove_prostate(case, grain, random)
    elif male:
        if not enlarged and random.random() < 0.5:
            raise_prostate(case, room, grain, random)
        retouch_prostate(case, grain, random)
        if enlarged or random.random() < 0.25:
            redraw_vesicles(case, room, grain, random)
        if random.random() < 0.12:
            add_spacer(case, grain, random)
    elif "Prostate" not in case.undrawn and random.random() < 0.6:
        _add_womb(case, room, grain, random)
    if case.mask("Bladder").any() and case.mask("Rectum").any():
        if random.random() < 0.08:
            add_catheter(case, random)
        if random.random() < 0.6:
            _add_bowel(case, room, grain, random)


def _room(case: Case, bowel: np.ndarray, random: Generator) -> np.ndarray:
    """Where organs may grow: clear of the bones, the side walls and the abdominal wall.

    The walls are curved and uneven, because a straight cut comes back as a straight contour.
    """
    organs = case.mask(*SOFT_ORGANS) | bowel
    dense = (case.hu > BONE_HU) & ~grown(organs, 2)
    bone = grown(ndimage.binary_opening(dense, np.ones((2, 2, 1))), 3)
    bladder = case.box(["Bladder"])
    x, y, z = axes_mm(case.grid)
    rise = np.clip(z - bladder.lower_mm[2], 0, 70)
    aside = abs(x - bladder.centre_mm[0])
    uneven = 3 * smooth_noise(random, case.grid, 35)
    front_mm = bladder.lower_mm[1] + 2 - 0.25 * rise + 0.012 * aside**2
    between_walls = (aside < 40 + 0.4 * rise + uneven) & (y > front_mm + uneven)
    return organs | (between_walls & ~bone & (case.labels == 0))


def _erase(case: Case, organ: str, grain: np.ndarray, random: Generator) -> np.ndarray:
    """Turn an organ to fat, and return its mask."""
    mask = case.mask(organ)
    case.labels[mask] = 0
    rim = grown(mask, 2) & (case.labels == 0)
    paint(case.hu, rim, FAT_HU + random.uniform(0, 30) + grain)
    return mask


def _redraw_bladder(case: Case, room: np.ndarray, grain: np.ndarray, random: Generator) -> None:
    neck = _bladder_neck_mm(case)
    old = _erase(case, "Bladder", grain, random)
    size = 17 * 3 ** random.random()
    # An emptying bladder loses its height first, and lies on the pubis.
    radii = size * random.uniform((0.95, 1.0, 0.5), (1.4, 1.5, 1.1))
    centre = neck + (
        random.normal(0, 4),
        -radii[1] * random.uniform(0, 0.6),
        radii[2] * random.uniform(0.4, 0.8) + random.uniform(0, 6),
    )
    reach = ellipsoid(case.grid, centre, radii, random.uniform(-0.7, 0.3))
    for _ in range(random.integers(3)):
        loop = centre + radii * random.uniform((-0.8, -0.8, 1), (0.8, 0.8, 1)) + (0, 0, 10)
        reach += np.clip(1.2 - ellipsoid(case.grid, loop, random.uniform(14, 28, 3)), 0, 1)
    reach += random.uniform(0.03, 0.14) * smooth_noise(random, case.grid, 35)
    # The base stays on the prostate or the pelvic floor.
    base = ellipsoid(case.grid, neck + (0, 0, 4), (18, 16, 12)) < 1
    free = room & (case.labels == 0)
    bladder = rounded(((reach < 1) | base) & room, 2) & free
    if not bladder.any():
        bladder = old
    wall_mm = np.clip(110 / size * random.uniform(0.6, 1.4), 2, 7)
    paint(case.hu, bladder, random.uniform(20, 48) + grain)
    paint(case.hu, depth_mm(bladder, case.grid) > wall_mm, _urine(case, centre, random) + grain)
    case.labels[bladder] = case.label_of("Bladder")


def _bladder_neck_mm(case: Case) -> np.ndarray:
    """On top of the prostate, or else at the bladder's lowest part."""
    if case.mask("Prostate").any():
        points = case.points_mm("Prostate")
        return points[points[:, 2] > points[:, 2].max() - 12].mean(axis=0) - (0, 6, 0)
    points = case.points_mm("Bladder")
    return points[points[:, 2] < points[:, 2].min() + 10].mean(axis=0)


def _urine(case: Case, centre_mm: np.ndarray, random: Generator) -> np.ndarray:
    plain = np.full((1, 1, 1), random.uniform(-5, 25))
    if random.random() > 0.25:
        return plain
    # Contrast is heavy, and settles at the back.
    settled = axes_mm(case.grid)[1] - centre_mm[1] - random.uniform(-60, 15)
    return plain + random.uniform(60, 700) * np.clip(settled / 10, 0, 1)


def _refill_bladder(case: Case, random: Generator) -> None:
    """Keep the real bladder's shape, and change only what it holds."""
    lumen = depth_mm(case.mask("Bladder"), case.grid) > 3
    if lumen.any() and (case.hu[lumen].mean() > 50 or random.random() < 0.3):
        urine = _urine(case, case.points_mm("Bladder").mean(axis=0), random)
        filled = grown(lumen, 2) & (case.hu > 70) | lumen
        paint(case.hu, filled, urine + 8 * smooth_noise(random, case.grid, 3))


def _redraw_rectum(case: Case, room: np.ndarray, grain: np.ndarray, random: Generator) -> None:
    old, points = case.mask("Rectum"), case.points_mm("Rectum")
    z = axes_mm(case.grid)[2]
    # The anal canal keeps its size and look: it is muscle among muscles.
    above_canal = np.clip((z - points[:, 2].min() - 25) / 20, 0, 1)
    swelling = random.uniform(-5, 7) + 2.5 * smooth_noise(random, case.grid, 30)
    inside = depth_mm(old, case.grid)
    # A thin stretch may not shrink away.
    swelling = np.maximum(swelling, 7 - inside.max(axis=(1, 2), keepdims=True)) * above_canal
    near = grown(old, 6)
    outside = ndimage.distance_transform_edt(~old, case.grid.spacing_mm)
    swollen = (inside - outside + swelling > 0) & near & (z <= points[:, 2].max())
    rectum = rounded(swollen & (old | (room & (case.labels == 0)))) & (old | (case.labels == 0))
    redrawn = np.broadcast_to(above_canal > 0, old.shape)
    rim = grown(old, 1) & (old | (case.labels == 0)) & redrawn
    paint(case.hu, rim & ~rectum, FAT_HU + 15 + grain)
    paint(case.hu, rectum & redrawn, random.uniform(15, 75) + grain)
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


def _add_womb(case: Case, room: np.ndarray, grain: np.ndarray, random: Generator) -> None:
    """Unlabelled: a vagina between bladder and rectum, and a womb that leans over the bladder."""
    bladder, free = case.box(["Bladder"]), room & (case.labels == 0)
    cervix = np.array([bladder.centre_mm[0], bladder.upper_mm[1] + 8, bladder.lower_mm[2] + 30])
    vagina = ellipsoid(
        case.grid, cervix - (0, 8, 28), random.uniform((15, 6, 30), (24, 12, 42)), -0.3
    )
    tilt = random.uniform(-0.3, 1.3)
    radii = random.uniform(0.7, 1.3) * np.array([26, 21, 38])
    middle = cervix + 0.7 * radii[2] * np.array(
        [random.normal(0, 0.25), -np.sin(tilt), np.cos(tilt)]
    )
    inside = (vagina < 1) | (ellipsoid(case.grid, middle, radii, tilt) < 1)
    paint(case.hu, inside & free, random.uniform(35, 70) + grain)


def _add_bowel(case: Case, room: np.ndarray, grain: np.ndarray, random: Generator) -> None:
    """Unlabelled loops that lie on the bladder, and a sigmoid that leaves the rectum."""
    bladder, rectum = case.points_mm("Bladder"), case.points_mm("Rectum")
    dome = bladder[bladder[:, 2] >= np.percentile(bladder[:, 2], 70)]
    starts = random.choice(dome, random.integers(1, 8)) + (0, 0, random.uniform(6, 18))
    paths = [wandering_path(random, start, random.normal(0, (1, 1, 0.2)), 90) for start in starts]
    junction = rectum[rectum[:, 2] > rectum[:, 2].max() - 4].mean(axis=0) + (0, -3, 6)
    paths.append(wandering_path(random, junction, (random.normal(0, 0.7), -1, 0.7), 80))
    organs = grown(case.labels > 0, 1) if random.random() < 0.5 else case.labels > 0
    free = room & ~organs & (axes_mm(case.grid)[2] > np.median(bladder[:, 2]))
    for path in paths:
        radius_mm = random.uniform(7, 15)
        distance = tube(case.grid, path, radius_mm)
        paint(case.hu, (distance < radius_mm) & free, random.uniform(15, 55) + grain)
        paint(
            case.hu, (distance < radius_mm - 3) & free, _bowel_contents(case.grid, random) + grain
        )
