"""A panel, from the press of its button to the result in the scene."""

import tempfile
from dataclasses import replace
from pathlib import Path

from support.slicer_process import MODULES

import AutoSegDoseLib as asd

from .clock import measured


def timed(scene, *arguments):
    """The memory is the worker's."""
    from slicer_host import application

    with tempfile.TemporaryDirectory() as home:
        application.start(Path(home))
        for path in MODULES.glob("*.py"):
            application.load_module(path)
        from support import slicer_user

        user, button = globals()[scene](slicer_user, *arguments)
        timing = measured(lambda: press_anew(user, button))
        return replace(timing, note=f", {1000 * user.longest_pause_s:.0f} ms")


def press_anew(user, button):
    if button == "Plan and compare":  # a run leaves its own contours as the test
        user.choose("impact.test", None)
    user.longest_pause_s = 0
    message = user.press(button)
    assert message == "", message


def contour(ui, ct):
    ui.load_dicom(ct)
    user = ui.User("AutoSegDose")
    user["contour.device"].currentText = "cpu"
    return user, "Contour"


def compare_contours(ui, ct, structures, pairs):
    ui.load_dicom(ct)
    for names in (pairs, pairs.values()):
        ui.load_only(structures, names)
    return ui.User("AutoSegDoseCompare"), "Compare contours"


def compare_doses(ui, reference, test, criteria, structures=None):
    from AutoSegDoseSlicer.scene.volumes import add_dose

    drawn = ui.load_dicom(structures)[0] if structures else None
    user = ui.User("AutoSegDoseCompare")
    user.tab("Doses")
    for key, path in (("reference", reference), ("test", test)):
        user.choose(f"doses.{key}", add_dose(asd.load_dose(path).volume, "Dose"))
    user.choose("doses.structures", drawn)
    for key in ("dose_percent", "distance_mm", "cutoff_percent"):
        user[f"doses.{key}"].value = getattr(criteria, key)
    user["doses.local"].checked = criteria.local
    return user, "Compare doses"


def impact(ui, ct, structures):
    ui.load_dicom(ct, structures)
    user = ui.User("AutoSegDoseImpact")
    user["impact.device"].currentText = "cpu"
    return user, "Plan and compare"
