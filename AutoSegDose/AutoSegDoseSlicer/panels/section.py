"""One question of a panel: its inputs, its button, and its answer while that is current."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Generic, TypeVar

from AutoSegDoseLib.analysis.result import Result

from .. import install
from ..scene.frames import Node
from ..scene.patients import MADE_ON, nodes_of
from ..scene.segmentations import segment_ids
from ..scene.settings import kept
from ..tasks import Task
from . import widgets
from .panel import Panel
from .widgets import Widget

Answer = TypeVar("Answer", bound=Result)
OUTDATED = "The inputs or the settings have changed since the last result, so it is not shown."


class Section(Generic[Answer]):
    name: str
    """It starts the key of each of the section's inputs and settings."""
    kind: type[Answer]

    def __init__(self, panel: Panel) -> None:
        self.panel, self.settings = panel, panel.settings
        self.buttons: list[Widget] = []
        """Those that start the work."""
        self._top, self.inputs = widgets.page(panel.inputs)
        self._bottom, self.folds = widgets.page(panel.answers)
        self._outdated = widgets.label(name=f"{self.name}.outdated")
        self.folds.addRow(self._outdated)
        self._answer, self.answer = widgets.page(self.folds, f"{self.name}.answer")
        self.headline = widgets.bold(widgets.label(name=f"{self.name}.headline"))
        self.answer.addRow(self.headline)
        self._shown_json: str | None = None

    @property
    def is_ready(self) -> bool:
        """Whether it has the inputs that it needs."""
        raise NotImplementedError

    def show_result(self, result: Answer) -> None:
        raise NotImplementedError

    @property
    def result(self) -> Answer | None:
        """None unless it is of the inputs and settings as they are now."""
        if not self.settings.is_current(self.name):
            return None
        return kept(self.settings.node, self.name, self.kind)

    def node(self, key: str) -> Node | None:
        return self.settings.chosen(f"{self.name}.{key}")

    def add_selector(self, label: str, key: str, takes: str, **texts: str) -> None:
        selector = self.panel.controls.selector(f"{self.name}.{key}", takes, **texts)
        self.inputs.addRow(label, selector)

    def set_visible(self, visible: bool) -> None:
        self._top.visible = self._bottom.visible = visible

    def redraw(self) -> None:
        for button in self.buttons:
            button.enabled = self.is_ready and not self.panel.runner.busy
        is_current = self.settings.is_current(self.name)
        stored = self.settings.node.GetAttribute(f"AutoSegDose.{self.name}") if is_current else None
        if stored and stored != self._shown_json and (result := self.result):
            self.show_result(result)
        self._shown_json = stored
        self._answer.visible = is_current
        is_outdated = self.settings.has_result(self.name) and not is_current and self.is_ready
        widgets.say(self._outdated, OUTDATED if is_outdated and not self.panel.runner.busy else "")

    def run(self, work: Callable[[], Task[tuple[Answer, str]]], packages: Collection[str]) -> None:
        """`work` gives the result, and what to say."""
        stamp = self.settings.stamp(self.name)

        def inputs_changed() -> bool:
            return self.settings.stamp(self.name) != stamp

        def task() -> Task[str]:
            result, message = yield from work()
            if inputs_changed():
                return "Cancelled: the inputs changed."
            self.adopt()
            self.settings.store(self.name, result, self.settings.stamp(self.name))
            self._shown_json = None
            self.panel.show_in_views()
            return message

        self.panel.start(
            task(),
            self.settings.inputs_of(self.name).values(),
            prepare=lambda: install.ensure(packages),
            inputs_changed=inputs_changed,
        )

    def adopt(self) -> None:
        """The last step before a new result is stored. It may still choose an input."""

    def show_warnings(self, place: widgets.Warnings, headline: str, warnings: list[str]) -> None:
        """The headline counts them, as they may lie below the screen."""
        place.show([(self.panel.spelt(text), None) for text in warnings])
        count = f" ({widgets.counted(len(warnings), 'warning')} below)" if warnings else ""
        widgets.say(self.headline, headline + count)


class Comparison(Section[Answer]):
    """A section that can also write its command's tables or page."""

    def measure(self, output: Path | None, with_page: bool) -> Task[Answer]:
        raise NotImplementedError

    def add_buttons(self) -> None:
        self.buttons = [
            widgets.bold(widgets.button(f"Compare {self.name}", self.compare)),
            widgets.button(
                "CSV...",
                lambda: self._export(with_page=False),
                "Compare, and write the tables.",
                name=f"{self.name}.csv",
            ),
            widgets.button(
                "HTML...",
                lambda: self._export(with_page=True),
                "Compare, and write a page too.",
                name=f"{self.name}.html",
            ),
        ]
        self.inputs.addRow(widgets.row(*self.buttons))

    def compare(self) -> None:
        self._compare(None, with_page=False)

    def compare_and_say(self, message: str) -> None:
        self._compare(None, with_page=False, message=message)

    def _export(self, with_page: bool) -> None:
        if folder := self.panel.ask_for_folder("A folder for the results"):
            self._compare(folder, with_page)

    def _compare(self, output: Path | None, with_page: bool, message: str = "") -> None:
        def work() -> Task[tuple[Answer, str]]:
            result = yield from self.measure(output, with_page)
            return result, f"Wrote {', '.join(result.files)} to {output}." if output else message

        self.run(work, install.PAGES if with_page else ())


def suggest_two_sets(ct: Node) -> tuple[Node | None, Node | None]:
    """The patient's first set that a model of ours did not draw, and the newest other one."""
    sets = nodes_of(ct, "Segmentation")
    reference = min(sets, key=lambda node: bool(node.GetAttribute(MADE_ON)), default=None)
    others = [each for each in sets if each is not reference]
    return reference, others[-1] if others else None


def relevant_warnings(warnings: list[str], test: Node | None, used: Collection[str]) -> list[str]:
    """Without those about the test's segments that played no part, as they would bury the rest."""
    segments = set(segment_ids(test))
    if not segments.issuperset(used):  # a derived structure may be made of any of them
        return warnings
    about_unused = tuple(f"Test: {name}: " for name in segments.difference(used))
    return [text for text in warnings if not text.startswith(about_unused)]
