"""A node, a scanner and a planning system, all on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from io import BytesIO
from threading import Event, Thread

import pydicom
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian, generate_uid
from pynetdicom import AE, StoragePresentationContexts, evt

from AutoSegDoseLib.io.dicom.write_ct_series import write_ct_series
from AutoSegDoseLib.io.node_folder import is_node_folder, read_series
from AutoSegDoseLib.node.sending import keep_answers

from .training import phantom

HOST, NODE = "127.0.0.1", "AUTOSEGDOSE"
PATIENT = "Müller^Zoë"
PATIENCE_SECONDS = 120


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=PATIENCE_SECONDS, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return found


def phantom_slices(folder, seed=1):
    """A pelvis of 46 slices, from the feet up."""
    write_ct_series(phantom(seed, (4, 4, 5)).ct, folder, PATIENT, "M")
    return [pydicom.dcmread(path) for path in sorted(folder.iterdir())]


def reread(dataset):
    pydicom.dcmwrite(buffer := BytesIO(), dataset)
    return pydicom.dcmread(BytesIO(buffer.getvalue()))


def as_new_series(slices, **attributes):
    shared = {"SeriesInstanceUID": generate_uid(), "FrameOfReferenceUID": generate_uid()}
    copies = []
    for each in slices:
        copy = reread(each)
        copy.update(shared | {"SOPInstanceUID": generate_uid()} | attributes)
        copies.append(copy)
    return copies


def push(port, datasets, caller="SCANNER", *, called=NODE, abort=False, tls=None, on_stored=None):
    """The status of each, as far as the association lasted. None if there was none."""
    entity = AE(caller)
    for sop_class, syntax in {(d.SOPClassUID, d.file_meta.TransferSyntaxUID) for d in datasets}:
        entity.add_requested_context(sop_class, syntax)
    association = entity.associate(HOST, port, ae_title=called, tls_args=tls and (tls, HOST))
    if not association.is_established:
        return None
    association.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    keep_answers(association)
    statuses = []
    for dataset in datasets:
        status = association.send_c_store(dataset).get("Status")
        statuses.append(status)
        if status is None:
            break
        if status == 0 and on_stored:
            on_stored(dataset)
    if abort or None in statuses:
        association.abort()
    else:
        association.release()
    return statuses


class Destination:
    """It is down until it is started."""

    def __init__(self, syntaxes=(ImplicitVRLittleEndian, ExplicitVRLittleEndian), tls=None):
        self.port, self.tls, self.received, self.status = free_port(), tls, [], 0
        self.address = f"PLANNING@{HOST}:{self.port}"
        self.entity, self.server = AE("PLANNING"), None
        for context in StoragePresentationContexts:
            self.entity.add_supported_context(context.abstract_syntax, list(syntaxes))

    def start(self):
        handlers = [(evt.EVT_C_STORE, self._store)]
        self.server = self.entity.start_server(
            (HOST, self.port), block=False, evt_handlers=handlers, ssl_context=self.tls
        )
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.entity.shutdown()

    def sets_on(self, slices):
        frame = slices[0].FrameOfReferenceUID
        return [each for each in self.received if each.FrameOfReferenceUID == frame]

    def _store(self, event):
        if self.status == 0:
            self.received.append(pydicom.dcmread(BytesIO(event.encoded_dataset())))
        return self.status


def records(folder):
    return read_series(folder) if is_node_folder(folder) else []


@contextmanager
def node_in_thread(folder, rules, **options):
    """Yields its port. The rules file is written beside `folder`."""
    from AutoSegDoseLib.node.service import serve
    from AutoSegDoseLib.node.status import node_status

    config, port, stop = folder.with_suffix(".toml"), free_port(), Event()
    config.write_text(rules, "utf-8")
    keywords = {"config": config, "port": port, "stop": stop, **options}
    thread = Thread(target=serve, args=[folder], kwargs=keywords)
    thread.start()
    try:
        wait_for(
            lambda: (
                not thread.is_alive() or (is_node_folder(folder) and node_status(folder).running)
            )
        )
        assert thread.is_alive()
        yield port
    finally:
        stop.set()
        thread.join()


def start_node(folder, *flags):
    """The command, once it listens. Its log is beside `folder`."""
    log = folder.with_suffix(".log")
    with log.open("a") as file:
        start = file.tell()
        command = [sys.executable, "-m", "AutoSegDoseLib", "serve", "-o", folder, *flags]
        process = subprocess.Popen(list(map(str, command)), stderr=file, stdout=file)
    wait_for(lambda: b"listens on" in log.read_bytes()[start:] or process.poll() is not None, 600)
    assert process.poll() is None, log.read_text()
    return process


def contours_of(dataset):
    """All that a set says of its ROIs' names, colours and outlines."""
    return {
        roi.ROIName: (
            list(drawing.ROIDisplayColor),
            [
                (each.ContourImageSequence[0].ReferencedSOPInstanceUID, list(each.ContourData))
                for each in drawing.ContourSequence
            ],
        )
        for roi, drawing in zip(
            dataset.StructureSetROISequence, dataset.ROIContourSequence, strict=True
        )
    }
