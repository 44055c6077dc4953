"""The comparison panel: a section for two contour sets, and one for two doses."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt

from AutoSegDoseLib.report.dose_tables import dose_comparison_tables
from AutoSegDoseLib.report.geometry_tables import compare_tables
from AutoSegDoseLib.report.tables import Table, warnings_of

from . import compare_logic as logic
from . import install, slicer_rt, widgets
from .frames import Node, jump_to
from .panel import Panel
from .segmentations import segment_ids
from .stored import keep, kept
from .tasks import Task
from .widgets import Widget, button, number, row
from .worker.parcels import Export

NO_PARTNER = "(none)"


class Section:
    """Figures are shown only while their inputs and settings are unchanged."""

    name: str
    selectors: list[Widget]
    """The first two are needed."""

    def __init__(self, panel: "ComparePanel") -> None:
        self.panel, self.settings = panel, panel.settings
        self.form = widgets.section(panel.layout, self.name.capitalize())
        self.tables = widgets.Tables(self.name, self.clicked)
        self._changes = 0

    def tables_of(self, record: dict[str, Any]) -> list[Table]:
        raise NotImplementedError

    def measure(self, export: Export | None) -> Task[dict[str, Any]]:
        raise NotImplementedError

    def clicked(self, table: int, row: int) -> None:
        pass

    def add_buttons(self) -> None:
        self.buttons = [
            button(f"Compare {self.name}", lambda: self.run(None)),
            button("CSV...", lambda: self._export(with_page=False), "Compare, and write tables."),
            button("HTML...", lambda: self._export(with_page=True), "Compare, and write a page."),
        ]
        for each in self.buttons[1:]:
            each.objectName = f"{self.name} {each.text}"
        self.form.addRow(row(*self.buttons))
        self.form.addRow(self.tables.widget)

    def bind(self, key: str, widget: Widget, quality: str = "value") -> Widget:
        return self.settings.bind(f"{self.name}.{key}", widget, quality)

    def select(self, title: str, key: str, kind: str) -> Widget:
        return self.panel.select(self.form, title, f"{self.name}.{key}", kind)

    @property
    def nodes(self) -> list[Node]:
        return [each.currentNode() for each in self.selectors]

    @property
    def record(self) -> dict[str, Any] | None:
        return kept(self.settings.node, f"AutoSegDose.{self.name}")

    def set_record(self, record: dict[str, Any] | None) -> None:
        keep(self.settings.node, record, f"AutoSegDose.{self.name}")
        self.show()

    def outdate(self) -> None:
        self._changes += 1
        if self.record:
            self.set_record(None)

    def show(self) -> None:
        record = self.record
        warnings = [[text] for text in warnings_of(record)] if record else []
        self.tables.show(
            [*self.tables_of(record), Table("Warnings", ["Warning"], warnings)] if record else []
        )

    def enable(self) -> None:
        for each in self.buttons:
            each.enabled = all(self.nodes[:2]) and not self.panel.runner.busy

    def run(self, export: Export | None) -> None:
        def task() -> Task[str]:
            changes = self._changes
            record = yield from self.measure(export)
            if changes != self._changes:
                return "The inputs changed meanwhile. Compare again."
            self.set_record(record)
            return f"Wrote {', '.join(record['files'])} to {export.folder}." if export else "Done."

        needed = install.PAGES if export and export.with_page else ()
        self.panel.start(task(), filter(None, self.nodes), lambda: install.ensure(needed))

    def _export(self, with_page: bool) -> None:
        if folder := self.panel.ask_for_folder("A folder for the results"):
            self.run(Export(folder, with_page))


class Contours(Section):
    name = "contours"

    def __init__(self, panel: "ComparePanel") -> None:
        super().__init__(panel)
        self.selectors = [self.select(t, t.lower(), "Segmentation") for t in ("Reference", "Test")]
        self.selectors.append(panel.ct)
        self._pairs = widgets.table("pairs")
        self.form.addRow(self._pairs)
        self._surface = self.bind("surface_mm", number(3, 0, 100, "mm"))
        self._path = self.bind("path_mm", number(1, 0, 100, "mm"))
        self.form.addRow("Tolerance", row("Surface DSC", self._surface, "Added path", self._path))
        self.add_buttons()

    @property
    def pairs(self) -> dict[str, str | None]:
        tests = segment_ids(self.nodes[1])
        chosen = self.settings.get("contours.pairs", {})
        pairs = logic.pairs_by_name(*self.nodes[:2])
        return pairs | {n: t for n, t in chosen.items() if n in pairs and (t is None or t in tests)}

    def show_pairs(self) -> None:
        pairs, tests = self.pairs, [None, *segment_ids(self.nodes[1])]
        widgets.fill(
            self._pairs, Table("", ["Reference", "Test"], [[name, ""] for name in pairs], 2)
        )
        for index, (name, partner) in enumerate(pairs.items()):
            box = widgets.choice([NO_PARTNER, *filter(None, tests)])
            box.currentIndex = tests.index(partner)
            box.connect("activated(int)", self._pairing(name, tests))
            self._pairs.setCellWidget(index, 1, box)
        self._pairs.visible = all(self.nodes[:2])

    def _pairing(self, name: str, tests: list[str | None]) -> Callable[[int], None]:
        def choose(index: int) -> None:
            self.settings.set(
                "contours.pairs", self.settings.get("contours.pairs", {}) | {name: tests[index]}
            )
            self.outdate()

        return choose

    def measure(self, export: Export | None) -> Task[dict[str, Any]]:
        reference, test, ct = self.nodes
        options = {
            "surface_tolerance_mm": self._surface.value,
            "path_tolerance_mm": self._path.value,
        }
        return logic.compare_contours(reference, test, self.pairs, ct, options, export)

    def tables_of(self, record: dict[str, Any]) -> list[Table]:
        first, *others = compare_tables(record)
        note = f"Click a row to go to its largest disagreement. {first.note}"
        return [Table(first.title, first.headings, first.rows, first.text_columns, note), *others]

    def clicked(self, table: int, row: int) -> None:
        record = self.record
        if record and table < len(tables := self.tables_of(record)):
            place = record["organs"][tables[table].rows[row][0]]["hd_at_mm"]
            if place:
                jump_to(place, self.nodes[0].GetParentTransformNode())


class Doses(Section):
    name = "doses"

    def __init__(self, panel: "ComparePanel") -> None:
        super().__init__(panel)
        self.selectors = [self.select(t, t.lower(), "ScalarVolume") for t in ("Reference", "Test")]
        self.selectors += [self.select("Structures", "structures", "Segmentation"), panel.ct]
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


class ComparePanel(Panel):
    def build(self) -> None:
        form = qt.QFormLayout()
        self.layout.addLayout(form)
        tip = "Optional. Contours are compared on its voxels, and doses are shown on it."
        self.ct = self.select(form, "CT", "ct", "ScalarVolume", tip)
        self.contours, self.doses = Contours(self), Doses(self)

    def enter(self) -> None:
        self.contours.show_pairs()

    def refresh(self, changed: str | None = None) -> None:
        if changed in ("contours.reference", "contours.test"):
            self.settings.set("contours.pairs", {})
        if changed in (None, "contours.reference", "contours.test"):
            self.contours.show_pairs()
        for section in (self.contours, self.doses):
            if changed is None:
                section.show()
            elif changed == "ct" or changed.startswith(section.name):
                section.outdate()
            section.enable()
        self.watch(self.contours.nodes + self.doses.nodes)

    def edited(self, node: Node) -> None:
        for section in (each for each in (self.contours, self.doses) if node in each.nodes):
            section.outdate()
            section.enable()

    def compare_plans(
        self, ct: Node, structures: Node, reference: Node, test: Node, prescription_gy: float
    ) -> None:
        for selector, node in zip(
            self.doses.selectors, (reference, test, structures, ct), strict=True
        ):
            selector.setCurrentNode(node)
        self.doses.prescription.value = prescription_gy
        self.doses.run(None)
