import sys

import numpy as np
import pytest
from support.command import record, refusal, run
from support.dicom_rt import rtdose, rtplan, rtstruct
from support.shapes import dose_of, hill, prism

from AutoSegDoseLib.io.images.image import read_image

HEIGHTS = range(-9, 10, 2)


@pytest.fixture
def doses(tmp_path):
    def write(reference, test, frames=slice(None), **attributes):
        first = rtdose(tmp_path / "r", reference, frames)
        second = rtdose(tmp_path / "t", test, frames, **attributes)
        return "gamma", "--reference", first, "--test", second

    return write


def test_the_base_is_stated_and_is_never_a_neighbouring_plan_s(doses, tmp_path):
    rtplan(tmp_path / "rp", (70,))
    arguments = doses(dose_of(lambda x, y, z: 50), dose_of(lambda x, y, z: 52))
    assert record(*arguments)["pass_percent"] == 0
    assert "100% is 50 Gy, the reference maximum" in run(*arguments).stdout
    assert record(*arguments, "--prescription-gy", 70)["pass_percent"] == 100


def test_each_structure_has_a_pass_rate_and_an_roi_limits_the_points(doses, tmp_path):
    rois = {
        "Cold": prism(-27, 0, -15, 10, HEIGHTS),
        "Hot": prism(15, 0, 30, 10, HEIGHTS),
        "Iso": [],
    }
    arguments = doses(dose_of(lambda x, y, z: 50), dose_of(lambda x, y, z: 50 + 5 * (x > 0)))
    arguments += ("--structures", rtstruct(tmp_path / "rs", rois))
    rates = {name: each["pass_percent"] for name, each in record(*arguments)["structures"].items()}
    assert rates == {"Cold": 100, "Hot": 0, "Iso": None}
    masked = record(*arguments, "--roi", "hot")
    assert (masked["points"], masked["pass_percent"]) == (5 * 4 * 10, 0)


@pytest.mark.parametrize("frames", [slice(None), [14]])
def test_the_map_the_histogram_and_the_picture_are_written(doses, tmp_path, frames):
    found = record(*doses(hill(), hill(shift=(4, 0, 0)), frames), "-o", tmp_path / "out")
    values = read_image(tmp_path / "out" / "gamma.nrrd").voxels
    bins = np.loadtxt(tmp_path / "out" / "gamma-histogram.csv", delimiter=",", skiprows=1)
    assert np.isfinite(values).sum() == bins[:, 2].sum() == found["points"]
    assert 100 * bins[bins[:, 1] <= 1, 2].sum() / found["points"] == pytest.approx(
        found["pass_percent"]
    )
    assert (tmp_path / "out" / "gamma.png").stat().st_size > 10_000


def test_the_cross_check_shows_both_programs(doses):
    pytest.importorskip("pymedphys")
    found = record(*doses(hill(), hill(shift=(4, 0, 0)), [14]), "--cross-check")
    assert found["cross_check"]["points"] == found["points"]
    assert found["cross_check"]["most_above"] <= 0.005
    assert 0 <= found["pass_percent"] - found["cross_check"]["pass_percent"] < 5


def test_without_pymedphys_the_install_command_is_given(doses, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymedphys", None)
    assert "pip install" in refusal(*doses(hill(), hill()), "--cross-check")


@pytest.mark.parametrize(
    "options",
    [
        ("--distance-mm", 0),
        ("--dose-percent", "nan"),
        ("--cutoff-percent", 101),
        ("--roi", "A"),
        ("--prescription-gy", 900),
    ],
)
def test_impossible_settings_are_refused(doses, options):
    assert "Error" in refusal(*doses(hill(), hill()), *options)


def test_another_frame_is_refused_unless_told(doses):
    arguments = doses(hill(), hill(), FrameOfReferenceUID="1.2.99")
    assert "1.2.99" in refusal(*arguments)
    assert record(*arguments, "--ignore-frame")["pass_percent"] == 100


def test_a_film_that_is_given_as_the_test_is_told_to_be_the_reference(tmp_path):
    volume = rtdose(tmp_path / "volume", hill())
    film = rtdose(tmp_path / "film", hill(), slice(14, 15))  # through the high dose
    as_test = record("gamma", "--reference", volume, "--test", film)
    assert as_test["status"] == "incomplete"
    assert "make it the reference" in as_test["warnings"][-1]
    as_reference = record("gamma", "--reference", film, "--test", volume)
    assert (as_reference["pass_percent"], as_reference["warnings"]) == (100, [])
