"""One node, running in this process, and what callers may do to it."""

import errno
import logging
import os
import re
import socket
import ssl
import struct
from dataclasses import replace
from types import SimpleNamespace

import pydicom
import pytest
from pydicom.uid import generate_uid
from support.command import refusal, run
from support.dicom_network import (
    HOST,
    PATIENT,
    Destination,
    as_new_series,
    contours_of,
    node_in_thread,
    phantom_slices,
    push,
    records,
    wait_for,
)
from support.node_folders import add_series
from support.outside import CHECKOUT, dciodvfy_errors, run_tool

from AutoSegDoseLib.node import intake, worker
from AutoSegDoseLib.node.config import Limits, Times, Tls, read_config
from AutoSegDoseLib.node.options import ServeOptions
from AutoSegDoseLib.node.retention import remove_old
from AutoSegDoseLib.node.status import node_status
from AutoSegDoseLib.node.store import now, open_store
from AutoSegDoseLib.node.tls import client_context
from AutoSegDoseLib.node.watch import Watcher

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR")

QUICK = """
[times]
quiet_seconds = 0.1
doubt_seconds = 0.5
retry_seconds = 0.2
watch_seconds = 0.1
"""
RULES = f"""
allow = ["SCANNER", "PLANNING@127.0.0.1", "ELSEWHERE@127.0.0.2"]
{QUICK}
[limits]
object_mb = 0.5
series_mb = 2
[rois]
Bladder = {{ name = "Pęcherz", colour = [1, 2, 3] }}
[[rules]]
name = "no 4D"
match.SeriesDescription = ["*4d*", "*gated*"]
skip = true
[[rules]]
name = "pelvis"
organs = ["Bladder", "Heart"]
"""


@pytest.fixture(scope="module")
def slices(tmp_path_factory):
    return phantom_slices(tmp_path_factory.mktemp("ct"))


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "node"
    with (
        Destination().start() as destination,
        node_in_thread(folder, RULES, send_to=destination.address) as port,
    ):
        yield SimpleNamespace(folder=folder, port=port, destination=destination)


def newest(folder, state="contoured", sets=1):
    """The last series, once it has that state and, if contoured, that many sets were sent."""

    def ready():
        last = (records(folder) or [None])[-1]
        if last and last.state == state:
            is_sent = len(last.sent) == sets and last.sent[-1].sent_at
            return last if state != "contoured" or is_sent else None
        return None

    return wait_for(ready)


@pytest.fixture(scope="module")
def contoured(node, slices):
    series = as_new_series(slices)
    assert push(node.port, series) == [0] * len(series)
    record = newest(node.folder)
    (result,) = node.destination.sets_on(series)
    return SimpleNamespace(series=series, record=record, result=result)


def record_of(node, contoured):
    return next(each for each in records(node.folder) if each.id == contoured.record.id)


def test_the_rules_choose_organs_names_and_colours(contoured):
    result = contoured.result
    assert {name: each[0] for name, each in contours_of(result).items()} == {"Pęcherz": [1, 2, 3]}
    assert contoured.record.sent[0].roi_names == {"Bladder": "Pęcherz"}
    assert result.PatientName == PATIENT
    assert "on 46 slices" in result.StructureSetDescription
    assert "No contour of Heart: outside the scan." in result.StructureSetDescription


