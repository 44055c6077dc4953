"""`serve` as a process of its own, and `send`."""

import sys
import time

import pydicom
import pytest
from pydicom.uid import ImplicitVRLittleEndian, RLELossless
from pynetdicom.dimse import DIMSEServiceProvider
from support.command import record, refusal, run
from support.dicom_network import HOST, NODE, Destination, contours_of, free_port, phantom_slices
from support.generated import dicom_ct, small_ct
from support.node_trials import STORESCU, between_storescu_and_orthanc, with_kills
from support.outside import run_tool
from support.training import IN_PELVIS, write_export

from AutoSegDoseLib.io.ct import open_ct
from AutoSegDoseLib.node.config import Config
from AutoSegDoseLib.node.listener import listening
from AutoSegDoseLib.node.store import open_store


def test_storescu_sends_and_orthanc_gets_the_commands_contours(tmp_path):
    phantom_slices(tmp_path / "ct")
    figures = between_storescu_and_orthanc(tmp_path / "ct", tmp_path)
    record("contour", tmp_path / "ct", "-o", tmp_path / "command")
    expected = contours_of(pydicom.dcmread(tmp_path / "command" / "rtstruct.dcm"))
    assert list(expected) == [*IN_PELVIS, "External"]
    assert contours_of(pydicom.dcmread(figures["file"])) == expected
    assert "Calling AE Title Not Recognized" in figures["stranger"]
    assert figures["exit_code"] == 0
    status = record("serve", "-o", tmp_path / "node", "--status")
    assert [each["state"] for each in status["done"]] == ["sent"]
    assert (status["running"], status["refusals"]) == (False, {"the caller is not listed": 1})


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the memory from /proc")
def test_each_series_gets_one_result_although_the_node_is_killed(tmp_path):
    assert with_kills(tmp_path, count=3, kills=1)["deliveries"] >= 3


@pytest.fixture
def export(tmp_path):
    write_export(tmp_path / "export", 1, "Smith", spacing_mm=12)
    (tmp_path / "export" / "notes.txt").write_text("not DICOM")
    return tmp_path / "export"


def test_send_sends_the_ct_before_its_structures(export):
    count = len(list((export / "ct").iterdir()))
    with Destination().start() as destination:
        result = record("send", export, "--to", destination.address)
    assert [each.Modality for each in destination.received] == ["CT"] * count + ["RTSTRUCT"]
    assert destination.received[-1] == pydicom.dcmread(export / "rs.dcm")
    assert (len(result["sent"]), result["failed"]) == (count + 1, {})
    assert "1 file(s)" in result["warnings"][0]


def test_no_answer_is_lost_to_a_thread_that_polls_late(export, monkeypatch):
    send = DIMSEServiceProvider.send_msg

    def with_a_late_poll(self, *message):
        send(self, *message)
        if self.assoc.is_requestor:
            while self.msg_queue.empty():
                time.sleep(0.001)
            assert self.get_msg(block=False) == (None, None)

    monkeypatch.setattr(DIMSEServiceProvider, "send_msg", with_a_late_poll)
    with Destination().start() as destination:
        result = record("send", export / "rs.dcm", "--to", destination.address)
    assert (len(result["sent"]), result["failed"]) == (1, {})


def test_send_names_what_the_destination_does_not_take(export):
    file = export / "ct" / "ct-0001.dcm"
    image = pydicom.dcmread(file)
    image.compress(RLELossless)
    image.save_as(file)
    with Destination([ImplicitVRLittleEndian]).start() as destination:
        for path in (file, export):
            failed = record("send", path, "--to", destination.address, exit_code=1)["failed"]
            assert list(failed) == [str(file)] and "compression" in failed[str(file)]
        destination.status = 0xA700
        result = run("send", export / "rs.dcm", "--to", destination.address)
    assert result.exit_code == 1 and "status A700" in result.stdout


def test_send_refuses_what_cannot_work(export):
    down = Destination().address
    assert "does not answer" in refusal("send", export, "--to", down)
    assert "AE@HOST:PORT" in refusal("send", export, "--to", "PLANNING")
    assert "no DICOM file" in refusal("send", export / "notes.txt", "--to", down)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("", "--allow"),
        ('allow = "A_TITLE_THAT_IS_TOO_LONG"', "no AE title"),
        ('allow = "CT"\nsend_to = "TPS:104"', "AE@HOST:PORT"),
        ('allow = "CT"\nprot = 104', "unknown entry 'prot'"),
        ('allow = "CT"\nformat_version = 2', "format_version 1"),
        ('allow = "CT"\n[limits]\nobject_mb = 0', "above 0"),
        ('allow = "CT"\n[[rules]]\nname = "a"\nmatch.Describtion = "*"', "no DICOM keyword"),
        ('allow = "CT"\n[[rules]]\nname = "a"\norgans = "Tail"', "no organ 'Tail'"),
        ('allow = "CT"\n[rois]\nBlader.name = "B"', "rois.Blader"),
        ('allow = "CT"\n[rois]\nBladder.name = "rectum"', "same ROI name"),
        ('allow = "CT"\n[rois]\nBladder.colour = [0, 0, 300]', "0 to 255"),
        ('watch = "."', "one in the other"),
    ],
)
def test_rules_that_cannot_work_are_refused_at_the_start(tmp_path, rules, message):
    (tmp_path / "rules.toml").write_text(rules)
    assert message in refusal("serve", "-o", tmp_path / "node", "--config", tmp_path / "rules.toml")


def test_a_folder_with_other_peoples_files_is_not_taken_over(tmp_path):
    (tmp_path / "other").mkdir()
    assert "not a node's" in refusal("serve", "-o", tmp_path, "--allow", "CT")
    assert "not the folder of a DICOM node" in refusal("serve", "-o", tmp_path, "--status")


@pytest.mark.parametrize(
    ("encoder", "proposal"), [("dcmcjpeg", "-xs"), ("dcmcjpls", "-xt"), ("dcmcrle", "-xr")]
)
def test_what_dcmtk_compresses_arrives_with_the_same_values(tmp_path, encoder, proposal):
    dicom_ct(tmp_path / "ct")
    for file in (tmp_path / "ct").iterdir():
        run_tool(encoder, file, file).check_returncode()
    config = Config(port=free_port(), allow=["STORESCU"])
    with open_store(tmp_path / "node") as store, listening(store, config):
        command = [proposal, "-aec", NODE, "+sd", HOST, config.port, tmp_path / "ct"]
        run_tool(STORESCU, *command).check_returncode()
    ct = open_ct(store.records()[0].ct_folder)
    assert ct.series.header.file_meta.TransferSyntaxUID.is_compressed
    assert (ct.read_hounsfield().voxels == small_ct().voxels).all()
