import numpy as np

from AutoSegDoseLib.contouring.description import OrganDescription
from AutoSegDoseLib.contouring.roi import first_roi
from AutoSegDoseLib.core.grid import Box


def test_the_roi_encloses_each_organ_s_box_around_its_landmark_within_the_scan():
    organs = [
        OrganDescription("A", "", [-10, -20, -30], [10, 20, 30], usual_volume_cc=[1, 2]),
        OrganDescription("B", "", [-5, -5, -5], [5, 5, 50], usual_volume_cc=[1, 2]),
    ]
    centres = {"A": np.array([1, 2, 3]), "B": np.array([40, 0, 70])}
    roi = first_roi(organs, centres, Box.around((0, 0, 0)).grown(100))
    assert (roi.lower_mm.tolist(), roi.upper_mm.tolist()) == ([-9, -18, -27], [45, 22, 100])