def test_a_series_that_comes_again_gets_no_second_result(node, contoured):
    scout = as_new_series(contoured.series[:1], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    scout[0].SeriesInstanceUID = contoured.series[0].SeriesInstanceUID
    assert set(push(node.port, contoured.series + scout)) == {0}
    wait_for(lambda: record_of(node, contoured).state == "contoured")
    assert record_of(node, contoured).sent == contoured.record.sent


def test_a_set_that_comes_back_is_paired(node, contoured):
    def edited(**changes):
        (copy,) = as_new_series([contoured.result], **changes)
        return copy

    approved, by_frame, stranger = (
        edited(ApprovalStatus="APPROVED"),
        edited(),
        edited(PatientID="X"),
    )
    del by_frame.ReferencedFrameOfReferenceSequence
    sets = [contoured.result, approved, approved, by_frame, stranger]
    assert push(node.port, sets, "PLANNING") == [0] * 5
    record = record_of(node, contoured)
    assert [each.approved for each in record.returned] == [False, True, False]
    assert pydicom.dcmread(record.pair.returned_file).SOPInstanceUID == approved.SOPInstanceUID
    assert pydicom.dcmread(record.pair.sent_file) == contoured.result
    assert node_status(node.folder).unpaired == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "scout"),
        ({"SeriesDescription": "Lung 4D 50%"}, "'no 4D' skips"),
    ],
)
def test_scouts_and_unwanted_series_are_skipped(node, slices, changes, cause):
    push(node.port, as_new_series(slices[:3], **changes))
    assert cause in newest(node.folder, "skipped").cause


def test_a_series_with_a_gap_waits_for_its_slice(node, slices):
    series = as_new_series(slices)
    push(node.port, series[:20] + series[21:])
    record = newest(node.folder, "incomplete")
    assert "Slices are missing" in record.cause and not record.sent
    assert record.id in run("serve", "-o", node.folder, "--status").stdout
    push(node.port, [series[20]])
    assert [each.slices for each in newest(node.folder).sent] == [46]


def test_a_series_that_was_cut_off_is_marked_and_then_replaced(node, slices):
    series = as_new_series(slices)
    push(node.port, series[:28], abort=True)
    record = newest(node.folder)
    push(node.port, series[28:])
    newest(node.folder, sets=2)
    partial, whole = node.destination.sets_on(series)
    assert partial.StructureSetLabel == "Auto PARTIAL"
    assert list(contours_of(partial)) == ["Pęcherz_PARTIAL"]
    assert "cut off" in partial.StructureSetDescription
    assert partial.StructureSetROISequence[0].ROIDescription in partial.StructureSetDescription
    assert list(contours_of(whole)) == ["Pęcherz"]
    assert "Discard the set drawn on 28 slices" in whole.StructureSetDescription
    predecessor = whole.PredecessorStructureSetSequence[0]
    assert predecessor.ReferencedSOPInstanceUID == partial.SOPInstanceUID
    assert dciodvfy_errors(record.sent_file(1)) == dciodvfy_errors(record.sent_file(2)) == []


def test_a_series_without_its_first_images_is_marked(node, slices):
    push(node.port, as_new_series(slices[4:]))
    (made,) = newest(node.folder).sent
    assert made.may_be_partial and "numbered up to 46, but 42 came" in made.warnings[0]


def test_a_bad_series_blocks_nothing_and_the_log_names_nobody(node, slices, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "AutoSegDoseLib.node")
    push(node.port, as_new_series(slices[:4], RescaleIntercept=1024))
    assert "Hounsfield" in newest(node.folder, "failed").cause
    with monkeypatch.context() as patch:
        patch.setattr(worker, "contour", lambda *_, **__: int(PATIENT))
        push(node.port, series := as_new_series(slices))
        assert newest(node.folder, "failed").cause == "Contouring ended in a ValueError."
    node.destination.status = 0xA700
    push(node.port, series[:1])
    wait_for(lambda: any("A700" in (each.cause or "") for each in node_status(node.folder).queue))
    node.destination.status = 0
    newest(node.folder)
    assert len(node.destination.sets_on(series)) == 1
    ours = [each.getMessage() for each in caplog.records if each.name == "AutoSegDoseLib.node"]
    told = " ".join([*ours, str(node_status(node.folder)), *map(str, node.folder.rglob("*"))])
    assert "sent to PLANNING" in told
    assert "ller" not in told.replace("aller", "") and series[0].SeriesInstanceUID not in told


def test_only_listed_callers_get_in(node, slices):
    one = as_new_series(slices[:1])
    assert push(node.port, one, "STRANGER") is None
    assert push(node.port, one, "ELSEWHERE") is None
    assert push(node.port, one, called="ANOTHER") is None
    assert push(node.port, one) == [0]


