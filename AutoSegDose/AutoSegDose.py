"""The Slicer module that contours a CT."""

from typing import Any

import slicer
from AutoSegDoseSlicer import contour_logic
from AutoSegDoseSlicer.contour_panel import ContourPanel
from AutoSegDoseSlicer.panel import describe
from AutoSegDoseSlicer.segmentations import segment_ids
from AutoSegDoseSlicer.tasks import wait_for
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest


class AutoSegDose(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        describe(parent, "AutoSegDose", "Contours the organs of a pelvis or thorax CT.")


class AutoSegDoseWidget(ContourPanel):
    pass


class AutoSegDoseTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_the_sample_is_contoured()

    def test_the_sample_is_contoured(self) -> None:
        slicer.mrmlScene.Clear()
        contour_logic.ensure_packages("starter")
        contours = wait_for(contour_logic.contour(wait_for(contour_logic.load_sample())))
        organs = ["Prostate", "Bladder", "Rectum", "Lung_L", "Lung_R", "Heart"]
        self.assertEqual(list(segment_ids(contours)), organs)
        self.delayDisplay("Test passed")
