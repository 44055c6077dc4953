import pytest
from support.shapes import CUBE, drawn, prism

from AutoSegDoseLib.core.combine import difference, intersection, union
from AutoSegDoseLib.core.structure import own_grid


@pytest.mark.parametrize(
    ("left_mm", "volumes_cc"), [(5, (10, 2, 6)), (-10, (8, 4, 4)), (40, (12, 0, 8))]
)
def test_union_intersection_and_difference(left_mm, volumes_cc):
    cube, bar = drawn(CUBE), drawn(prism(left_mm, -10, left_mm + 10, 10, range(-9, 10, 2)))
    grid = own_grid([cube])
    found = [rule("c", cube, bar, grid).volume_cc for rule in (union, intersection, difference)]
    assert found == pytest.approx(volumes_cc)
