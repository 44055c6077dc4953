"""What the contouring panel's buttons do."""

from pathlib import Path

import numpy as np
import slicer

from AutoSegDoseLib.core.errors import InputError
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.model_folders import DESCRIPTION_FILE, entry_of, find_model

from . import install, markups
from .frames import Node, jump_to, matrix_between
from .segmentations import add_segmentation, segment_parcels
from .stored import keep, kept
from .tasks import Task, in_worker
from .views import show_ct
from .volumes import DICOM_FOLDER, add_volume, ct_parcel, frame_of

SAME_POSE = 0.85
"""The cosine of the largest turn that still leaves the patient's axes what they were."""
TURNED = (
    "A transform turns or mirrors this CT. It was contoured as its own header places it; to use "
    "the transformed pose, harden the transform."
)


def ensure_packages(model: str) -> None:
    imported = entry_of(model, find_model(model)).network == "nnU-Net"
    install.ensure([*install.CONTOURING, *[install.NNUNET] * imported])


def ensure_importer(folder: Path) -> None:
    if not (folder / DESCRIPTION_FILE).exists():
        install.ensure([*install.CONTOURING, install.NNUNET])


def contour(
    ct: Node, model: str = "starter", organs: list[str] | None = None, device: str = "auto"
) -> Task[Node]:
    """Gives a new segmentation. Earlier ones, which a user may have edited, are only hidden."""
    parcel, frame = ct_parcel(ct), frame_of(ct)
    hints = markups.moved_landmarks(ct, frame), markups.moved_rois(ct, frame)
    record, grid, drawn = yield from in_worker(
        "contouring.contour", parcel, model, organs or [], device, *hints
    )
    frame = frame_of(ct)
    pose = matrix_between(frame, None)
    if pose is not None and (pose.diagonal() / np.linalg.norm(pose, axis=0))[:3].min() < SAME_POSE:
        record["warnings"].append(TURNED)
    structures = [each for each, _ in drawn]
    surfaces = [each for _, each in drawn]
    earlier = [
        each
        for each in slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
        if kept(each) and ct_of(each) is ct
    ]
    node = yield from add_segmentation(
        f"{ct.GetName()} contours", structures, grid, frame, surfaces
    )
    node.SetNodeReferenceID(node.GetReferenceImageGeometryReferenceRole(), ct.GetID())
    keep(node, record)
    for each in earlier:
        each.SetDisplayVisibility(False)
    markups.show_landmarks(ct, frame, record["landmarks"])
    markups.show_rois(ct, frame, record["rois"])
    markups.set_visible(ct, True)
    show_ct(ct)
    if structures:
        jump_to(structures[0].hull_mm.mean(axis=0), frame)
    return node


def ct_of(segmentation: Node) -> Node | None:
    return segmentation.GetNodeReference(segmentation.GetReferenceImageGeometryReferenceRole())


def export_rtstruct(segmentation: Node, ct: Node, path: Path) -> Task[list[str]]:
    """As the segments are now, with any edits. Gives warnings."""
    parcel = ct_parcel(ct)
    if not parcel.files:
        raise InputError(
            f"An RTSTRUCT refers to DICOM slices, and those of {ct.GetName()} are not known. "
            "Load the CT with the DICOM module."
        )
    segments = yield from segment_parcels(segmentation, frame_of(ct))
    grid = parcel.volume and parcel.volume.grid
    return (yield from in_worker("evaluation.export_rtstruct", path, segments, parcel.files, grid))


def load_sample() -> Task[Node]:
    folder = Path(slicer.app.cachePath) / "AutoSegDose-phantom"
    volume: Volume = yield from in_worker("contouring.sample", folder)
    node = add_volume(volume, "Phantom")
    node.SetAttribute(DICOM_FOLDER, str(folder))
    show_ct(node, soft_tissue=True)
    return node


def add_model(folder: Path) -> Task[str]:
    """A model folder is used where it lies. An nnU-Net results folder is imported."""
    if (folder / DESCRIPTION_FILE).exists():
        return str(folder)
    return (yield from in_worker("contouring.import_model", folder))


def open_editor(segmentation: Node) -> None:
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(segmentation)
    editor.setSourceVolumeNode(ct_of(segmentation))
