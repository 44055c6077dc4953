import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from support.generated import small_grid

from AutoSegDoseLib.core.rasterise import Polygons
from AutoSegDoseLib.core.structure import Structure
from AutoSegDoseLib.core.trace import trace


@given(seed=st.integers(0, 10_000), density=st.floats(0.1, 0.97))
def test_noise_survives_tracing_with_one_polygon_an_island(seed, density):
    grid = small_grid()
    mask = np.random.default_rng(seed).random(grid.shape[1:]) < density
    loops = [grid.to_patient(np.insert(loop, 0, 0, axis=1)) for loop in trace(mask)]
    assert len(loops) == ndimage.label(mask)[1]
    assert np.array_equal(Structure("a", Polygons(loops)).full_mask(grid)[0], mask)


@pytest.mark.parametrize("hole_radius", [0, 4])
def test_the_polygon_has_the_area_and_the_centre_of_the_mask(hole_radius):
    radius = np.hypot(*(np.indices((25, 31)) - np.array([11, 17])[:, None, None]))
    mask = (radius < 9) & (radius >= hole_radius)
    (loop,) = trace(mask)
    rows, columns = loop.T
    area = abs(rows @ np.roll(columns, 1) - columns @ np.roll(rows, 1)) / 2
    assert area == pytest.approx(mask.sum(), rel=0.01)
    assert (loop.min(axis=0) + loop.max(axis=0)) / 2 == pytest.approx([11, 17])


def test_an_empty_slice_has_no_outline():
    assert trace(np.zeros((3, 4), bool)) == []
