"""Accuracy beside the peers that need environments of their own."""

import numpy as np
from scipy import ndimage
from support.generated import dice
from support.outside import nelms_rows, real_case

import AutoSegDoseLib as asd
from AutoSegDoseLib.io.images.image import read_image

from . import inputs
from .clock import ask_peer

FIGURES = ["Dmean", "D99%", "D95%", "D5%", "D1%", "D0.03cc"]
ORGANS = ["Prostate", "Bladder", "Rectum", "Lung_L", "Lung_R", "Heart"]  # as the peer numbers them


def report(scratch):
    nelms()
    for name in ("pelvis-002", "lung1-002", "breast"):
        nnunet(name, scratch)


def nelms():
    rows = list(nelms_rows("2"))
    ours = (asd.dvh(dose, drawn, metrics=FIGURES).structures.values() for drawn, dose, _ in rows)
    results = {
        "ours": [
            next(s.metrics | {"volume_cc": s.volume_cc} for s in each if s.volume_cc)
            for each in ours
        ]
    }
    for name, task in (("dicompyler-core", "dvhs"), ("supersampled", "supersampled_dvhs")):
        answers = (ask_peer("rt", task, *row[:2])["result"] for row in rows)
        results[name] = [next(iter(each.values())) for each in answers]
    for name, found in results.items():
        errors = [
            abs(value / row[2][key] - 1)
            for row, figures in zip(rows, found, strict=True)
            for key, value in figures.items()
        ]
        over = np.greater(errors, 0.03).sum()
        print(f"Nelms test 2, {name}: {over} of {len(errors)} over 3%, mean {np.mean(errors):.2%}")


def nnunet(name, scratch):
    ct, predicted = scratch / f"{name}.nii.gz", scratch / f"{name}-nnunet.nii.gz"
    model = inputs.imported_model(scratch)
    if not predicted.exists():
        inputs.as_image(asd.load_ct(real_case(name)).read_hounsfield(), ct)
        ask_peer("nnunet", "predict", inputs.NNUNET_WORK, ct, predicted)
    labels = read_image(predicted)
    for each in asd.contour(ct, model=model, device="cpu"):
        mask, theirs = each.full_mask(labels.grid), labels.voxels == 1 + ORGANS.index(each.name)
        pieces = ndimage.label(theirs, np.ones((3, 3, 3)))[0]
        same = np.isin(pieces, np.unique(pieces[mask & theirs]))
        scores = f"{dice(mask, theirs):.4f}; without the pieces we drop {dice(mask, same):.4f}"
        print(f"nnunetv2, {name}, {each.name}: DSC {scores}")
