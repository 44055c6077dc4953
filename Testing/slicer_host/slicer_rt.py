"""Stands in for SlicerRT, with only the nodes, methods and defaults that its source has.

Its DVH counts the dose's own voxels and its gamma is a plain dose difference, so only the way
they are called is tested.
"""

from types import SimpleNamespace

import numpy as np
import pydicom
import slicer
import vtk

IS_DOSE = "DicomRtImport.DoseVolume"
NODES = {
    "vtkMRMLDoseVolumeHistogramNode": {
        "AndObserveDoseVolumeNode": None,
        "AndObserveSegmentationNode": None,
        "SelectedSegmentIDs": [],
    },
    "vtkMRMLDoseComparisonNode": {
        "AndObserveReferenceDoseVolumeNode": None,
        "AndObserveCompareDoseVolumeNode": None,
        "AndObserveGammaVolumeNode": None,
        "DtaDistanceToleranceMm": 3,
        "DoseDifferenceTolerancePercent": 3,
        "AnalysisThresholdPercent": 10,
        "MaximumGamma": 2,
        "UseMaximumDose": True,
        "ReferenceDoseGy": 50,
        "LocalDoseDifference": False,
        "DoseThresholdOnReferenceOnly": False,
    },
}


class ParameterNode:
    def __init__(self, kind):
        self.values = dict(NODES[kind])

    def __getattr__(self, name):
        if not name.startswith("Set") or name[3:] not in self.values:
            raise AttributeError(name)
        return lambda value: self.values.update({name[3:]: value})


def install(monkeypatch):
    """Gives the list to which its parameter nodes are added."""
    made, add = [], slicer.mrmlScene.AddNewNodeByClass

    def add_new(kind, *name):
        return made.append(ParameterNode(kind)) or made[-1] if kind in NODES else add(kind, *name)

    monkeypatch.setattr(slicer.mrmlScene, "AddNewNodeByClass", add_new)
    logics = {
        "dosevolumehistogram": SimpleNamespace(ComputeDvh=_compute_dvh),
        "dosecomparison": SimpleNamespace(ComputeGammaDoseDifference=_compute_gamma),
    }
    for name, logic in logics.items():
        monkeypatch.setattr(
            slicer.modules, name, SimpleNamespace(logic=lambda logic=logic: logic), raising=False
        )
    return made


def _compute_dvh(node):
    dose, structures, ids = node.values.values()
    assert dose.GetAttribute(IS_DOSE), "SlicerRT would give a histogram of intensities"
    table, rows = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode"), []
    for each in ids:
        inside = slicer.util.arrayFromSegmentBinaryLabelmap(structures, each, dose) > 0
        values = slicer.util.arrayFromVolume(dose)[inside]
        if not values.size:
            return "Dose volume and the structure do not overlap"
        rows.append(
            [
                0,
                0,
                0,
                values.size * np.prod(dose.GetSpacing()) / 1000,
                values.mean(),
                values.min(),
                values.max(),
            ]
        )
    slicer.util.updateTableFromArray(table, np.array(rows))
    node.GetMetricsTableNode = lambda: table
    return ""


def _compute_gamma(node):
    given = SimpleNamespace(**node.values)
    if not given.AndObserveGammaVolumeNode:
        return "Invalid gamma volume node in parameter set node"
    reference, test = (
        slicer.util.arrayFromVolume(each)
        for each in (given.AndObserveReferenceDoseVolumeNode, given.AndObserveCompareDoseVolumeNode)
    )
    percent = (reference.max() if given.UseMaximumDose else given.ReferenceDoseGy) / 100
    judged = reference if given.DoseThresholdOnReferenceOnly else np.maximum(reference, test)
    gaps = abs(test - reference)[judged >= given.AnalysisThresholdPercent * percent]
    node.GetPassFractionPercent = lambda: (
        100 * np.mean(gaps <= given.DoseDifferenceTolerancePercent * percent)
    )
    return ""


def import_rtstruct(path, name, wanted=lambda roi: True):
    """As its importer leaves one: planar contours at single precision, each closed again."""
    dataset = pydicom.dcmread(path, force=True)
    names = {roi.ROINumber: roi.ROIName for roi in dataset.StructureSetROISequence}
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    node.GetSegmentation().SetSourceRepresentationName("Planar contour")
    for roi in dataset.ROIContourSequence:
        if "ContourSequence" not in roi or not wanted(names[roi.ReferencedROINumber]):
            continue
        mesh, points, lines = vtk.vtkPolyData(), vtk.vtkPoints(), vtk.vtkCellArray()
        for contour in roi.ContourSequence:
            ids = [
                points.InsertNextPoint(each)
                for each in np.reshape(contour.ContourData, (-1, 3)) * (-1.0, -1, 1)
            ]
            lines.InsertNextCell(len(ids) + 1, [*ids, ids[0]])
        mesh.SetPoints(points)
        mesh.SetLines(lines)
        segment = slicer.vtkSegment()
        segment.SetName(names[roi.ReferencedROINumber])
        segment.SetColor(np.array(roi.ROIDisplayColor) / 255)
        segment.AddRepresentation("Planar contour", mesh)
        node.GetSegmentation().AddSegment(segment)
    return node
