import numpy as np
import pytest
import SimpleITK as sitk
from AutoSegDoseLib.io.segmentation import write_segmentation
from support.generated import blobs, small_grid

from AutoSegDoseLib.core.structure import Structure
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.image import read_image

GRID = small_grid("HFDL", (5, 0, 9))


def written(tmp_path, **masks):
    structures = [Structure(name, Volume(mask, GRID)) for name, mask in masks.items()]
    write_segmentation(tmp_path / "a.seg.nrrd", structures, GRID)
    return sitk.ReadImage(tmp_path / "a.seg.nrrd")


def test_separate_organs_share_one_label_map_on_the_ct_grid(tmp_path):
    heart, lung = np.zeros((2, *GRID.shape), bool)
    heart[1:3, 4:9, 10:20] = lung[4] = True
    image = written(tmp_path, Heart=heart, Lung_L=lung)
    labels = read_image(tmp_path / "a.seg.nrrd")
    assert np.array_equal(labels.voxels, heart + 2 * lung)
    assert labels.grid.affine == pytest.approx(GRID.affine)
    assert image.GetMetaData("Segment0_Extent") == "10 19 4 8 1 2"
    assert "~SCT^39607008^Lung~SCT^7771000^Left~" in image.GetMetaData("Segment1_Tags")


def test_overlapping_structures_keep_every_voxel(tmp_path):
    image = written(tmp_path, A=blobs(1), B=blobs(2))
    for index, mask in enumerate((blobs(1), blobs(2))):
        layer, label = (
            int(image.GetMetaData(f"Segment{index}_{key}")) for key in ("Layer", "LabelValue")
        )
        assert np.array_equal(sitk.GetArrayFromImage(image)[..., layer] == label, mask)
