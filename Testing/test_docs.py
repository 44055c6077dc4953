"""The manual's examples run, and its links lead somewhere."""

import re

import numpy as np
import pytest
from support.dicom_rt import frame_of, rtdose, rtstruct
from support.generated import dicom_ct, small_ct
from support.outside import CHECKOUT
from support.shapes import CUBE, DOSE_GRID, dose_of, prism

from AutoSegDoseLib.core.names import Names
from AutoSegDoseLib.io.structures import read_structures
from AutoSegDoseLib.metrics.dose_limits import read_limits


def example(page, language):
    return re.search(
        rf"```{language}\n(.*?)```", (CHECKOUT / "docs" / page).read_text("utf-8"), re.DOTALL
    )[1]


def test_the_library_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = frame_of(dicom_ct(tmp_path / "export", small_ct(DOSE_GRID)))
    rois = {"Prostata": CUBE, "Retto": prism(-6, 10, 6, 25, range(-9, 10, 2))}
    rtstruct(tmp_path / "export" / "rs", rois, frame)
    rtdose(tmp_path / "export" / "rd", dose_of(lambda x, y, z: 70))
    exec(example("library.md", "python"), names := {})
    assert names["d98_gy"] == pytest.approx(70)
    assert np.ptp(names["ptv"].hull_mm, axis=0) == pytest.approx([32, 31, 32], abs=0.15)
    assert read_structures(tmp_path / "planning.dcm")["Rectum-PTV"].volume_cc == pytest.approx(
        2.4, rel=0.05
    )


def test_the_toml_examples(tmp_path):
    for page in ("names.md", "evaluation.md"):
        (tmp_path / page).write_text(example(page, "toml"), "utf-8")
    assert Names(tmp_path / "names.md").find("Lung_R", ["Płuco prawe drx"])
    assert len(read_limits(tmp_path / "evaluation.md").by_organ["PTV_6000"]) == 3


@pytest.mark.parametrize(
    "page", [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
