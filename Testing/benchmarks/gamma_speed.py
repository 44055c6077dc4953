"""Gamma beside pymedphys and plastimatch."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from support.outside import GAMMA_PAIRS, real_case
from support.shapes import hill
from support.timing import our_command, peak_mb, process, seconds, show, show_growth

from AutoSegDoseLib.core.grid import Grid
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.dose import read_dose
from AutoSegDoseLib.io.image import write_image
from AutoSegDoseLib.metrics.gamma import Criteria, gamma
from AutoSegDoseLib.workflows.cross_check import pymedphys_gamma


def real_pair(name):
    case, reference, test, criteria = GAMMA_PAIRS[name]
    return *(read_dose(real_case(case) / each).volume for each in (reference, test)), criteria


def disturbed(case, criteria, noise):
    """Against itself 2% hotter, moved off its grid, and with relative noise."""
    dose = read_dose(real_case(case)).volume
    factors = np.random.default_rng(0).normal(1.02, noise, dose.grid.shape).astype(np.float32)
    grid = Grid.from_steps(
        dose.grid.shape, dose.grid.origin_mm + (1.3, -0.8, 2), dose.grid.steps_mm
    )
    return dose, Volume(dose.voxels * factors, grid), criteria


def plastimatch(scratch, reference, test, criteria, base_gy):
    for name, dose in (("r.nrrd", reference), ("t.nrrd", test)):
        write_image(scratch / name, dose.voxels, dose.grid)
    settings = {
        "--dose-tolerance": criteria.dose_percent / 100,
        "--dta-tolerance": criteria.distance_mm,
        "--analysis-threshold": criteria.cutoff_percent / 100,
        "--reference-dose": base_gy,
        "--gamma-max": criteria.cap,
    }
    switches = ["--interp-search", "--ref-only-threshold", *["--local-gamma"] * criteria.local]
    options = [*(part for pair in settings.items() for part in pair), *switches]
    return process("plastimatch", "gamma", *options, scratch / "r.nrrd", scratch / "t.nrrd")


def side_by_side(scratch, name, reference, test, criteria):
    ours = partial(gamma, reference, test, criteria)
    result = ours()
    points = ~np.isnan(result.map.voxels)
    show(
        f"{name}, {result.tally.points} points, {peak_mb(ours):.0f} MB",
        seconds(ours),
        pymedphys=seconds(
            partial(pymedphys_gamma, reference, test, criteria, result.base_gy, points), 3
        ),
        plastimatch=seconds(plastimatch(scratch, reference, test, criteria, result.base_gy), 3),
    )


def longer(dose):
    voxels = np.tile(dose.voxels, (10, 1, 1))
    return Volume(voxels, Grid(voxels.shape, dose.grid.affine))


def finer(dose):
    voxels = ndimage.zoom(dose.voxels, 10 ** (1 / 3), order=1)
    shrink = (np.array(dose.grid.shape) - 1) / (np.array(voxels.shape) - 1)
    return Volume(
        voxels,
        Grid.from_steps(voxels.shape, dose.grid.origin_mm, dose.grid.steps_mm * shrink[:, None]),
    )


def main(scratch):
    *doses, _ = real_pair("Eclipse head and neck")
    for title, enlarge in (("longer", longer), ("finer", finer)):
        show_growth(
            f"Ten times the voxels, {title}",
            partial(gamma, *doses),
            partial(gamma, *map(enlarge, doses)),
        )
    case, reference, test, _ = GAMMA_PAIRS["Eclipse head and neck"]
    show(
        "gamma command",
        seconds(
            our_command(
                "gamma",
                "--reference",
                real_case(case) / reference,
                "--test",
                real_case(case) / test,
            )
        ),
    )
    pymedphys_gamma(hill(), hill(), Criteria(), 60, hill().voxels > 50)  # it compiles on first use
    for name in ("Eclipse head and neck", "HeadNeck_VMAT 1mm", "HeadNeck_VMAT 0_25mm"):
        side_by_side(scratch, name, *real_pair(name))
    for case, criteria, noise in (
        ("breast", Criteria(2, 2), 0),
        ("lung1-002", Criteria(3, 2, local=True), 0),
        ("raystation-beams", Criteria(), 0.01),
    ):
        side_by_side(scratch, case, *disturbed(case, criteria, noise))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
