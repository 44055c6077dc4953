"""Using a panel as a person does: by its buttons, boxes and tables."""

import time
from pathlib import Path

import pydicom
import slicer
import vtk

from . import application
from .pythonqt import QtCore, QtWidgets, dialog_answers, wrap

MODULES = Path(__file__).parents[2] / "AutoSegDose"


class User:
    def __init__(self, module, folder=MODULES):
        self.panel = application.open_panel(application.load_module(folder / f"{module}.py"))
        self.longest_pause_s = 0.0

    def __getitem__(self, name):
        """By object name, else by a button's text."""
        widgets = self.panel.parent.native.findChildren(QtWidgets.QWidget)
        named = [each for each in widgets if each.objectName() == name]
        (found,) = named or [
            w for w in widgets if isinstance(w, QtWidgets.QPushButton) and w.text() == name
        ]
        return wrap(found)

    def choose(self, **nodes):
        for name, node in nodes.items():
            self[name.replace("_", ".", 1)].setCurrentNode(node)

    def pick(self, box, text):
        index = box.findText(text, QtCore.Qt.MatchStartsWith)
        assert index >= 0, text
        box.currentIndex = index
        box.native.activated.emit(index)

    def press(self, name, answer=None, wait=True):
        """Gives the panel's message."""
        assert self[name].enabled and self[name].visible, name
        dialog_answers.extend(filter(None, [answer]))
        self._timed(self[name].click)
        return self.wait() if wait else None

    def wait(self, until=None):
        deadline = time.monotonic() + 300
        while not (until() if until else not self["Cancel"].visible):
            assert time.monotonic() < deadline, self["message"].text
            self._timed(slicer.app.processEvents)
            time.sleep(0.002)
        return self["message"].text

    def rows(self, name):
        table = self[name]
        return [
            [table.item(r, c).text() for c in range(table.columnCount)]
            for r in range(table.rowCount)
        ]

    def _timed(self, action):
        start = time.perf_counter()
        action()
        self.longest_pause_s = max(self.longest_pause_s, time.perf_counter() - start)


def load_dicom_ct(folder):
    """By Slicer's own reader, and known to the database, as the DICOM module leaves it."""
    headers = [pydicom.dcmread(each, stop_before_pixels=True) for each in folder.iterdir()]
    headers.sort(key=lambda each: each.ImagePositionPatient[2])
    paths = [h.filename for h in headers]
    uids = [h.SOPInstanceUID for h in headers]
    listed = vtk.vtkStringArray()
    for path in paths:
        listed.InsertNextValue(str(path))
    node = slicer.modules.volumes.logic().AddArchetypeScalarVolume(str(paths[0]), "CT", 0, listed)
    slicer.dicomDatabase.update(zip(uids, map(str, paths), strict=True))
    node.SetAttribute("DICOM.instanceUIDs", " ".join(uids))
    return node


def close_scene():
    slicer.mrmlScene.Clear()
    slicer.app.processEvents()
