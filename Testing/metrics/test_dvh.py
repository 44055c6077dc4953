import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.shapes import CUBE, DOSE_GRID, circle, dose_of, drawn, hill, prism, sphere

from AutoSegDoseLib.core.errors import InputError
from AutoSegDoseLib.core.grid import Box, Grid
from AutoSegDoseLib.core.structure import Structure
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.metrics.dose_metrics import DoseFigures, Metric
from AutoSegDoseLib.metrics.dvh import dvh

RAMP = dose_of(lambda x, y, z: 50 + x)
COARSE = Grid.covering(Box.around((0, 0, 0)).grown(19.5), 3)


def values(structure, dose, names, prescription_gy=50):
    figures, curve = DoseFigures(dose, prescription_gy), dvh(structure, dose)
    return [figures.value(Metric.named(name), curve) for name in names]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Dmean", 50),
        ("Dmin", 40),
        ("Dmax", 60),
        ("Dmedian", 50),
        ("D100%", 40),
        ("D98%", 40.4),
        ("D98%[%]", 80.8),
        ("D0.03cc", 59.925),
        ("d 0,03 cm³", 59.925),
        ("D8cc", 40),
        ("V55Gy", 25),
        ("V5500cGy", 25),
        ("V55Gy[cc]", 2),
        ("V95%", 62.5),
        ("V95%[cc]", 5),
        ("V61Gy", 0),
        ("HI", 19.2 / 50),
        ("gEUD(1)", 50),
        ("gEUD(a=-1)", 20 / np.log(1.5)),
        ("gEUD8", ((60**9 - 40**9) / 9 / 20) ** (1 / 8)),
        ("gEUD(0)", np.exp((60 * np.log(60) - 40 * np.log(40)) / 20 - 1)),
        ("gEUD(-300)", 40 * (2 / 299) ** (-1 / 300)),
    ],
)
def test_each_metric_of_a_cube_in_a_ramp(name, expected):
    assert values(drawn(CUBE), RAMP, [name]) == pytest.approx([expected], rel=5e-4)


@pytest.mark.parametrize(
    "name", ["D95", "V20", "D101%", "V%", "D-2%", "gEUD", "Dmean5", "V1,000cGy", "D2%[cc]", ""]
)
def test_an_unclear_metric_is_refused(name):
    with pytest.raises(InputError):
        Metric.named(name)


@given(shift=st.tuples(*[st.floats(-3, 3)] * 3), along=st.sampled_from([0, 2]))
def test_a_tiny_structure_on_a_coarse_grid_is_within_1_percent(shift, along):
    rod = drawn([circle(4, z) + shift for z in (-2, 0, 2)])
    dose = dose_of(lambda *point: 50 + 2 * (point[along] - shift[along]), COARSE)
    expected = (
        [0.3016, 50, 100 / 6, 56] if along else [0.3016, 50, 100 * (1 / 3 - 3**0.5 / 4 / np.pi), 58]
    )
    assert values(rod, dose, ["V0Gy[cc]", "Dmean", "V54Gy", "Dmax"]) == pytest.approx(
        expected, rel=0.01
    )


@pytest.mark.parametrize("shift", [1e-3, -1e-3])
def test_edges_on_grid_lines_and_a_hair_from_them_give_the_same(shift):
    names = ["V0Gy[cc]", "Dmean", "Dmin", "Dmax", "D95%", "V40Gy"]
    box = prism(-6, -9, 6, 3, (-3, 0, 3, 6))
    on_lines = values(drawn(box), hill(COARSE), names)
    assert values(drawn([each + shift for each in box]), hill(COARSE), names) == pytest.approx(
        on_lines, rel=1e-3
    )


def test_more_than_the_volume_is_undefined_and_not_zero():
    assert values(drawn(CUBE), RAMP, ["D50cc", "D8.01cc"]) == [None, None]


def test_a_mask_counts_as_its_voxels():
    grid = Grid.covering(Box.around((0, 0, 0)).grown(10), (2, 4, 5))
    cube = Structure("a", Volume(np.ones(grid.shape, bool), grid))
    assert values(cube, RAMP, ["D98%", "V55Gy[cc]"]) == pytest.approx([40.4, 2], rel=5e-4)


def test_a_hole_takes_no_dose():
    ring = drawn([*CUBE, *prism(0, -8, 8, 8, range(-9, 10, 2))])
    assert values(ring, RAMP, ["Dmean"]) == pytest.approx([(400 * 50 - 128 * 54) / 272], rel=1e-4)


def test_one_hot_node_is_the_maximum():
    dose = dose_of(lambda x, y, z: 10)
    dose.voxels[14, 12, 11] = 90
    assert values(drawn(sphere(25, 2)), dose, ["Dmax"]) == [90]


def test_a_uniform_dose_meets_its_own_level():
    assert values(drawn(CUBE), dose_of(lambda x, y, z: 0.95 * 62.3), ["V95%", "HI"], 62.3) == [
        100,
        0,
    ]


def test_paddick_s_index_of_a_cube_half_in_its_isodose():
    figures = DoseFigures(RAMP, 50)
    isodose_cc = np.prod(DOSE_GRID.bounds.size_mm[1:]) * DOSE_GRID.bounds.upper_mm[0] / 1000
    metric = Metric.named("CI100%")
    assert figures.value(metric, dvh(drawn(CUBE), RAMP)) == pytest.approx(
        16 / (8 * isodose_cc), rel=2e-3
    )
    assert figures.isodose_is_cut(metric)
    assert not DoseFigures(hill(), 50).isodose_is_cut(metric)
