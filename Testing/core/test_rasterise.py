import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.generated import POSITIONS, in_position, small_grid
from support.shapes import CUBE, drawn, prism, sphere

from AutoSegDoseLib.core.grid import Box, Grid
from AutoSegDoseLib.core.volume import Volume

TURNS = st.tuples(*[st.integers(-90, 90)] * 3)


def grid_around_origin(position="HFS", turn=(0, 0, 0)):
    return small_grid(position, turn).extended_to(Box.around((0, 0, 0)).grown(15).corners_mm)


@given(turn=TURNS)
def test_a_mask_holds_the_centres_that_are_inside_on_any_grid(turn):
    grid = grid_around_origin(turn=turn)
    reach = abs(grid.centres_mm()).max(axis=-1)
    clear = abs(reach - 10) > 1e-3
    assert np.array_equal(drawn(CUBE).full_mask(grid)[clear], reach[clear] < 10)


@pytest.mark.parametrize("turn", [(0, 0, 0), (0, 0, 33), (90, 0, 0), (20, 0, 0), (20, -31, 8)])
def test_coverage_adds_up_to_the_volume_on_any_grid(turn):
    ball, grid = drawn(sphere(11, 2)), grid_around_origin(turn=turn)
    shares = ball.coverage(grid).voxels
    assert shares.sum() * grid.voxel_cc == pytest.approx(ball.volume_cc, rel=0.003)
    assert (shares.min(), shares.max()) == (0, 1)


def test_coverage_is_the_share_of_each_voxel():
    grid = Grid.from_steps((3, 3, 4), (0, 0, 0), np.diag([1, 1, 2])[::-1])
    shares = drawn(prism(0.25, -0.5, 2.1, 1, (0, 2))).coverage(grid).voxels
    assert shares[0] == pytest.approx(np.outer([1, 0.5], [0.25, 1, 0.6]), abs=1e-3)


@pytest.mark.parametrize("position", POSITIONS)
def test_edges_through_voxel_centres_fall_the_same_way_in_every_position(position):
    grid = Grid.from_steps((15, 27, 31), (-15, -13, -14), np.diag([1, 1, 2])[::-1])
    expected = Volume(drawn(CUBE).full_mask(grid), grid)
    stored = in_position(expected, position)
    assert expected.voxels.sum() * grid.voxel_cc == pytest.approx(8)
    assert np.array_equal(drawn(CUBE).full_mask(stored.grid), stored.voxels)


def test_an_roi_that_leaves_the_image_is_kept_and_does_not_wrap_round():
    grid = Grid.from_steps((4, 9, 12), (5.5, 7.5, 7), np.diag([1, 1, 2])[::-1])
    mask = drawn(CUBE).full_mask(grid)
    assert mask.sum() == mask[:2, :3, :5].sum() == 30
    assert drawn(CUBE).volume_cc == pytest.approx(8)
    assert drawn(CUBE).share_outside(grid) == pytest.approx(1 - 0.06 / 8, abs=1e-3)
