import numpy as np
import pytest

from AutoSegDoseLib.training.phantom import trunk_phantom
from AutoSegDoseLib.training.variants import VariantPool


@pytest.mark.parametrize(
    ("region", "organs", "probe", "usual_hu"),
    [
        ("pelvis", ["Prostate", "Bladder", "Rectum"], "Prostate", (10, 80)),
        ("thorax", ["Lung_L", "Lung_R", "Heart"], "Lung_L", (-950, -550)),
    ],
)
def test_variants_differ_keep_their_labels_true_and_spare_the_original(
    region, organs, probe, usual_hu
):
    original = trunk_phantom(np.random.default_rng(0), 4)
    before = original.copy()
    pool = VariantPool([original], region, organs, 0, np.random.default_rng(1))
    for _ in range(6):
        pool.renew()
    assert len({np.count_nonzero(variant.labels) for variant in pool}) > 4
    for variant in pool:
        assert variant.shown_organs == original.shown_organs
        assert usual_hu[0] < np.median(variant.hu[variant.mask(probe)]) < usual_hu[1]
    assert np.array_equal(original.hu, before.hu)
    assert np.array_equal(original.labels, before.labels)
