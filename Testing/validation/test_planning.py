"""Whole plans with the shipped protocols, on patients and on phantoms."""

from dataclasses import replace

import numpy as np
import pydicom
import pytest
from support.beams import read_arc
from support.outside import dciodvfy_errors, real_case
from support.shapes import drawn as from_loops
from support.shapes import sphere
from support.training import phantom, structures_of

import AutoSegDoseLib as asd
from AutoSegDoseLib.core.grid import Box, Grid
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.planning.controls import moved
from AutoSegDoseLib.planning.machine import read_machine

pytestmark = pytest.mark.validation


def missed_by(title, result):
    """Prints the plan's figures. Every goal that it misses must be named as a conflict."""
    ptv, delivery = result.figures["PTV"], result.delivery
    print(f"\n{title}: PTV {ptv.volume_cc:.0f} cc, {ptv.metrics}, {delivery}, {result.conflicts}")
    print(*(f"{g.structure} {g.limit}: {g.value:.2f} {g.verdict}" for g in result.goals), sep="; ")
    missed = {(each.structure, each.limit) for each in result.goals if each.verdict != "pass"}
    if result.settings.planning.priorities:
        assert missed == {(each.structure, each.limit) for each in result.conflicts if each.against}
    return missed


def check_delivery(folder):
    arc, machine = read_arc(folder / "rtplan.dcm"), read_machine()
    seconds = np.diff(arc.gantry_degrees) / machine.gantry_speed_degrees_s
    travel_mm = abs(np.diff(arc.leaves_mm, axis=0)).max(axis=(1, 2))
    assert (travel_mm <= machine.leaf_speed_mm_s * seconds).all()
    assert (arc.leaves_mm[:, 1] - arc.leaves_mm[:, 0]).min() >= machine.least_gap_mm - 1e-9
    assert max(abs(arc.leaves_mm).max(), *map(abs, arc.jaws_mm)) <= machine.leaf_edges_mm[-1]
    assert np.diff(arc.monitor_units).min() >= 0
    assert not [error for each in folder.glob("*.dcm") for error in dciodvfy_errors(each)]


def patient(name):
    folder = real_case(name)
    ct = asd.load_ct(folder / "ct").loaded()
    return ct, asd.load_structures(folder / "rtstruct.dcm", ct)


def test_the_prostate(tmp_path):
    result = asd.plan(*patient("pelvis-002"), tmp_path)
    assert not missed_by("pelvis-002", result) and result.conformity_index >= 0.9
    check_delivery(tmp_path)


def test_the_prostate_with_generated_seminal_vesicles(tmp_path):
    ct, drawn = patient("pelvis-002")
    gland = Box.around(drawn["Prostata"].hull_mm)
    # Two lobes, above and behind the gland.
    lobes = [np.add(loop, (side, 0, 0)) for side in (-13, 13) for loop in sphere(9, 3)]
    vesicles = moved(from_loops(lobes, "SeminalVes"), gland.centre_mm + (0, 10, 27))
    drawn = replace(drawn, structures=[*drawn, vesicles])
    result = asd.plan(ct, drawn, tmp_path, protocol="prostate-sv")
    assert not missed_by("pelvis-002 with vesicles", result)
    check_delivery(tmp_path)


def test_the_lung_beside_its_clinical_plan(tmp_path):
    ct, drawn = patient("lung1-002")
    result = asd.plan(ct, drawn, tmp_path, protocol="lung", rois={"PTV": "PTV-1"})
    assert not missed_by("lung1-002", result) and result.conformity_index >= 0.8
    clinical = asd.dvh(
        real_case("lung1-002") / "rtdose.dcm", drawn, rois=["Lungs", "PTV-1"], metrics=["Dmean"]
    )
    lungs_gy, ptv_gy = (clinical.structures[n].metrics["Dmean"] for n in ("Lungs", "PTV-1"))
    # Its plan states no prescription, so it is scaled to our mean dose in the PTV.
    scaled_gy = lungs_gy * result.figures["PTV"].metrics["Dmean"] / ptv_gy
    print(f"The clinical plan's mean lung dose: {scaled_gy:.2f} Gy")
    assert result.figures["Lungs"].metrics["Dmean"] <= scaled_gy
    check_delivery(tmp_path)
    # Leaves that opened beside the PTV would leave a streak in the liver.
    dose = asd.load_dose(tmp_path / "rtdose.dcm").volume
    below = dose.grid.centres_mm()[..., 2] < Box.around(drawn["PTV-1"].hull_mm).lower_mm[2] - 25
    assert dose.voxels[below].max() < 8


