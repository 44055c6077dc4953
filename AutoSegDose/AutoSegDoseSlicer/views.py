"""What the slice and plot views show."""

from typing import Any

import numpy as np
import slicer

from .frames import Node

SOFT_TISSUE = (400, 40)
LAYOUT_ID, VIEW_GROUP = 74374, 74
SLICES = {"Reference": "#3b7bb8", "Test": "#f5a623", "Difference": "#8c8c8c", "Gamma": "#c8372d"}
PLOT = "AutoSegDoseDvh"
# Colour tables as (position, red, green, blue, opacity).
WASH = [
    (0, 0, 0, 1, 0),
    (0.099, 0, 0, 1, 0),
    (0.1, 0, 0, 1, 1),
    (0.35, 0, 1, 1, 1),
    (0.55, 0, 1, 0, 1),
    (0.78, 1, 1, 0, 1),
    (1, 1, 0, 0, 1),
]
SIGNED = [
    (0, 0, 0.3, 1, 1),
    (0.42, 0.6, 0.8, 1, 1),
    (0.49, 1, 1, 1, 0),
    (0.51, 1, 1, 1, 0),
    (0.58, 1, 0.8, 0.6, 1),
    (1, 1, 0, 0, 1),
]
GAMMA = [
    (0, 0.75, 0.9, 1, 1),
    (0.5, 0.23, 0.48, 0.72, 1),
    (0.501, 0.96, 0.65, 0.14, 1),
    (1, 0.8, 0, 0, 1),
]
COLOURS = 256


def show_ct(ct: Node, soft_tissue: bool = False) -> None:
    if soft_tissue:
        ct.GetDisplayNode().AutoWindowLevelOff()
        ct.GetDisplayNode().SetWindowLevel(*SOFT_TISSUE)
    slicer.util.setSliceViewerLayers(background=ct, fit=soft_tissue)
    if (manager := slicer.app.layoutManager()) and manager.threeDViewCount:
        manager.threeDWidget(0).threeDView().resetFocalPoint()


def colour(node: Node, stops: list[Any], title: str, lowest: float, highest: float) -> None:
    """Values below `lowest` stay clear, unless the scale is signed."""
    display = node.GetDisplayNode() or (node.CreateDefaultDisplayNodes() or node.GetDisplayNode())
    display.SetAndObserveColorNodeID(_colour_table(title, stops).GetID())
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(lowest, highest)
    display.SetThreshold(lowest, 1e12)
    display.SetApplyThreshold(lowest >= 0)
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(node)
    legend.SetTitleText(title)
    legend.SetLabelFormat("%.3g")
    legend.SetMaxNumberOfColors(COLOURS)


def _colour_table(title: str, stops: list[Any]) -> Node:
    name = f"AutoSegDose {title}"
    if found := slicer.mrmlScene.GetFirstNode(name, "vtkMRMLColorTableNode"):
        return found
    table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLColorTableNode", name)
    table.SetTypeToUser()
    table.SetNumberOfColors(COLOURS)
    table.SetHideFromEditors(False)  # or it would not be saved with the scene
    positions, *channels = np.transpose(stops)
    with slicer.util.NodeModify(table):
        for index in range(COLOURS):
            parts = (np.interp((index + 0.5) / COLOURS, positions, each) for each in channels)
            table.SetColor(index, str(index), *parts)
    return table


def show_side_by_side(ct: Node | None, overlays: list[Node], chart: Node | None) -> None:
    """Four linked slice views, one for each of `SLICES`, above the plot."""
    manager = slicer.app.layoutManager()
    if manager is None:
        return
    layouts = manager.layoutLogic().GetLayoutNode()
    if not layouts.IsLayoutDescription(LAYOUT_ID):
        layouts.AddLayoutDescription(LAYOUT_ID, _layout())
    manager.setLayout(LAYOUT_ID)
    for name, overlay in zip(SLICES, overlays, strict=True):
        logic = manager.sliceWidget(f"AutoSegDose{name}").sliceLogic()
        layers = logic.GetSliceCompositeNode()
        layers.SetBackgroundVolumeID((ct or overlay).GetID())
        layers.SetForegroundVolumeID(overlay.GetID() if ct else None)
        layers.SetForegroundOpacity(0.5)
        layers.SetLinkedControl(True)
        layers.SetHotLinkedControl(True)
        logic.FitSliceToAll()
    plot = slicer.mrmlScene.GetSingletonNode(PLOT, "vtkMRMLPlotViewNode")
    plot.SetPlotChartNodeID(chart.GetID() if chart else None)


def _layout() -> str:
    def slice_view(name: str) -> str:
        properties = {
            "orientation": "Axial",
            "viewlabel": name[:4],
            "viewcolor": SLICES[name],
            "viewgroup": VIEW_GROUP,
        }
        inner = "".join(
            f'<property name="{k}" action="default">{v}</property>' for k, v in properties.items()
        )
        return f'<view class="vtkMRMLSliceNode" singletontag="AutoSegDose{name}">{inner}</view>'

    def group(direction: str, *parts: str) -> str:
        items = "".join(f"<item>{each}</item>" for each in parts)
        return f'<layout type="{direction}">{items}</layout>'

    *doses, gamma = map(slice_view, SLICES)
    plot = f'<view class="vtkMRMLPlotViewNode" singletontag="{PLOT}"/>'
    return group("vertical", group("horizontal", *doses), group("horizontal", gamma, plot))
