"""The contouring panel, and what the impact panel makes of its work."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pydicom
import pytest
from support.generated import dice
from support.outside import slicer_or_skip
from support.slicer_patients import rough_protocol, write_phantom_patient
from support.slicer_pictures import take_pictures

import AutoSegDoseLib as asd
from AutoSegDoseLib.core.grid import Box

slicer = slicer_or_skip()
import vtk  # noqa: E402
from support import slicer_views as seen  # noqa: E402

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it looks into /proc")


@pytest.fixture
def user(ui, andrea):
    ui.load_dicom(andrea.ct)
    return ui.User("AutoSegDose")


@pytest.fixture(scope="module")
def expected(andrea):
    """The library's masks."""
    contours = asd.contour(andrea.ct)
    return {each.name: each.full_mask(contours.grid) for each in contours}


@pytest.fixture(scope="module")
def short_scan(tmp_path_factory):
    """It ends within the bladder."""
    folder = tmp_path_factory.mktemp("short")
    extent = Box.around([(-190, -135, -70), (190, 135, 62)])
    return write_phantom_patient(folder, "Short^Scan", seed=1, spacing_mm=4, extent=extent)


def masks(user):
    return seen.masks_of(user.chosen("contour.result"), user.chosen("ct"))


def test_a_dragged_roi_steers_the_next_run_and_every_panel_says_so(ui, user, expected, andrea):
    user.press("Contour")
    assert seen.same_masks(masks(user), expected)
    first, roi = user.chosen("contour.result"), slicer.util.getNode("ROI pelvis")
    points = slicer.util.getNode("AutoSegDose landmarks")
    user.unfold("Steer the next run")
    assert seen.markups_on_show()[:2] == [points.GetName(), roi.GetName()]
    assert not points.GetDisplayNode().GetPointLabelsVisibility()
    assert not roi.GetDisplayNode().GetTranslationHandleVisibility()
    take_pictures("steering")

    roi.SetCenter(0, 0, 0)
    roi.SetSize(120, 120, 90)
    points.SetNthControlPointPosition(0, 1, 2, 3)
    user.press("Contour")
    steered = user.chosen("contour.result")
    assert (steered is first, first.GetDisplayVisibility()) == (False, 0)
    assert user.statuses()["Bladder"] == "incomplete"
    assert 0.2 < masks(user)["Bladder"].sum() / expected["Bladder"].sum() < 0.7
    assert (roi.GetSize(), tuple(points.GetNthControlPointPosition(0))) == (
        (120, 120, 90),
        (1, 2, 3),
    )
    assert "ROI pelvis" in user.texts("contour.warnings")[0]
    take_pictures("warnings")
    user.press(user.beside("Bladder: Reaches", "Go to"))
    assert seen.centre_of("Red")[2] == pytest.approx(43, abs=5)

    ui.load_dicom(andrea.rtstruct)
    comparing = ui.User("AutoSegDoseCompare")
    assert comparing.chosen("contours.test") is steered
    comparing.press("Compare contours")
    doubts = " ".join(comparing.texts("contours.warnings"))
    assert "ROI pelvis" in doubts and "Bladder: The contouring's status is incomplete" in doubts
    ui.User("AutoSegDose").press("Reset landmarks and ROIs")
    assert slicer.util.getNodesByClass("vtkMRMLMarkupsNode") == []


