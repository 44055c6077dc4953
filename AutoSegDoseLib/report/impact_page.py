"""One case's dosimetric impact as a page."""

from pathlib import Path

import numpy as np

from ..core.structure import Structure
from ..core.volume import Volume
from .dose_planes import Scene, dose_figure
from .drawing import picture_of
from .dvh_plot import dvh_figure
from .impact_tables import impact_tables
from .page import write_page
from .tables import Picture, Record

TITLE, OPENING_TABLES, REACH_MM = "Dosimetric impact", 4, 85.0
OUTLINED = ("Prostate", "Bladder", "Rectum", "PTV")
LINES = "Solid contours are the reference's, and dashed ones the test's."

Curves = dict[Structure, np.ndarray]


def replanning_pictures(
    record: Record,
    ct: Volume,
    doses: tuple[Volume, Volume],
    doses_gy: np.ndarray,
    curves: Curves,
    test: list[Structure],
    centre_mm: np.ndarray,
) -> list[Picture]:
    whole_gy = record["settings"]["prescription_gy"]
    ours, theirs = ([each for each in drawn if each.name in OUTLINED] for drawn in (curves, test))
    named = dict(zip(("Reference plan", "Test plan"), doses, strict=True))
    planes = dose_figure(Scene(ct, ours, theirs, centre_mm, REACH_MM), named, whole_gy)
    overlay = dvh_figure(doses_gy, curves, "On the reference contours.", whole_gy)
    return [
        picture_of(overlay, "Dose-volume histograms"),
        picture_of(planes, "Doses through the isocentre", LINES, photo=True),
    ]


def one_dose_pictures(
    record: Record,
    ct: Volume,
    dose: Volume,
    doses_gy: np.ndarray,
    curves: Curves,
    test: list[Structure],
) -> list[Picture]:
    prescription_gy = record["settings"]["prescription_gy"]
    highest_gy = float(dose.voxels.max())
    hot = np.argwhere(dose.voxels >= 0.8 * highest_gy).mean(axis=0)
    middle_mm = dose.grid.to_patient(hot)
    farthest_mm = abs(np.vstack([each.hull_mm for each in test]) - middle_mm).max()
    scene = Scene(ct, list(curves), test, middle_mm, np.clip(1.05 * farthest_mm, REACH_MM, 250))
    planes = dose_figure(scene, {"Dose": dose}, prescription_gy or highest_gy or 1)
    overlay = dvh_figure(doses_gy, curves, "One dose on both sets.", prescription_gy)
    return [
        picture_of(overlay, "Dose-volume histograms"),
        picture_of(planes, "The dose", LINES, photo=True),
    ]


def write_impact_page(path: Path, record: Record, pictures: list[Picture], scope: str = "") -> None:
    tables = impact_tables(record)
    write_page(
        path, TITLE, [*tables[:OPENING_TABLES], *pictures, *tables[OPENING_TABLES:]], record, scope
    )
