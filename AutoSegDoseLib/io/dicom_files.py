"""Opening DICOM files, and the header that every file we write shares."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.uid import ImplicitVRLittleEndian, generate_uid

from .. import __version__
from ..core.errors import InputError
from .files import replacing

DAMAGE = (
    InvalidDicomError,
    BytesLengthException,
    struct.error,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)
"""What pydicom raises. It parses lazily, so any use of a tag may be the one that does."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a damaged or incomplete file's errors into a refusal that names it."""
    try:
        yield
    except DAMAGE as error:
        cause = " ".join(str(error).split())[:160]
        raise InputError(f"{path} cannot be read as DICOM ({cause}). Export it again.") from error


def item(**attributes: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def new_instance(sop_class: str, modality: str, **attributes: Any) -> Dataset:
    return item(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=sop_class,
        SOPInstanceUID=generate_uid(prefix=None),
        Modality=modality,
        Manufacturer="AutoSegDose",
        SoftwareVersions=__version__,
        **attributes,
    )


def save(dataset: Dataset, path: Path) -> None:
    dataset.file_meta = FileMetaDataset()
    # With explicit VR, a contour could not be longer than 65,534 bytes.
    dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    with replacing(path) as temporary:
        dataset.save_as(temporary, enforce_file_format=True)
