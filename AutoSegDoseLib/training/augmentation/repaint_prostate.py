"""Other prostates in a real pelvis: enlarged, marked, enhancing, or removed."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ..data.cases import Case
from .implants import add_markers
from .painting import FAT_HU, depth_mm, ellipsoid, grown, paint, rounded, smooth_noise, tube

LARGE_GLAND_CC = (60, 230)


def enlarge_prostate(case: Case, room: np.ndarray, grain: np.ndarray, random: Generator) -> None:
    """The apex stays. The gland fills the pelvis sideways, and grows up under the bladder."""
    box, prostate = case.box(["Prostate"]), case.mask("Prostate")
    radius_mm = (random.uniform(*LARGE_GLAND_CC) * 1000 * 3 / (4 * np.pi)) ** (1 / 3)
    radii = radius_mm * random.uniform((0.92, 0.82, 0.95), (1.1, 1.02, 1.25))
    back_mm = box.upper_mm[1] + random.uniform(3, 12)
    centre = (box.centre_mm[0], back_mm - radii[1], box.lower_mm[2] + radii[2] - 2)
    reach = ellipsoid(case.grid, centre, radii, random.uniform(0, 0.35))
    reach += 0.03 * smooth_noise(random, case.grid, 25)
    free = (room | case.mask("LevatorAni")) & ~case.mask("Rectum")
    gland = rounded(((reach < 1) & free) | prostate, 2) & ~case.mask("Rectum")
    if random.random() < 0.6:
        paint(case.hu, grown(gland, 1) & ~gland & (case.labels == 0) & room, FAT_HU / 2 + grain)
    nodules = random.uniform(0, 7) * smooth_noise(random, case.grid, 12)
    paint(case.hu, gland, np.median(case.hu[prostate]) + nodules + grain)
    case.labels[gland] = case.label_of("Prostate")


def raise_prostate(case: Case, room: np.ndarray, grain: np.ndarray, random: Generator) -> None:
    """A middle lobe bulges up into the bladder's base."""
    box, prostate = case.box(["Prostate"]), case.mask("Prostate")
    radii = np.maximum(box.size_mm / 2, 12) * random.uniform((0.7, 0.75, 0.6), (1, 1.05, 0.9))
    top = np.array([*box.centre_mm[:2], box.upper_mm[2]]) + random.uniform((-3, -8, -1), (3, 0, 10))
    reach = ellipsoid(case.grid, top - (0, 0, radii[2]), radii)
    dome = (reach < 1) & room & ~case.mask("Rectum")
    if (case.mask("Bladder") & dome).sum() < 0.3 * case.mask("Bladder").sum():
        paint(case.hu, dome & ~prostate, np.median(case.hu[prostate]) + grain)
        case.labels[dome] = case.label_of("Prostate")


def retouch_prostate(case: Case, grain: np.ndarray, random: Generator) -> None:
    prostate, points = case.mask("Prostate"), case.points_mm("Prostate")
    if random.random() < 0.6:
        paint(case.hu, grown(prostate & (case.hu > 100), 2) & prostate, 38 + grain)
    if random.random() < 0.4:
        chosen = random.choice(points, random.integers(1, 5))
        add_markers(case, (chosen + points.mean(axis=0)) / 2, random)
    enhancement_hu = random.uniform(-8, 10) + (random.random() < 0.35) * random.uniform(5, 35)
    case.hu[...] += enhancement_hu * ndimage.gaussian_filter(prostate.astype(np.float32), 1.5)


def remove_prostate(case: Case, grain: np.ndarray, random: Generator) -> None:
    """A prostatectomy. The bladder sinks into the bed as a funnel, or scar and fat fill it."""
    box, bed = case.box(["Prostate"]), case.mask("Prostate", "SeminalVes")
    clips_mm = random.choice(case.points_mm("Prostate"), random.integers(5))
    case.labels[bed] = 0
    scar = random.uniform(0, 85) * (
        1 + random.uniform(0, 0.4) * smooth_noise(random, case.grid, 12)
    )
    paint(case.hu, grown(bed, 1) & (case.labels == 0), FAT_HU + 15 + scar + grain)
    apex_mm = np.array([*box.centre_mm[:2], box.lower_mm[2]])
    neck_mm = np.array([*box.centre_mm[:2], box.upper_mm[2] + 4]) - (0, 7, 0)
    urethra = tube(case.grid, np.linspace(apex_mm, neck_mm, 12), 6) < random.uniform(3, 6)
    paint(case.hu, urethra & (case.labels == 0), random.uniform(-20, 45) + grain)
    if random.random() < 0.55:
        radii = random.uniform((11, 9, 0.45), (20, 16, 0.9)) * (1, 1, box.size_mm[2] + 4)
        funnel = (ellipsoid(case.grid, neck_mm, radii, 0.2) < 1) & (case.labels == 0)
        bladder = rounded(funnel | case.mask("Bladder"), 2) & (case.labels == 0)
        paint(case.hu, bladder, random.uniform(20, 40) + grain)
        case.labels[bladder] = case.label_of("Bladder")
        lumen = depth_mm(case.mask("Bladder"), case.grid) > 3.5
        paint(case.hu, lumen, random.uniform(-5, 15) + grain)
    add_markers(case, clips_mm, random)


def redraw_vesicles(case: Case, room: np.ndarray, grain: np.ndarray, random: Generator) -> None:
    """From the back of the prostate's base, upward and outward."""
    box, old = case.box(["Prostate"]), case.mask("SeminalVes")
    case.labels[old] = 0
    paint(case.hu, grown(old, 1) & (case.labels == 0), FAT_HU + 15 + grain)
    root = np.array(
        [box.centre_mm[0], box.upper_mm[1] - 6, box.upper_mm[2] + random.uniform(-5, 3)]
    )
    course = random.uniform((15, 4, 8), (35, 20, 26))
    radius_mm = random.uniform(6, 10)
    path = np.vstack([np.linspace(root, root + course * (side, 1, 1), 10) for side in (-1, 1)])
    lumpy = tube(case.grid, path, radius_mm + 3) + 1.2 * smooth_noise(random, case.grid, 8)
    vesicles = rounded((lumpy < radius_mm) & room & (case.labels == 0), 1) & (case.labels == 0)
    paint(case.hu, vesicles, random.uniform(20, 45) + grain)
    if "SeminalVes" in case.organs:
        case.labels[vesicles] = case.label_of("SeminalVes")
