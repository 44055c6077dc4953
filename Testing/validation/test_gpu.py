"""A GPU gives what the CPU does."""

import numpy as np
import pytest
import torch
from support.beams import dose_of, phantom_in_beam, square
from support.monte_carlo import tumour
from support.training import phantom, structures_of

import AutoSegDoseLib as asd
from AutoSegDoseLib.planning.machine import read_machine

pytestmark = [
    pytest.mark.validation,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
]
DEVICES = ("cpu", "cuda")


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
    on_cpu, on_gpu = (asd.plan(*given, device=each) for each in DEVICES)
    print(f"\nPaddick's index: {on_cpu.conformity_index:.3f}, {on_gpu.conformity_index:.3f}")
    assert {each.verdict for each in on_gpu.goals} == {"pass"}
    assert on_gpu.conformity_index == pytest.approx(on_cpu.conformity_index, abs=0.02)
