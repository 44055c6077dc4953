"""The impact panel."""

from dataclasses import replace
from pathlib import Path

import slicer

from AutoSegDoseLib.analysis.impact.result import ReplannedImpact
from AutoSegDoseLib.analysis.options.planning import ImpactOptions
from AutoSegDoseLib.report.contouring.tables import contour_tables
from AutoSegDoseLib.report.planning import tables as report
from AutoSegDoseLib.report.tables import Table, with_unit

from .. import install
from ..logic import planning as logic
from ..scene.frames import Node
from ..scene.segmentations import colours_of
from ..scene.volumes import frame_of
from ..tasks import Task
from ..views import anatomy
from ..views.doses import DoseScene
from . import widgets
from .controls import DEVICES, OptionFields
from .dose_display import DoseDisplay
from .panel import Panel
from .protocol import NAMED_BY_HAND, REFERENCE, TEST, ProtocolChoice
from .section import Section, relevant_warnings, suggest_two_sets
from .tables import TableChooser, TableView, goals_table, scores_table

PLANNED = ("planned.reference", "planned.test")
SETTINGS = {
    "machine": "Machine",
    "densities": "HU to density",
    "limits": "",
    "aliases": "",
    "no_organ_plans": "Skip the plans organ by organ",
    "ignore_frame": "",
}
"""An empty label is the one that all panels share."""


class ImpactPanel(Panel):
    def build(self) -> None:
        self.impact = ImpactSection(self)

    def suggestions(self, ct: Node) -> dict[str, Node | None]:
        if self.settings.is_current(self.impact.name):
            return {}
        return dict(zip(NAMED_BY_HAND, suggest_two_sets(ct), strict=True))

    def spellings(self) -> dict[str, str]:
        return {**self.impact.fields.labels, "rois": "Names", "test_rois": "Names"}

    def changed(self, key: str) -> None:
        if key in NAMED_BY_HAND:
            self.settings.set(NAMED_BY_HAND[key], None)
        elif key == "ct":
            self.settings.set("impact.ignore_frame", None)

    def redraw(self) -> None:
        self.impact.redraw()

    def present(self) -> None:
        if not self.impact.display.present():
            anatomy.show_patient(self.ct)