@pytest.mark.parametrize("keyword", ["SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"])
def test_a_uid_with_dots_is_refused(node, slices, keyword):
    before = len(records(node.folder))
    bad = [as_new_series(slices[:1], **{keyword: uid})[0] for uid in ("../../x", "1.2..3")]
    assert push(node.port, [*bad, *as_new_series(slices[:1])]) == [0xC000, 0xC000, 0]
    assert len(records(node.folder)) == before + 1


def test_oversized_and_damaged_objects_are_refused(node, slices):
    large, huge, cut, good = as_new_series(slices[:4])
    large.PixelData, huge.PixelData, cut.PixelData = bytes(2**20), bytes(34 * 2**20), bytes(10)
    assert push(node.port, [large, cut]) == [0xA700, 0xC000]
    assert push(node.port, [huge]) == [None]
    assert push(node.port, [good]) == [0]
    padded = as_new_series(slices[:6], EncapsulatedDocument=bytes(450_000))
    assert push(node.port, padded) == [0] * 4 + [0xA700] * 2


def test_a_full_disk_refuses_and_the_series_stays_unfinished(node, slices, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_the_disk(_):
        monkeypatch.setattr(intake.shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))

    series = as_new_series(slices[:2])
    assert push(node.port, series, on_stored=fill_the_disk) == [0, 0xA700]
    assert records(node.folder)[-1].unfinished == ["SCANNER"]
    monkeypatch.undo()
    monkeypatch.setattr(os, "fsync", no_space)
    assert push(node.port, series[1:]) == [0xA700]
    assert len(list(records(node.folder)[-1].ct_folder.iterdir())) == 1


def test_a_second_node_cannot_use_the_folder(node):
    assert "Another node" in refusal("serve", "-o", node.folder, "--allow", "CT")


def is_closed(connection):
    connection.settimeout(30)
    try:
        while connection.recv(100):
            pass
    except ConnectionResetError:
        pass
    return True


def test_idle_and_surplus_connections_are_dropped(tmp_path, slices):
    rules = 'allow = "SCANNER"\n[limits]\nassociations = 1\nidle_seconds = 2'
    one, second = as_new_series(slices[:1]), []
    with node_in_thread(tmp_path / "node", rules) as port:
        assert push(port, one, on_stored=lambda _: second.append(push(port, one))) == [0]
        assert second == [None]
        # The huge claim comes first, while too few are open for it to be turned away unread.
        for starts in ([struct.pack(">BBL", 1, 0, 2**31)], [b"", b"\1\0"]):
            connections = [socket.create_connection((HOST, port)) for _ in starts]
            for connection, start in zip(connections, starts, strict=True):
                connection.sendall(start)
            for connection in connections:
                with connection:
                    assert is_closed(connection)
        assert wait_for(lambda: push(port, one), pause=0.3) == [0]
    assert node_status(tmp_path / "node").refusals["more data than the limits allow"] == 1


def certificate(folder, name):
    run_tool(
        "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{HOST}",
        "-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem",
    ).check_returncode()  # fmt: skip
    return Tls(
        certificate=folder / f"{name}.pem", key=folder / f"{name}.key", trusted=folder / "node.pem"
    )


def test_tls_admits_only_trusted_certificates_and_secures_the_result(tmp_path, slices):
    _, site, stranger = (certificate(tmp_path, name) for name in ("node", "site", "stranger"))
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=site.trusted)
    serving.load_cert_chain(site.certificate, site.key)
    serving.verify_mode = ssl.CERT_REQUIRED
    rules = f'{QUICK}[tls]\ncertificate = "node.pem"\nkey = "node.key"\ntrusted = "site.pem"'
    with (
        Destination(tls=serving).start() as destination,
        node_in_thread(
            tmp_path / "node", rules, allow="SCANNER", send_to=destination.address
        ) as port,
        socket.create_connection((HOST, port)),  # a silent caller holds nobody up
    ):
        assert push(port, slices[:1]) is None
        assert push(port, slices[:1], tls=client_context(stranger)) is None
        assert set(push(port, slices, tls=client_context(site))) == {0}
        newest(tmp_path / "node")
    assert len(destination.received) == 1


