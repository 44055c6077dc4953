"""The impact panel."""

from pathlib import Path

import qt
import slicer

from AutoSegDoseLib.report.impact_tables import impact_tables
from AutoSegDoseLib.report.tables import SIDES, Table

from . import impact_logic as logic
from . import install, widgets
from .frames import Node
from .panel import Panel
from .segmentations import segment_ids
from .stored import keep, kept
from .tasks import Task
from .widgets import button, row

ORGANS = ("Prostate", "Bladder", "Rectum")
BY_NAME = "(by name)"
DOSES = ("doses.reference", "doses.test")


class ImpactPanel(Panel):
    def build(self) -> None:
        form = widgets.section(self.layout, "Plan on both sets")
        self._ct = self.select(form, "CT", "ct", "ScalarVolume")
        self._sets = [
            self.select(form, "Reference", "reference", "Segmentation"),
            self.select(
                form, "Test", "test", "Segmentation", "With none, the CT is contoured first."
            ),
        ]
        self._names = {(side, organ): widgets.choice([]) for side in SIDES for organ in ORGANS}
        for (side, organ), box in self._names.items():
            box.objectName = f"{side} {organ}"
            box.connect("activated(int)", self._choose_names)
        for organ in ORGANS:
            form.addRow(organ, row(*(self._names[side, organ] for side in SIDES)))
        self._protocol = self.settings.bind("protocol", qt.QLineEdit("prostate"), "text")
        self._protocol.toolTip = "prostate, paper, or a TOML file."
        self._device = self.settings.bind(
            "device", widgets.choice(["auto", "cpu", "cuda"]), "currentText"
        )
        form.addRow("Protocol", row(self._protocol, "Device", self._device))
        self._buttons = [
            button("Plan and compare", lambda: self._run(None)),
            button("With report...", self._run_with_report, "Also write the plans and the page."),
        ]
        self._open = button("Open in Compare", self._open_comparison)
        form.addRow(row(*self._buttons, self._open))
        self._tables = widgets.Tables("impact")
        form.addRow(self._tables.widget)
        form.addRow(widgets.label("These plans judge contours. Never deliver them."))

    def enter(self) -> None:
        self._show_names()

    def refresh(self, changed: str | None = None) -> None:
        if changed in SIDES:
            self.settings.set("names", {})
        if changed in (None, *SIDES):
            self._show_names()
        if changed:
            self.runner.cancel("Cancelled: the inputs changed.")
            keep(self.settings.node, None)
        record = kept(self.settings.node)
        warnings = Table(
            "Warnings", ["Warning"], [[each] for each in record["warnings"]] if record else []
        )
        self._tables.show([*impact_tables(record), warnings] if record else [])
        for each in self._buttons:
            each.enabled = all(self._nodes[:2]) and not self.runner.busy
        self._open.enabled = bool(record) and all(map(self.settings.node.GetNodeReference, DOSES))
        self.watch(self._nodes)

    def edited(self, node: Node) -> None:
        self.refresh("edited")

    @property
    def _nodes(self) -> list[Node]:
        return [each.currentNode() for each in (self._ct, *self._sets)]

    def _show_names(self) -> None:
        chosen = self.settings.get("names", {})
        for (side, _), box in self._names.items():
            box.clear()
            box.addItems([BY_NAME, *segment_ids(self._sets[SIDES.index(side)].currentNode())])
            box.currentText = chosen.get(box.objectName, BY_NAME)

    def _choose_names(self) -> None:
        self.settings.set(
            "names", {box.objectName: box.currentText for box in self._names.values()}
        )
        self.refresh("names")

    def _run_with_report(self) -> None:
        if folder := self.ask_for_folder("A folder for the plans and the report"):
            self._run(folder)

    def _run(self, output: Path | None) -> None:
        ct, reference, test = self._nodes
        rois = [
            [
                f"{o}={box.currentText}"
                for (s, o), box in self._names.items()
                if s == side and box.currentIndex > 0
            ]
            for side in SIDES
        ]
        settings = logic.ImpactSettings(
            rois, self._protocol.text.strip().strip('"'), self._device.currentText, output
        )

        def task() -> Task[str]:
            record, doses = yield from logic.impact(
                ct, reference, test, settings, self.settings.node
            )
            keep(self.settings.node, record)
            for role, dose in zip(DOSES, doses, strict=True):
                self.settings.node.SetNodeReferenceID(role, dose.GetID())
            return f"Wrote {output / 'report.html'}." if output else "Done."

        needed = [*install.CONTOURING, *install.PAGES * bool(output)]
        self.start(task(), filter(None, self._nodes), lambda: install.ensure(needed))

    def _open_comparison(self) -> None:
        slicer.util.selectModule("AutoSegDoseCompare")
        record, (ct, reference, _) = kept(self.settings.node), self._nodes
        doses = map(self.settings.node.GetNodeReference, DOSES)
        prescription_gy = record and record["settings"]["prescription_gy"]
        slicer.util.getModuleWidget("AutoSegDoseCompare").compare_plans(
            ct, reference, *doses, prescription_gy
        )
