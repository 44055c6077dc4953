"""ROI growth and resampling, with a network whose answer is known: it draws what is bright."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support.generated import dice

from AutoSegDoseLib.contouring.checks.surgery import doubts_about_bladder
from AutoSegDoseLib.contouring.checks.verdict import judge_organ
from AutoSegDoseLib.contouring.description import NetworkDesign, OrganDescription
from AutoSegDoseLib.contouring.segment import segment
from AutoSegDoseLib.core.anatomy.organs import Sex
from AutoSegDoseLib.core.grid import Box, Grid
from AutoSegDoseLib.core.volume import Volume

GRID = Grid.covering(Box.around([(-60, -70, -250), (60, 70, 250)]), (1, 1.25, 2))
POINTS = GRID.centres_mm()
ORGAN = OrganDescription("Bladder", "", [], [], usual_volume_cc=[30, 300])
DESIGN = NetworkDesign(["Bladder"], 3, [], [], symmetric=True)


def draws_what_is_bright(hu):
    share = (hu / 100).clamp(1e-4, 1 - 1e-4)
    return torch.stack([1 - share, share], dim=1).log()


def ball(centre, radii):
    return np.linalg.norm((POINTS - centre) / radii, axis=-1) < 1


def segmented(mask, design, network, roi, organs, **more):
    ct, cpu = Volume((100 * mask).astype(np.int16), GRID), torch.device("cpu")
    return ct, *segment(
        ct, design, network=network, roi=roi, device=cpu, organs=organs, limits=GRID.bounds, **more
    )


def contoured(mask, roi, design=DESIGN, organ=ORGAN, **more):
    ct, segments, final = segmented(mask, design, draws_what_is_bright, roi, [organ], **more)
    return judge_organ(organ, segments["Bladder"], ct), final


def around(centre, reach):
    return Box.around(centre).grown(reach).clipped_to(GRID.bounds)


def test_the_outline_is_finer_than_the_network_s_voxels():
    truth = ball((7, -9, 4), 25)
    result, final = contoured(truth, around((0, 0, 0), 45))
    assert (result.status, result.warnings) == ("ok", [])
    assert dice(result.structure.full_mask(GRID), truth) > 0.985
    assert final.size_mm == pytest.approx(90)


def test_the_roi_grows_on_the_side_where_the_organ_leaves_it():
    truth = ball((0, 0, 45), (20, 20, 60))
    result, final = contoured(truth, around((0, 0, 0), 30))
    assert dice(result.structure.full_mask(GRID), truth) > 0.98
    assert (final.lower_mm.tolist(), final.upper_mm.tolist()) == ([-30, -30, -30], [30, 30, 120])


def test_an_organ_that_outgrows_the_largest_roi_is_incomplete():
    result, _ = contoured(ball((0, 0, 0), (15, 15, 240)), around((0, 0, 0), 30))
    assert result.status == "incomplete"
    assert "edge of its ROI" in result.warnings[0]


def test_an_organ_cut_by_the_scan_is_incomplete():
    result, _ = contoured(ball((0, 0, 250), 25), around((0, 0, 250), 40))
    assert result.status == "incomplete"
    assert result.volume_cc == pytest.approx(2 / 3 * np.pi * 2.5**3, rel=0.03)


def test_an_impossible_volume_fails_and_gives_no_contour():
    result, _ = contoured(ball((0, 0, 0), (50, 60, 120)), around((0, 0, 0), 150))
    assert (result.status, result.structure) == ("failed", None)


def test_a_second_piece_is_left_out_with_a_warning():
    result, _ = contoured(ball((0, 0, 0), 25) | ball((0, 0, 55), 15), around((0, 0, 0), 90))
    assert result.volume_cc == pytest.approx(65.4, rel=0.03)
    assert result.warnings == ["14 cc in separate pieces was left out."]


def test_an_organ_in_pieces_keeps_them_but_for_specks():
    mask = ball((0, 0, 0), 25) | ball((0, 0, 55), 15) | ball((0, 0, -50), 5)
    result, _ = contoured(mask, around((0, 0, 0), 90), organ=replace(ORGAN, in_pieces=True))
    assert result.volume_cc == pytest.approx(65.4 + 14.1, rel=0.03)


def test_a_tube_is_followed_through_slices_where_the_network_is_unsure():
    tube = (np.hypot(POINTS[..., 0], POINTS[..., 1]) < 9) & (abs(POINTS[..., 2]) < 80)
    faint = np.where(abs(POINTS[..., 2]) < 15, 0.2, 1) * tube
    result, _ = contoured(faint, around((0, 0, 0), 100), organ=replace(ORGAN, in_pieces=True))
    assert dice(result.structure.full_mask(GRID), tube) > 0.93
    assert result.structure.mask(GRID).voxels.any(axis=(1, 2)).all()


def test_an_organ_that_ends_at_a_level_does_not_make_the_roi_grow():
    shaft = (np.hypot(POINTS[..., 0], POINTS[..., 1]) < 15) & (POINTS[..., 2] < 40)
    result, final = contoured(shaft, around((0, 0, 0), 60), organ=replace(ORGAN, length_mm=75))
    assert result.structure.mask(GRID).grid.bounds.size_mm[2] == pytest.approx(75, abs=6)
    assert (result.status, final.size_mm[2]) == ("ok", 120)


def test_a_larger_piece_far_from_the_organ_s_place_is_some_other_tissue():
    mask = ball((0, 0, 0), 22) | ball((0, 0, 90), 30)
    bounds = {"Bladder": around((0, 0, 0), 40)}
    result, _ = contoured(mask, around((0, 0, 0), 140), bounds=bounds)
    assert (result.volume_cc, result.warnings) == (pytest.approx(44.6, rel=0.03), [])


def test_an_open_ended_organ_may_run_through_the_scan():
    tube = np.hypot(POINTS[..., 0], POINTS[..., 1]) < 10
    roi = Box.around([(-30, -30, -250), (30, 30, 250)])
    result, _ = contoured(tube, roi, organ=replace(ORGAN, open_ended=True))
    assert (result.status, result.warnings) == ("ok", [])
    assert dice(result.structure.full_mask(GRID), tube) > 0.95


@pytest.mark.parametrize("radius", [0.1, 8])
def test_nothing_or_a_fragment_is_absent(radius):
    result, _ = contoured(ball((0, 0, 0), radius), around((0, 0, 0), 30))
    assert (result.status, result.structure, result.volume_cc) == ("absent", None, None)


def test_tiles_join_without_a_seam():
    truth = ball((0, 0, 0), (25, 30, 110))
    tiled = replace(DESIGN, kind="unet", channels=[4, 4], tile_voxels=48)
    masks = [
        contoured(truth, around((0, 0, 0), 130), each)[0].structure.full_mask(GRID)
        for each in (DESIGN, tiled)
    ]
    assert dice(*masks) > 0.9999


def test_a_mirrored_pass_gives_each_side_back_its_name():
    def draws_by_side(hu):
        left = torch.arange(hu.shape[-1]) >= hu.shape[-1] / 2
        return 20 * torch.stack([hu <= 50, (hu > 50) & left, (hu > 50) & ~left], dim=1).float()

    design = replace(DESIGN, organs=["Lung_L", "Lung_R"])
    mask = ball((30, 0, 0), 22) | ball((-30, 0, 0), 12)
    organs = [replace(ORGAN, name=name) for name in design.organs]
    _, found, _ = segmented(mask, design, draws_by_side, around((0, 0, 0), 60), organs)
    assert dice(found["Lung_L"].mask.on_block(GRID).voxels, ball((30, 0, 0), 22)) > 0.95


@pytest.mark.parametrize(("sex", "is_kept"), [(Sex.FEMALE, True), (Sex.UNKNOWN, False)])
def test_a_very_small_breast_is_kept_only_for_a_woman(sex, is_kept):
    breast = OrganDescription("Breast_L", "", [], [], usual_volume_cc=[110, 750])
    design = NetworkDesign(["Breast_L"], 3, [], [], symmetric=False)
    roi = around((0, 0, 0), 40)
    ct, segments, _ = segmented(ball(0, 20), design, draws_what_is_bright, roi, [breast])
    assert bool(judge_organ(breast, segments["Breast_L"], ct, sex=sex).structure) == is_kept


@pytest.mark.parametrize(
    ("sex", "radius_mm", "is_doubted"),
    [
        (Sex.MALE, 0.01, True),
        (Sex.MALE, 20, False),
        (Sex.UNKNOWN, 13, True),
        (Sex.UNKNOWN, 0.01, False),
        (Sex.FEMALE, 13, False),
    ],
)
def test_the_bladder_of_a_man_with_little_prostate_is_doubted(sex, radius_mm, is_doubted):
    shapes = {"Bladder": ball((0, 0, 50), 30), "Prostate": ball(0, radius_mm)}
    masks = {name: Volume(each, GRID).trimmed() for name, each in shapes.items()}
    organs = {"Prostate": OrganDescription("Prostate", "", [], [], usual_volume_cc=[17, 53])}
    assert bool(doubts_about_bladder(masks, organs, sex=sex, ct_grid=GRID)) == is_doubted


@pytest.mark.parametrize(("metal_mm", "is_kept"), [(10, True), (21, False)])
def test_a_prosthesis_is_no_femur(metal_mm, is_kept):
    femur = OrganDescription("Femur_Head_L", "", [], [], usual_volume_cc=[30, 200], edge="cortex")
    design = NetworkDesign([femur.name], 3, [], [], symmetric=False)
    density = 5 * ball(0, 25) + 26 * ball(0, metal_mm)
    ct, segments, _ = segmented(
        density, design, draws_what_is_bright, around((0, 0, 0), 45), [femur]
    )
    result = judge_organ(femur, segments[femur.name], ct)
    assert bool(result.structure) == is_kept
    assert any("prosthesis" in each for each in result.warnings) != is_kept
