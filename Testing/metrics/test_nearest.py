import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from AutoSegDoseLib.metrics import nearest


@pytest.mark.parametrize("shift", [0, 25])
@pytest.mark.parametrize("tilt", [0, 0.3])
def test_near_and_far_points_get_their_exact_distances_on_any_lattice(monkeypatch, shift, tilt):
    random, used = np.random.default_rng(shift), []
    origins, targets = (np.argwhere(random.random((8, 12, 10)) < 0.4) - 5 for _ in range(2))
    targets[:, 2] += shift
    steps = Rotation.random(random_state=1).apply([[3, tilt, 0], [0, 1, 0], [0, 0, 0.8]])
    transform = nearest._by_transform
    monkeypatch.setattr(nearest, "_by_transform", lambda *a: used.append(1) or transform(*a))
    expected = cdist(origins @ steps, targets @ steps).min(axis=1)
    assert nearest.nearest_mm(origins, targets, steps) == pytest.approx(expected)
    assert bool(used) == (shift and not tilt)
