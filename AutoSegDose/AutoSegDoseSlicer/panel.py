"""What every panel has: settings in the scene, one task at a time, progress and Cancel."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import qt
import slicer
import vtk
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget
from slicer.util import VTKObservationMixin

from AutoSegDoseLib.core.errors import AutoSegDoseError

from . import widgets
from .frames import Node
from .settings import Settings
from .tasks import Runner, Task
from .widgets import Widget

EDITS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
)


def describe(module: Any, title: str, help_text: str) -> None:
    module.title, module.categories, module.dependencies = title, ["Radiotherapy"], []
    module.contributors = ["The AutoSegDose contributors"]
    module.helpText = f"{help_text} Research software, not a medical device."
    module.acknowledgementText = "The starter models learned from public scans; see the model card."


class Panel(ScriptedLoadableModuleWidget, VTKObservationMixin):
    def __init__(self, parent: Widget = None) -> None:
        ScriptedLoadableModuleWidget.__init__(self, parent)
        VTKObservationMixin.__init__(self)
        self._inputs: list[Node] = []

    def build(self) -> None:
        raise NotImplementedError

    def refresh(self, changed: str | None = None) -> None:
        """Follow a setting that a user `changed`, or with None, everything."""
        raise NotImplementedError

    def edited(self, node: Node) -> None:
        """A node that is being watched has changed."""

    def watch(self, nodes: Iterable[Node | None]) -> None:
        self.removeObservers(self._node_changed)
        for node in set(filter(None, nodes)):
            for event in EDITS:
                self.addObserver(node, event, self._node_changed)

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        self.settings = Settings(self.moduleName, self.refresh)
        self.runner = Runner(self._show_progress, self._finish)
        self._progress, self.message = qt.QProgressBar(), widgets.label()
        self.message.objectName = "message"
        self._running = widgets.row(self._progress, widgets.button("Cancel", self._cancel))
        self.build()
        self.layout.addWidget(self._running)
        self.layout.addWidget(self.message)
        self.layout.addStretch(1)
        self._running.hide()
        scene = slicer.mrmlScene
        for event in (scene.StartCloseEvent, scene.StartImportEvent):
            self.addObserver(scene, event, self._scene_changes)
        for event in (scene.EndCloseEvent, scene.EndImportEvent):
            self.addObserver(scene, event, self._scene_changed)
        self.addObserver(scene, scene.NodeAboutToBeRemovedEvent, self._node_leaves)
        self._restore()

    def cleanup(self) -> None:
        self._cancel()
        self.removeObservers()

    def select(self, form: Widget, title: str, key: str, kind: str, tip: str = "") -> Widget:
        selector = self.settings.bind_selector(key, widgets.selector(kind))
        selector.toolTip = tip
        form.addRow(title, selector)
        return selector

    def start(
        self,
        task: Task[str],
        inputs: Iterable[Node] = (),
        prepare: Callable[[], None] | None = None,
    ) -> None:
        """`task` returns what to say. It is cancelled if one of `inputs` is deleted."""
        if self.runner.busy:
            return
        try:
            if prepare:
                prepare()
        except AutoSegDoseError as error:
            self._finish(str(error), failed=True)
            return
        self._inputs = list(inputs)
        self.runner.start(task)
        self._show_progress(0, "Starting")
        self._running.show()
        self.refresh("")

    def ask_for_folder(self, title: str) -> Path | None:
        name = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title)
        return Path(name) if name else None

    def _cancel(self) -> None:
        self.runner.cancel("Cancelled.")

    def _show_progress(self, share: float, step: str) -> None:
        self._progress.value = round(100 * share)
        self._say(step)

    def _finish(self, message: str, failed: bool) -> None:
        self._inputs = []
        self._running.hide()
        self._say(message, failed)
        if self.settings.listening:
            self.refresh("")

    def _say(self, text: str, failed: bool = False) -> None:
        self.message.styleSheet = f"color: {widgets.BAD}" if failed else ""
        self.message.text = text

    def _node_changed(self, node: Node, event: Any) -> None:
        if self.settings.listening:
            self.edited(node)

    def _scene_changes(self, scene: Any, event: Any) -> None:
        self.settings.listening = False
        if scene.IsClosing():
            self.runner.cancel("Cancelled: the scene was closed.")

    def _scene_changed(self, scene: Any, event: Any) -> None:
        # Later, when the selectors have caught up with the scene.
        qt.QTimer.singleShot(0, self._restore)

    def _restore(self) -> None:
        if not slicer.mrmlScene.IsBatchProcessing():
            self.settings.restore()
            self.refresh()

    @vtk.calldata_type(vtk.VTK_OBJECT)  # type: ignore[untyped-decorator]
    def _node_leaves(self, scene: Any, event: Any, node: Node) -> None:
        if node in self._inputs:
            self.runner.cancel(f"Cancelled: {node.GetName()} was deleted.")
