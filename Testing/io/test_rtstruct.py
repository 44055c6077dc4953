import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.generated import POSITIONS, blobs, dicom_ct, edit_slices, small_ct, small_grid
from support.outside import dciodvfy_errors, plastimatch_masks, real_case

from AutoSegDoseLib.core.errors import InputError
from AutoSegDoseLib.core.structure import Structure
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.ct_series import read_ct_series
from AutoSegDoseLib.io.read_rtstruct import read_rtstruct
from AutoSegDoseLib.io.write_rtstruct import write_rtstruct


def export(ct_folder, **masks):
    _, series = read_ct_series(ct_folder)
    path = ct_folder.parent / "rtstruct.dcm"
    structures = [Structure(name, Volume(mask, series.grid)) for name, mask in masks.items()]
    write_rtstruct(path, structures, series)
    return path, series


@given(
    seed=st.integers(0, 1000),
    position=st.sampled_from(list(POSITIONS)),
    turn=st.tuples(*[st.integers(-40, 40)] * 3),
)
def test_mask_to_rtstruct_to_mask_is_exact(tmp_path_factory, seed, position, turn):
    folder = dicom_ct(tmp_path_factory.mktemp("case") / "ct", small_ct(small_grid(position, turn)))
    path, series = export(folder, Heart=blobs(seed))
    assert np.array_equal(read_rtstruct(path, series)["Heart"].full_mask(series.grid), blobs(seed))


def test_plastimatch_reads_the_same_masks(tmp_path):
    masks = {"Smooth": blobs(1), "Rough": blobs(2, smoothing=0.3), "Holes": ~blobs(3) | blobs(4)}
    path, _ = export(dicom_ct(tmp_path / "ct"), **masks)
    theirs = plastimatch_masks(path, tmp_path / "ct", tmp_path / "masks")
    assert {name: np.count_nonzero(theirs[name] != masks[name]) for name in masks} == dict.fromkeys(
        masks, 0
    )


def test_an_anonymised_ct_gives_valid_dicom(tmp_path):
    def anonymise(image):
        del image.PatientName, image.PatientID, image.PatientSex, image.StudyDate, image.StudyID

    edit_slices(dicom_ct(tmp_path / "ct"), anonymise)
    path, _ = export(tmp_path / "ct", Heart=blobs(1))
    assert dciodvfy_errors(path) == []


def test_the_set_belongs_to_the_patient_study_and_slices_of_its_ct(tmp_path):
    latin = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Müller^Zoë"}
    edit_slices(dicom_ct(tmp_path / "ct"), lambda image: image.update(latin))
    (tmp_path / "ct" / "ct-0003.dcm").unlink()
    path, series = export(tmp_path / "ct", Heart=blobs(1))
    written, image = pydicom.dcmread(path), series.headers[0]
    assert written.PatientName == "Müller^Zoë"
    assert (written.StudyInstanceUID, written.ApprovalStatus) == (
        image.StudyInstanceUID,
        "UNAPPROVED",
    )
    assert (
        written.StructureSetROISequence[0].ReferencedFrameOfReferenceUID
        == image.FrameOfReferenceUID
    )
    heights = {each.SOPInstanceUID: each.ImagePositionPatient[2] for each in series.headers}
    for contour in written.ROIContourSequence[0].ContourSequence:
        height = heights[contour.ContourImageSequence[0].ReferencedSOPInstanceUID]
        assert np.array(contour.ContourData[2::3]) == pytest.approx(height)


def test_a_contour_longer_than_an_explicit_length_can_hold_survives(tmp_path):
    grid = small_grid(shape=(2, 150, 170))
    mask = np.random.default_rng(0).random(grid.shape) < 0.9
    path, series = export(dicom_ct(tmp_path / "ct", small_ct(grid)), Lung=mask)
    structure = read_rtstruct(path)["Lung"]
    assert max(map(len, structure.source.points_mm)) > 65_534 / 12
    assert np.array_equal(structure.full_mask(series.grid), mask)


def test_rois_join_by_number_and_empty_ones_are_listed(tmp_path):
    path, series = export(dicom_ct(tmp_path / "ct"), A=blobs(1), Empty=blobs(1) & False, B=blobs(2))
    dataset = pydicom.dcmread(path)
    dataset.ROIContourSequence = [dataset.ROIContourSequence[index] for index in (2, 0)]
    dataset.save_as(path)
    read = read_rtstruct(path)
    assert read.left_out == {"Empty": "no contours"}
    assert np.array_equal(read["B"].full_mask(series.grid), blobs(2))


def test_another_frame_of_reference_is_refused(tmp_path):
    path, _ = export(dicom_ct(tmp_path / "ct"), Heart=blobs(1))
    with pytest.raises(InputError, match="frame of reference"):
        read_rtstruct(path, read_ct_series(dicom_ct(tmp_path / "other"))[1])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_cut_file_is_refused(tmp_path):
    path, _ = export(dicom_ct(tmp_path / "ct"), A=blobs(1), B=blobs(2))
    whole = path.read_bytes()
    for length in range(0, len(whole) - 200, 397):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"rtstruct\.dcm"):
            read_rtstruct(path)


def test_a_real_lung_with_repeated_contours_has_its_known_volume():
    case = real_case("lung1-002")
    _, series = read_ct_series(case / "ct")
    mask = read_rtstruct(case / "rtstruct.dcm", series)["Lung L"].mask(series.grid)
    assert mask.voxels.sum() * series.grid.voxel_cc == pytest.approx(1964, rel=0.005)
