import numpy as np
import pytest
from support.generated import blobs, small_grid

from AutoSegDoseLib.core.errors import InputError
from AutoSegDoseLib.core.structure import Structure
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


def test_a_mask_on_another_lattice_is_refused():
    with pytest.raises(InputError, match="Heart: The mask lies on another grid"):
        Structure("Heart", Volume(blobs(1), GRID)).mask(small_grid("HFP"))