def test_an_impact_with_no_test_contours_afresh_and_keeps_the_contouring_s_doubts(
    ui, short_scan, tmp_path
):
    """An ROI has been dragged off the prostate."""
    ct, _ = ui.load_dicom(short_scan.ct, short_scan.rtstruct)
    from AutoSegDoseSlicer.scene import markups

    markups.place_rois(ct, None, {"pelvis": Box.around([(-60,) * 3, (60,) * 3])})
    slicer.util.getNode("ROI pelvis").SetCenter(70, 0, 0)
    user = ui.User("AutoSegDoseImpact")
    assert user.chosen("impact.test") is None
    user["impact.protocol"].currentText = str(rough_protocol(tmp_path))
    names = user["impact.names"]
    assert [names.cellWidget(row, 1).currentText for row in range(2)] == ["Prostata", "Retto"]
    user.type_in(names.cellWidget(0, 1), "Prostata + 1mm")
    report = tmp_path / "out"
    report.mkdir()
    assert user.press("With report...", report).startswith("Wrote")

    stored = json.loads((report / "impact.json").read_text("utf-8"))
    bladder = stored["contouring"]["organs"]["Bladder"]
    assert bladder["status"] == "incomplete"
    assert stored["geometry"]["Prostate"]["dsc"] > 0.8
    assert stored["matches"]["reference"]["Prostate"].replace(" ", "") == "Prostata+1mm"
    assert any(bladder["warnings"][0] in each for each in user.texts("impact.warnings"))
    assert bladder["warnings"][0][:30] in (report / "report.html").read_text("utf-8")
    user.unfold("impact.more")
    assert ["Bladder", "incomplete"] in [r[:2] for r in user.rows("impact.table", "Contouring")]
    user.unfold("Names")
    take_pictures("impact-unfolded")

    test = user.chosen("impact.test")
    assert ui.User("AutoSegDose").chosen("contour.result") is test
    headers = [pydicom.dcmread(report / side / "rtdose.dcm") for side in ("reference", "test")]
    assert headers[0].SeriesDescription != headers[1].SeriesDescription


def test_a_comparison_shows_the_doubts_only_about_organs_that_it_uses(ui, short_scan, tmp_path):
    ui.load_dicom(short_scan.ct)
    ui.load_only(short_scan.rtstruct, ["Prostata"])
    contouring = ui.User("AutoSegDose")
    contouring.press("Contour")
    assert contouring.statuses()["Bladder"] == "incomplete"
    doubt = "Test: Bladder: Reaches the edge of the scan"

    user = ui.User("AutoSegDoseCompare")
    user.press("contours.csv", tmp_path)
    assert [row[0] for row in user.rows("contours.summary")] == ["Prostata / Prostate"]
    assert doubt not in " ".join(user.texts("contours.warnings"))
    assert doubt in (tmp_path / "compare.json").read_text("utf-8")

    user.unfold("Pairs")
    user.type_in(user["contours.pairs"].cellWidget(0, 1), "Prostate - Bladder")
    user.press("Compare contours")
    assert doubt in " ".join(user.texts("contours.warnings"))


def test_a_flipped_ct_under_a_transform_gives_the_same_masks(user, expected):
    original, matrix = user.chosen("ct"), vtk.vtkMatrix4x4()
    voxels = slicer.util.arrayFromVolume(original)
    original.GetIJKToRASMatrix(matrix)
    flip = np.diag([1.0, -1, -1, 1])
    flip[1:3, 3] = voxels.shape[1] - 1, voxels.shape[0] - 1
    placed = slicer.util.arrayFromVTKMatrix(matrix) @ flip
    ct = slicer.util.addVolumeFromArray(voxels[::-1, ::-1].copy(), placed)
    turn = vtk.vtkTransform()
    frame = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    turn.Translate(30, -200, 50)
    turn.RotateWXYZ(70, 1, 2, 3)
    frame.SetMatrixTransformToParent(turn.GetMatrix())
    ct.SetAndObserveTransformNodeID(frame.GetID())
    user.choose("ct", ct)
    user.press("Contour")
    scores = {name: dice(mask[::-1, ::-1], expected[name]) for name, mask in masks(user).items()}
    assert min(scores.values()) > 0.995, scores
    assert "harden the transform" in user.texts("contour.warnings")[0]
    position = slicer.util.getNode("AutoSegDose landmarks").GetNthControlPointPositionWorld(0)
    assert np.linalg.norm(np.subtract(position, (30, -200, 50))) < 12
    assert "DICOM module" in user.press("Export RTSTRUCT...")


def test_the_u_net_has_an_roi_for_each_organ_and_a_moved_ct_is_not_exported(
    user, expected, tmp_path
):
    user.unfold("Model and organs")
    user.pick(user["contour.model"], "starter-unet (U-Net)")
    user.press("contour.none")
    user.press("contour.Prostate")
    user.press("Contour")
    assert list(masks(user)) == ["Prostate"]
    assert dice(masks(user)["Prostate"], expected["Prostate"]) > 0.8
    rois = slicer.util.getNodesByClass("vtkMRMLMarkupsROINode")
    assert [each.GetName() for each in rois] == ["ROI Prostate"]
    take_pictures("model-and-organs")

    user.chosen("ct").SetOrigin(np.add(user.chosen("ct").GetOrigin(), 1))
    assert "has been moved" in user.press("Export RTSTRUCT...", tmp_path / "moved.dcm")


