"""Finding the one CT series that a folder or a file stands for, from the headers alone."""

from collections import defaultdict
from pathlib import Path

import pydicom
from pydicom import FileDataset
from pydicom.misc import is_dicom
from pydicom.uid import CTImageStorage

from ..core.errors import InputError
from .dicom_files import reading


def find_ct_series(path: Path) -> list[FileDataset]:
    """The slices of the only CT series under a folder, or of the series that a file belongs to."""
    if path.is_dir():
        return _only_series(path, _headers(sorted(path.rglob("*"))))
    chosen = _only_series(path, _headers([path]))[0].SeriesInstanceUID
    beside = _headers(sorted(path.parent.iterdir()))
    return _only_series(path, [h for h in beside if h.get("SeriesInstanceUID") == chosen])


def _headers(paths: list[Path]) -> list[FileDataset]:
    headers = []
    for path in filter(Path.is_file, paths):
        with reading(path):
            if is_dicom(path):
                headers.append(pydicom.dcmread(path, defer_size="4 KB"))
    return headers


def _only_series(path: Path, headers: list[FileDataset]) -> list[FileDataset]:
    # Slices are keyed by their UID, so that a second copy of a file does no harm.
    series: dict[str, dict[str, FileDataset]] = defaultdict(dict)
    for header in headers:
        with reading(Path(str(header.filename))):
            if _is_ct_slice(header):
                series[header.SeriesInstanceUID][header.SOPInstanceUID] = header
    found = [list(slices.values()) for slices in series.values()]
    if not found:
        raise InputError(_why_no_ct(path, headers))
    stacks = [slices for slices in found if len(slices) > 1] or found
    if len(stacks) > 1:
        listing = "".join(f"\n  {_describe(slices)}" for slices in stacks)
        raise InputError(f"{path} holds {len(stacks)} CT series. Give one of these files:{listing}")
    return stacks[0]


def _describe(slices: list[FileDataset]) -> str:
    return (
        f"{len(slices)} slices, '{slices[0].get('SeriesDescription', '')}': {slices[0].filename!s}"
    )


def _is_ct_slice(header: FileDataset) -> bool:
    claims_ct = _kind(header) == CTImageStorage
    # pydicom reads a cut file in silence.
    if not len(header) or (claims_ct and "PixelData" not in header):
        raise EOFError("it is cut short")
    scout = "LOCALIZER" in (header.get("ImageType") or ())
    return claims_ct and header.get("Modality", "CT") == "CT" and not scout


def _kind(header: FileDataset) -> object:
    return header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")


def _why_no_ct(path: Path, headers: list[FileDataset]) -> str:
    remedy = "Give a folder of DICOM CT slices, or a NIfTI or NRRD file."
    if not headers:
        return (
            f"{path} {'holds no DICOM image' if path.is_dir() else 'is not a CT image'}. {remedy}"
        )
    kinds = {f"{h.get('Modality', '?')}: {getattr(_kind(h), 'name', 'unknown')}" for h in headers}
    return f"{path} holds no CT slices, only {'; '.join(sorted(kinds))}. {remedy}"
