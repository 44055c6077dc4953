"""The comparison panel's section for two doses."""

from pathlib import Path
from typing import Any

import qt

from AutoSegDoseLib.report.dose_tables import dose_comparison_tables
from AutoSegDoseLib.report.tables import Table

from . import compare_logic as logic
from . import slicer_rt, widgets
from .compare_section import Section
from .panel import Panel
from .tasks import Task
from .widgets import Widget, button, number, row
from .worker.parcels import Export


class Doses(Section):
    name = "doses"

    def __init__(self, panel: Panel, ct: Widget) -> None:
        super().__init__(panel)
        self.selectors = [self.select(t, t.lower(), "ScalarVolume") for t in ("Reference", "Test")]
        self.selectors += [self.select("Structures", "structures", "Segmentation"), ct]
        self.prescription = self.bind("prescription_gy", number(0, 0, 1000, "Gy", "none", 2))
        self._unit = self.bind("gy_per_unit", number(0, 0, 1000, "Gy", "as stated", 4))
        self.form.addRow("Prescription", row(self.prescription, "A value of 1 is", self._unit))
        self._gamma = {
            "dose_percent": self.bind("dose_percent", number(3, 0.1, 100, "%")),
            "distance_mm": self.bind("distance_mm", number(3, 0.1, 100, "mm")),
            "cutoff_percent": self.bind("cutoff_percent", number(10, 0, 100, "% cut-off")),
        }
        self._local = self.bind("local", qt.QCheckBox("Local"), "checked")
        self.form.addRow("Gamma", row(*self._gamma.values(), self._local))
        self._metrics = self.bind("metrics", qt.QLineEdit("Dmean Dmin Dmax D98% D2%"), "text")
        self.form.addRow("DVH metrics", self._metrics)
        self._limits = self.bind("limits", qt.QLineEdit(), "text")
        self._limits.placeholderText = "A TOML file. Default: examples."
        self.form.addRow("Dose limits", self._limits)
        self.add_buttons()
        self._slicer_rt = button(
            "Check with SlicerRT", self._ask_slicer_rt, "The window waits for it."
        )
        absent = widgets.label(
            "SlicerRT is not installed, so its figures cannot be shown beside ours."
        )
        self.form.addRow(self._slicer_rt if slicer_rt.installed() else absent)

    def enable(self) -> None:
        super().enable()
        self._slicer_rt.enabled = bool(self.record) and not self.panel.runner.busy

    def measure(self, export: Export | None) -> Task[dict[str, Any]]:
        prescription = {"prescription_gy": self.prescription.value or None}
        limits = self._limits.text.strip().strip('"')
        dvh = {
            "metrics": logic.metric_names(self._metrics.text),
            "limits": Path(limits) if limits else None,
        }
        gamma = {key: each.value for key, each in self._gamma.items()} | {
            "local": self._local.checked
        }
        settings = logic.DoseSettings(
            self._unit.value or None, dvh | prescription, gamma | prescription
        )
        reference, test, structures, ct = self.nodes
        return logic.compare_doses(
            reference, test, structures, ct, settings, self.settings.node, export
        )

    def tables_of(self, record: dict[str, Any]) -> list[Table]:
        second = [Table(**record["slicer_rt"])] if "slicer_rt" in record else []
        return dose_comparison_tables(record) + second

    def _ask_slicer_rt(self) -> None:
        def task(record: dict[str, Any]) -> Task[str]:
            yield 0, "SlicerRT is computing"
            reference, test, structures, _ = self.nodes
            second = slicer_rt.second_opinion(reference, test, structures, record)
            self.set_record(record | {"slicer_rt": vars(second)})
            return "The tab SlicerRT has its figures beside ours."

        if record := self.record:
            self.panel.start(task(record), filter(None, self.nodes))