def test_a_watched_folder_is_copied_once(tmp_path):
    slices = phantom_slices(tmp_path / "inbox" / "patient")
    (tmp_path / "inbox" / "notes.txt").write_text("not DICOM")
    folder, rules = tmp_path / "node", f'watch = "inbox"\n{QUICK}'
    with node_in_thread(folder, rules):
        record = newest(folder)
    assert (record.caller, record.sent[0].slices) == ("folder", len(slices))
    assert not record.sent[0].may_be_partial
    assert len(list((tmp_path / "inbox" / "patient").iterdir())) == len(slices)
    with open_store(folder) as store:
        store.remove(record)
    (other,) = as_new_series(slices[:1], SeriesInstanceUID=generate_uid())
    other.save_as(tmp_path / "inbox" / "other.dcm")
    with node_in_thread(folder, rules):
        assert [newest(folder, "incomplete")] == records(folder)


def test_a_watched_series_ends_on_its_own_and_a_damaged_file_casts_doubt(tmp_path, slices):
    inbox = tmp_path / "inbox"
    for name in ("whole", "damaged"):
        (inbox / name).mkdir(parents=True)
        for index, each in enumerate(as_new_series(slices[:2], PatientID=name)):
            each.save_as(inbox / name / f"{index}.dcm")
    (inbox / "damaged" / "2.dcm").write_bytes(b"cut")
    with open_store(tmp_path / "node") as store:
        watcher = Watcher(store, Limits(), inbox)
        for look in range(4):
            (inbox / "whole" / "growing.log").write_text("x" * look)
            watcher.look()
        assert not any(store.senders.values())
        unfinished = {each.patient_id: each.unfinished for each in store.records()}
        assert unfinished == {store.id_of("whole"): [], store.id_of("damaged"): ["folder"]}


def test_a_series_that_keeps_killing_the_node_is_given_up(tmp_path):
    record = add_series(tmp_path / "node", "a", day=now()[:10], roi_names={})
    with open_store(tmp_path / "node") as store:
        store.update(record.id, state="waiting", sent=[], attempts=worker.MOST_ATTEMPTS)
    with node_in_thread(tmp_path / "node", QUICK, allow="SCANNER"):
        assert "died 5 times" in newest(tmp_path / "node", "failed").cause


def test_old_series_leave_unless_they_are_unsent_or_came_back(tmp_path):
    old = {"day": "2001-01-01", "roi_names": {}}
    add_series(tmp_path, "old", **old)
    add_series(tmp_path, "recent", day=now()[:10], roi_names={})
    add_series(tmp_path, "returned", returned=[(None, True)], **old)
    (made,) = add_series(tmp_path, "unsent", **old).sent
    with open_store(tmp_path) as store:
        store.update("unsent", sent=[replace(made, sent_at=None)])
        for name in ("old.dcm", "new.dcm"):
            (tmp_path / "unpaired" / name).touch()
        os.utime(tmp_path / "unpaired" / "old.dcm", (0, 0))
        remove_old(store, Times(keep_returned_days=100_000))
        assert sorted(each.id for each in records(tmp_path)) == ["recent", "returned", "unsent"]
        remove_old(store, Times())
    assert sorted(each.name for each in (tmp_path / "series").iterdir()) == ["recent", "unsent"]
    assert [each.name for each in (tmp_path / "unpaired").iterdir()] == ["new.dcm"]


def test_the_manuals_rules_file_is_read_as_notepad_saves_it(tmp_path):
    page = (CHECKOUT / "docs" / "node.md").read_text("utf-8")
    rules = "\n".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL))
    (tmp_path / "rules.toml").write_text(rules, "utf-8-sig", newline="\r\n")
    config = read_config(ServeOptions(config=tmp_path / "rules.toml"))
    worker.load_models(config)
    assert config.roi_name("Bladder") == "Vescica" and config.tls.key.parent == tmp_path
