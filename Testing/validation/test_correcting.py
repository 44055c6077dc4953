"""`refine` and the ranking of `review` with a simulated user.

Run with -s to see the figures. docs/validation.md says which of these cases guided a choice.
"""

from functools import cache

import numpy as np
import pytest
from scipy import ndimage
from support.outside import real_case
from support.simulated_user import Case

import AutoSegDoseLib as asd
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.images.image import read_image
from AutoSegDoseLib.metrics.dose_limits import Limit
from AutoSegDoseLib.metrics.dose_metrics import DoseFigures
from AutoSegDoseLib.metrics.dvh import Dvh

pytestmark = pytest.mark.validation

PELVIS = {"Prostate": "Prostata", "Bladder": "Vescica", "Rectum": "Retto"}
HEAD_AND_NECK = {"Brainstem": 1, "SpinalCord": 2, "Parotid_R": 3, "Parotid_L": 4, "Mandible": 7}
TUNED_ON = 60
CLINICAL_NAMES = {
    "pelvis-002": PELVIS,
    "pelvis-002 *_DL": {
        "Prostate_DL": "Prostata",
        "Bladder_DL": "Vescica",
        "Anorectum_DL": "Retto",
    },
    "pelvis-002 *_MBS": {f"{organ}_MBS": name for organ, name in PELVIS.items()},
    "lung1-002": {"Heart": "Heart", "Lung_L": "Lung L", "Lung_R": "Lung R"},
    "breast": {"Heart": "Heart", "Lung_L": "Lt Lung"},
}
# The clinic drew only the left lung, so the limits of both lungs are held against that.
BREAST_LIMITS = """[limits]
Heart = ["V25Gy < 10%", "Dmean < 26 Gy"]
Lung_L = ["V20Gy <= 30%", "Dmean <= 20 Gy"]
"""


def falls_short(reason):
    return pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)


@cache
def patient(name):
    ct = asd.load_ct(real_case(name) / "ct").loaded()
    return ct, asd.load_structures(real_case(name) / "rtstruct.dcm", ct), asd.contour(ct)


@cache
def models_case(name, organ):
    ct, clinical, ours = patient(name)
    truth = clinical.get(CLINICAL_NAMES[name][organ]).mask(ct.grid)
    return Case(ct.hounsfield, ours[organ].mask(ct.grid), truth)


def head_and_neck_cases():
    """No model of ours knows these organs. Another patient's contour, centred, stands in."""
    folder = real_case("openkbp")
    files = sorted(each.name for each in (folder / "ct").glob("*.nii.gz"))
    for own, other in zip(files[TUNED_ON:], files, strict=False):
        ct = read_image(folder / "ct" / own).upright()
        labels = [read_image(folder / "labels" / file).upright() for file in (own, other)]
        for organ, value in HEAD_AND_NECK.items():
            truth, lent = (Volume(each.voxels == value, each.grid).trimmed() for each in labels)
            if truth.voxels.size and lent.voxels.size:
                centres = [
                    m.grid.to_patient(ndimage.center_of_mass(m.voxels)) for m in (truth, lent)
                ]
                moved = Volume(lent.voxels.astype(np.float32), lent.grid).with_rim()
                shift = centres[1] - centres[0]
                block = ct.grid.crop(ct.grid.window(moved.grid.corners_mm - shift))
                inside = moved.at(block.centres_mm().reshape(-1, 3) + shift) > 0.5
                yield organ, Case(ct, Volume(inside.reshape(block.shape), block).trimmed(), truth)


@pytest.fixture(scope="module")
def scores():
    """By organ: (case, ours or the baseline, DSC after 0 to 5 slices)."""
    cases = [(organ, models_case("pelvis-002", organ)) for organ in PELVIS]
    cases += [("Heart", models_case("lung1-002", "Heart")), *head_and_neck_cases()]
    found = {}
    for organ, case in cases:
        found.setdefault(organ, []).append([case.after_slices(5), case.after_baseline(5)])
    for organ, each in found.items():
        print(organ, len(each), *np.mean(each, axis=0).round(3))
    return {organ: np.array(each) for organ, each in found.items()}


def test_three_slices_reach_what_the_baseline_reaches_with_four(scores):
    ours, baseline = np.mean([each.mean(axis=0) for each in scores.values()], axis=0)
    print(ours.round(4), baseline.round(4))
    assert len(scores) == 9
    assert ours[3] >= baseline[4]


@falls_short("The prostate reaches 0.884, and the baseline 0.922; the heart 0.939 and 0.950.")
def test_no_organ_is_worse_than_the_baseline_after_three_slices(scores):
    gains = {organ: (each[:, 0, 3] - each[:, 1, 3]).mean() for organ, each in scores.items()}
    assert min(gains.values()) >= 0, gains


@pytest.mark.parametrize(
    "organs",
    [
        [*PELVIS, "Heart"],
        pytest.param(list(HEAD_AND_NECK), marks=falls_short("8 of 475 do, by up to 0.027.")),
    ],
    ids=["model", "lent"],
)
def test_no_correction_lowers_a_dsc(scores, organs):
    steps = np.diff(np.vstack([scores[organ] for organ in organs]))
    print((steps < -0.005).sum(axis=(0, 2)), "of", steps[:, 0].size, steps.min(axis=(0, 2)))
    assert steps[:, 0].min() >= -0.005


