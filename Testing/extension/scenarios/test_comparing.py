"""The comparison panel gives the command's own results, and shows them only while they hold."""

import json

import numpy as np
import pytest
from support import dicom_rt
from support.outside import slicer_or_skip
from support.slicer_patients import ball
from support.slicer_pictures import on_each_screen, take_pictures
from support.slicer_process import IN_APPLICATION, only_in_application

import AutoSegDoseLib as asd
from AutoSegDoseLib.core.anatomy.organs import default_colour
from AutoSegDoseLib.core.grid import Box

slicer = slicer_or_skip()
import vtk  # noqa: E402
from support import slicer_views as seen  # noqa: E402

ALIASES = '[aliases]\nProstate = ["Stercz"]\nRectum = ["Odbytnica-x"]\n'
LIMITS = '[limits]\nRectum = ["Dmean < 20 Gy"]\nProstate = ["D98% >= 95%"]\n'


@pytest.fixture(scope="module")
def files(andrea):
    """The test's rectum has a bump at (0, 66, 30), and the test dose is 4 mm to the left."""
    andrea.write_structures(
        "site.dcm",
        lambda at: {"Stercz": ball(at, (0, 0, 0), 22), "Odbytnica-x": ball(at, (0, 40, 30), 15)},
    )
    andrea.write_structures(
        "vendor.dcm",
        lambda at: {
            "Rectum": ball(at, (0, 40, 30), 15) | ball(at, (0, 58, 30), 8),
            "Prostate": ball(at, (3, 0, 0), 22),
            "=Other": ball(at, (0, 0, 9), 9),
        },
    )
    andrea.write_dose("reference.dcm")
    andrea.write_dose("test.dcm", shift_mm=4)
    identity = andrea.identity() | {"SOPInstanceUID": dicom_rt.PLAN}
    dicom_rt.rtplan(andrea.folder / "plan.dcm", (70,), 35, **identity)
    (andrea.folder / "aliases.toml").write_text(ALIASES)
    (andrea.folder / "limits.toml").write_text(LIMITS)
    return andrea.folder


def open_with(ui, files, *names):
    """The CT and these files, one after the other. The plan is only in the database."""
    nodes = ui.load_dicom(files / "ct", only_index=[files / "plan.dcm"])
    nodes += [ui.load_dicom(files / f"{name}.dcm")[0] for name in names]
    return ui.User("AutoSegDoseCompare"), *nodes


def command_s_json(*arguments):
    if not IN_APPLICATION:
        from support.command import record

        return record(*arguments)
    from AutoSegDoseSlicer.tasks import launch

    process = slicer.util.launchConsoleProcess(launch("--", *map(str, arguments), "--json"))
    printed = process.communicate()[0]
    return json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]


def close_to(expected):
    """Slicer holds doses and contours at single precision."""
    if isinstance(expected, dict):
        return {key: close_to(each) for key, each in expected.items()}
    if isinstance(expected, list):
        return list(map(close_to, expected))
    return pytest.approx(expected, rel=1e-4, abs=1e-4) if isinstance(expected, float) else expected


