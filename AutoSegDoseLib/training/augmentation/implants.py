"""What surgeons and nurses put into a pelvis: markers, spacers, catheters and hip prostheses."""

import numpy as np
from numpy.random import Generator

from ..data.cases import Case
from .painting import axes_mm, depth_mm, ellipsoid, grown, paint, rounded, tube

METAL_HU = 3000.0
FEMURS = ("Femur_Head_L", "Femur_Head_R")


def add_markers(case: Case, places_mm: np.ndarray, random: Generator) -> None:
    """Gold seeds, clips or stones."""
    for place_mm in places_mm:
        marker = ellipsoid(case.grid, place_mm, random.uniform(1.6, 3))
        paint(case.hu, marker < 1, random.uniform(300, METAL_HU))
        if random.random() < 0.6:
            _add_streaks(
                case,
                place_mm,
                half_height_mm=random.uniform(1.5, 3.5),
                radius_mm=5,
                strength_hu=random.uniform(30, 150),
                random=random,
            )


def add_spacer(case: Case, grain: np.ndarray, random: Generator) -> None:
    """A gel between prostate and rectum, mostly at the rectum's cost. Some gels hold iodine."""
    gland = case.box(["Prostate"])
    centre_mm = np.array([gland.centre_mm[0], gland.upper_mm[1] + 2, gland.centre_mm[2] + 3])
    radii_mm = random.uniform((13, 5, 15), (21, 9, 26))
    inside = ellipsoid(case.grid, centre_mm + random.normal(0, 1.5, 3), radii_mm, -0.15) < 1
    gel = rounded(inside & ~case.mask("Prostate", "Bladder", "SeminalVes"))
    # The rectum keeps a front wall.
    paint(case.hu, grown(gel, 2) & case.mask("Rectum"), random.uniform(25, 50) + grain)
    iodine = random.random() < 0.4
    paint(case.hu, gel, (random.uniform(90, 350) if iodine else random.uniform(0, 25)) + grain)
    case.labels[gel] = 0


def add_catheter(case: Case, random: Generator) -> None:
    """A tube up the urethra, and its balloon in the bladder."""
    bladder = case.mask("Bladder")
    gland = case.box(["Prostate" if case.mask("Prostate").any() else "Bladder"])
    points = case.points_mm("Bladder")
    outlet_mm = np.array([*gland.centre_mm[:2], gland.lower_mm[2]])
    neck_mm = points[np.linalg.norm(points - outlet_mm, axis=1).argmin()]
    balloon_mm = neck_mm + (0, -4, 13)
    path = np.linspace(outlet_mm - (0, 3, 25), balloon_mm, 40)
    paint(case.hu, tube(case.grid, path, 3) < 2.5, random.choice([-600, 0, 150, 500]))
    balloon = (ellipsoid(case.grid, balloon_mm, random.uniform(9, 15)) < 1) & bladder
    paint(case.hu, balloon, random.choice([-900, 0, 0, 400]))


def replace_hips(case: Case, random: Generator) -> None:
    """A metal head and stem in one or both femurs. There is then no femoral head to draw."""
    shown = [femur for femur in FEMURS if case.mask(femur).any()]
    heads_mm = []
    for femur in random.permutation(shown)[: 1 + (random.random() < 0.3)]:
        hip = case.around([femur], 8)
        bone, points = hip.mask(femur), hip.points_mm(femur)
        top = points[points[:, 2] > points[:, 2].max() - 12].mean(axis=0)
        heads_mm.append(top - (0, 0, 15))
        head = ellipsoid(hip.grid, heads_mm[-1], random.uniform(17, 27)) < 1
        paint(hip.hu, head | (depth_mm(bone, hip.grid) > random.uniform(6, 10)), METAL_HU)
        hip.labels[bone | head] = 0
    for head_mm in heads_mm:
        _add_streaks(
            case,
            head_mm,
            half_height_mm=random.uniform(18, 30),
            radius_mm=25,
            strength_hu=random.uniform(40, 250),
            random=random,
        )
        # The beam is hardest across the pelvis, which leaves a dark band.
        _, y, z = axes_mm(case.grid)
        band = np.exp(-(((y - head_mm[1]) / 18) ** 2) - ((z - head_mm[2]) / 22) ** 4)
        case.hu[...] -= 150 * random.random() ** 2 * len(heads_mm) * band


def _add_streaks(
    case: Case,
    metal_mm: np.ndarray,
    *,
    half_height_mm: float,
    radius_mm: float,
    strength_hu: float,
    random: Generator,
) -> None:
    x, y, z = (axis - at for axis, at in zip(axes_mm(case.grid), metal_mm, strict=True))
    count = int(random.uniform(1.2, 5) * radius_mm) + 1
    angles = np.linspace(0, np.pi, count)
    rays = np.interp(np.arctan2(y, x), angles, random.normal(0, strength_hu, count), period=np.pi)
    near = abs(z[:, 0, 0]) < half_height_mm
    fading = (radius_mm / np.maximum(np.hypot(x, y), radius_mm)) ** random.uniform(0.4, 1.1)
    case.hu[near] += rays * fading
