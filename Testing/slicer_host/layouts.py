"""The layout manager. MRML's own layout logic reads the layouts and makes their view nodes."""

from types import SimpleNamespace

import slicer


class LayoutManager:
    threeDViewCount = 0

    def __init__(self, application):
        self._application, self._slices = application, {}
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)

    def layoutLogic(self):
        return self._logic

    def setLayout(self, number):
        self._logic.GetLayoutNode().SetViewArrangement(number)
        for node in self.shown():
            if node.IsA("vtkMRMLSliceNode") and node.GetLayoutName() not in self._slices:
                logic = self._slices[node.GetLayoutName()] = slicer.vtkMRMLSliceLogic()
                logic.SetMRMLApplicationLogic(self._application)
                logic.SetMRMLScene(slicer.mrmlScene)
                logic.SetSliceNode(node)
                logic.ResizeSliceNode(360, 340)
                node.SetMappedInLayout(True)
                self._application.GetSliceLogics().AddItem(logic)

    def sliceWidget(self, name):
        return SimpleNamespace(sliceLogic=lambda: self._slices[name])

    def mrmlSliceLogics(self):
        return self._application.GetSliceLogics()

    def shown(self):
        """Not in the application."""
        return list(self._logic.GetViewNodes())
