"""The comparison panel's tab for two contour sets."""

from pathlib import Path

import qt

from AutoSegDoseLib.analysis.geometry.result import CompareResult
from AutoSegDoseLib.analysis.options.compare import CompareOptions
from AutoSegDoseLib.core.errors import AutoSegDoseError, InputError
from AutoSegDoseLib.core.status import Status
from AutoSegDoseLib.report.geometry.tables import compare_tables
from AutoSegDoseLib.report.tables import Table

from ..logic import comparing as logic
from ..scene.frames import Node
from ..scene.segmentations import colours_of, segment_ids
from ..tasks import Task
from ..views import anatomy
from . import widgets
from .controls import OptionFields
from .names import NameTable
from .panel import Panel
from .section import Comparison, relevant_warnings, suggest_two_sets
from .tables import TableView, pair_title, scores_table

PAIRS, PATTERN = "contours.pairs", "contours.pattern"
NO_PARTNER = "(none)"
LEGEND = "Shaded: reference. Outline: test. Click a row to see its largest gap."


class ContoursSection(Comparison[CompareResult]):
    name, kind = "contours", CompareResult

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self.add_selector("Reference", "reference", "contours")
        self.add_selector("Test", "test", "contours", none="Part of the reference")
        self._pattern = panel.controls.bind(PATTERN, qt.QLineEdit(), "text")
        self._pattern.placeholderText = "The test's names in the reference, such as *_DL"
        self.inputs.addRow("", self._pattern)
        self.add_buttons()

        self._summary = TableView(self.answer, "contours.summary", self._go_to_row)
        self._warnings = widgets.Warnings(self.answer, "contours.warnings")
        self._unjudged = widgets.Unjudged(self.answer, "contours.unjudged", "Not compared.")
        _, inner = widgets.fold(self.answer, "All figures", "contours.more")
        self._details = TableView(inner, "contours.details")
        self._rows: list[str] = []

        _, inner = widgets.fold(self.folds, "Pairs")
        self._pairs = NameTable(inner, PAIRS, ["Reference", "Test"])
        self._derived = qt.QLineEdit()
        self._derived.objectName = "contours.derived"
        self._derived.placeholderText = "A derived structure, such as A + B or A + 5mm"
        inner.addRow(widgets.row(self._derived, widgets.button("Add", self._add_derived)))

        _, inner = widgets.fold(self.folds, "Settings", "contours.settings")
        self._fields = OptionFields(panel.controls, self.name, CompareOptions)
        labels = {
            "surface_tolerance_mm": "Surface DSC tolerance",
            "path_tolerance_mm": "Added path tolerance",
            "aliases": "",
            "ignore_frame": "",
        }
        self._fields.add_all(inner, labels)

    @property
    def _test(self) -> Node | str | None:
        return self.node("test") or self.settings.get(PATTERN, "").strip() or None

    @property
    def is_ready(self) -> bool:
        return bool(self.node("reference") and self._test)

    def suggestions(self, ct: Node) -> dict[str, Node | None]:
        reference, test = suggest_two_sets(ct)
        test = None if self.settings.get(PATTERN) else test
        return {"contours.reference": reference, "contours.test": test}

    def spellings(self) -> dict[str, str]:
        return {**self._fields.labels, "pairs": "Pairs"}

    def changed(self, key: str) -> None:
        if key in ("contours.reference", "contours.test", PATTERN):
            self.settings.set(PAIRS, None)

    def redraw(self) -> None:
        super().redraw()
        self._pattern.visible = bool(self.node("reference")) and not self.node("test")
        by_name, tests = self._by_name()
        pairs = by_name | self._chosen_pairs(by_name)
        rows = {name: [partner or NO_PARTNER] for name, partner in pairs.items()}
        self._pairs.show(rows, [[NO_PARTNER, *tests]], self._choose_partner)

    def _by_name(self) -> tuple[dict[str, str | None], list[str]]:
        if not self.is_ready:
            return {}, []
        try:
            return logic.pairs_by_name(
                self.node("reference"), self._test, self._fields.options().aliases
            )
        except AutoSegDoseError:  # a pattern or a path that is half typed; Compare says so
            return {}, []

    def _chosen_pairs(self, by_name: dict[str, str | None]) -> dict[str, str | None]:
        """Those in which the user departs from the names."""
        chosen = self.settings.get(PAIRS, {}).items()
        return {name: partner for name, partner in chosen if partner != by_name.get(name)}

    def _choose_partner(self, name: str, column: int, text: str) -> None:
        self._set_pair(name, None if text in ("", NO_PARTNER) else text)

    def _add_derived(self) -> None:
        if expression := self._derived.text.strip():
            self._derived.text = ""
            self._set_pair(expression, expression)

    def _set_pair(self, name: str, partner: str | None) -> None:
        by_name, _ = self._by_name()
        chosen = self._chosen_pairs(by_name) | {name: partner}
        self.settings.set(PAIRS, {n: p for n, p in chosen.items() if p != by_name.get(n)}, {})
        self.panel.refresh()

    def measure(self, output: Path | None, with_page: bool) -> Task[CompareResult]:
        by_name, _ = self._by_name()
        chosen = self._chosen_pairs(by_name)
        pairs = {n: partner for n, partner in (by_name | chosen).items() if partner and chosen}
        if chosen and not pairs:
            raise InputError("No segments are paired. Choose a partner under `pairs`.")
        options = self._fields.options(pairs=pairs, no_page=not with_page)
        return logic.compare_contours(
            self.node("reference"), self._test, ct=self.panel.ct, options=options, output=output
        )

    def show_result(self, result: CompareResult) -> None:
        shown = {n: each for n, each in result.organs.items() if each.test or each.warnings}
        shown = {n: each for n, each in shown.items() if each.status is not Status.SKIPPED}
        self._rows = list(shown)
        self._unjudged.show(
            _unjudged(result, self._rows, list(segment_ids(self.node("reference"))))
        )
        colours = colours_of(self.node("reference"))
        by_title = {pair_title(n, each): colours[n] for n, each in shown.items() if n in colours}
        self._summary.show(scores_table("", shown, LEGEND), by_title)
        partners = [each.test for each in result.organs.values() if each.test]
        warnings = relevant_warnings(result.warnings, self.node("test"), partners)
        self.show_warnings(self._warnings, _headline(result), warnings)
        self._show_details(result, self._rows[0] if self._rows else "")

    def _show_details(self, result: CompareResult, name: str) -> None:
        """One structure's row of each of the command's tables, turned upright."""
        rows, tables = [], compare_tables(result)
        for table in tables:
            cells = next((each for each in table.rows if each[0] == name), [])
            unit = " (mm)" if table is tables[-1] else ""
            rows += [[f"{a}{unit}", b] for a, b in zip(table.headings[1:], cells[1:], strict=False)]
        notes = [f"{tables[-1].title}.", *(each.note for each in reversed(tables))]
        self._details.show(Table("", ["Figure", name], rows, note=" ".join(notes)))

    def present(self) -> bool:
        result, reference, test = self.result, self.node("reference"), self.node("test")
        if not (result and reference):
            return False
        anatomy.show_patient(self.panel.ct)
        anatomy.hide_steering(self.panel.ct)
        anatomy.show_only([reference, test])
        shaded = _segments_for(list(result.paired), reference)
        partners = [each.test or "" for each in result.paired.values()]
        outlined = _segments_for(partners, test or reference)
        if test and test is not reference:
            anatomy.draw(test, outlined)
            anatomy.draw(reference, shaded, shaded=shaded, thickness=1)
        else:
            anatomy.draw(reference, shaded + outlined, shaded=shaded)
        anatomy.look_at_segments(reference, shaded)
        return True

    def _go_to_row(self, index: int) -> None:
        result, reference = self.result, self.node("reference")
        if result and reference:
            self._show_details(result, self._rows[index])
            self.panel.show_in_views()
            if place := result.organs[self._rows[index]].hd_at_mm:
                anatomy.jump_to(place, reference.GetParentTransformNode())


def _segments_for(names: list[str], node: Node) -> list[str]:
    """A derived structure is no segment. Then all are shown, and so are its parts."""
    segments = list(segment_ids(node))
    return names if set(names) <= set(segments) else segments


def _headline(result: CompareResult) -> str:
    scored = {name: each.dsc for name, each in result.paired.items() if each.dsc is not None}
    if not scored:
        return "Nothing was compared."
    worst = min(scored, key=scored.__getitem__)
    return f"{widgets.counted(len(scored), 'pair')}. Lowest DSC: {scored[worst]:.2f}, {worst}."


def _unjudged(result: CompareResult, shown: list[str], segments: list[str]) -> dict[str, list[str]]:
    partners = [each.test for each in result.paired.values()]
    elsewhere = {*shown, *partners, *result.unpaired_test, *result.passed_over}
    groups = {
        "In the reference": [name for name in segments if name not in elsewhere],
        "In the test": result.unpaired_test,
        "Automatic, so not the reference": result.passed_over,
    }
    return {why: names for why, names in groups.items() if names}
