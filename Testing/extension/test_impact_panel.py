import numpy as np
import pytest
from support.outside import slicer_or_skip
from support.training import quick_protocol, write_export

slicer = slicer_or_skip()
from slicer_host import slicer_rt  # noqa: E402
from slicer_host.user import load_dicom_ct  # noqa: E402


def test_our_contours_are_planned_on_and_open_in_the_comparison(open_module, tmp_path, monkeypatch):
    write_export(tmp_path, 1, "Smith", ["CTV", "Vescica", "Retto"], spacing_mm=3)
    user, compare = open_module("AutoSegDoseImpact"), open_module("AutoSegDoseCompare")
    user.choose(
        ct=load_dicom_ct(tmp_path / "ct"),
        reference=slicer_rt.import_rtstruct(tmp_path / "rs.dcm", "Clinic"),
    )
    user.pick(user["reference Prostate"], "CTV")
    user["protocol"].text = str(quick_protocol(tmp_path))
    assert user.press("With report...", tmp_path / "out").startswith("Wrote")
    assert user.rows("impact: Names")[0] == ["Prostate", "CTV", "Prostate"]
    assert (tmp_path / "out" / "test" / "rtstruct.dcm").exists()
    assert not slicer.util.getNode("ROI pelvis").GetDisplayVisibility()
    dose = slicer.util.getNode("Plan on Clinic")
    assert dose.GetAttribute("DicomRtImport.DoseVolume") == "1"
    assert np.max(slicer.util.arrayFromVolume(dose)) == pytest.approx(76, abs=3)
    assert (
        slicer.app.layoutManager().shown()[-1].GetPlotChartNode().GetNumberOfPlotSeriesNodes() == 10
    )

    monkeypatch.setattr(slicer.util, "selectModule", lambda name: None)
    monkeypatch.setattr(slicer.util, "getModuleWidget", {"AutoSegDoseCompare": compare.panel}.get)
    user.press("Open in Compare")
    assert compare.wait() == "Done."
    assert float(compare.rows("doses: Gamma")[0][3]) == pytest.approx(
        float(user.rows("impact: Plans")[1][1]), abs=0.06
    )
