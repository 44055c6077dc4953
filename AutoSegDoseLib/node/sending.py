"""The Storage SCU, and `send`."""

import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydicom import FileDataset
from pydicom.uid import UID, ImplicitVRLittleEndian
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from ..analysis.result import Result
from ..api.inputs import AnyPath, as_path
from ..api.keywords import takes
from ..core.errors import AutoSegDoseError, Code, InputError
from ..core.progress import Progress, silent
from ..io.dicom.dicom_files import Kind, by_kind, files_in, open_known, reading
from ..io.files import require
from .config import Address, Config, read_config
from .options import SendOptions, ServeOptions
from .tls import client_context

CONNECT_SECONDS = 10
ALREADY_THERE = 0x0111
MOST_CONTEXTS = 128
FIRST = (Kind.CT, Kind.STRUCTURES, Kind.SEGMENTATION, Kind.PLAN, Kind.DOSE)
"""Each comes after what it refers to."""


class Unreachable(AutoSegDoseError):
    """The destination is down, or will not talk to us."""


@dataclass(frozen=True, kw_only=True, eq=False)
class SendResult(Result):
    """What a destination took and refused."""

    to: str
    sent: list[str]
    failed: dict[str, str]
    """By file, the cause."""

    @property
    def has_failure(self) -> bool:
        return bool(self.failed)


@takes(SendOptions)
def send(path: AnyPath, to: str, *, progress: Progress = silent, **options: Any) -> SendResult:
    """Send a DICOM file, or all in a folder, to AE@HOST:PORT."""
    config = read_config(ServeOptions.taken_from(SendOptions(**options)))
    try:
        address = Address.typed(to)
    except ValueError as error:
        raise InputError(f"{error}. Correct `to`.", code=Code.BAD_OPTION) from error
    path = require(as_path(path))
    given = files_in(path) if path.is_dir() else [path]
    kinds = by_kind(each for each in given if each.name.upper() != "DICOMDIR")
    files = [each for kind in dict.fromkeys([*FIRST, *kinds]) for each in kinds[kind]]
    if not files:
        raise InputError(f"{path} holds no DICOM file. Make one with convert.")
    failed = store_files(files, address, config=config, progress=progress)
    others = len(given) - len(files)
    return SendResult(
        to=str(address),
        sent=[str(each) for each in files if each not in failed],
        failed={str(each): cause for each, cause in failed.items()},
        general_warnings=[f"{others} file(s) are no DICOM objects, and stay."] if others else [],
    )


def store_files(
    files: list[Path], to: Address, *, config: Config, progress: Progress = silent
) -> dict[Path, str]:
    """In one association. Returns those that the destination does not have, and why."""
    association = _associate(files, to, config)
    failed = {}
    try:
        for index, path in enumerate(files):
            progress(index / len(files), "Sending")
            if cause := _store(association, path):
                failed[path] = cause
    except BaseException:
        association.abort()
        raise
    association.release()
    return failed


def _associate(files: list[Path], to: Address, config: Config) -> Association:
    entity = AE(config.ae_title)
    entity.connection_timeout = CONNECT_SECONDS
    idle_seconds = config.limits.idle_seconds
    entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = idle_seconds
    contexts = dict.fromkeys(each for path in files for each in _contexts(path))
    if len(contexts) > MOST_CONTEXTS:
        raise InputError("These files are of too many kinds for one association. Send fewer.")
    for sop_class, syntax in contexts:
        entity.add_requested_context(sop_class, syntax)

    def tune(event: Event) -> None:
        transport = event.assoc.dul.socket
        assert transport and transport.socket
        transport.socket.settimeout(idle_seconds)  # pynetdicom would wait without end
        transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    try:
        association = entity.associate(
            to.host,
            to.port,
            ae_title=to.ae_title,
            tls_args=(client_context(config.tls), to.host) if config.tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, tune)],
        )
    except OSError as error:
        raise Unreachable(f"The host of {to} is unknown. Check its name.") from error
    if association.is_rejected:
        raise Unreachable(
            f"{to} rejects the connection. Check that its AE title is {to.ae_title}, and that it "
            f"accepts {config.ae_title} as a caller."
        )
    if not (association.is_established or association.rejected_contexts):
        raise Unreachable(f"{to} does not answer. Check the address, TLS, and that it is running.")
    keep_answers(association)
    return association


def keep_answers(association: Association) -> None:
    """Leave every incoming message to the call that waits for it.

    pynetdicom also polls for requests, in a thread that on a busy machine can take a file's answer
    and drop it. A sender gets no requests.
    """
    take = association.dimse.get_msg
    association.dimse.get_msg = (  # type: ignore[method-assign]
        lambda block=False: take(block) if block else (None, None)
    )


def _contexts(path: Path) -> list[tuple[UID, UID]]:
    """As the file is stored and, unless it is compressed, in the syntax that all must take."""
    dataset = open_known(path)
    with reading(path):
        sop_class, syntax = _class_of(dataset), dataset.file_meta.TransferSyntaxUID
        others = [] if syntax.is_compressed else [ImplicitVRLittleEndian]
    return [(sop_class, each) for each in (syntax, *others)]


def _class_of(dataset: FileDataset) -> UID:
    if not (dataset.get("SOPClassUID") and dataset.get("SOPInstanceUID")):
        raise ValueError("its class or instance UID is blank")
    return dataset.SOPClassUID


def _store(association: Association, path: Path) -> str | None:
    if not association.accepted_contexts:
        return "The destination does not take its class or its compression."
    if not association.is_established:
        return "The association was cut off."
    dataset = open_known(path)
    with reading(path):
        try:
            status = association.send_c_store(dataset).get("Status")
        except ValueError:
            return "The destination does not take its class or its compression."
    if status is None:
        return "The destination did not answer."
    if status == ALREADY_THERE or code_to_category(status) in (STATUS_SUCCESS, STATUS_WARNING):
        return None
    return f"The destination refused it with status {status:04X}."
