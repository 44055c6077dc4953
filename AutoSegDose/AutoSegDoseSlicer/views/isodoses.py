"""Isodose lines: the cuts of one model through a slice view. SlicerRT is not needed."""

import slicer
import vtk

from ..scene.dicom import name_of
from ..scene.frames import Node, put_in
from ..scene.patients import FOR_DISPLAY
from . import colours

LEVELS = sorted(colours.ISODOSES)


def add_isodoses(dose: Node, full_value: float) -> Node:
    """`full_value` is the voxel value at 100%. Each point's scalar is the number of its level."""
    image, together = _with_depth(dose.GetImageData()), vtk.vtkAppendPolyData()
    for index, percent in enumerate(LEVELS):
        edges = vtk.vtkFlyingEdges3D()
        edges.SetInputData(image)
        edges.SetValue(0, full_value * percent / 100)
        edges.ComputeNormalsOff()
        edges.ComputeScalarsOff()
        edges.Update()
        numbers = vtk.vtkFloatArray()
        numbers.SetName("Level")
        numbers.SetNumberOfValues(edges.GetOutput().GetNumberOfPoints())
        numbers.Fill(index + 0.5)
        edges.GetOutput().GetPointData().SetScalars(numbers)
        together.AddInputData(edges.GetOutput())
    matrix, to_ras, placed = vtk.vtkMatrix4x4(), vtk.vtkTransform(), vtk.vtkTransformFilter()
    dose.GetIJKToRASMatrix(matrix)
    to_ras.SetMatrix(matrix)
    placed.SetTransform(to_ras)
    placed.SetInputConnection(together.GetOutputPort())
    placed.Update()
    model = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLModelNode", f"{name_of(dose)} isodoses")
    model.SetAttribute(FOR_DISPLAY, "1")
    model.CreateDefaultDisplayNodes()
    model.SetDisplayVisibility(False)
    model.SetAndObservePolyData(placed.GetOutput())
    return put_in(model, dose.GetParentTransformNode())


def _with_depth(image: vtk.vtkImageData) -> vtk.vtkImageData:
    """A dose of one plane has no surfaces, so it gets a copy of that plane on either side."""
    extent = list(image.GetExtent())
    if 1 not in image.GetDimensions():
        return image
    flat = 2 * image.GetDimensions().index(1)
    extent[flat : flat + 2] = extent[flat] - 1, extent[flat] + 1
    padded = vtk.vtkImageMirrorPad()
    padded.SetInputData(image)
    padded.SetOutputWholeExtent(extent)
    padded.Update()
    return padded.GetOutput()


def show_isodoses(model: Node, view: Node, full_gy: float) -> None:
    """With a legend that also explains the wash."""
    table = colours.colour_table(
        f"AutoSegDose isodoses of {full_gy:.4g} Gy",
        [(*colours.ISODOSES[percent], 1) for percent in LEVELS],
        [f"{full_gy * percent / 100:#.3g}".rstrip(".") for percent in LEVELS],
    )
    display = model.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetViewNodeIDs([view.GetID()])
        display.SetAndObserveColorNodeID(table.GetID())
        display.SetActiveScalar("Level", vtk.vtkAssignAttribute.POINT_DATA)
        display.SetScalarRangeFlag(display.UseManualScalarRange)
        display.SetScalarRange(0, len(LEVELS))
        display.SetScalarVisibility(True)
        display.SetVisibility(True)
        display.SetVisibility2D(True)
        display.SetVisibility3D(False)
        display.SetSliceIntersectionThickness(1)
    colours.add_legend(model, "Gy", view, by_names=True)
