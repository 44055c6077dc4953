"""Two doses as a planning system shows them: a wash, isodose lines and outlines, on the target."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import qt
import slicer

from AutoSegDoseLib.core.grid import Box
from AutoSegDoseLib.core.volume import Volume

from ..scene.frames import Node, in_world
from ..scene.patients import FOR_DISPLAY, tie_to
from ..scene.segmentations import add_segmentation
from ..scene.settings import Settings
from ..scene.volumes import add_volume, volume_of
from ..tasks import Task
from ..worker.parcels import DoseMaps
from . import anatomy, colours, layout
from .dvh_chart import add_chart, place_legend, show_chart
from .isodoses import add_isodoses, show_isodoses

WASH_FROM_PERCENT = 50
TARGET_PERCENT, AROUND_TARGET_MM = 90, 50
BESIDE_LEGEND = 0.08
"""The target lies this share of a view's width to the left of its middle."""
OPACITY = 0.45
"""Of all four maps: linked views share it."""
UNSEEN_PERCENT, UNSEEN_SHARE = 3, 0.1
"""A difference is left clear below both: of the prescription, and of the largest difference."""


@dataclass(frozen=True, kw_only=True)
class DoseScene:
    """What a dose comparison was made of."""

    ct: Node | None
    reference: Node
    test: Node
    full_gy: float
    """What 100% is."""
    structures: Node | None
    names: Collection[str]
    """The segments that were judged."""
    test_structures: Node | None = None
    test_names: Collection[str] = ()


class DoseViews:
    """The nodes that show one section's result. The next result replaces them."""

    def __init__(self, settings: Settings, section: str) -> None:
        self._settings, self._prefix = settings, f"shown.{section}"

    def node(self, role: str) -> Node | None:
        return self._settings.chosen(f"{self._prefix}.{role}")

    def note(self, node: Node, role: str = "") -> Node:
        node.SetAttribute(FOR_DISPLAY, "1")
        self._settings.node.AddNodeReferenceID(self._prefix, node.GetID())
        if role:
            self._settings.choose(f"{self._prefix}.{role}", node)
        return node

    @property
    def gy_per_unit(self) -> list[float]:
        """Of the voxels of the reference's node, and of the test's."""
        return self._settings.get(f"{self._prefix}.gy_per_unit", [1.0, 1.0])

    @gy_per_unit.setter
    def gy_per_unit(self, factors: list[float]) -> None:
        self._settings.set(f"{self._prefix}.gy_per_unit", factors)

    def replace(self, maps: DoseMaps, frame: Node | None, ct: Node | None) -> Task[None]:
        owner = self._settings.node
        while owner.GetNumberOfNodeReferences(self._prefix):
            earlier = owner.GetNodeReference(self._prefix)
            owner.RemoveNthNodeReferenceID(self._prefix, 0)
            if earlier:
                slicer.mrmlScene.RemoveNode(earlier)
            yield None
        self.gy_per_unit = maps.gy_per_unit
        made = [self.note(add_volume(maps.difference_gy, "Dose difference", frame), "Difference")]
        yield None
        made.append(self.note(add_volume(maps.gamma, "Gamma", frame), "Gamma"))
        made[-1].SetAttribute("DoseComparison.GammaVolume", "1")
        made[-1].GetDisplayNode().InterpolateOff()
        if maps.derived:
            assert maps.derived_grid
            name = "Derived structures"
            derived = yield from add_segmentation(name, maps.derived, maps.derived_grid, frame)
            made.append(self.note(derived, "derived"))
        for node in made if ct else []:
            tie_to(node, ct)
        if maps.curves:
            chart = yield from add_chart(maps, self.note)
            self._settings.choose(f"{self._prefix}.chart", chart)

    def show(self, shown: DoseScene, wash_from_percent: float) -> None:
        layout.enter()
        if shown.ct:
            anatomy.turn_to(shown.ct)
            anatomy.hide_steering(shown.ct)
        self._show_outlines(shown)
        self._show_doses(shown, wash_from_percent)
        self._paint_maps(shown.full_gy)
        maps = [shown.reference, shown.test, self.node("Difference"), self.node("Gamma")]
        for name, overlay in zip(layout.SLICES, maps, strict=True):
            _set_layers(name, shown.ct, overlay)
        show_chart(self.node("chart"))
        label_views()
        self._look_at_target(shown)

    def set_wash(self, shown: DoseScene, from_percent: float) -> None:
        for dose, gy_per_unit in zip((shown.reference, shown.test), self.gy_per_unit, strict=True):
            percent = shown.full_gy / gy_per_unit / 100
            window = 0, colours.WASH_TOP_PERCENT * percent
            colours.paint(dose, colours.wash(), window, clear_below=from_percent * percent)

    def _look_at_target(self, shown: DoseScene) -> None:
        """A dose of one plane, such as a film, shows only in views that lie in that plane."""
        dose, gy_per_unit = shown.reference, self.gy_per_unit[0]
        if _is_one_plane(shown.test) and not _is_one_plane(dose):
            dose, gy_per_unit = shown.test, self.gy_per_unit[1]
        if _is_one_plane(dose):
            for name in layout.SLICES:
                _turn_into_plane(layout.slice_node(name), dose)
        box = _target_box(dose, shown.full_gy / gy_per_unit).grown(AROUND_TARGET_MM)
        _zoom(box)
        qt.QTimer.singleShot(0, lambda: _zoom(box))  # by then, new views have their size

    def _show_outlines(self, shown: DoseScene) -> None:
        """The test's own contours are drawn, thinner, in its view alone."""
        derived, test = self.node("derived"), shown.test_structures
        anatomy.show_only([shown.structures, test, derived])
        if test and test is not shown.structures:
            anatomy.draw(test, shown.test_names, thickness=1)
            views = slicer.util.getNodesByClass("vtkMRMLAbstractViewNode")
            others = [layout.slice_node(name) for name in layout.SLICES if name != "Test"]
            test.GetDisplayNode().SetViewNodeIDs([v.GetID() for v in views if v not in others])
        if shown.structures:
            anatomy.draw(shown.structures, shown.names)
        if derived:
            anatomy.draw(derived)
            views = [layout.slice_node(name).GetID() for name in layout.SLICES]
            derived.GetDisplayNode().SetViewNodeIDs(views)

    def _show_doses(self, shown: DoseScene, wash_from_percent: float) -> None:
        for model in slicer.util.getNodesByClass("vtkMRMLModelNode"):
            if model.GetAttribute(FOR_DISPLAY):
                model.SetDisplayVisibility(False)
        self.set_wash(shown, wash_from_percent)
        doses = {"Reference": shown.reference, "Test": shown.test}
        for (name, dose), gy_per_unit in zip(doses.items(), self.gy_per_unit, strict=True):
            if own_legend := slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(dose):
                own_legend.SetVisibility(False)
            role = f"isodoses.{name}"
            lines = self.node(role)
            lines = lines or self.note(add_isodoses(dose, shown.full_gy / gy_per_unit), role)
            show_isodoses(lines, layout.slice_node(name), shown.full_gy)

    def _paint_maps(self, full_gy: float) -> None:
        if difference := self.node("Difference"):
            reach_gy = _round_up(max(map(abs, difference.GetImageData().GetScalarRange())))
            table = colours.signed(min(UNSEEN_SHARE, full_gy * UNSEEN_PERCENT / 100 / reach_gy))
            colours.paint(difference, table, (-reach_gy, reach_gy), clear_below=-2 * reach_gy)
            colours.add_legend(difference, "Test - ref. (Gy)", layout.slice_node("Difference"))
        if gamma := self.node("Gamma"):
            table = colours.gradient("AutoSegDose gamma", colours.GAMMA)
            colours.paint(gamma, table, (0, 2), clear_below=0)
            colours.add_legend(gamma, "Gamma", layout.slice_node("Gamma"))