def test_the_command_the_api_and_the_panel_agree_with_a_site_s_aliases_and_limits(ui, files):
    site = {"aliases": files / "aliases.toml", "limits": files / "limits.toml"}
    user, ct, *_, reference, test = open_with(ui, files, "site", "vendor", "reference", "test")
    user["contours.aliases"].currentPath = str(site["aliases"])
    user.press("Compare contours")
    sets = files / "site.dcm", files / "vendor.dcm"
    by_api = asd.compare(*sets, files / "ct", aliases=site["aliases"]).record
    by_command = command_s_json(
        *("compare", "--reference", sets[0], "--test", sets[1]),
        *("--ct", files / "ct", "--aliases", site["aliases"]),
    )
    assert by_command == by_api
    assert user.panel.contours.result.record == close_to(by_api)
    titles = [row[0] for row in user.rows("contours.summary")]
    assert titles == ["Stercz / Prostate", "Odbytnica-x / Rectum"]
    assert user.text("contours.unjudged") == "Not compared. In the test: =Other."
    user.click_row("contours.summary", 1)
    assert np.linalg.norm(seen.centre_of("Red") - (0, -62, 30)) < 8

    user.tab("Doses")
    for keyword, path in site.items():
        user[f"doses.{keyword}"].currentPath = str(path)
    user["doses.rois"].text = "Prostate; Rectum; Prostate + 5mm"
    user["doses.metrics"].text = "Dmean, V95%; D0,5 cc"
    assert user.press("Compare doses") == ""
    doses = files / "reference.dcm", files / "test.dcm"
    rois, metrics = ["Prostate", "Rectum", "Prostate + 5mm"], ["Dmean", "V95%", "D0,5 cc"]
    by_api = asd.compare_doses(*doses, sets[0], ct=files / "ct", rois=rois, metrics=metrics, **site)
    by_command = command_s_json(
        *("compare-doses", "--reference", doses[0], "--test", doses[1]),
        *("--structures", sets[0], "--ct", files / "ct"),
        *(f"--{keyword}={path}" for keyword, path in site.items()),
        *(f"--roi={each}" for each in rois),
        *(f"--metric={each}" for each in metrics),
    )
    assert by_command == by_api.record
    assert user.panel.doses.result.record == close_to(by_api.record)
    assert by_api.reference.settings.prescription_gy == 70
    verdicts = [[*row[:2], row[3].split()[-1]] for row in user.rows("doses.table", "Dose limits")]
    assert verdicts == [[g.structure, g.limit, g.test.verdict] for g in by_api.goals] != []

    seen.check_dose_views(ct, reference, test)
    assert list(seen.segments_in("Test")) == ["Stercz", "Odbytnica-x", "Prostate + 5mm"]
    values = [slicer.util.arrayFromVolume(seen.layers(name)[1]) for name in seen.DOSE_VIEWS]
    assert values[2] == pytest.approx(values[1] - values[0], abs=1e-3)
    passing = 100 * np.mean(values[3][values[3] >= 0] <= 1)
    assert 50 < passing == pytest.approx(by_api.gamma.pass_percent, abs=0.05)
    assert reference.GetDisplayNode().GetLowerThreshold() == pytest.approx(35)
    lines = slicer.util.getNode(f"{reference.GetName()} isodoses")
    levels = slicer.util.arrayFromModelPointData(lines, "Level")
    radii = np.linalg.norm(slicer.util.arrayFromModelPoints(lines), axis=1)
    assert radii[levels == 1.5] == pytest.approx(40 * (74 / 35 - 1) ** (1 / 6), abs=0.3)
    for _ in on_each_screen("doses"):
        seen.check_fits_the_screen(user, "doses.headline")

    user.tab("Contours")
    assert slicer.app.layoutManager().layout != seen.DOSE_LAYOUT
    assert seen.layers("Red") == (ct, None)


def test_a_dose_of_one_plane_has_isodose_lines(ui, files):
    from AutoSegDoseSlicer.scene.volumes import add_dose

    ui.close_scene()
    dose = asd.load_dose(files / "reference.dcm").volume
    middle = int(dose.voxels.sum(axis=(1, 2)).argmax())
    plane = dose.crop((slice(middle, middle + 1), *(slice(0, n) for n in dose.grid.shape[1:])))
    user = ui.User("AutoSegDoseCompare")
    user.tab("Doses")
    for side in ("reference", "test"):
        user.choose(f"doses.{side}", add_dose(plane, side))
    assert user.press("Compare doses") == ""
    lines = slicer.util.getNode("reference isodoses")
    half = slicer.util.arrayFromModelPoints(lines)[
        slicer.util.arrayFromModelPointData(lines, "Level") == 1.5
    ]
    assert np.linalg.norm(half[:, :2], axis=1) == pytest.approx(40, abs=1)
    assert half[:, 2].min() < plane.grid.origin_mm[2] < half[:, 2].max()
    take_pictures("one-plane")


@pytest.mark.parametrize("side", ["reference", "test"])
def test_the_views_turn_to_a_coronal_film(ui, files, side):
    from AutoSegDoseSlicer.scene.volumes import add_dose

    dose = asd.load_dose(files / "reference.dcm").volume
    row = int(dose.voxels.sum(axis=(0, 2)).argmax()) + 3  # off the middle of the target
    slices, _, columns = dose.grid.shape
    film = dose.crop((slice(0, slices), slice(row, row + 1), slice(0, columns)))
    user = ui.User("AutoSegDoseCompare")
    user.tab("Doses")
    for each in ("reference", "test"):
        user.choose(f"doses.{each}", add_dose(film if each == side else dose, each))
    assert user.press("Compare doses") == ""
    for name in seen.DOSE_VIEWS:
        assert seen.view(name).GetOrientation() == "Coronal"
        assert seen.centre_of(name)[1] == pytest.approx(-film.grid.origin_mm[1], abs=0.01)
    take_pictures(f"film-as-{side}")


