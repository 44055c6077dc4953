"""A GPU gives what the CPU does."""

import time

import numpy as np
import pytest
import torch
from support.beams import dose_of, phantom_in_beam, square
from support.generated import dice
from support.monte_carlo import tumour
from support.outside import real_case
from support.training import phantom, structures_of, write_export

import AutoSegDoseLib as asd
from AutoSegDoseLib.planning.machine import read_machine

pytestmark = [
    pytest.mark.validation,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
]
DEVICES = ("cpu", "cuda")


def on_both(job, *given, **options):
    """The CPU's result and the GPU's. The GPU is timed on its second run, once it has started."""
    results, seconds = {}, {}
    for device in (*DEVICES, "cuda"):
        start = time.perf_counter()
        results[device] = job(*given, device=device, **options)
        seconds[device] = round(time.perf_counter() - start, 2)
    print(f"\n{job.__name__}, in seconds: {seconds}")
    return results.values()


def test_a_patient_s_contours():
    ct = asd.load_ct(real_case("breast") / "ct").loaded()
    on_cpu, on_gpu = on_both(asd.contour, ct)
    assert on_gpu.names == on_cpu.names
    masks = [
        [drawn[name].full_mask(ct.grid) for drawn in (on_cpu, on_gpu)] for name in on_cpu.names
    ]
    least = min(dice(*pair) for pair in masks)
    print(f"The least DSC of {len(masks)} structures: {least:.4f}")
    assert least > 0.99


def test_a_model_learns_from_nothing(tmp_path):
    for seed in range(6):
        write_export(tmp_path / "data" / f"P{seed}", seed, f"P{seed}", spacing_mm=3)
    result = asd.train(tmp_path / "data", tmp_path / "model", minutes=1, device="cuda")
    scores = {organ: each["mean_dsc"] for organ, each in result.record["scores"].items()}
    print(f"\nAfter a minute: {scores}")
    assert min(scores.values()) > 0.7


def test_the_dose_of_a_tumour_in_lung():
    machine = read_machine()
    arc = square(machine, 50, 22)
    patient = phantom_in_beam(tumour, front_mm=100, back_mm=80, half_width_mm=65, gantry=22)
    on_cpu, on_gpu = (dose_of(arc, patient, machine, torch.device(each)).voxels for each in DEVICES)
    share = np.abs(on_gpu - on_cpu).max() / on_cpu.max()
    print(f"\nThe doses differ by at most {share:.1e} of their maximum")
    assert share < 1e-3


def test_a_plan_meets_its_goals():
    case = phantom(3, (1.5, 1.5, 2.5))
    given = asd.Ct.in_memory(case.ct), asd.StructureSet(structures_of(case))
    on_cpu, on_gpu = on_both(asd.plan, *given)
    print(f"Paddick's index: {on_cpu.conformity_index:.3f}, {on_gpu.conformity_index:.3f}")
    assert {each.verdict for each in on_gpu.goals} == {"pass"}
    assert on_gpu.conformity_index == pytest.approx(on_cpu.conformity_index, abs=0.02)


def test_a_patient_s_plan():
    folder = real_case("breast")
    on_cpu, on_gpu = on_both(
        asd.plan, folder / "ct", folder / "rtstruct.dcm", protocol="breast-left"
    )
    print(f"Paddick's index: {on_cpu.conformity_index:.3f}, {on_gpu.conformity_index:.3f}")
    assert [each.verdict for each in on_gpu.goals] == [each.verdict for each in on_cpu.goals]
    assert on_gpu.conformity_index == pytest.approx(on_cpu.conformity_index, abs=0.02)
