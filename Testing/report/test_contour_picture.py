import numpy as np
import pytest
from support.shapes import CUBE, dose_of, drawn

from AutoSegDoseLib.core.grid import Box, Grid
from AutoSegDoseLib.report import contour_picture


def test_the_reference_is_solid_and_the_test_dashed_in_three_planes(monkeypatch):
    monkeypatch.setattr(contour_picture, "picture_of", lambda figure, *_, **__: figure)
    ct = dose_of(lambda x, y, z: 0, Grid.covering(Box.around((0, 0, 0)).grown(20), 2))
    moved = drawn(np.add(CUBE, (2, 4, 6)))
    figure = contour_picture.contour_picture(ct, [drawn(CUBE)], [moved], "a")
    for axes, shift in zip(figure.axes, [(2, 4), (2, 6), (4, 6)], strict=True):
        assert [each.get_linestyle()[0][1] is None for each in axes.collections] == [True, False]
        lowest = [each.get_paths()[0].vertices.min(axis=0) for each in axes.collections]
        assert np.array(lowest) == pytest.approx(np.array([(0, 0), shift]) - 10, abs=0.1)
