import numpy as np
import pytest
from support.generated import POSITIONS, small_grid

from AutoSegDoseLib.core.grid import Box, Grid


def test_indices_are_zyx_and_points_are_xyz():
    assert small_grid().to_patient([2, 4, 10]) == pytest.approx([-22.3, 17.7, -235.2])


@pytest.mark.parametrize("position", POSITIONS)
def test_to_index_undoes_to_patient(position):
    grid = small_grid(position, (20, -5, 31))
    assert grid.to_index(grid.to_patient([1.5, -2, 7])) == pytest.approx([1.5, -2, 7])
    assert grid.voxel_cc == pytest.approx(2.5 * 1.25 * 0.9 / 1000)


def test_a_covering_grid_is_centred_on_its_box():
    grid = Grid.covering(Box.around([(0, 10, -5), (9, 14, 1)]), 2)
    assert grid.shape == (3, 2, 5)
    assert grid.bounds.lower_mm == pytest.approx([-0.5, 10, -5])
    assert grid.bounds.upper_mm == pytest.approx([9.5, 14, 1])


def test_a_crop_knows_its_window():
    grid, window = small_grid("FFDL", (4, 9, 0)), (slice(1, 3), slice(5, 20), slice(2, 9))
    assert grid.window_of(grid.crop(window)) == window


def test_a_grid_with_no_thickness_is_refused():
    with pytest.raises(ValueError, match="no size"):
        Grid.from_steps((2, 2, 2), (0, 0, 0), np.diag([0, 1, 1]))