def label_views() -> None:
    """What a scene does not bring back by itself: legends, and room for the titles.

    A view looks for its legends only on a change that is flagged as one of its layers. So a
    view that is younger than a legend, as after a scene is loaded, would never show it.
    """
    for name in layout.SLICES:
        layers = layout.layers_of(layout.slice_node(name))
        layers.SetInteractionFlags(layers.ForegroundVolumeFlag)
        layers.Modified()
        layers.SetInteractionFlags(0)
    place_legend()
    layout.set_titles()


def _set_layers(name: str, ct: Node | None, overlay: Node | None) -> None:
    layers = layout.layers_of(layout.slice_node(name))
    background, foreground = (ct, overlay) if ct else (overlay, None)
    with slicer.util.NodeModify(layers):
        layers.SetBackgroundVolumeID(background.GetID() if background else None)
        layers.SetForegroundVolumeID(foreground.GetID() if foreground else None)
        layers.SetForegroundOpacity(OPACITY)
        layers.SetDoPropagateVolumeSelection(False)  # a volume that is loaded later stays out
        layers.SetLinkedControl(True)
        layers.SetHotLinkedControl(True)


def _is_one_plane(dose: Node) -> bool:
    return 1 in dose.GetImageData().GetDimensions()


def _turn_into_plane(view: Node, dose: Node) -> None:
    """The first turn finds the plane. Only one from the nearest preset leaves it upright."""
    view.RotateToVolumePlane(dose)
    normal = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 2]
    view.SetOrientation(("Sagittal", "Coronal", "Axial")[abs(normal).argmax()])
    view.RotateToVolumePlane(dose)


def _target_box(dose: Node, full_value: float) -> Box:
    """In RAS, around the high dose."""
    frame = dose.GetParentTransformNode()
    volume = volume_of(dose, frame)
    level = min(full_value, volume.voxels.max()) * TARGET_PERCENT / 100
    high = Volume(volume.voxels >= level, volume.grid).trimmed()
    return Box.around(in_world(high.grid.corners_mm, frame))


def _zoom(box: Box) -> None:
    for view in filter(None, map(layout.slice_node, layout.SLICES)):
        anatomy.zoom(view, box)
        view.SetXYZOrigin(BESIDE_LEGEND * view.GetFieldOfView()[0], 0, 0)


def _round_up(value: float) -> float:
    """To a number whose half is round too."""
    power = 10 ** np.floor(np.log10(max(value, 0.01)))
    return next(step * power for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * power >= value)
