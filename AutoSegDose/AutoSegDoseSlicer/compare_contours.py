"""The comparison panel's section for two contour sets."""

from collections.abc import Callable
from typing import Any

from AutoSegDoseLib.report.geometry_tables import compare_tables
from AutoSegDoseLib.report.tables import Table

from . import compare_logic as logic
from . import widgets
from .compare_section import Section
from .frames import jump_to
from .panel import Panel
from .segmentations import segment_ids
from .tasks import Task
from .widgets import Widget, number, row
from .worker.parcels import Export

NO_PARTNER = "(none)"


class Contours(Section):
    name = "contours"

    def __init__(self, panel: Panel, ct: Widget) -> None:
        super().__init__(panel)
        self.selectors = [self.select(t, t.lower(), "Segmentation") for t in ("Reference", "Test")]
        self.selectors.append(ct)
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
