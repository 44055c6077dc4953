"""The contouring panel."""

from pathlib import Path
from typing import Any

import qt
import slicer

from AutoSegDoseLib.io.model_folders import DEFAULT_MODEL, entry_of, installed_models
from AutoSegDoseLib.report.contour_tables import volume_tables

from . import contour_logic as logic
from . import install, markups, widgets
from .frames import jump_to
from .panel import Panel
from .stored import kept
from .tasks import Task
from .widgets import button, row

ORGANS_IN_A_ROW = 3


class ContourPanel(Panel):
    def build(self) -> None:
        form = widgets.section(self.layout, "Contour")
        self._ct = self.settings.bind_selector("ct", widgets.selector("ScalarVolume"))
        self._sample = button("Sample", self._load_sample, "Generate a phantom CT.")
        form.addRow("CT", row(self._ct, self._sample))
        self._model, self._models = widgets.choice([]), dict[str, Path]()
        self._model.objectName = "model"
        self._model.connect("activated(int)", self._choose_model)
        self._add = button(
            "Add...", self._add_model, "A model folder, or an nnU-Net results folder."
        )
        form.addRow("Model", row(self._model, self._add))
        self._organ_grid, self._organs = qt.QGridLayout(), dict[str, Any]()
        form.addRow("Organs", self._organ_grid)
        self._device = self.settings.bind(
            "device", widgets.choice(["auto", "cpu", "cuda"]), "currentText"
        )
        form.addRow("Device", self._device)
        self._run = button(
            "Contour", self._contour, "Drag a landmark or an ROI to steer the next run."
        )
        self._reset = button("Reset landmarks and ROIs", self._forget)
        form.addRow(row(self._run, self._reset))

        form = widgets.section(self.layout, "Result")
        self._result = self.select(form, "Contours", "result", "Segmentation")
        self._volumes = widgets.table("volumes")
        self._warnings = qt.QListWidget()
        self._warnings.objectName = "warnings"
        self._warnings.wordWrap, self._warnings.maximumHeight = True, 130
        self._warnings.toolTip = "Click a warning to go to its slice."
        self._warnings.connect("clicked(QModelIndex)", self._go_to_warning)
        self._places: list[Any] = []
        form.addRow(self._volumes)
        form.addRow(self._warnings)
        self._edit = button(
            "Open Segment Editor", lambda: logic.open_editor(self._result.currentNode())
        )
        self._export = button("Export RTSTRUCT...", self._export_rtstruct)
        form.addRow(row(self._edit, self._export))
        form.addRow(widgets.label("Research use only. Review every slice."))

    def enter(self) -> None:
        shown = slicer.app.applicationLogic().GetSelectionNode().GetActiveVolumeID()
        if not self._ct.currentNode() and shown:
            self._ct.setCurrentNode(slicer.mrmlScene.GetNodeByID(shown))

    def refresh(self, changed: str | None = None) -> None:
        if changed in (None, "model"):
            self._show_models()
        if changed in (None, "result"):
            self._show_result()
        idle = not self.runner.busy
        ct = self._ct.currentNode()
        result = self._result.currentNode()
        self._run.enabled = bool(idle and ct and self._chosen_organs())
        self._reset.enabled = bool(idle and ct)
        self._sample.enabled = self._add.enabled = idle
        self._edit.enabled = bool(result)
        self._export.enabled = bool(idle and result and (logic.ct_of(result) or ct))

    def _model_name(self) -> str:
        return self.settings.get("model", DEFAULT_MODEL)

    def _show_models(self) -> None:
        name = self._model_name()
        self._models = {name: Path(name)} | installed_models()
        entries = {each: entry_of(each, folder) for each, folder in self._models.items()}
        self._model.clear()
        self._model.addItems(
            [f"{Path(each).name} ({entry.network})" for each, entry in entries.items()]
        )
        self._model.currentIndex = list(entries).index(name)
        for box in self._organs.values():
            box.setParent(None)
        self._organs = {
            organ: qt.QCheckBox(organ.replace("&", "&&")) for organ in entries[name].organs
        }
        for index, (organ, box) in enumerate(self._organs.items()):
            box.objectName = organ
            box.checked = organ not in self.settings.get("unwanted", [])
            box.connect("toggled(bool)", self._choose_organs)
            self._organ_grid.addWidget(box, *divmod(index, ORGANS_IN_A_ROW))

    def _choose_model(self, index: int) -> None:
        self.settings.set("model", list(self._models)[index])
        self.refresh("model")

    def _choose_organs(self) -> None:
        self.settings.set("unwanted", sorted(self._organs.keys() - set(self._chosen_organs())))
        self.refresh("unwanted")

    def _chosen_organs(self) -> list[str]:
        return [organ for organ, box in self._organs.items() if box.checked]

    def _show_result(self) -> None:
        record = kept(self._result.currentNode()) or {"organs": {}, "warnings": [], "review": []}
        (volumes,) = volume_tables(record["organs"])
        volumes.headings[-1] = "Volume before edits (cc)"
        widgets.fill(self._volumes, volumes)
        self._warnings.clear()
        self._places = []
        for prefix, part in [("", record), *((f"{n}: ", o) for n, o in record["organs"].items())]:
            places = {each["warning"]: each["position_mm"] for each in part["review"]}
            self._warnings.addItems([prefix + text for text in part["warnings"]])
            self._places += map(places.get, part["warnings"])
        self._volumes.visible = bool(volumes.rows)
        self._warnings.visible = bool(self._places)

    def _go_to_warning(self, index: Any) -> None:
        if place := self._places[index.row()]:
            jump_to(place, self._result.currentNode().GetParentTransformNode())

    def _contour(self) -> None:
        ct = self._ct.currentNode()
        model = self._model_name()
        chosen = self._chosen_organs()
        organs = chosen if len(chosen) < len(self._organs) else []
        device = self._device.currentText

        def task() -> Task[str]:
            node = yield from logic.contour(ct, model, organs, device)
            self._result.setCurrentNode(node)
            return f"{node.GetSegmentation().GetNumberOfSegments()} organ(s) contoured."

        self.start(task(), [ct], lambda: logic.ensure_packages(model))

    def _forget(self) -> None:
        markups.forget(self._ct.currentNode())

    def _load_sample(self) -> None:
        def task() -> Task[str]:
            self._ct.setCurrentNode((yield from logic.load_sample()))
            return "The model has trained on such phantoms, so this shows nothing of its accuracy."

        self.start(task(), prepare=lambda: install.ensure(install.CONTOURING))

    def _add_model(self) -> None:
        def task(folder: Path) -> Task[str]:
            self.settings.set("model", (yield from logic.add_model(folder)))
            self.refresh("model")
            return "The model is ready."

        if folder := self.ask_for_folder("A model folder, or an nnU-Net results folder"):
            self.start(task(folder), prepare=lambda: logic.ensure_importer(folder))

    def _export_rtstruct(self) -> None:
        result = self._result.currentNode()
        ct = logic.ct_of(result) or self._ct.currentNode()

        def task(path: Path) -> Task[str]:
            warnings = yield from logic.export_rtstruct(result, ct, path)
            return " ".join([f"Wrote {path}.", *warnings])

        window = slicer.util.mainWindow()
        if name := qt.QFileDialog.getSaveFileName(
            window, "Export RTSTRUCT", "rtstruct.dcm", "DICOM (*.dcm)"
        ):
            self.start(task(Path(name)), [result, ct])
