"""A panel's settings live in a node, so they are saved with the scene."""

import json
from collections.abc import Callable
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from .frames import Node

FORMAT_VERSION = "1"
SIGNALS = {
    "value": "valueChanged(double)",
    "checked": "toggled(bool)",
    "text": "textChanged(QString)",
    "currentText": "currentTextChanged(QString)",
}


class Settings:
    def __init__(self, module: str, on_change: Callable[[str], None]) -> None:
        """`on_change` gets the key of each setting that a user changes."""
        self._logic, self._on_change = ScriptedLoadableModuleLogic(), on_change
        self._logic.moduleName = module
        self._restorers: list[Callable[[], None]] = []
        self.listening = True
        """Off while a scene is closed or loaded, when selectors change by themselves."""

    @property
    def node(self) -> Node:
        node = self._logic.getParameterNode()
        if not node.GetParameter("FormatVersion"):
            node.SetParameter("FormatVersion", FORMAT_VERSION)
        return node

    def get(self, key: str, default: Any = None) -> Any:
        text = self.node.GetParameter(key)
        return json.loads(text) if text else default

    def set(self, key: str, value: Any) -> None:
        self.node.SetParameter(key, json.dumps(value))

    def bind(self, key: str, widget: Any, quality: str) -> Any:
        """`quality` is the widget's property that holds the value."""
        default = getattr(widget, quality)
        self._restorers.append(lambda: setattr(widget, quality, self.get(key, default)))
        self._listen(key, widget, SIGNALS[quality], lambda: self.set(key, getattr(widget, quality)))
        return widget

    def bind_selector(self, key: str, selector: Any) -> Any:
        def store() -> None:
            self.node.SetNodeReferenceID(key, selector.currentNodeID or None)

        self._restorers.append(lambda: selector.setCurrentNode(self.node.GetNodeReference(key)))
        self._listen(key, selector, "currentNodeChanged(vtkMRMLNode*)", store)
        return selector

    def restore(self) -> None:
        self.listening = False
        for restore in self._restorers:
            restore()
        self.listening = True

    def _listen(self, key: str, widget: Any, signal: str, store: Callable[[], None]) -> None:
        def changed() -> None:
            if self.listening and not slicer.mrmlScene.IsBatchProcessing():
                store()
                self._on_change(key)

        widget.objectName = key
        widget.connect(signal, changed)
