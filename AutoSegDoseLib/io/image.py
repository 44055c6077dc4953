"""NIfTI and NRRD images."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ..core.errors import InputError, OutputError
from ..core.grid import Grid, refuse_oversized
from ..core.volume import Volume
from .files import replacing

NIFTI_ENDINGS, NRRD_ENDINGS = (".nii", ".nii.gz"), (".nrrd", ".nhdr")
DAMAGE = (EOFError, KeyError, OSError, OverflowError, RuntimeError, ValueError, zlib.error)
MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def is_image_file(path: Path) -> bool:
    return path.name.lower().endswith(NIFTI_ENDINGS + NRRD_ENDINGS)


def read_image(path: Path) -> Volume:
    """Read one 3D image, with its axes as they are stored."""
    return _read_nifti(path) if path.name.lower().endswith(NIFTI_ENDINGS) else _read_nrrd(path)


def _read_nifti(path: Path) -> Volume:
    # Not SimpleITK, which fills the rest of a cut file with zeros and refuses skewed axes.
    import nibabel
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError

    try:
        image: Any = nibabel.load(path, mmap=False)
        shape = image.shape[:3][::-1]
        one_volume = len(shape) == 3 and set(image.shape[3:]) <= {1}
        oriented = bool(image.header["sform_code"] or image.header["qform_code"])
        _check_header(path, shape, one_volume and image.get_data_dtype().kind in "iuf", oriented)
        voxels = np.asanyarray(image.dataobj).T.reshape(shape)
        scale = MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1.0)
        to_lps = np.diag([-scale, -scale, scale, 1])
        return Volume(voxels, Grid(shape, (to_lps @ image.affine)[:, [2, 1, 0, 3]]))
    except (ImageFileError, HeaderDataError, *DAMAGE) as error:
        raise _unreadable(path, error) from error


def _read_nrrd(path: Path) -> Volume:
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        one_volume = reader.GetDimension() == 3 and reader.GetNumberOfComponents() == 1
        _check_header(path, reader.GetSize()[::-1], one_volume, reader.HasMetaDataKey("NRRD_space"))
        image = reader.Execute()
        steps = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()).T[::-1]
        voxels = sitk.GetArrayFromImage(image)
        return Volume(voxels, Grid.from_steps(voxels.shape, image.GetOrigin(), steps))
    except DAMAGE as error:
        raise _unreadable(path, error) from error


def _check_header(path: Path, shape: tuple[int, ...], one_volume: bool, oriented: bool) -> None:
    if not one_volume:
        raise InputError(f"{path} is not one 3D image. Save a single volume.")
    refuse_oversized(shape, path)
    if not oriented:
        raise InputError(
            f"{path} does not say how it lies in the patient, so left and right are unknown. "
            "Convert it again from the DICOM files."
        )


def _unreadable(path: Path, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[-120:]
    return InputError(f"{path} cannot be read ({cause}). Save it again.")


def write_image(
    path: Path, voxels: np.ndarray, grid: Grid, fields: dict[str, str] | None = None
) -> None:
    """A fourth axis holds layers. `fields` go into a NRRD's header."""
    image = sitk.GetImageFromArray(voxels, isVector=voxels.ndim == 4)
    image.SetOrigin(grid.origin_mm.tolist())
    image.SetSpacing(grid.spacing_mm[::-1].tolist())
    image.SetDirection((grid.steps_mm / grid.spacing_mm[:, None])[::-1].T.ravel().tolist())
    for key, value in (fields or {}).items():
        image.SetMetaData(key, value)
    with replacing(path) as temporary:
        try:
            sitk.WriteImage(image, str(temporary), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise OutputError(f"{path} cannot be written. Choose another folder.") from error
