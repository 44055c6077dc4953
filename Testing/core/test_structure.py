import numpy as np
import pytest
from support.generated import POSITIONS, blobs, in_position, small_grid

from AutoSegDoseLib.core.grid import Grid
from AutoSegDoseLib.core.structure import Structure, distinct_names
from AutoSegDoseLib.core.volume import Volume

GRID = small_grid()
WINDOW = (slice(2, 5), slice(3, 20), slice(8, 30))


def test_a_cropped_mask_is_placed_by_position():
    expected = np.zeros(GRID.shape, bool)
    expected[WINDOW] = blobs(1)[WINDOW]
    structure = Structure("a", Volume(blobs(1), GRID).crop(WINDOW))
    assert np.array_equal(structure.full_mask(GRID), expected)


def test_a_mask_is_cut_to_a_smaller_grid():
    structure = Structure("a", Volume(blobs(1), GRID))
    assert np.array_equal(structure.full_mask(GRID.crop(WINDOW)), blobs(1)[WINDOW])


@pytest.mark.parametrize("position", POSITIONS)
def test_a_mask_in_another_axis_order_is_placed_by_position(position):
    stored = in_position(Volume(blobs(1), GRID), position)
    assert np.array_equal(Structure("a", stored).full_mask(GRID), blobs(1))
    assert np.array_equal(
        Structure("a", Volume(blobs(1), GRID)).full_mask(stored.grid), stored.voxels
    )


def test_a_mask_on_a_finer_grid_keeps_its_voxels_shapes():
    fine = Grid.covering(GRID.bounds, GRID.spacing_mm[::-1] / (1, 3, 2))
    expected = blobs(1).repeat(2, axis=0).repeat(3, axis=1)
    assert np.array_equal(Structure("a", Volume(blobs(1), GRID)).full_mask(fine), expected)


def test_repeated_names_are_numbered():
    assert distinct_names(["a", "a", "a (2)", "", "b\n"]) == ["a", "a (3)", "a (2)", "Unnamed", "b"]
