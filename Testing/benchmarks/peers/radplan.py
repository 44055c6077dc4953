"""Runs in pyRadPlan's own environment: `slabs`, or `plan FOLDER`. The last line is JSON."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pyRadPlan
import SimpleITK as sitk
from pyRadPlan.cst import StructureSet, create_voi
from pyRadPlan.ct import create_ct
from pyRadPlan.optimization import objectives

GRID = {"dose_grid": {"resolution": {"x": 3, "y": 3, "z": 3}}}


def like(image, voxels):
    made = sitk.GetImageFromArray(voxels)
    made.CopyInformation(image)
    return made


def on_axis(slab_hu):
    """A 100 mm field, 150 mm deep, behind a slab from 30 to 90 mm."""
    depth = np.arange(76) * 3.0 - 10.5
    hu = np.select([depth < 0, (depth > 30) & (depth < 90)], [-1000.0, slab_hu], 0)
    image = sitk.GetImageFromArray(np.tile(hu[:, None], (61, 1, 61)))
    image.SetSpacing((3, 3, 3))
    image.SetOrigin((-90, depth[0] - 150, -90))
    ct, target = create_ct(cube_hu=image), np.zeros((61, 76, 61), np.uint8)
    target[14:47, 53:55, 14:47] = 1
    masks = {"TARGET": target, "OAR": (sitk.GetArrayFromImage(image) > -999).astype(np.uint8)}
    vois = [
        create_voi(name=kind, voi_type=kind, ct_image=ct, mask=like(image, mask))
        for kind, mask in masks.items()
    ]
    cst, plan = StructureSet(vois=vois, ct_image=ct), pyRadPlan.PhotonPlan(machine="Generic")
    plan.prop_stf = {
        "gantry_angles": [0],
        "couch_angles": [0],
        "bixel_width": 5,
        "add_margin": False,
    }
    plan.prop_dose_calc = GRID
    dij = pyRadPlan.calc_dose_influence(ct, cst, pyRadPlan.generate_stf(ct, cst, plan), plan)
    dose = dij.compute_result_ct_grid(np.ones(dij.total_num_of_bixels))["physical_dose"]
    return float(sitk.GetArrayFromImage(dose.values)[29:32, 53:55, 29:32].mean())


def slabs():
    water, *others = map(on_axis, (0, -700, 800))
    return [each / water for each in others]


def plan(folder):
    """Seconds for nine fields, from the images in memory to the dose."""
    image = sitk.ReadImage(Path(folder) / "ct.nrrd", sitk.sitkFloat32)
    wanted = {
        "PTV": ("TARGET", objectives.SquaredDeviation(priority=1000, d_ref=74)),
        "Rectum": ("OAR", objectives.SquaredOverdosing(priority=300, d_max=55)),
        "Bladder": ("OAR", objectives.SquaredOverdosing(priority=300, d_max=55)),
        "External": ("OAR", objectives.SquaredOverdosing(priority=100, d_max=35)),
    }
    masks = {
        name: like(image, sitk.GetArrayFromImage(sitk.ReadImage(Path(folder) / f"{name}.nrrd")))
        for name in wanted
    }
    start, ct = time.perf_counter(), create_ct(cube_hu=image)
    vois = [
        create_voi(name=n, voi_type=kind, ct_image=ct, mask=masks[n], objectives=[goal])
        for n, (kind, goal) in wanted.items()
    ]
    cst = StructureSet(vois=vois, ct_image=ct)
    settings = pyRadPlan.PhotonPlan(machine="Generic", num_of_fractions=1)
    settings.prop_stf = {
        "gantry_angles": np.arange(0, 360, 40),
        "couch_angles": np.zeros(9),
        "bixel_width": 5,
    }
    settings.prop_dose_calc = GRID
    stf = pyRadPlan.generate_stf(ct, cst, settings)
    dij = pyRadPlan.calc_dose_influence(ct, cst, stf, settings)
    influence_s = time.perf_counter() - start
    dose = pyRadPlan.fluence_optimization(ct, cst, stf, dij, settings)["physical_dose"]
    dose = dose.resample_to_grid(ct.grid)
    in_ptv = sitk.GetArrayFromImage(dose.values)[sitk.GetArrayFromImage(masks["PTV"]) > 0]
    return {
        "seconds": time.perf_counter() - start,
        "influence_seconds": influence_s,
        "ptv_mean_gy": float(in_ptv.mean()),
    }


if __name__ == "__main__":
    print("\n" + json.dumps({"slabs": slabs, "plan": plan}[sys.argv[1]](*sys.argv[2:])))
