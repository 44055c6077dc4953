"""On real cases, the panels give what the command line gives."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.outside import real_case, slicer_or_skip
from support.slicer_process import MODULES

import AutoSegDoseLib as asd
from AutoSegDoseLib.core.grid import Grid
from AutoSegDoseLib.core.records import to_json
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.images.write_image import write_image

slicer, vtk = slicer_or_skip(), pytest.importorskip("vtk")
from slicer_host import application  # noqa: E402
from support.slicer_views import masks_of, same_masks  # noqa: E402

pytestmark = pytest.mark.validation


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    application.start(tmp_path_factory.mktemp("Slicer"))
    for path in MODULES.glob("*.py"):
        application.load_module(path)
    from support import slicer_user

    return slicer_user


def stored_otherwise(folder, form, path):
    ct = asd.load_ct(folder).read_hounsfield()
    turned = Rotation.from_rotvec((6, -4, 9), degrees=True).apply(ct.grid.steps_mm.copy())
    oblique = Volume(ct.voxels, Grid.from_steps(ct.grid.shape, ct.grid.origin_mm, turned))
    ct = oblique if form == "oblique" else ct.reordered([0, 1, 2], np.array([True, True, False]))
    write_image(path, ct.voxels, ct.grid)
    return path


@pytest.mark.parametrize(
    ("case", "form"),
    [
        *(("pelvis-002", form) for form in ("DICOM", "transformed", "flipped", "oblique")),
        ("lung1-002", "DICOM"),
    ],
)
def test_the_contouring_panel_gives_the_same_voxels(ui, case, form, tmp_path):
    ui.close_scene()
    path = real_case(case) / "ct"
    if form in ("flipped", "oblique"):
        # Slicer and nibabel round an oblique NIfTI's axes differently, so their grids would differ.
        path = stored_otherwise(
            path, form, tmp_path / ("ct.nii" if form == "flipped" else "ct.nrrd")
        )
    ct = ui.load_dicom(path)[0] if path.is_dir() else slicer.util.loadVolume(str(path))
    if form == "transformed":
        turn = vtk.vtkTransform()
        turn.RotateWXYZ(25, 1, 2, 3)
        frame = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
        frame.SetMatrixTransformToParent(turn.GetMatrix())
        ct.SetAndObserveTransformNodeID(frame.GetID())
    user = ui.User("AutoSegDose")
    user.press("Contour")
    expected = asd.contour(path)
    assert len(expected) >= 10
    masks = {each.name: each.full_mask(expected.grid) for each in expected}
    assert same_masks(masks_of(user.chosen("contour.result"), ct), masks)


def test_the_comparison_panel_gives_the_same_figures_for_planar_contours(ui):
    ui.close_scene()
    ct, path = (real_case("pelvis-002") / name for name in ("ct", "rtstruct.dcm"))
    ui.load_dicom(ct, path)
    user = ui.User("AutoSegDoseCompare")
    user["contours.pattern"].text = "*_DL"
    user.press("Compare contours")
    expected = asd.compare(path, "*_DL", ct)
    assert len(expected.paired) == 5
    assert to_json(user.panel.contours.result.paired) == to_json(expected.paired)
