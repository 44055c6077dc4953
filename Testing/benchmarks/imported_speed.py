"""A small model that nnunetv2 trained: its own predictor beside ours, on real CTs."""

import os
import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage
from support.generated import dice
from support.outside import CHECKOUT, DATA, real_case
from support.timing import in_environment, our_command, seconds

from AutoSegDoseLib.contouring.device import CPU
from AutoSegDoseLib.contouring.model import load_model
from AutoSegDoseLib.contouring.pipeline import contour_volume
from AutoSegDoseLib.io.ct import open_ct
from AutoSegDoseLib.io.image import read_image, write_image
from AutoSegDoseLib.io.write_masks import write_segmentation

WORK = Path(os.environ.get("NNUNET_WORK", CHECKOUT / "build" / "nnunet-work"))
ORGANS = ["Prostate", "Bladder", "Rectum", "Lung_L", "Lung_R", "Heart"]


def ours(folder):
    """From the files to a file, as the peer is timed."""
    ct = open_ct(folder / "ct.nii.gz").read_hounsfield()
    found = contour_volume(ct, load_model(folder / "model", CPU)).structures
    write_segmentation(folder / "ours.seg.nrrd", found, ct.grid)
    return found


def compare(name, folder):
    ct = open_ct(real_case(name) / "ct").read_hounsfield()
    write_image(folder / "ct.nii.gz", ct.voxels, ct.grid)
    peer = float(
        in_environment("nnunet", "predict", WORK, folder / "ct.nii.gz", folder / "theirs.nii.gz")
    )
    own, labels = seconds(lambda: ours(folder), 2), read_image(folder / "theirs.nii.gz").voxels
    print(f"{name}: {own:.1f} s; nnunetv2 {peer:.1f} s ({peer / own:.1f} times)")
    for each in ours(folder):
        mask, theirs = each.full_mask(ct.grid), labels == 1 + ORGANS.index(each.name)
        pieces = ndimage.label(theirs, np.ones((3, 3, 3)))[0]
        same = pieces == np.bincount(pieces[mask & theirs]).argmax()
        scores = dice(mask, theirs), dice(mask, same)
        print("  {}: DSC {:.4f}; without stray pieces {:.4f}".format(each.name, *scores))


if __name__ == "__main__":
    if not list(WORK.rglob("checkpoint_final.pth")):
        in_environment("nnunet", "train", DATA / "train", WORK)
    with tempfile.TemporaryDirectory() as scratch:
        our_command("models", "import", WORK / "results", "-o", Path(scratch) / "model")()
        for case in ("pelvis-002", "lung1-002", "breast"):
            compare(case, Path(scratch))
