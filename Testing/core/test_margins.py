import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.generated import POSITIONS, in_position
from support.shapes import CUBE, drawn, sphere

from AutoSegDoseLib.core.combine import union
from AutoSegDoseLib.core.errors import InputError
from AutoSegDoseLib.core.grid import Box, Grid
from AutoSegDoseLib.core.margins import Margin, with_margin
from AutoSegDoseLib.core.structure import Structure, own_grid
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.metrics.geometry import compare_structures


def ball_cc(radius_mm):
    return 4 / 3 * np.pi * radius_mm**3 / 1000


def voxel_ball(radius_mm, slice_mm):
    grid = Grid.covering(Box.around((0.3, 0.1, 0.4)).grown(radius_mm + 4), (0.9, 1.1, slice_mm))
    return Volume(np.linalg.norm(grid.centres_mm(), axis=-1) < radius_mm, grid)


@settings(max_examples=12)
@given(
    slices=st.integers(12, 30),
    slice_mm=st.sampled_from([2, 2.5, 3]),
    margin_mm=st.floats(0.3, 12),
    as_mask=st.booleans(),
)
def test_a_margin_on_a_sphere_gives_the_analytic_volume(slices, slice_mm, margin_mm, as_mask):
    radius = slices * slice_mm / 2
    ball = (
        Structure("a", voxel_ball(radius, slice_mm)) if as_mask else drawn(sphere(radius, slice_mm))
    )
    grown = with_margin("PTV", ball, Margin.of(margin_mm))
    assert grown.volume_cc == pytest.approx(ball_cc(radius + margin_mm), rel=0.01)


def test_a_negative_margin_shrinks():
    shrunk = with_margin("a", drawn(sphere(30, 2)), Margin.of(-4))
    assert shrunk.volume_cc == pytest.approx(ball_cc(26), rel=0.01)
    assert with_margin("a", drawn(CUBE), Margin.of(-11)).volume_cc == 0


def test_a_structure_that_shrank_to_nothing_can_still_be_used():
    cube = drawn(CUBE)
    nothing = with_margin("a", cube, Margin.of(-11))
    assert union("b", nothing, cube, own_grid([cube])).volume_cc == pytest.approx(8)
    assert compare_structures(cube, nothing).status == "failed"


def test_each_direction_has_its_own_margin_finer_than_a_slice():
    margin = Margin(inferior=0.7, superior=6, anterior=2, posterior=5, right=0, left=3.3)
    box = Box.around(with_margin("a", drawn(CUBE), margin).slabs.corners_mm())
    assert box.lower_mm == pytest.approx([-10, -12, -10.7], abs=0.1)
    assert box.upper_mm == pytest.approx([13.3, 15, 16], abs=0.1)


def test_a_cube_gains_slabs_quarter_rods_and_a_ball():
    expected = 8 + 6 * 4 * 0.5 + 3 * np.pi * 0.25 * 2 + ball_cc(5)
    assert with_margin("a", drawn(CUBE), Margin.of(5)).volume_cc == pytest.approx(
        expected, rel=0.01
    )


def test_directions_are_the_patient_s_however_the_mask_is_stored():
    ball, margin = voxel_ball(8, 2), Margin.of(6, posterior=1, left=3)
    hulls = [
        with_margin("a", Structure("a", in_position(ball, position)), margin).hull_mm
        for position in list(POSITIONS)[::3]
    ]
    assert np.ptp(hulls, axis=0).max() < 1e-3


@pytest.mark.parametrize("margin", [Margin.of(3, left=-1), Margin.of(101), Margin.of(np.nan)])
def test_a_mixed_or_absurd_margin_is_refused(margin):
    with pytest.raises(InputError, match="all grow or all shrink"):
        with_margin("a", drawn(CUBE), margin)
