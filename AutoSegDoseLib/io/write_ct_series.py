"""Writing a generated image as a DICOM CT series."""

from pathlib import Path

import numpy as np
from pydicom.uid import CTImageStorage, generate_uid
from pydicom.valuerep import DSfloat

from ..core.volume import Volume
from .dicom_files import new_instance, save

REQUIRED_BUT_EMPTY = """PatientBirthDate StudyDate StudyTime ReferringPhysicianName StudyID
AccessionNumber SeriesNumber Laterality PositionReferenceIndicator KVP AcquisitionNumber"""


def write_ct_series(ct: Volume, folder: Path, patient_name: str, sex: str) -> None:
    """Write a generated image as a study of its own."""
    study, series, frame = (generate_uid(prefix=None) for _ in range(3))
    spacing = ct.grid.spacing_mm
    directions = ct.grid.steps_mm / spacing[:, None]
    for index, hu in enumerate(ct.voxels):
        image = new_instance(
            CTImageStorage,
            "CT",
            PatientName=patient_name,
            PatientID=patient_name,
            PatientSex=sex,
            StudyInstanceUID=study,
            SeriesInstanceUID=series,
            FrameOfReferenceUID=frame,
            InstanceNumber=index + 1,
            ImageType=["DERIVED", "SECONDARY", "AXIAL"],
            PatientPosition="HFS",
            ImagePositionPatient=_decimals(ct.grid.to_patient([index, 0, 0])),
            ImageOrientationPatient=_decimals(directions[[2, 1]]),
            PixelSpacing=_decimals(spacing[1:]),
            SliceThickness=_decimals(spacing[0]),
            RescaleSlope=1,
            RescaleIntercept=0,
            **dict.fromkeys(REQUIRED_BUT_EMPTY.split()),
        )
        image.set_pixel_data(np.rint(hu).astype(np.int16), "MONOCHROME2", 16)
        save(image, folder / slice_file_name(index))


def slice_file_name(index: int) -> str:
    return f"ct-{index + 1:04}.dcm"


def _decimals(values: np.ndarray) -> list[DSfloat]:
    return [DSfloat(float(value), auto_format=True) for value in np.ravel(values)]