@pytest.mark.parametrize("organ", PELVIS)
def test_five_clicks_gain_five_points(organ):
    after = models_case("pelvis-002", organ).after_clicks(5)
    print(organ, after.round(3))
    assert after[5] - after[0] >= 0.05


class LimitErrors:
    """How far the limits' figures lie from the clinical contours', relative to the bounds."""

    def __init__(self, reviewer, limits, clinical_masks):
        self.dose_gy = reviewer.review.by_dose.dose.volume
        self.figures = DoseFigures(self.dose_gy)
        self.limits = [each for each in limits if each.structure != "PTV"]
        self.clinical = self._values(clinical_masks)

    def of(self, masks):
        return abs(self._values(masks) - self.clinical).sum()

    def foreseen(self):
        """How many clinical values lie in the plausible range, and how many other verdicts."""
        in_range, announced = [], []
        for each, share in zip(self.limits, self.clinical, strict=True):
            limit = Limit.written(each.limit)
            in_range.append(each.lowest <= share * limit.bound <= each.highest)
            if limit.is_met_by(share * limit.bound) != limit.is_met_by(each.value):
                announced.append(bool(each.could_change))
        return sum(in_range), len(in_range), sum(announced), len(announced)

    def doses_gy(self, mask):
        return self.dose_gy.at(mask.grid.to_patient(np.argwhere(mask.voxels)))

    def _values(self, masks):
        values, curves = [], {}
        for each in self.limits:
            if each.structure not in curves:
                parts = [masks[name] for name in each.structure.split(" + ")]
                doses = np.sort(np.concatenate([self.doses_gy(part) for part in parts]))
                volume_cc = len(doses) * parts[0].grid.voxel_cc
                curves[each.structure] = Dvh(volume_cc, 1, doses, doses[0], doses[-1])
            limit = Limit.written(each.limit)
            values.append(self.figures.value(limit.metric, curves[each.structure]) / limit.bound)
        return np.array(values)


@pytest.mark.parametrize(
    "label",
    [
        "pelvis-002",
        "pelvis-002 *_DL",
        "pelvis-002 *_MBS",
        pytest.param("lung1-002", marks=falls_short("49% is removed.")),
        pytest.param("breast", marks=falls_short("31% is removed, of a tiny error.")),
    ],
)
def test_the_top_slices_remove_most_of_the_error_in_the_limits(label, tmp_path):
    name, _, vendor = label.partition(" ")
    ct, clinical, ours = patient(name)
    pairs, given = CLINICAL_NAMES[label], clinical if vendor else ours
    options = {"plan": True} if "pelvis" in name else {"dose": real_case(name) / "rtdose.dcm"}
    if name == "breast":
        options["limits"] = tmp_path / "limits.toml"
        options["limits"].write_text(BREAST_LIMITS)
    reviewer = asd.Reviewer(ct, given, rois=list(pairs), **options)
    result = reviewer.result()
    start = asd.start_refining(ct, asd.StructureSet([given.get(roi) for roi in pairs]))
    grid = start.ct.grid
    truths = {roi: clinical.get(drawn).mask(grid) for roi, drawn in pairs.items()}
    errors = LimitErrors(reviewer, result.limits, truths)
    before = errors.of({roi: start.mask(roi) for roi in pairs})

    def removed(orders, *, refined):
        masks, refinement = {}, start
        for roi, order in orders.items():
            top = list(order[: round(0.3 * len(order))])
            if refined:
                refinement = refinement.with_slices(roi, truths[roi], top)
                continue
            corners = np.vstack([start.mask(roi).grid.corners_mm, truths[roi].grid.corners_mm])
            block = grid.crop((slice(0, grid.shape[0]), *grid.window(corners)[1:]))
            masks[roi] = start.mask(roi).on_block(block)
            masks[roi].voxels[top] = truths[roi].on_block(block).voxels[top]
        return 1 - errors.of(masks or {roi: refinement.mask(roi) for roi in pairs}) / before

    def hottest_first(roi):
        mask = start.mask(roi)
        slices = np.nonzero(mask.voxels)[0] + mask.window_in(grid)[0].start
        sums = np.bincount(slices, errors.doses_gy(mask), grid.shape[0])
        means = sums / np.maximum(np.bincount(slices, minlength=grid.shape[0]), 1)
        return sorted(ranked[roi], key=lambda index: -means[index])

    ranked = {
        roi: [round(grid.to_index(one.position_mm)[0]) for one in each.priorities]
        for roi, each in result.structures.items()
    }
    rng = np.random.default_rng(0)
    shuffled = [
        {roi: rng.permutation(each).tolist() for roi, each in ranked.items()} for _ in "123"
    ]
    orders = {
        "ranked": [ranked],
        "dose": [{r: hottest_first(r) for r in pairs}],
        "random": shuffled,
    }
    shares = {
        (kind, refined): round(float(np.mean([removed(one, refined=refined) for one in each])), 2)
        for kind, each in orders.items()
        for refined in (False, True)
    }
    print(label, round(before, 3), shares)
    in_range, limits, foreseen, changed = errors.foreseen()
    print(f"In range: {in_range} of {limits}. Changed verdicts foreseen: {foreseen} of {changed}.")
    assert shares["ranked", True] >= 0.8
    if in_range < limits or foreseen < changed:
        pytest.fail("A clinical value lies outside the plausible range.")