def test_a_study_plans_again_with_the_lung_protocol(tmp_path):
    folder = real_case("lung1-002")
    listed = tmp_path / "cases.csv"
    listed.write_text(f"patient,ct,reference\nA,{folder / 'ct'},{folder / 'rtstruct.dcm'}\n")
    result = asd.study(listed, tmp_path / "out", tests="ours", replan=True, protocol="lung")
    (ours,) = result.summary.sources.values()
    print(f"\n{ours.plans}")
    assert ours.plans["gamma_pass_percent"].mean > 90
    assert {"PTV", "Lungs", "Heart", "SpinalCord"} <= {each.structure for each in ours.replanned}


def test_sbrt_of_a_generated_tumour(tmp_path):
    """A ball of water, 24 mm wide, in the healthy lung of lung1-002."""
    ct, drawn = patient("lung1-002")
    hu, centre_mm = ct.read_hounsfield(), np.array([75, 30, 70])
    tumour = moved(from_loops(sphere(12, 1), "GTV"), centre_mm)
    hu = Volume(np.where(tumour.full_mask(hu.grid), 0, hu.voxels), hu.grid)
    organs = [
        drawn[n] for n in ("Patient", "Spinal cord", "Esophagus", "Heart", "Lung L", "Lung R")
    ]
    both = asd.Ct.in_memory(hu), asd.StructureSet([tumour, *organs])
    assert not missed_by("SBRT", asd.plan(*both, tmp_path, protocol="lung-sbrt"))
    check_delivery(tmp_path)


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_breast_and_its_mirror_image(tmp_path, side):
    ct, drawn = patient("breast")
    if side == "right":
        hu = ct.read_hounsfield()

        def mirrored(voxels):
            return Volume(voxels[..., ::-1].copy(), hu.grid)

        names = {"Breast": "Breast", "Heart": "Heart", "Lt Lung": "Lung_R", "BODY": "BODY"}
        masks = {new: mirrored(drawn[old].full_mask(hu.grid)) for old, new in names.items()}
        ct = asd.Ct.in_memory(mirrored(hu.voxels))
        drawn = asd.StructureSet([asd.Structure(name, mask) for name, mask in masks.items()])
    result = asd.plan(ct, drawn, tmp_path, protocol=f"breast-{side}")
    assert "PTV" not in {structure for structure, _ in missed_by(f"breast-{side}", result)}
    # The lung's goal of 15% conflicts with the PTV's, but need not give way far.
    assert max(each.value for each in result.goals if each.structure.startswith("Lung")) < 18
    check_delivery(tmp_path)


def test_the_paper_s_own_weights_give_a_conformal_plan_that_others_can_read(tmp_path):
    result = asd.plan(*patient("pelvis-002"), tmp_path, protocol="paper")
    missed_by("Table 1 as it is", result)
    assert result.conformity_index >= 0.85
    check_delivery(tmp_path)
    delivery = pytest.importorskip("pymedphys").Delivery.from_dicom(
        pydicom.dcmread(tmp_path / "rtplan.dcm")
    )
    arc = read_arc(tmp_path / "rtplan.dcm")
    assert delivery.monitor_units == pytest.approx(arc.monitor_units)
    # It lists the pairs from the other end, and each bank's opening from the axis.
    assert np.array(delivery.mlc) == pytest.approx(
        arc.leaves_mm[:, ::-1, ::-1].swapaxes(1, 2) * (1, -1)
    )


@pytest.mark.parametrize("scale", [0.8, 1.0, 1.3])
def test_phantoms_of_several_sizes(scale):
    case = phantom(3, (1.5, 1.5, 2.5))
    case = replace(
        case, grid=Grid(case.grid.shape, np.diag([scale, scale, scale, 1]) @ case.grid.affine)
    )
    result = asd.plan(asd.Ct.in_memory(case.ct), asd.StructureSet(structures_of(case)))
    assert not missed_by(f"Phantom x {scale}", result) and result.conformity_index >= 0.85
