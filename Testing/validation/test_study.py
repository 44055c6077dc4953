import re
import shutil

import pydicom
import pytest
from support.command import record
from support.outside import real_case

pytestmark = pytest.mark.validation

CASES = ("breast", "lung1-002", "pelvis-002")


def identifiers(folder):
    for path in [*folder.glob("*.dcm"), next((folder / "ct").iterdir())]:
        for each in pydicom.dcmread(path, force=True, stop_before_pixels=True).iterall():
            if (
                each.VR in ("PN", "DA")
                or each.keyword in ("PatientID", "AccessionNumber")
                or each.keyword.endswith(("InstanceUID", "ReferenceUID"))
            ):
                yield str(each.value or "")


def test_three_patients_and_a_broken_folder_run_with_no_option(tmp_path):
    for name in CASES:
        shutil.copytree(real_case(name), tmp_path / "in" / name)
    (tmp_path / "in" / "wrecked").mkdir()
    (tmp_path / "in" / "wrecked" / "slice.dcm").write_bytes(b"not DICOM")
    cases = record("study", tmp_path / "in", "-o", tmp_path / "out", exit_code=1)["cases"]
    assert [each["status"] for each in cases.values()] == ["ok", "ok", "ok", "failed"]
    assert [bool(each["sources"]["ours"]["clinical"]) for each in list(cases.values())[:3]] == [
        True,
        True,
        False,
    ]
    secrets = {
        *CASES,
        "wrecked",
        *(text for name in CASES for text in identifiers(real_case(name))),
    }
    public = [each for each in (tmp_path / "out").rglob("*.*") if "private" not in each.parts]
    text = re.sub('base64,[^"]*', "", "".join(each.read_text("utf-8") for each in public))
    assert [each for each in secrets if len(each) > 4 and each in text] == []
