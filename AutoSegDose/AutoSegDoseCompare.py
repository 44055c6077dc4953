"""The Slicer module that compares two contour sets, or two doses."""

from typing import Any

import slicer
from AutoSegDoseSlicer import compare_logic
from AutoSegDoseSlicer.compare_panel import ComparePanel
from AutoSegDoseSlicer.panel import describe
from AutoSegDoseSlicer.segmentations import add_segmentation
from AutoSegDoseSlicer.tasks import wait_for
from AutoSegDoseSlicer.volumes import add_dose
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest


class AutoSegDoseCompare(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        describe(parent, "AutoSegDose Compare", "Compares two contour sets, or two doses.")


class AutoSegDoseCompareWidget(ComparePanel):
    pass


class AutoSegDoseCompareTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_shifted_cubes_and_doses_give_the_known_answers()

    def test_shifted_cubes_and_doses_give_the_known_answers(self) -> None:
        from AutoSegDoseLib.core.grid import Box, Grid
        from AutoSegDoseLib.core.structure import Structure
        from AutoSegDoseLib.core.volume import Volume

        slicer.mrmlScene.Clear()
        grid = Grid.covering(Box.around([(-40,) * 3, (40,) * 3]), 2)
        points, cubes, doses = grid.centres_mm(), [], []
        for name, shift_mm in (("Reference", 0), ("Test", 4)):
            cube = Structure("Cube", Volume(abs(points - (shift_mm, 0, 0)).max(axis=-1) < 20, grid))
            cubes.append(wait_for(add_segmentation(name, [cube], grid, None)))
            doses.append(add_dose(Volume(50 + points[..., 0] + shift_mm / 4, grid), name))
        record = wait_for(compare_logic.compare_contours(cubes[0], cubes[1], {"Cube": "Cube"}))
        self.assertAlmostEqual(record["organs"]["Cube"]["dsc"], 0.9)
        owner = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode")
        settings = compare_logic.DoseSettings()
        record = wait_for(
            compare_logic.compare_doses(doses[0], doses[1], cubes[0], None, settings, owner)
        )
        self.assertAlmostEqual(record["test"]["structures"]["Cube"]["metrics"]["Dmean"], 51, 1)
        self.assertEqual(record["gamma"]["pass_percent"], 100)
        self.delayDisplay("Test passed")