def test_only_voxels_names_and_pose_outdate_a_result(ui, files, tmp_path):
    for name in ("site", "vendor"):
        drawn = asd.load_structures(files / f"{name}.dcm", files / "ct")
        asd.save(drawn, tmp_path / f"{name}.seg.nrrd", files / "ct")
    user, ct = open_with(ui, files)
    reference, test = (
        slicer.util.loadSegmentation(str(p)) for p in sorted(tmp_path.glob("*.nrrd"))
    )
    for each in test.GetSegmentation().GetSegmentIDs():
        test.GetSegmentation().SeparateSegmentLabelmap(each)
    ui.settle()
    user.unfold("Pairs")
    user.pick(user["contours.pairs"].cellWidget(0, 1), "=Other")
    user["contours.derived"].text = "Prostate + Rectum"
    user.press("Add")
    user["contours.aliases"].currentPath = str(files / "aliases.toml")
    user.pick(user["contours.pairs"].cellWidget(1, 1), "(none)")
    user.press("Compare contours")
    rows = user.rows("contours.summary")
    assert [row[0].split(" / ")[0] for row in rows] == ["Stercz", "Prostate + Rectum"]
    assert rows[0][0] == "Stercz / =Other"
    user.unfold("contours.more")
    take_pictures("contours-unfolded")

    def holds():
        ui.settle()
        assert bool(user.text("contours.outdated")) != bool(user.rows("contours.summary"))
        return user.rows("contours.summary") == rows

    segment = test.GetSegmentation().GetNthSegment(0)
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb")) and holds()
    segment.SetColor(0, 1, 0)
    assert test.CreateClosedSurfaceRepresentation() and holds()
    for change, undo in (
        (lambda: segment.SetName("Bowel"), lambda: segment.SetName("Rectum")),
        (lambda: move(reference, shifted(1)), lambda: reference.SetAndObserveTransformNodeID(None)),
        (lambda: set_tolerance(user, 2), lambda: set_tolerance(user, 3)),
    ):
        change()
        assert not holds()
        undo()
        assert holds()

    ui.close_scene()
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    assert user.open() and holds()
    ct, test = user.chosen("ct"), user.chosen("contours.test")
    slicer.util.selectModule("SegmentEditor")
    mask = seen.masks_of(test, ct)["Rectum"].view(np.uint8)
    mask[tuple(np.argwhere(mask)[0])] = 0
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        mask, test, seen.segment_id(test, "Rectum"), ct
    )
    assert user.open() and not holds()

    user.press("Compare contours", wait=False)
    user.wait(lambda: list(ui.worker_folders()))
    test.GetSegmentation().GetNthSegment(0).SetName("Bowel")
    assert user.wait() == "Cancelled: the inputs changed."


def set_tolerance(user, tolerance_mm):
    user["contours.surface_tolerance_mm"].value = tolerance_mm


def shifted(right_mm):
    transform = vtk.vtkTransform()
    transform.Translate(right_mm, 0, 0)
    return transform


def move(node, transform):
    frame = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    frame.SetAndObserveTransformToParent(transform)
    node.SetAndObserveTransformNodeID(frame.GetID())


def test_a_latin_1_name_works_and_a_pattern_finds_a_tool_s_set(ui, andrea):
    path = andrea.write_structures(
        "latin.dcm",
        lambda at: {"Próstata": ball(at, (0, 0, 0), 22), "Prostate_DL": ball(at, (3, 0, 0), 22)},
    )
    assert "Próstata".encode("latin-1") in path.read_bytes()
    ui.load_dicom(andrea.ct, path)
    user = ui.User("AutoSegDoseImpact")
    for fold in ("Names", "impact.settings"):
        user.unfold(fold)
    assert user["impact.names"].cellWidget(0, 1).currentText == "Próstata"
    take_pictures("impact-settings")
    user = ui.User("AutoSegDoseCompare")
    user["contours.pattern"].text = "*_DL"
    for fold in ("Pairs", "contours.settings"):
        user.unfold(fold)
    take_pictures("contours-settings")
    assert user.press("Compare contours") == ""
    assert user.rows("contours.summary")[0][0] == "Próstata / Prostate_DL"
    assert seen.segments_in("Red") == {"Próstata": True, "Prostate_DL": False}


def test_each_dose_has_its_own_unit_and_the_command_s_warnings(ui, andrea, files):
    andrea.write_dose("relative.dcm", peak=100, DoseUnits="RELATIVE", beam=1)
    user, _, _, _, relative = open_with(ui, files, "vendor", "reference", "relative")
    user.tab("Doses")
    refusal = user.press("Compare doses")
    assert f"{relative.GetName()} is in 'RELATIVE' units" in refusal and '"Gy per unit"' in refusal

    user.unfold("doses.settings")
    take_pictures("doses-settings")
    user["doses.gy_per_unit"].value = 0.74
    user.press("Compare doses")
    assert user.text("doses.headline").startswith("Gamma 3%/3 mm: 100.0% pass.")
    (of_the_beam,) = asd.load_dose(files / "relative.dcm", gy_per_unit=0.74).warnings
    assert any(of_the_beam in each for each in user.texts("doses.warnings"))
    assert relative.GetDisplayNode().GetLowerThreshold() == pytest.approx(35 / 0.74, rel=1e-4)


