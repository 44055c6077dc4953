"""Writing a DICOM RT Structure Set that refers to its CT."""

from datetime import datetime
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.uid import CTImageStorage, RTStructureSetStorage, generate_uid

from ..core.structure import Structure
from ..core.trace import trace
from .ct_series import CtSeries
from .dicom_files import item, new_instance, reading, save

DETACHED_STUDY_MANAGEMENT = "1.2.840.10008.3.1.2.3.1"
COPIED_OR_EMPTY = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "ReferringPhysicianName",
    "AccessionNumber",
    "PositionReferenceIndicator",
)
COPIED_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription")


def write_rtstruct(path: Path, structures: list[Structure], series: CtSeries) -> None:
    """Outline each structure's mask on the series' own slices. Needs at least one structure."""
    first = series.headers[0]
    with reading(Path(str(first.filename))):
        frame = first.get("FrameOfReferenceUID") or generate_uid(prefix=None)
        dataset = _header(first, frame, structures)
    referenced_series = item(
        SeriesInstanceUID=first.SeriesInstanceUID,
        ContourImageSequence=[_reference(image) for image in series.headers],
    )
    referenced_study = item(
        ReferencedSOPClassUID=DETACHED_STUDY_MANAGEMENT,
        ReferencedSOPInstanceUID=dataset.StudyInstanceUID,
        RTReferencedSeriesSequence=[referenced_series],
    )
    dataset.ReferencedFrameOfReferenceSequence = [
        item(FrameOfReferenceUID=frame, RTReferencedStudySequence=[referenced_study])
    ]
    numbered = list(enumerate(structures, start=1))
    dataset.StructureSetROISequence = [
        item(
            ROINumber=number,
            ReferencedFrameOfReferenceUID=frame,
            ROIName=structure.name,
            ROIGenerationAlgorithm="AUTOMATIC",
        )
        for number, structure in numbered
    ]
    dataset.ROIContourSequence = [_drawing(number, each, series) for number, each in numbered]
    dataset.RTROIObservationsSequence = [
        item(
            ObservationNumber=number,
            ReferencedROINumber=number,
            RTROIInterpretedType="ORGAN",
            ROIInterpreter="",
        )
        for number, _ in numbered
    ]
    save(dataset, path)


def _header(image: Dataset, frame: str, structures: list[Structure]) -> Dataset:
    now = datetime.now().astimezone()
    copied = {keyword: image.get(keyword) for keyword in COPIED_OR_EMPTY}
    copied |= {keyword: image.get(keyword) for keyword in COPIED_IF_PRESENT if keyword in image}
    # As text, because a name also remembers its bytes in the CT's character set.
    copied["PatientName"] = str(copied["PatientName"] or "")
    dataset = new_instance(
        RTStructureSetStorage,
        "RTSTRUCT",
        StudyInstanceUID=image.get("StudyInstanceUID") or generate_uid(prefix=None),
        SeriesInstanceUID=generate_uid(prefix=None),
        SeriesNumber=1,
        SeriesDescription="AutoSegDose contours (research use only)",
        OperatorsName="",
        InstanceNumber=1,
        FrameOfReferenceUID=frame,
        StructureSetLabel="AutoSegDose",
        StructureSetDate=now.strftime("%Y%m%d"),
        StructureSetTime=now.strftime("%H%M%S"),
        ApprovalStatus="UNAPPROVED",
        **copied,
    )
    # Some planning systems refuse UTF-8, so it is declared only where it is needed.
    if "".join([*map(str, copied.values()), *(each.name for each in structures)]).isascii():
        dataset.SpecificCharacterSet = "ISO_IR 100"
    return dataset


def _reference(image: Dataset) -> Dataset:
    return item(ReferencedSOPClassUID=CTImageStorage, ReferencedSOPInstanceUID=image.SOPInstanceUID)


def _drawing(number: int, structure: Structure, series: CtSeries) -> Dataset:
    mask = structure.mask(series.grid)
    corner = series.grid.to_index(mask.grid.origin_mm)[1:]
    planes = np.rint(mask.grid.to_index(series.positions_mm)[:, 0]).astype(int)
    contours = [
        _contour(position + (corner + loop) @ series.grid.steps_mm[1:], image)
        for image, position, plane in zip(series.headers, series.positions_mm, planes, strict=True)
        if 0 <= plane < len(mask.voxels)
        for loop in trace(mask.voxels[plane])
    ]
    drawing = item(ReferencedROINumber=number, ROIDisplayColor=list(structure.colour))
    if contours:
        drawing.ContourSequence = contours
    return drawing


def _contour(points_mm: np.ndarray, image: Dataset) -> Dataset:
    contour = item(
        ContourImageSequence=[_reference(image)],
        ContourGeometricType="CLOSED_PLANAR",
        NumberOfContourPoints=len(points_mm),
    )
    text = "\\".join(map(str, points_mm.round(4).ravel().tolist())).encode()
    # Implicit VR stores no type, so ready bytes spare pydicom an object for each number.
    contour.add_new("ContourData", "OB", text + b" " * (len(text) % 2))
    return contour
