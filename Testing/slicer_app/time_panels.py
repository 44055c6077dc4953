"""Wall seconds on pelvis-002, from a button to the drawn views, in one start of the application.

make test-slicer SLICER=PATH SCENARIOS="-s Testing/slicer_app/time_panels.py"
"""

import statistics
import time

import numpy as np
import slicer
from benchmarks import inputs, panels, tasks
from support import slicer_user as ui
from support.outside import real_case

import AutoSegDoseLib as asd
from AutoSegDoseLib.metrics.criteria import Criteria

REPEATS = 3


def print_seconds(title, action, tidy=ui.settle):
    """The first press apart, as only it pays for imports and for rasterising contours."""
    seconds = []
    for _ in range(1 + REPEATS):
        ui.settle(0.5)
        start = time.perf_counter()
        action()
        slicer.util.forceRenderAllViews()
        seconds.append(time.perf_counter() - start)
        tidy()
    print(f"| {title} | {seconds[0]:.2f} s | {statistics.median(seconds[1:]):.2f} s |", flush=True)


def time_button(user, button):
    print_seconds(button, lambda: panels.press_anew(user, button))


def time_refine_preview(ct, structures):
    """After the prostate's worst slice has been given the clinic's contour."""
    ui.User("AutoSegDose").press("Edit")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    node, volume = editor.segmentationNode(), editor.sourceVolumeNode()
    prostate = node.GetSegmentation().GetSegmentIdBySegmentName("Prostate")
    editor.setCurrentSegmentID(prostate)
    editor.setActiveEffectByName("Paint")
    scan = asd.load_ct(ct)
    drawn = asd.load_structures(structures, scan)["Prostata"].full_mask(scan.grid)
    voxels = slicer.util.arrayFromSegmentBinaryLabelmap(node, prostate, volume) > 0
    worst = (voxels != drawn).sum(axis=(1, 2)).argmax()
    voxels[worst] = drawn[worst]
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        voxels.astype(np.uint8), node, prostate, volume
    )

    def discard():
        controls = editor.effectByName("Refine").self().controls
        assert controls.preview
        controls.discard()

    print_seconds("Refine's preview", lambda: ui.type_key("R"), tidy=discard)


def test_time_the_panels(tmp_path):
    ct, structures = (real_case("pelvis-002") / each for each in ("ct", "rtstruct.dcm"))
    asd.plan(ct, structures, tmp_path / "plan", device="cpu")
    dose = tmp_path / "plan" / "rtdose.dcm"
    other = inputs.as_image(inputs.disturbed(asd.load_dose(dose).volume), tmp_path / "other.nrrd")
    ui.use_database(tmp_path / "database")

    print(f"\n| `pelvis-002` | First press | Median of the next {REPEATS} |\n|---|---|---|")
    time_button(*panels.contour(ui, ct))
    time_refine_preview(ct, structures)
    ui.close_scene()
    time_button(*panels.compare_contours(ui, ct, structures, tasks.VENDOR))
    ui.close_scene()
    ui.load_dicom(ct)
    time_button(*panels.compare_doses(ui, dose, other, Criteria(), structures))
    ui.close_scene()
