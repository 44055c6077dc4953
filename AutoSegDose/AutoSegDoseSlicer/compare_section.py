"""What the comparison panel's two sections share."""

from typing import Any

from AutoSegDoseLib.report.tables import Table, warnings_of

from . import install, widgets
from .frames import Node
from .panel import Panel
from .stored import keep, kept
from .tasks import Task
from .widgets import Widget, button, row
from .worker.parcels import Export


class Section:
    """Figures are shown only while their inputs and settings are unchanged."""

    name: str
    selectors: list[Widget]
    """The first two are needed."""

    def __init__(self, panel: Panel) -> None:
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
