"""A CT's landmarks and ROIs as markups. What a user has moved is kept, and steers the next run."""

import itertools
import json
from typing import Any

import numpy as np
import slicer

from AutoSegDoseLib.core.grid import Box

from .frames import Node, flipped, put_in, transform_between

LANDMARKS, ROIS = "AutoSegDoseLandmarks", "AutoSegDoseRoi"
PLACED, LABEL = "AutoSegDose.Placed", "AutoSegDose.Roi"
"""Where we put it, and which ROI it is."""
MOVED_MM = 0.05


def moved_landmarks(ct: Node, frame: Node | None) -> dict[str, np.ndarray]:
    node = ct.GetNodeReference(LANDMARKS)
    if node is None:
        return {}
    placed = _placed(node)
    to_frame = transform_between(node.GetParentTransformNode(), frame)
    return {
        name: flipped(to_frame.TransformPoint(position))
        for name, position in _points(node).items()
        if not _still_at(position, placed.get(name))
    }


def moved_rois(ct: Node, frame: Node | None) -> dict[str, Box]:
    boxes = {}
    for label, node in _rois(ct).items():
        corners = _corners(node)
        to_frame = transform_between(node.GetParentTransformNode(), frame)
        if not _still_at(corners, _placed(node)):
            boxes[label] = Box.around(flipped([to_frame.TransformPoint(each) for each in corners]))
    return boxes


def show_landmarks(ct: Node, frame: Node | None, landmarks: dict[str, Any]) -> None:
    kept = moved_landmarks(ct, frame)
    node = ct.GetNodeReference(LANDMARKS)
    if node is None:
        node = _add("vtkMRMLMarkupsFiducialNode", "AutoSegDose landmarks")
        node.GetDisplayNode().SetSelectedColor(0.4, 1, 1)
        node.GetDisplayNode().SetGlyphScale(2)
        node.GetDisplayNode().SetTextScale(2.5)
        ct.SetNodeReferenceID(LANDMARKS, node.GetID())
    found = {name: each["position_mm"] for name, each in landmarks.items() if each["position_mm"]}
    placed = {name: flipped(at).tolist() for name, at in found.items() if name not in kept}
    with slicer.util.NodeModify(node):
        put_in(node, frame).RemoveAllControlPoints()
        for name, position in (found | kept).items():
            node.AddControlPoint(flipped(position), name)
        node.SetAttribute(PLACED, json.dumps(placed))


def show_rois(ct: Node, frame: Node | None, rois: dict[str, Any]) -> None:
    kept, nodes = moved_rois(ct, frame), _rois(ct)
    for label in nodes.keys() - kept.keys() - rois.keys():
        slicer.mrmlScene.RemoveNode(nodes[label])
    for label in rois.keys() - kept.keys():
        node = nodes.get(label) or _add_roi(ct, label)
        ends = rois[label]["final"]
        box = Box.around(flipped([ends["lower_mm"], ends["upper_mm"]]))
        put_in(node, frame).SetCenter(box.centre_mm)
        node.SetSize(box.size_mm)
        node.SetAttribute(PLACED, json.dumps(_corners(node).tolist()))


def forget(ct: Node) -> None:
    for node in _all_of(ct):
        slicer.mrmlScene.RemoveNode(node)


def set_visible(ct: Node, visible: bool) -> None:
    for node in _all_of(ct):
        node.SetDisplayVisibility(visible)


def _all_of(ct: Node) -> list[Node]:
    return list(filter(None, [ct.GetNodeReference(LANDMARKS), *_rois(ct).values()]))


def _add(kind: str, name: str) -> Node:
    node = slicer.mrmlScene.AddNewNodeByClass(kind, slicer.mrmlScene.GenerateUniqueName(name))
    node.CreateDefaultDisplayNodes()
    return node


def _add_roi(ct: Node, label: str) -> Node:
    node = _add("vtkMRMLMarkupsROINode", f"ROI {label}")
    node.SetAttribute(LABEL, label)
    display = node.GetDisplayNode()
    display.SetFillVisibility(False)
    display.SetSelectedColor(0.62, 0.7, 0.78)
    display.SetPropertiesLabelVisibility(False)
    display.SetHandlesInteractive(True)
    display.SetRotationHandleVisibility(False)
    display.SetInteractionHandleScale(1.5)
    ct.AddNodeReferenceID(ROIS, node.GetID())
    return node


def _rois(ct: Node) -> dict[str, Node]:
    nodes = (ct.GetNthNodeReference(ROIS, n) for n in range(ct.GetNumberOfNodeReferences(ROIS)))
    return {node.GetAttribute(LABEL): node for node in nodes if node}


def _points(node: Node) -> dict[str, Any]:
    defined = (
        n
        for n in range(node.GetNumberOfControlPoints())
        if node.GetNthControlPointPositionStatus(n) == node.PositionDefined
    )
    return {
        node.GetNthControlPointLabel(n): tuple(node.GetNthControlPointPositionVector(n))
        for n in defined
    }


def _corners(roi: Node) -> np.ndarray:
    matrix = slicer.util.arrayFromVTKMatrix(roi.GetObjectToNodeMatrix())
    offsets = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * roi.GetSize()
    return offsets @ matrix[:3, :3].T + matrix[:3, 3]


def _placed(node: Node) -> Any:
    return json.loads(node.GetAttribute(PLACED) or "{}")


def _still_at(position: Any, placed: Any) -> bool:
    return bool(placed) and np.allclose(position, placed, rtol=0, atol=MOVED_MM)
