"""The dose engines against the measurements in water, and against Monte Carlo."""

import numpy as np
import pytest
from support.beams import water_errors, without_fields
from support.monte_carlo import CURVES, pass_percent

from AutoSegDoseLib.planning.dose.collapsed_cone import CollapsedConeEngine
from AutoSegDoseLib.planning.dose.pencil import PencilEngine
from AutoSegDoseLib.planning.machine import read_machine

pytestmark = pytest.mark.validation
MACHINE = read_machine()


@pytest.mark.parametrize(
    ("sizes_mm", "depths_mm", "gantry", "left_out", "most"),
    [
        ([30, 40, 50, 100, 150, 200], [30, 50, 100, 150, 200, 250], 0, [], 0.01),
        ([30, 50, 100], [30, 100, 250], 22, [], 0.01),
        ([300, 400], [30, 100, 250], 0, [], 0.01),
        ([40, 150], [30, 100, 250], 0, [40, 150], 0.01),
        ([10, 20], [30, 100, 250], 0, [], 0.02),  # only 3 and 7 voxels wide
    ],
)
def test_water(sizes_mm, depths_mm, gantry, left_out, most):
    machine = without_fields(MACHINE, left_out)
    errors = water_errors(machine, MACHINE, sizes_mm, depths_mm, gantry=gantry)
    print(f"\nFields {sizes_mm} at {gantry} degrees, without {left_out}, in %:")
    print(np.round(100 * errors, 1))
    assert abs(errors).max() < most


@pytest.mark.parametrize(
    ("phantom", "field_mm"), sorted({(each["phantom"], each["field_mm"]) for each in CURVES})
)
def test_monte_carlo(phantom, field_mm):
    cones = [pass_percent(phantom, field_mm, CollapsedConeEngine, gantry=each) for each in (0, 22)]
    pencil = pass_percent(phantom, field_mm, PencilEngine)
    print(f"\n{phantom}, {field_mm} mm: cones {np.round(cones, 1)}%, pencil {pencil:.1f}%")
    assert min(cones) >= 95
