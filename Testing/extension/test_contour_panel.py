import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pydicom
import pytest
from support.command import record
from support.generated import dice
from support.outside import slicer_or_skip

from AutoSegDoseLib.io.ct import open_ct
from AutoSegDoseLib.io.structures import read_structures

slicer = slicer_or_skip()
from slicer_host.user import close_scene, load_dicom_ct  # noqa: E402

PELVIC = ["Prostate", "Bladder", "Rectum"]


@pytest.fixture
def user(open_module, pelvis):
    user = open_module("AutoSegDose")
    user.choose(ct=load_dicom_ct(pelvis))
    return user


@pytest.fixture(scope="module")
def expected(pelvis, tmp_path_factory):
    """The command line's masks."""
    output, grid = tmp_path_factory.mktemp("expected"), open_ct(pelvis).grid
    record("contour", pelvis, "-o", output)
    return {
        each.name: each.full_mask(grid)
        for each in read_structures(output / "rtstruct.dcm").structures
    }


def masks(user):
    """As Slicer itself resamples them to the CT."""
    node, ct = user["result"].currentNode(), user["ct"].currentNode()
    return {
        node.GetSegmentation()
        .GetSegment(each)
        .GetName(): slicer.util.arrayFromSegmentBinaryLabelmap(node, each, ct) > 0
        for each in node.GetSegmentation().GetSegmentIDs()
    }


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[n], second[n]) for n in first)


def workers():
    found = subprocess.run(
        ["pgrep", "-f", f"^{sys.executable} .*{slicer.app.temporaryPath[:-12]}"],
        capture_output=True,
    )
    return list(map(int, found.stdout.split()))


def gone(seconds=10):
    deadline = time.monotonic() + seconds
    while workers() and time.monotonic() < deadline:
        time.sleep(0.05)
    return not workers()


def test_a_ct_becomes_a_segmentation_and_with_its_edits_an_rtstruct(
    user, expected, pelvis, tmp_path
):
    assert user.press("Contour") == "3 organ(s) contoured."
    assert same(masks(user), expected)
    assert [row[:2] for row in user.rows("volumes")[:4]] == [
        *([o, "ok"] for o in PELVIC),
        ["Lung_L", "absent"],
    ]
    node = user["result"].currentNode()
    prostate = node.GetSegmentation().GetNthSegment(0)
    assert "SCT^41216001^Prostate" in prostate.GetTerminology()
    assert prostate.GetColor() == pytest.approx(np.array([230, 60, 70]) / 255)
    centre = np.reshape(prostate.GetRepresentation("Closed surface").GetBounds(), (3, 2)).mean(
        axis=1
    )
    assert np.linalg.norm(centre) < 8

    edited = expected | {"Bladder": np.roll(expected["Bladder"], 4, axis=0)}
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        edited["Bladder"].view(np.uint8), node, "Segment_2", user["ct"].currentNode()
    )
    assert user.press("Export RTSTRUCT...", tmp_path / "rs.dcm").startswith("Wrote")
    ct = open_ct(pelvis)
    assert same(
        {s.name: s.full_mask(ct.grid) for s in read_structures(tmp_path / "rs.dcm").structures},
        edited,
    )
    study = (
        pydicom.dcmread(tmp_path / "rs.dcm")
        .ReferencedFrameOfReferenceSequence[0]
        .RTReferencedStudySequence[0]
    )
    assert study.RTReferencedSeriesSequence[0].SeriesInstanceUID == ct.series_uid

    user["ct"].currentNode().SetOrigin(np.add(user["ct"].currentNode().GetOrigin(), 1))
    assert "has been moved" in user.press("Export RTSTRUCT...", tmp_path / "moved.dcm")
    assert gone()


def test_a_moved_roi_or_landmark_steers_the_next_run_and_survives_in_the_scene(
    user, expected, tmp_path
):
    user["Rectum"].checked = False
    user.press("Contour")
    first, roi = user["result"].currentNode(), slicer.util.getNode("ROI pelvis")
    roi.SetCenter(0, 0, 0)
    roi.SetSize(120, 120, 90)
    points = slicer.util.getNode("AutoSegDose landmarks")
    points.SetNthControlPointPosition(0, 1, 2, 3)
    user.press("Contour")
    assert user["result"].currentNode() is not first
    assert first.GetSegmentation().GetNumberOfSegments() == 2
    assert user.rows("volumes")[1][:2] == ["Bladder", "incomplete"]
    assert 0.2 < masks(user)["Bladder"].sum() / expected["Bladder"].sum() < 0.7
    assert dice(masks(user)["Prostate"], expected["Prostate"]) > 0.95
    assert roi.GetSize() == (120, 120, 90)
    assert tuple(points.GetNthControlPointPosition(0)) == (1, 2, 3)

    before, rows, warnings = masks(user), user.rows("volumes"), user["warnings"].count
    user["device"].currentText = "cpu"
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    close_scene()
    assert (user["ct"].currentNode(), user["device"].currentText, user["Rectum"].checked) == (
        None,
        "auto",
        True,
    )
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    slicer.app.processEvents()
    assert (user["device"].currentText, user["Rectum"].checked) == ("cpu", False)
    assert same(masks(user), before)
    assert (user.rows("volumes"), user["warnings"].count) == (rows, warnings)

    listed = user["warnings"]
    row = next(n for n in range(listed.count) if "Bladder: Reaches" in listed.item(n).text())
    listed.native.clicked.emit(listed.native.model().index(row, 0))
    assert slicer.util.getNode("vtkMRMLSliceNodeRed").GetSliceOffset() == pytest.approx(43, abs=5)

    user.press("Contour")
    assert same(masks(user), before)
    user.press("Reset landmarks and ROIs")
    assert slicer.util.getNodesByClass("vtkMRMLMarkupsNode") == []


