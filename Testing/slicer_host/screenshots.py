"""Render the README's pictures of the panels on the test host, with the generated phantom."""

import tempfile
from pathlib import Path

import numpy as np
import slicer

from AutoSegDoseLib.core.volume import Volume
from slicer_host import application, pictures
from slicer_host.user import User

FOLDER = Path(__file__).parents[2] / "Resources" / "screenshots"


def save(user, name, columns):
    pictures.screenshot(user.panel, columns).quantize(255, dither=0).save(
        FOLDER / f"{name}.png", optimize=True
    )


def zoom(field_mm):
    for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        node.SetFieldOfView(
            field_mm, field_mm * node.GetDimensions()[1] / node.GetDimensions()[0], 1
        )


def main():
    contour = User("AutoSegDose")
    contour.press("Sample")
    for organ in ("Lung_L", "Lung_R", "Heart"):
        contour[organ].checked = False
    contour.press("Contour")
    ct, first = contour["ct"].currentNode(), contour["result"].currentNode()
    zoom(260)
    save(contour, "contour", 2)

    from AutoSegDoseSlicer.volumes import add_dose, volume_of

    contour.pick(contour["model"], "starter-unet")
    contour.press("Contour")
    contour.press("Reset landmarks and ROIs")
    grid = volume_of(ct, None).grid
    grid = grid.crop(grid.window([(-100, -90, -60), (100, 90, 80)]))
    reaches = (
        np.linalg.norm((grid.centres_mm() - (0, shift, 0)) / 42, axis=-1) for shift in (0, 3.5)
    )
    doses = [
        add_dose(Volume(75 / (1 + each**5), grid), name)
        for each, name in zip(reaches, ("Plan A", "Plan B"), strict=True)
    ]
    compare = User("AutoSegDoseCompare")
    compare.choose(ct=ct, contours_reference=first, contours_test=contour["result"].currentNode())
    compare.choose(doses_reference=doses[0], doses_test=doses[1], doses_structures=first)
    compare.press("Compare contours")
    compare.press("Compare doses")
    zoom(240)
    save(compare, "compare", 2)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        application.start(Path(home))
        main()
