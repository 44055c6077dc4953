import numpy as np
import pytest
from support.generated import small_grid

from AutoSegDoseLib.core.errors import InputError
from AutoSegDoseLib.core.rasterise import Polygons
from AutoSegDoseLib.core.structure import Structure

GRID = small_grid()


def rectangle(top, left, bottom, right, plane=2):
    """Around the pixels [top:bottom, left:right]."""
    corners = np.array([(top, left), (top, right), (bottom, right), (bottom, left)]) - 0.5
    return GRID.to_patient(np.insert(corners, 0, plane, axis=1))


def filled(*loops, exclusive_or=False):
    return Structure("a", Polygons(list(loops), exclusive_or)).full_mask(GRID)


OUTER, HOLE, ISLAND = rectangle(2, 3, 20, 30), rectangle(5, 6, 15, 25), rectangle(8, 9, 10, 12)
KEYHOLE = np.array([*OUTER, OUTER[0], HOLE[0], *HOLE[::-1]])


@pytest.mark.parametrize(
    ("loops", "exclusive_or"),
    [
        ((OUTER, HOLE, ISLAND), False),
        ((ISLAND, HOLE[::-1], OUTER), False),
        ((KEYHOLE, ISLAND), False),
        ((OUTER, HOLE, ISLAND), True),
    ],
)
def test_every_encoding_of_a_ring_with_an_island_gives_one_mask(loops, exclusive_or):
    expected = np.zeros(GRID.shape, bool)
    expected[2, 2:20, 3:30], expected[2, 5:15, 6:25], expected[2, 8:10, 9:12] = True, False, True
    assert np.array_equal(filled(*loops, exclusive_or=exclusive_or), expected)


def test_copies_of_one_contour_count_once():
    assert filled(OUTER, OUTER + np.array([0.07, 0, 0]), OUTER, OUTER[::-1]).sum() == 18 * 27


def test_overlapping_contours_unite():
    assert filled(rectangle(0, 0, 10, 10), rectangle(5, 5, 15, 15)).sum() == 175


def test_a_contour_that_leaves_the_image_does_not_wrap_round():
    mask = filled(rectangle(-5, -8, 3, 4), rectangle(0, 0, 5, 5, plane=-1), rectangle(40, 0, 50, 5))
    assert mask.sum() == mask[2, :3, :4].sum() == 12


def test_contours_between_slices_are_refused():
    with pytest.raises(InputError, match="off the slices"):
        filled(rectangle(0, 0, 5, 5, plane=2.5))
