"""The controls that the panels are made of."""

from collections.abc import Callable, Sequence
from typing import Any

import ctk
import qt
import slicer

from AutoSegDoseLib.report.tables import Table

Widget = Any
BAD, DOUBTFUL = "#d0342c", "#b87700"
CELL_COLOURS = {"fail": BAD, "failed": BAD, "absent": DOUBTFUL, "incomplete": DOUBTFUL}
MOST_ROWS = 7


def section(layout: Widget, title: str) -> Widget:
    box = ctk.ctkCollapsibleButton()
    box.text = title
    form = qt.QFormLayout(box)
    layout.addWidget(box)
    return form


def row(*parts: Widget | str) -> Widget:
    holder = qt.QWidget()
    layout = qt.QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(qt.QLabel(part) if isinstance(part, str) else part)
    return holder


def button(text: str, action: Callable[[], None], tip: str = "") -> Widget:
    widget = qt.QPushButton(text)
    widget.toolTip = tip
    widget.connect("clicked()", action)
    return widget


def label(text: str = "") -> Widget:
    """Shows names as they are, whatever markup they hold."""
    widget = qt.QLabel()
    widget.setTextFormat(qt.Qt.PlainText)
    widget.wordWrap = True
    widget.text = text
    return widget


def number(
    value: float, lowest: float, highest: float, unit: str, at_zero: str = "", decimals: int = 1
) -> Widget:
    widget = qt.QDoubleSpinBox()
    widget.decimals = decimals
    widget.setRange(lowest, highest)
    widget.value, widget.suffix, widget.specialValueText = value, f" {unit}", at_zero
    return widget


def choice(items: Sequence[str]) -> Widget:
    widget = qt.QComboBox()
    widget.addItems(list(items))
    return widget


def selector(kind: str) -> Widget:
    widget = slicer.qMRMLNodeComboBox()
    widget.nodeTypes = [f"vtkMRML{kind}Node"]
    widget.noneEnabled = True
    widget.addEnabled = widget.removeEnabled = widget.showChildNodeTypes = False
    widget.setMRMLScene(slicer.mrmlScene)
    return widget


def table(name: str) -> Widget:
    widget = qt.QTableWidget()
    widget.objectName = name
    widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    widget.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
    widget.verticalHeader().hide()
    widget.verticalHeader().setDefaultSectionSize(widget.fontMetrics().height() + 8)
    widget.horizontalHeader().setStretchLastSection(True)
    return widget


def fill(widget: Widget, content: Table) -> None:
    widget.setRowCount(0)
    widget.setColumnCount(len(content.headings))
    widget.setHorizontalHeaderLabels(content.headings)
    widget.setRowCount(len(content.rows))
    for index, cells in enumerate(content.rows):
        for column, text in enumerate(cells):
            item = qt.QTableWidgetItem(text)
            if column >= content.text_columns:
                item.setTextAlignment(qt.Qt.AlignRight | qt.Qt.AlignVCenter)
            elif column and text in CELL_COLOURS:
                item.setForeground(qt.QBrush(qt.QColor(CELL_COLOURS[text])))
            widget.setItem(index, column, item)
    widget.resizeColumnsToContents()
    shown = min(len(content.rows), MOST_ROWS) + 2
    widget.setFixedHeight(shown * widget.verticalHeader().defaultSectionSize)


class Tables:
    """One tab for each table, with its note below."""

    def __init__(self, name: str, on_click: Callable[[int, int], None] | None = None) -> None:
        """`on_click` gets the numbers of the table and the row."""
        self.widget = qt.QTabWidget()
        self._name = name
        self._on_click = on_click
        self.widget.objectName = name
        self.widget.hide()

    def show(self, tables: Sequence[Table]) -> None:
        while self.widget.count:
            page = self.widget.widget(0)
            self.widget.removeTab(0)
            page.setParent(None)
        for index, content in enumerate(tables):
            if content.rows:
                self.widget.addTab(self._page(index, content), content.title.split(".")[0])
        self.widget.visible = bool(self.widget.count)

    def _page(self, index: int, content: Table) -> Widget:
        page, grid = qt.QWidget(), table(f"{self._name}: {content.title}")
        fill(grid, content)
        if on_click := self._on_click:
            grid.connect("cellClicked(int,int)", lambda number: on_click(index, number))
        layout = qt.QVBoxLayout(page)
        layout.addWidget(grid)
        layout.addWidget(label(content.note or content.title.partition(". ")[2]))
        layout.addStretch(1)
        return page
