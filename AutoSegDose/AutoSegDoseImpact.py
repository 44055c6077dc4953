"""The Slicer module that shows what a set of contours does to the dose."""

from typing import Any

import slicer
from AutoSegDoseSlicer import contour_logic, impact_logic
from AutoSegDoseSlicer.impact_panel import ImpactPanel
from AutoSegDoseSlicer.panel import describe
from AutoSegDoseSlicer.tasks import wait_for
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest


class AutoSegDoseImpact(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        describe(parent, "AutoSegDose Impact", "Plans on two contour sets, and compares the doses.")


class AutoSegDoseImpactWidget(ImpactPanel):
    pass


class AutoSegDoseImpactTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_the_same_contours_give_the_same_plan()

    def test_the_same_contours_give_the_same_plan(self) -> None:
        slicer.mrmlScene.Clear()
        contour_logic.ensure_packages("starter")
        ct = wait_for(contour_logic.load_sample())
        drawn = wait_for(contour_logic.contour(ct, organs=["Prostate", "Bladder", "Rectum"]))
        owner = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode")
        record, _ = wait_for(
            impact_logic.impact(ct, drawn, drawn, impact_logic.ImpactSettings(), owner)
        )
        self.assertEqual(record["gamma"]["pass_percent"], 100)
        self.assertGreater(record["dvh"]["PTV"]["D98%"]["reference"], 0.95 * 74)
        self.delayDisplay("Test passed")