def test_a_dose_whose_file_is_gone_does_not_borrow_the_unit_of_its_study(ui, files):
    from AutoSegDoseSlicer.scene.dicom import HEADER, INSTANCE_UIDS

    user, *_, test = open_with(ui, files, "reference", "test")
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    hierarchy.SetItemUID(hierarchy.GetItemByDataNode(test), INSTANCE_UIDS, "1.2.3.99")
    test.RemoveAttribute(HEADER)
    user.tab("Doses")
    assert "is in 'unknown' units" in user.press("Compare doses")


def test_a_warp_that_undoes_the_shift_makes_the_doses_agree(ui, andrea, files, tmp_path):
    """The test is in another frame of reference, and the user has registered it."""
    andrea.write_dose("rescan.dcm", shift_mm=4, FrameOfReferenceUID="1.2.3.77")
    user, _, _, test = open_with(ui, files, "reference", "rescan")
    user.tab("Doses")
    user.choose("doses.test", test)
    warp, ends = vtk.vtkThinPlateSplineTransform(), [vtk.vtkPoints(), vtk.vtkPoints()]
    for corner in Box.around([(-200,) * 3, (200,) * 3]).corners_mm:
        ends[0].InsertNextPoint(corner)
        ends[1].InsertNextPoint(corner + (4, 0, 0))
    warp.SetBasisToR()
    warp.SetSourceLandmarks(ends[0])
    warp.SetTargetLandmarks(ends[1])
    move(test, warp)
    user["doses.distance_mm"].value = 1
    assert user.press("doses.html", tmp_path).startswith("Wrote")
    assert user.rows("doses.table", "Gamma")[0][3] == "100.00"
    assert "data:image/png" in (tmp_path / "doses.html").read_text("utf-8")


def give_colours(dataset):
    for index, roi in enumerate(dataset.ROIContourSequence):
        roi.ROIDisplayColor = list(default_colour("", index))


@only_in_application
def test_slicer_rt_checks_in_gy_and_a_tiny_roi_stops_nothing(ui, andrea, files):
    andrea.write_dose("centigray.dcm", shift_mm=2, DoseUnits="RELATIVE", DoseGridScaling=1e-4)
    speck = np.array([[0.1, 0.1, 0], [0.3, 0.1, 0], [0.3, 0.3, 0]])
    height = float(andrea.header.ImagePositionPatient[2]) + 69
    turns = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring = np.transpose([np.cos(turns), np.sin(turns), 0 * turns])
    rois = {"Speck": [speck + (0, 0, height)]}
    for n in range(10):
        rois[f"Ring {n}"] = [8 * ring + (5 * n, 0, height + z) for z in range(-9, 10, 3)]
    identity = andrea.identity()
    path = dicom_rt.rtstruct(files / "rings.dcm", rois, identity["FrameOfReferenceUID"], **identity)
    dicom_rt.edited(path, give_colours)
    user, ct, _, *doses = open_with(ui, files, "rings", "reference", "centigray")
    user.tab("Doses")
    user["doses.gy_per_unit"].value = 0.01
    user.press("Compare doses")
    count = slicer.mrmlScene.GetNumberOfNodesByClass("vtkMRMLDisplayableNode")
    assert user.press("Check with SlicerRT") == ""
    rows = {tuple(row[:2]): row[2:] for row in user.rows("doses.table")}
    for side in ("reference", "test"):
        assert list(map(float, rows["Ring 0", f"Dmean, {side}"])) == pytest.approx(
            [74, 74], abs=0.1
        )
    assert list(map(float, rows["All points", "Gamma pass (%)"])) == pytest.approx(
        [100, 100], abs=1
    )
    assert rows["Speck", "Dmean, test"][1] == "-"
    assert slicer.mrmlScene.GetNumberOfNodesByClass("vtkMRMLDisplayableNode") == count
    seen.check_dose_views(ct, *doses)
    take_pictures("slicer-rt")


def test_slicer_rt_s_single_precision_gives_back_the_file_s_decimals(host):
    from AutoSegDoseSlicer.scene.segmentations import _as_written

    written = np.array([[20.28507, -116.2585, 276.6], [0, 2.064128, 60.59998]])
    assert _as_written(written.astype(np.float32)).tolist() == written.tolist()
    assert _as_written(written / 3).tolist() == (written / 3).tolist()


def test_widgets_take_default_range_and_tooltip_from_the_options(ui):
    from AutoSegDoseLib.analysis.options.dose import DosesOptions
    from AutoSegDoseLib.core.options import declarations

    box, declared = ui.User("AutoSegDoseCompare")["doses.distance_mm"], declarations(DosesOptions)
    about = declared["distance_mm"].about
    assert box.value == declared["distance_mm"].default and about.help in box.toolTip
    assert (box.minimum, box.maximum) == about.within
