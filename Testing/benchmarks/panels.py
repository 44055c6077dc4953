"""A panel on the test host, from the press of its button to the result in the scene."""

import tempfile
from dataclasses import replace
from pathlib import Path

from slicer_host import application, slicer_rt
from slicer_host.pythonqt import QtCore
from slicer_host.user import User, load_dicom_ct

import AutoSegDoseLib as asd

from .clock import measured


def timed(scene, *arguments):
    """The memory is the worker's."""
    with tempfile.TemporaryDirectory() as home:
        QtCore.qInstallMessageHandler(lambda *message: None)  # they would break up the table
        application.start(Path(home))
        user, button = globals()[scene](*arguments)

        def job():
            user.longest_pause_s = 0
            message = user.press(button)
            assert message == "Done." or message.endswith("contoured."), message

        timing = measured(job)
        return replace(timing, note=f", {1000 * user.longest_pause_s:.0f} ms")


def contour(ct):
    user = User("AutoSegDose")
    user.choose(ct=load_dicom_ct(ct))
    user["device"].currentText = "cpu"
    return user, "Contour"


def compare_contours(ct, structures, pairs):
    user = User("AutoSegDoseCompare")
    reference, test = (
        slicer_rt.import_rtstruct(structures, "Set", names.__contains__)
        for names in (pairs, [*pairs.values()])
    )
    user.choose(ct=load_dicom_ct(ct), contours_reference=reference, contours_test=test)
    return user, "Compare contours"


def compare_doses(reference, test, criteria, structures=None):
    user = User("AutoSegDoseCompare")
    from AutoSegDoseSlicer.volumes import add_dose

    reference, test = (add_dose(asd.load_dose(each).volume, "Dose") for each in (reference, test))
    drawn = structures and slicer_rt.import_rtstruct(structures, "Set")
    user.choose(doses_reference=reference, doses_test=test, doses_structures=drawn)
    for key in ("dose_percent", "distance_mm", "cutoff_percent"):
        user[f"doses.{key}"].value = getattr(criteria, key)
    user["doses.local"].checked = criteria.local
    return user, "Compare doses"


def impact(ct, structures):
    user = User("AutoSegDoseImpact")
    user.choose(ct=load_dicom_ct(ct), reference=slicer_rt.import_rtstruct(structures, "Set"))
    user["device"].currentText = "cpu"
    return user, "Plan and compare"
