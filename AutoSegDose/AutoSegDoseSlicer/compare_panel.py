"""The comparison panel: a section for two contour sets, and one for two doses."""

import qt

from .compare_contours import Contours
from .compare_doses import Doses
from .frames import Node
from .panel import Panel


class ComparePanel(Panel):
    def build(self) -> None:
        form = qt.QFormLayout()
        self.layout.addLayout(form)
        tip = "Optional. Contours are compared on its voxels, and doses are shown on it."
        self.ct = self.select(form, "CT", "ct", "ScalarVolume", tip)
        self.contours, self.doses = Contours(self, self.ct), Doses(self, self.ct)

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