def test_a_flipped_ct_under_a_transform_gives_the_same_masks(user, expected):
    import vtk

    original, matrix = user["ct"].currentNode(), vtk.vtkMatrix4x4()
    voxels = slicer.util.arrayFromVolume(original)
    original.GetIJKToRASMatrix(matrix)
    flip = np.diag([1.0, -1, -1, 1])
    flip[1:3, 3] = voxels.shape[1] - 1, voxels.shape[0] - 1
    ct = slicer.util.addVolumeFromArray(
        voxels[::-1, ::-1].copy(), slicer.util.arrayFromVTKMatrix(matrix) @ flip
    )
    turn = vtk.vtkTransform()
    frame = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    turn.Translate(30, -200, 50)
    turn.RotateWXYZ(70, 1, 2, 3)
    frame.SetMatrixTransformToParent(turn.GetMatrix())
    ct.SetAndObserveTransformNodeID(frame.GetID())
    user.choose(ct=ct)
    user.press("Contour")
    assert all(dice(mask[::-1, ::-1], expected[name]) > 0.995 for name, mask in masks(user).items())
    assert "harden the transform" in user["warnings"].item(0).text()
    position = slicer.util.getNode("AutoSegDose landmarks").GetNthControlPointPositionWorld(0)
    assert np.linalg.norm(np.subtract(position, (30, -200, 50))) < 12
    assert "DICOM module" in user.press("Export RTSTRUCT...", "unused.dcm")


def test_the_u_net_has_an_roi_for_each_organ(user, expected):
    user.pick(user["model"], "starter-unet (U-Net)")
    user["Bladder"].checked = user["Rectum"].checked = False
    user.press("Contour")
    assert dice(masks(user)["Prostate"], expected["Prostate"]) > 0.8
    assert [each.GetName() for each in slicer.util.getNodesByClass("vtkMRMLMarkupsROINode")] == [
        "ROI Prostate"
    ]


@pytest.mark.parametrize(
    ("interrupt", "message"),
    [
        (lambda user: user.press("Cancel"), "Cancelled."),
        (lambda user: close_scene(), "the scene was closed"),
        (lambda user: slicer.mrmlScene.RemoveNode(user["ct"].currentNode()), "CT was deleted"),
        (lambda user: os.kill(workers()[0], signal.SIGKILL), "run out of memory"),
    ],
)
def test_an_interrupted_run_says_why_and_leaves_nothing(user, interrupt, message):
    assert gone()
    user.press("Contour", wait=False)
    user.wait(lambda: list(Path(slicer.app.temporaryPath).glob("*/log")))
    assert not user["Contour"].enabled
    interrupt(user)
    assert message in user.wait()
    assert gone()
    assert slicer.util.getNodesByClass("vtkMRMLSegmentationNode") == []


def test_an_image_that_is_no_ct_is_refused_by_name(user):
    user.choose(
        ct=slicer.util.addVolumeFromArray(np.full((9, 9, 9), 200, np.int16), name="<b>MR</b>")
    )
    assert user.press("Contour").startswith("<b>MR</b> is not a CT in Hounsfield units")
    assert user["Contour"].enabled


def test_the_editor_opens_on_the_result(user, monkeypatch):
    calls = []

    class Editor:
        editor = property(lambda self: self)
        setSegmentationNode = setSourceVolumeNode = calls.append

    monkeypatch.setattr(slicer.util, "selectModule", calls.append)
    monkeypatch.setattr(slicer.util, "getModuleWidget", {"SegmentEditor": Editor()}.get)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    ct = user["ct"].currentNode()
    node.SetReferenceImageGeometryParameterFromVolumeNode(ct)
    user.choose(result=node)
    user.press("Open Segment Editor")
    assert calls == ["SegmentEditor", node, ct]
