import numpy as np
from support.generated import dice

from AutoSegDoseLib.contouring.edges import snapped
from AutoSegDoseLib.core.grid import Box, Grid
from AutoSegDoseLib.core.volume import Volume

GRID = Grid.covering(Box.around([(-30, -30, -6), (30, 30, 6)]), (1, 1, 3))
RADIUS_MM = np.linalg.norm(GRID.centres_mm()[..., :2], axis=-1)


def outline(hu, drawn_radius_mm, edge):
    scores = Volume(np.clip(0.5 + (drawn_radius_mm - RADIUS_MM) / 6, 0, 1), GRID)
    return snapped(scores, Volume(hu, GRID), edge).voxels > 0.5


def test_a_lung_grows_to_its_pleura_and_keeps_its_vessels():
    hu = np.select([RADIUS_MM < 3, RADIUS_MM < 20, RADIUS_MM < 26], [40, -850, 40], -1000)
    lung = outline(hu, 18, "air")
    assert lung[RADIUS_MM < 20].all()
    assert not lung[RADIUS_MM > 21].any()


def test_a_canal_leaves_out_the_bone_whatever_it_holds():
    for contents_hu in (20, 220):
        hu = np.where(RADIUS_MM < 10, contents_hu, contents_hu + 250)
        assert dice(outline(hu, 12, "bone"), RADIUS_MM < 10) > 0.95


def test_a_bone_grows_to_its_cortex_and_keeps_its_marrow():
    hu = np.select([RADIUS_MM < 14, RADIUS_MM < 20], [-50, 300], -50)
    assert dice(outline(hu, 18.5, "cortex"), RADIUS_MM < 20) > 0.97


def test_a_lung_does_not_grow_into_gas_behind_a_wall():
    hu = np.select([RADIUS_MM < 16, RADIUS_MM < 19], [-850, 40], -1000)
    assert not outline(hu, 19, "air")[RADIUS_MM > 19.5].any()