class ImpactSection(Section[ReplannedImpact]):
    name, kind = "impact", ReplannedImpact

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self.add_selector("Reference", "reference", "contours")
        self.add_selector("Test", "test", "contours", none="Contour the CT first")
        self.fields = OptionFields(panel.controls, self.name, ImpactOptions)
        self._protocol = ProtocolChoice(panel, self.fields, inputs=self.inputs, folds=self.folds)
        self.buttons = [
            widgets.bold(widgets.button("Plan and compare", lambda: self._plan(None))),
            widgets.button(
                "With report...", self._plan_with_report, "Also write plans and a page."
            ),
        ]
        self.inputs.addRow(widgets.row(*self.buttons))

        self._missed = TableView(self.answer, "impact.missed")
        self._largest = TableView(self.answer, "impact.largest")
        self._by_organ = TableView(self.answer, "impact.by_organ")
        self._warnings = widgets.Warnings(self.answer, "impact.warnings")
        self._unjudged = widgets.Unjudged(self.answer, "impact.unjudged", "Not judged.")
        self.display = DoseDisplay(self, self._scene)
        _, inner = widgets.fold(self.answer, "All figures", "impact.more")
        self._tables = TableChooser(inner, "impact.table")
        tip = "For other metrics, limits or gamma criteria, and SlicerRT's check."
        self._open = widgets.button("Open in Compare", self._open_comparison, tip)
        inner.addRow(self._open)

        _, inner = widgets.fold(self.folds, "Settings", "impact.settings")
        self.fields.add(inner, "device", choices=DEVICES)
        self.fields.add_all(inner, SETTINGS)
        self.folds.addRow(widgets.label("These plans judge contours. Never deliver them."))
        self._new: logic.Impact | None = None

    @property
    def is_ready(self) -> bool:
        return bool(self.panel.ct and self.node("reference"))

    @property
    def _doses(self) -> list[Node | None]:
        return [self.settings.chosen(key) for key in PLANNED]

    def redraw(self) -> None:
        super().redraw()
        self._open.enabled = all(self._doses)
        self._protocol.redraw()

    def _plan_with_report(self) -> None:
        if folder := self.panel.ask_for_folder("A folder for the plans and the report"):
            self._plan(folder)

    def _plan(self, output: Path | None) -> None:
        def work() -> Task[tuple[ReplannedImpact, str]]:
            ct = self.panel.ct
            rois, test_rois = self._protocol.given(REFERENCE), self._protocol.given(TEST)
            self._new = new = yield from logic.impact(
                ct,
                self.node("reference"),
                self.node("test"),
                options=self.fields.options(rois=rois, test_rois=test_rois),
                output=output,
            )
            self.settings.store(self.name, None, "")  # its maps go now
            yield from self.display.views.replace(new.maps, frame_of(ct), ct)
            return new.result, f"Wrote {output / 'report.html'}." if output else ""

        self.run(work, [*install.CONTOURING, *(install.PAGES if output else ())])

    def adopt(self) -> None:
        new, self._new = self._new, None
        assert new
        self.settings.choose("impact.test", new.test)
        for key, dose in zip(PLANNED, new.doses, strict=True):
            self.settings.choose(key, dose)

    def show_result(self, result: ReplannedImpact) -> None:
        by_name = colours_of(self.node("reference"))
        real_names = result.matches.reference.items()
        colours = {organ: by_name[name] for organ, name in real_names if name in by_name}
        colours |= colours_of(self.display.views.node("derived"))
        self._missed.show(goals_table("", result.changed_goals), colours)
        self._largest.show(_leading_changes(result), colours)
        self._by_organ.show(_causes(result), colours)
        by_reason: dict[str, list[str]] = {}
        for gap in result.not_judged:
            name = f"{gap.structure} ({gap.detail})" if gap.detail else gap.structure
            by_reason.setdefault(report.GAPS_IN_WORDS[gap.reason], []).append(name)
        self._unjudged.show(by_reason)
        planned_on = result.matches.test.values()
        warnings = relevant_warnings(result.warnings, self.node("test"), planned_on)
        self.show_warnings(self._warnings, report.headline(result), warnings)
        conflicts = result.conflicts
        tables = [
            report.dvh_table(result),
            goals_table("Goals and limits", result.goals, result.settings.limits_note),
            report.conflicts_table({"Reference": conflicts.reference, "Test": conflicts.test}),
            report.organs_table(result),
            report.plans_table(result),
            scores_table("Geometry", result.geometry),
        ]
        if result.contouring:
            tables.append(replace(contour_tables(result.contouring)[0], title="Contouring"))
        self._tables.show(tables, colours)

    def _scene(self) -> DoseScene | None:
        result, (reference, test) = self.result, self._doses
        if not (result and reference and test):
            return None
        return DoseScene(
            ct=self.panel.ct,
            reference=reference,
            test=test,
            full_gy=result.settings.planning.prescription_gy,
            structures=self.node("reference"),
            names=list(result.matches.reference.values()),
            test_structures=self.node("test"),
            test_names=list(result.matches.test.values()),
        )

    def _open_comparison(self) -> None:
        result, shown = self.result, self._scene()
        if result and shown:
            made = [name for name in result.dvh if name not in result.matches.reference]
            slicer.util.selectModule("AutoSegDoseCompare")
            slicer.util.getModuleWidget("AutoSegDoseCompare").compare_plans(shown, made)


def _leading_changes(result: ReplannedImpact) -> Table:
    """A result of 0.3.0 has no list of the largest, so it gives all that exceed the noise."""
    table = report.largest_table(result)
    if not result.largest_changes:
        every = report.dvh_table(result)
        changes = [each for figures in result.dvh.values() for each in figures.values()]
        rows = [row for row, each in zip(every.rows, changes, strict=True) if each.exceeds_noise]
        table = replace(every, rows=rows)
    noise = f"Both plans are judged on the reference contours. {report.noise_in_words(result)}"
    return replace(table, note=f"{table.note} {noise}".strip())


def _causes(result: ReplannedImpact) -> Table:
    """Organ by organ, with only the largest change of each."""
    rows = []
    for organ, impact in result.by_organ.items():
        if impact.largest_changes:
            first = impact.largest_changes[0]
            change = with_unit(first.change.difference, first.change.unit)
            rows.append([organ, f"{first.structure} {first.metric}", change])
        else:
            rows.append([organ, "Nothing beyond the noise", ""])
    note = "Organ by organ: each row is a plan with only that contour taken from the test."
    return Table("", ["Contour", "Changes", "By"], rows, text_columns=2, note=note)
