"""The CTK and qMRML widgets that the panels use. Names follow the C++ headers."""

from .pythonqt import Property, QtWidgets, Signal


def _stored(kind, key, default):
    return Property(
        kind,
        lambda self: vars(self).get(key, default),
        lambda self, value: vars(self).update({key: value}),
    )


class ctkCollapsibleButton(QtWidgets.QGroupBox):
    text = Property(str, lambda self: self.title(), lambda self, text: self.setTitle(text))
    collapsed = _stored(bool, "_collapsed", False)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    currentNodeChanged = Signal(object)
    nodeTypes = _stored("QStringList", "_types", [])
    noneEnabled = _stored(bool, "_none", False)
    addEnabled = _stored(bool, "_add", True)
    removeEnabled = _stored(bool, "_remove", True)
    showChildNodeTypes = _stored(bool, "_children", True)
    currentNodeID = Property(str, lambda self: self._box.currentData() or "")

    def __init__(self):
        super().__init__()
        self._scene, self._announced, self._box = None, "", QtWidgets.QComboBox()
        self.setSizePolicy(QtWidgets.QSizePolicy.Expanding, QtWidgets.QSizePolicy.Fixed)
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)
        self._box.currentIndexChanged.connect(self._announce)

    def setMRMLScene(self, scene):
        self._scene = scene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            scene.AddObserver(event, self._refill)
        self._refill()

    def currentNode(self):
        return self._scene.GetNodeByID(self.currentNodeID) if self.currentNodeID else None

    def setCurrentNode(self, node):
        self._box.setCurrentIndex(max(self._box.findData(node.GetID() if node else ""), 0))

    def _refill(self, *_):
        chosen = self.currentNodeID
        self._box.blockSignals(True)
        self._box.clear()
        if self.noneEnabled:
            self._box.addItem("None", "")
        for node in self._scene.GetNodes():
            fits = any(
                map(
                    node.IsA if self.showChildNodeTypes else node.GetClassName().__eq__,
                    self.nodeTypes,
                )
            )
            if fits and not node.GetHideFromEditors():
                self._box.addItem(node.GetName(), node.GetID())
        self._box.setCurrentIndex(max(self._box.findData(chosen), 0))
        self._box.blockSignals(False)
        self._announce()

    def _announce(self, *_):
        if self.currentNodeID != self._announced:
            self._announced = self.currentNodeID
            self.currentNodeChanged.emit(self.currentNode())