def test_an_image_that_is_no_ct_is_refused_by_name(user):
    image = np.full((9, 9, 9), 200, np.int16)
    user.choose("ct", slicer.util.addVolumeFromArray(image, name="<b>MR</b>"))
    assert user.press("Contour").startswith("<b>MR</b> is not a CT in Hounsfield units")
    assert user["Contour"].enabled


def workers(folder):
    """The Python processes of that job, without their launchers."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            program, *arguments = (process / "cmdline").read_bytes().split(b"\0")
        except OSError:
            continue
        if (
            os.fsencode(folder) in arguments
            and b"python" in Path(os.fsdecode(program)).name.encode()
        ):
            found.append(process)
    return found


@on_linux
@pytest.mark.parametrize(
    ("interrupt", "message"),
    [
        (lambda user, worker: user.press("Cancel"), "Cancelled."),
        (lambda user, worker: slicer.mrmlScene.Clear(), "the scene was closed"),
        (lambda user, worker: slicer.mrmlScene.RemoveNode(user.chosen("ct")), "was deleted"),
        (lambda user, worker: user.choose("ct", None), "the inputs changed"),
        (lambda user, worker: os.kill(int(worker.name), signal.SIGKILL), "run out of memory"),
    ],
    ids=["Cancel", "scene closed", "CT deleted", "other CT", "worker killed"],
)
def test_an_interrupted_run_says_why_and_leaves_nothing(ui, user, interrupt, message):
    user.press("Contour", wait=False)
    user.wait(lambda: list(ui.worker_folders()))
    (folder,) = (each.parent for each in ui.worker_folders())
    user.wait(lambda: any(len(list((each / "task").iterdir())) > 1 for each in workers(folder)))
    (worker,) = workers(folder)
    held = [each for each in (worker / "fd").iterdir() if each.name in ("1", "2")]
    assert all(folder not in each.resolve().parents for each in held), "Windows would keep it"
    assert not user["Contour"].enabled
    interrupt(user, worker)
    assert message in user.wait()
    deadline = time.monotonic() + 20
    user.wait(lambda: not workers(folder) or time.monotonic() > deadline)
    assert (workers(folder), folder.exists()) == ([], False)
    assert slicer.util.getNodesByClass("vtkMRMLSegmentationNode") == []


@on_linux
def test_the_worker_escapes_the_low_priority_that_slicer_hands_on(ui, user, monkeypatch):
    from AutoSegDoseSlicer import tasks

    launch = tasks.launch
    monkeypatch.setattr(tasks, "launch", lambda *given: ["nice", "-n", "19", *launch(*given)])
    user.press("Contour", wait=False)
    user.wait(lambda: list(ui.worker_folders()))
    (folder,) = (each.parent for each in ui.worker_folders())
    user.wait(lambda: any(len(list((each / "task").iterdir())) > 1 for each in workers(folder)))
    (pid,) = (int(each.name) for each in workers(folder))
    assert os.getsid(pid) != os.getsid(0)
    may_raise = subprocess.run(["nice", "-n", "-1", "true"], capture_output=True).stderr == b""
    assert os.getpriority(os.PRIO_PROCESS, pid) == (0 if may_raise else 19)
    user.press("Cancel")


def test_a_folder_that_windows_cannot_remove_at_once_goes_when_it_can(ui, user, monkeypatch):
    from AutoSegDoseSlicer import tasks

    user.press("Contour", wait=False)
    user.wait(lambda: list(ui.worker_folders()))
    (folder,) = (each.parent for each in ui.worker_folders())
    with monkeypatch.context() as while_a_file_is_open:
        while_a_file_is_open.setattr(tasks.shutil, "rmtree", lambda path, ignore_errors: None)
        user.press("Cancel")
        assert folder.exists()
    ui.settle(3 * tasks.RETRY_MS / 1000)
    assert not folder.exists()

    folder.mkdir()
    (folder / "answer.part").write_text("left by a Slicer that quit")
    tasks.remove_abandoned_folders()
    assert not folder.exists()
