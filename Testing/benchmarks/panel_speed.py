"""The panels beside the command line: time, the longest pause of the window, and results."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import slicer
import vtk
from scipy.spatial.transform import Rotation
from slicer_host import application, slicer_rt
from slicer_host.user import User, close_scene, load_dicom_ct
from support.outside import real_case
from support.timing import our_command, seconds

from AutoSegDoseLib.core.grid import Grid
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.ct import open_ct
from AutoSegDoseLib.io.dose import read_dose
from AutoSegDoseLib.io.image import write_image
from AutoSegDoseLib.io.structures import read_structures


def pressed(user, button, title, command=None):
    user.longest_pause_s, start = 0, time.perf_counter()
    message = user.press(button)
    took = time.perf_counter() - start
    beside = f", command {seconds(command, 1):.1f} s" if command else ""
    pause_ms = 1000 * user.longest_pause_s
    print(f"{title}: {took:.1f} s{beside}, longest pause {pause_ms:.0f} ms. {message}")


def differing_voxels(user, output, grid):
    node, ct = user["result"].currentNode(), user["ct"].currentNode()
    expected = read_structures(output / "segmentation.seg.nrrd").structures
    ids = node.GetSegmentation().GetSegmentIDs()
    ours = (slicer.util.arrayFromSegmentBinaryLabelmap(node, each, ct) > 0 for each in ids)
    return sum(
        np.count_nonzero(a != b.full_mask(grid)) for a, b in zip(ours, expected, strict=True)
    )


def contouring(user, home):
    folder, output = real_case("pelvis-002") / "ct", home / "out"
    ct = open_ct(folder).read_hounsfield()
    flipped = ct.reordered([0, 1, 2], np.array([True, True, False]))
    turned = Rotation.from_rotvec((6, -4, 9), degrees=True).apply(ct.grid.steps_mm.copy())
    write_image(home / "flipped.nii", flipped.voxels, flipped.grid)
    write_image(
        home / "oblique.nii", ct.voxels, Grid.from_steps(ct.grid.shape, ct.grid.origin_mm, turned)
    )
    cases = {
        "DICOM": folder,
        "transformed": folder,
        **{n: home / f"{n}.nii" for n in ("flipped", "oblique")},
    }
    for title, path in (cases | {"lung1-002": real_case("lung1-002") / "ct"}).items():
        close_scene()
        node = load_dicom_ct(path) if path.is_dir() else slicer.util.loadVolume(str(path))
        if title == "transformed":
            turn, frame = (
                vtk.vtkTransform(),
                slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode"),
            )
            turn.RotateWXYZ(25, 1, 2, 3)
            frame.SetMatrixTransformToParent(turn.GetMatrix())
            node.SetAndObserveTransformNodeID(frame.GetID())
        user.choose(ct=node)
        pressed(user, "Contour", f"Contour, {title}", our_command("contour", path, "-o", output))
        print(f"  {differing_voxels(user, output, open_ct(path).grid)} voxels differ")


def comparing(user, home):
    from AutoSegDoseSlicer.volumes import add_dose

    close_scene()
    folder = real_case("pelvis-002")
    path, pairs = (
        folder / "rtstruct.dcm",
        {"Prostata": "Prostate_DL", "Vescica": "Bladder_DL", "Retto": "Anorectum_DL"},
    )
    sets = [
        slicer_rt.import_rtstruct(path, "Set", names.__contains__)
        for names in (pairs, [*pairs.values()])
    ]
    user.choose(ct=load_dicom_ct(folder / "ct"), contours_reference=sets[0], contours_test=sets[1])
    given = [part for pair in pairs.items() for part in ("--pair", "=".join(pair))]
    command = our_command(
        "compare", "--reference", path, "--test", path, "--ct", folder / "ct", *given, "--json"
    )
    pressed(user, "Compare contours", "Compare planar contours, pelvis-002", command)
    print(
        "  same figures:",
        user.panel.contours.record["organs"] == json.loads(command().stdout)["organs"],
    )

    close_scene()
    folder = real_case("lung1-002")
    dose = read_dose(folder / "rtdose.dcm").volume
    doses = [add_dose(each, "Dose") for each in (dose, Volume(dose.voxels * 1.02, dose.grid))]
    drawn = slicer_rt.import_rtstruct(folder / "rtstruct.dcm", "Set")
    user.choose(
        ct=load_dicom_ct(folder / "ct"),
        doses_reference=doses[0],
        doses_test=doses[1],
        doses_structures=drawn,
    )
    pressed(user, "Compare doses", "Compare doses, lung1-002")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        application.start(Path(name))
        contouring(User("AutoSegDose"), Path(name))
        comparing(User("AutoSegDoseCompare"), Path(name))
