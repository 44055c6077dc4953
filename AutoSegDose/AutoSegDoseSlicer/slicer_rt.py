"""SlicerRT's own DVH and gamma, as a second opinion. It computes on the window's thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import slicer

from AutoSegDoseLib.core.errors import AutoSegDoseError
from AutoSegDoseLib.report.tables import Table, fixed

from .frames import Node
from .segmentations import segment_ids
from .volumes import IS_DOSE

COLUMNS = {"Volume (cc)": 3, "Dmean": 4, "Dmin": 5, "Dmax": 6}
"""Of its metrics table, whose headings are translated."""
NOTE = (
    "SlicerRT counts voxels of a doubled dose grid, and drops what lies outside it. Its gamma "
    "searches lines between voxels. Small differences are expected."
)


def installed() -> bool:
    return all(hasattr(slicer.modules, name) for name in ("dosevolumehistogram", "dosecomparison"))


def second_opinion(
    reference: Node, test: Node, structures: Node | None, record: dict[str, Any]
) -> Table:
    """Its figures beside ours, which `record` holds."""
    with _scratch_nodes():
        rates = (
            record["gamma"]["pass_percent"],
            _pass_percent(reference, test, record["gamma"]["settings"]),
        )
    rows = [["All points", "both", "Gamma pass (%)", *(fixed(each, 2) for each in rates)]]
    for side, dose in (("reference", reference), ("test", test)):
        for name, segment_id in segment_ids(structures).items():
            entry = record[side]["structures"].get(name)
            if entry and entry["volume_cc"] and entry["outside_percent"] < 100:
                ours = {"Volume (cc)": entry["volume_cc"], **entry["metrics"]}
                with _scratch_nodes():
                    theirs = _dvh_figures(dose, structures, segment_id)
                rows += [
                    [name, side, key, fixed(ours.get(key), 2), fixed(value, 2)]
                    for key, value in theirs.items()
                ]
    return Table(
        "SlicerRT", ["Structure", "Dose", "Figure", "AutoSegDose", "SlicerRT"], rows, 3, NOTE
    )


def _dvh_figures(dose: Node, structures: Node, segment_id: str) -> dict[str, float]:
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLDoseVolumeHistogramNode")
    marked = dose.GetAttribute(IS_DOSE)
    dose.SetAttribute(IS_DOSE, "1")  # or it would give a histogram of intensities
    try:
        node.SetAndObserveDoseVolumeNode(dose)
        node.SetAndObserveSegmentationNode(structures)
        node.SetSelectedSegmentIDs([segment_id])
        _check(slicer.modules.dosevolumehistogram.logic().ComputeDvh(node))
    finally:
        dose.SetAttribute(IS_DOSE, marked)
    table = node.GetMetricsTableNode()
    return {key: float(table.GetCellText(0, column)) for key, column in COLUMNS.items()}


def _pass_percent(reference: Node, test: Node, settings: dict[str, Any]) -> float:
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLDoseComparisonNode")
    node.SetAndObserveReferenceDoseVolumeNode(reference)
    node.SetAndObserveCompareDoseVolumeNode(test)
    node.SetAndObserveGammaVolumeNode(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"))
    node.SetDtaDistanceToleranceMm(settings["distance_mm"])
    node.SetDoseDifferenceTolerancePercent(settings["dose_percent"])
    node.SetAnalysisThresholdPercent(settings["cutoff_percent"])
    node.SetMaximumGamma(settings["cap"])
    node.SetUseMaximumDose(not settings["prescription_gy"])
    node.SetReferenceDoseGy(settings["base_gy"])
    node.SetLocalDoseDifference(settings["local"])
    node.SetDoseThresholdOnReferenceOnly(True)
    _check(slicer.modules.dosecomparison.logic().ComputeGammaDoseDifference(node))
    return node.GetPassFractionPercent()


def _check(error: str) -> None:
    if error:
        raise AutoSegDoseError(f"SlicerRT: {error}")


@contextmanager
def _scratch_nodes() -> Iterator[None]:
    """Remove the nodes that SlicerRT adds, and undo its change of the volumes on show."""
    before = set(slicer.mrmlScene.GetNodes())
    layers = [
        (each, each.GetBackgroundVolumeID(), each.GetForegroundVolumeID())
        for each in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    ]
    try:
        yield
    finally:
        for node in set(slicer.mrmlScene.GetNodes()) - before:
            if node.GetScene() and not node.GetSingletonTag():
                slicer.mrmlScene.RemoveNode(node)
        for each, background, foreground in layers:
            each.SetBackgroundVolumeID(background)
            each.SetForegroundVolumeID(foreground)
