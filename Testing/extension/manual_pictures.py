"""The pictures of docs/slicer.md, from the application: `make screenshots SLICER=PATH`.

They show an openly licensed scan of the training data, never one of the cases for checking.
"""

from dataclasses import replace

import numpy as np
import slicer
from PIL import Image
from support import slicer_user as ui
from support.outside import CHECKOUT, DATA
from support.slicer_patients import Patient

import AutoSegDoseLib as asd
from AutoSegDoseLib.io.dicom.write_ct_series import write_ct_series

SCAN = "pelvic-ref-003"
FOLDER = CHECKOUT / "Resources" / "screenshots"
WINDOW = (1440, 810)
COLOURS = {"Prostate": (150, 90, 255), "Bladder": (60, 220, 120), "Rectum": (70, 150, 255)}


def write_patient(folder):
    (image,), (labels,) = ((DATA / "train" / each).glob(f"{SCAN}.*") for each in ("ct", "labels"))
    patient = Patient(folder)
    write_ct_series(asd.load_ct(image).read_hounsfield(), patient.ct, SCAN, "M")
    drawn = asd.load_structures(labels)
    named = zip(drawn, COLOURS.items(), strict=True)
    structures = [replace(each, name=name, colour=colour) for each, (name, colour) in named]
    asd.save(asd.StructureSet(structures), patient.rtstruct, patient.ct)
    return patient


def save(name):
    ui.settle(1)
    slicer.util.forceRenderAllViews()
    path = FOLDER / f"{name}.png"
    slicer.util.mainWindow().grab().save(str(path))
    Image.open(path).convert("RGB").save(path, optimize=True)


def refine_a_slice():
    """The preview, after a part of the prostate's middle slice has been erased."""
    user = ui.User("AutoSegDose")
    user.click_row("organs", list(user.statuses()).index("Prostate"))
    user.press("Edit")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    node, ct = editor.segmentationNode(), editor.sourceVolumeNode()
    prostate = node.GetSegmentation().GetSegmentIdBySegmentName("Prostate")
    editor.setCurrentSegmentID(prostate)
    editor.setActiveEffectByName("Erase")
    editor.saveStateForUndo()
    voxels = slicer.util.arrayFromSegmentBinaryLabelmap(node, prostate, ct)
    middle = int(np.median(np.argwhere(voxels)[:, 0]))
    voxels[middle] &= np.roll(voxels[middle], 6, axis=0)
    slicer.util.updateSegmentBinaryLabelmapFromArray(voxels, node, prostate, ct)
    node.CreateClosedSurfaceRepresentation()  # which a stroke keeps, but that call removes
    ui.type_key("R")
    save("refine")
    editor.effectByName("Refine").self().controls.discard()
    editor.setActiveEffectByName("")
    editor.undo()


def test_take_the_pictures(tmp_path_factory):
    ui.use_database(tmp_path_factory.mktemp("database"))
    patient = write_patient(tmp_path_factory.mktemp("patient"))
    slicer.util.mainWindow().setGeometry(0, 0, *WINDOW)
    slicer.util.setDataProbeVisible(False)
    slicer.util.setStatusBarVisible(False)
    _, reference = ui.load_dicom(patient.ct, patient.rtstruct)
    reference.SetName("Reference contours")
    assert ui.User("AutoSegDose").press("Contour") == ""
    save("contour")
    refine_a_slice()
    for module, button, name in (
        ("AutoSegDoseCompare", "Compare contours", "compare"),
        ("AutoSegDoseImpact", "Plan and compare", "impact"),
    ):
        assert ui.User(module).press(button) == ""
        save(name)
