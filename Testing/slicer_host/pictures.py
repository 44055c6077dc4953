"""A panel beside the views of the layout, as one picture. Needs Mesa's EGL, or a display."""

import io

import numpy as np
import slicer
import vtk
from matplotlib.figure import Figure
from PIL import Image
from vtk.util.numpy_support import vtk_to_numpy

MANAGERS = {
    "Slice": [
        "SegmentationsDisplayableManager2D",
        "MarkupsDisplayableManager",
        "ColorLegendDisplayableManager",
    ],
    "ThreeD": ["CameraDisplayableManager", "SegmentationsDisplayableManager3D"],
}
_alive = []


def screenshot(panel, columns, width=470):
    manager = slicer.app.layoutManager()
    tiles = [_view(manager, node) for node in manager.shown()]
    window, (across, down) = panel.parent.native, tiles[0].size
    rows = -(-len(tiles) // columns)
    slicer.app.processEvents()
    window.resize(width, max(rows * down, window.sizeHint().height()))
    slicer.app.processEvents()
    sheet = Image.new("RGB", (window.width() + columns * (across + 2), window.height()), "#efefef")
    sheet.paste(_grabbed(window))
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        sheet.paste(tile, (window.width() + column * (across + 2), row * (down + 2)))
    return sheet


def _grabbed(window):
    path = f"{slicer.app.cachePath}/panel.png"
    window.grab().save(path)
    return Image.open(path)


def _view(manager, node):
    size = manager.sliceWidget("Red").sliceLogic().GetSliceNode().GetDimensions()[:2]
    if node.IsA("vtkMRMLPlotViewNode"):
        return _plot(node.GetPlotChartNode(), 2 * size[0] + 2, size[1])
    window = vtk.vtkRenderWindow()
    renderer = vtk.vtkRenderer()
    interactor = vtk.vtkGenericRenderWindowInteractor()
    window.SetOffScreenRendering(1)
    window.SetMultiSamples(0)
    window.SetSize(size)
    window.AddRenderer(renderer)
    interactor.SetRenderWindow(window)
    kind = "Slice" if node.IsA("vtkMRMLSliceNode") else "ThreeD"
    if kind == "Slice":
        renderer.GetActiveCamera().ParallelProjectionOn()
        renderer.AddViewProp(_image_actor(manager.sliceWidget(node.GetLayoutName()).sliceLogic()))
    factory = getattr(slicer, f"vtkMRML{kind}ViewDisplayableManagerFactory").GetInstance()
    factory.SetMRMLApplicationLogic(slicer.app.applicationLogic())
    for name in (f"vtkMRML{each}" for each in MANAGERS[kind]):
        if not factory.IsDisplayableManagerRegistered(name):
            factory.RegisterDisplayableManager(name)
    group = slicer.vtkMRMLDisplayableManagerGroup()
    group.Initialize(factory, renderer)
    group.SetMRMLDisplayableNode(node)
    for legend in slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode"):
        slicer.mrmlScene.InvokeEvent(slicer.mrmlScene.EndBatchProcessEvent)
        legend.Modified()
    if kind == "ThreeD":
        renderer.SetBackground(0.6, 0.6, 0.85)
        renderer.GetActiveCamera().Azimuth(60)
        renderer.ResetCamera()
    window.Render()
    grab = vtk.vtkWindowToImageFilter()
    grab.SetInput(window)
    grab.ReadFrontBufferOff()
    grab.Update()
    _alive.append((window, interactor, group))
    return Image.fromarray(
        vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars()).reshape(size[1], size[0], 3)[
            ::-1
        ]
    )


def _image_actor(logic):
    mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    mapper.SetInputConnection(logic.GetImageDataConnection())
    actor.SetMapper(mapper)
    actor.GetProperty().SetDisplayLocationToBackground()
    return actor


def _plot(chart, width, height):
    """An imitation of the plot view, from the chart's own nodes."""
    figure, stream = Figure(figsize=(width / 100, height / 100), layout="constrained"), io.BytesIO()
    axes = figure.subplots()
    for series in map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes())):
        names = series.GetXColumnName(), series.GetYColumnName()
        x, y = (
            np.array(slicer.util.arrayFromTableColumn(series.GetTableNode(), each))
            for each in names
        )
        axes.plot(
            x, y, "-" * series.GetLineStyle(), color=series.GetColor(), label=series.GetName()
        )
    axes.set(title=chart.GetTitle(), xlabel=chart.GetXAxisTitle(), ylabel=chart.GetYAxisTitle())
    if chart.GetLegendVisibility():
        figure.legend(fontsize=7, loc="outside right", frameon=False)
    figure.savefig(stream, dpi=100)
    return Image.open(stream)
