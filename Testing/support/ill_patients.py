"""Real scans made ill, with their reference contours. Nothing here comes from the training code."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from AutoSegDoseLib.core.grid import Grid


@dataclass(frozen=True)
class Patient:
    """On an upright grid."""

    hu: np.ndarray
    grid: Grid
    organs: dict[str, np.ndarray]

    def centre_mm(self, organ):
        return self.grid.to_patient(ndimage.center_of_mass(self.organs[organ]))

    def volume_cc(self, organ):
        return self.organs[organ].sum() * self.grid.voxel_cc

    def from_mm(self, point_mm):
        """(z, y, x, 3): each voxel's offset from a point."""
        return (self.grid.centres_mm() - point_mm).astype(np.float32)

    def filled(self, where, value_hu, random, taken_from=()):
        hu = np.where(where, value_hu + random.normal(0, 9, where.shape), self.hu)
        organs = {n: mask & ~where if n in taken_from else mask for n, mask in self.organs.items()}
        return replace(self, hu=hu.astype(np.float32), organs=organs)

    def warped(self, pull_mm):
        """Each voxel takes what lay `pull_mm` away. Bones stay where they are."""
        moving = np.linalg.norm(pull_mm, axis=-1) > 0.05
        sources = self.grid.to_index((self.grid.centres_mm() + pull_mm)[moving]).T
        soft = ndimage.grey_opening(self.hu, 2)[moving] < 150

        def moved(values):
            result = values.astype(np.float32)
            taken = ndimage.map_coordinates(result, sources, order=1, mode="nearest")
            result[moving] = np.where(soft, taken, result[moving])
            return result

        return Patient(
            moved(self.hu), self.grid, {n: moved(m) > 0.5 for n, m in self.organs.items()}
        )


def large_gland(patient, random, volume_cc):
    """The gland swells about a point above its apex, and squeezes what lies around it."""
    factor = (volume_cc / patient.volume_cc("Prostate")) ** (1 / 3)
    offsets = patient.from_mm(patient.centre_mm("Prostate") + (0, 5, -12))
    reach_mm = 40 * factor
    fading = np.clip(2 - np.linalg.norm(offsets, axis=-1, keepdims=True) / reach_mm, 0, 1)
    return patient.warped(offsets * (1 / factor - 1) * fading**2)


def noise(patient, random, sigma_hu):
    return replace(patient, hu=patient.hu + random.normal(0, sigma_hu, patient.hu.shape))


def prostatectomy(patient, random, bed_hu):
    gland = ndimage.binary_dilation(patient.organs["Prostate"])
    others = patient.organs["Bladder"] | patient.organs["Rectum"]
    patient = patient.filled(gland & ~others, bed_hu, random)
    return replace(patient, organs=patient.organs | {"Prostate": np.zeros_like(gland)})


def hip_prostheses(patient, random, sides):
    for femur in (f"Femur_Head_{side}" for side in sides):
        bone = patient.organs[femur]
        points_mm = patient.grid.to_patient(np.argwhere(bone))
        offsets = patient.from_mm(points_mm[points_mm[:, 2] > points_mm[:, 2].max() - 40].mean(0))
        angle = np.arctan2(offsets[..., 1], offsets[..., 0])
        waves = sum(np.sin(n * angle + random.uniform(0, 7)) for n in (14, 26, 44))
        streaks = 70 * waves * np.exp(-np.hypot(offsets[..., 0], offsets[..., 1]) / 110)
        streaks *= (abs(offsets[..., 2]) < 28) & (patient.hu > -500)
        patient = replace(patient, hu=patient.hu + streaks)
        patient = patient.filled(ndimage.binary_erosion(bone), 3000, random)
        patient.organs[femur] = np.zeros_like(bone)
    return patient


def spacer(patient, random, gel_hu):
    gland = patient.organs["Prostate"]
    shifts = range(1, round(11 / patient.grid.spacing_mm[1]) + 1)
    behind = np.any([np.roll(gland, shift, axis=1) for shift in shifts], axis=0) & ~gland
    behind &= abs(patient.from_mm(patient.centre_mm("Prostate"))[..., [0, 2]]).max(axis=-1) < 17
    return patient.filled(behind, gel_hu, random, taken_from=["Rectum"])


def catheter(patient, random, balloon_hu):
    offsets = patient.from_mm(patient.centre_mm("Prostate"))
    line = (np.hypot(offsets[..., 0], offsets[..., 1] + 3) < 3) & (abs(offsets[..., 2]) < 40)
    balloon = np.linalg.norm(patient.from_mm(patient.centre_mm("Bladder")), axis=-1) < 12
    balloon &= patient.organs["Bladder"]
    return patient.filled(line, 300, random).filled(balloon, balloon_hu, random)


def pneumothorax(patient, random, lung, kept_share):
    """Air fills the pleura from the front and the side."""
    mask = patient.organs[lung]
    outward = (1 if lung == "Lung_L" else -1, -0.8, 0.2)
    height = patient.from_mm(patient.centre_mm(lung)) @ np.float32(outward)
    air = mask & (height > np.quantile(height[mask], kept_share))
    denser = np.where(mask & ~air & (patient.hu < -400), patient.hu + 80, patient.hu)
    return replace(patient, hu=denser).filled(air, -1000, random, taken_from=[lung])


def effusion(patient, random, lung, share):
    mask, depth = patient.organs[lung], patient.from_mm((0, 0, 0)) @ np.float32((0, 1, -0.25))
    fluid = ndimage.binary_dilation(mask) & (depth > np.quantile(depth[mask], 1 - share))
    return patient.filled(fluid & (mask | (patient.hu < 0)), 12, random, taken_from=[lung])


def tumour(patient, random, lung, radius_mm):
    place_mm = patient.centre_mm(lung) + random.normal(0, 15, 3)
    ball = np.linalg.norm(patient.from_mm(place_mm), axis=-1) < radius_mm
    return patient.filled(ball & patient.organs[lung], 35, random, taken_from=[lung])


PELVIS = [
    *((large_gland, volume_cc) for volume_cc in (110, 145, 180)),
    *((noise, sigma_hu) for sigma_hu in (30, 60, 100)),
    *((prostatectomy, bed_hu) for bed_hu in (-80, -20)),
    *((hip_prostheses, sides) for sides in ("L", "LR")),
    *((spacer, gel_hu) for gel_hu in (12, 220)),
    *((catheter, balloon_hu) for balloon_hu in (0, -900)),
]
THORAX = [
    *((pneumothorax, "Lung_L", kept_share) for kept_share in (0.2, 0.5, 0.8)),
    *((effusion, "Lung_L", share) for share in (0.2, 0.5)),
    *((noise, sigma_hu) for sigma_hu in (50, 100)),
    (tumour, "Lung_L", 35),
]
