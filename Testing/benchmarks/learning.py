"""`train` with no recipe on the first 60 scans of `openkbp`, scored on the last 20."""

import shutil
from collections import defaultdict

import numpy as np
from support.generated import dice
from support.outside import real_case

import AutoSegDoseLib as asd
from AutoSegDoseLib.io.images.image import read_image

TRAINING_SCANS, MINUTES = 60, 60
LABELS = {"Bone_Mandible": 7, "SpinalCord": 2, "Parotid_R": 3, "Parotid_L": 4, "Brainstem": 1}
LABELS |= {"Larynx": 6, "Esophagus": 5}


def report(scratch):
    scans = sorted((real_case("openkbp") / "ct").glob("*.nii.gz"))
    left_out = shutil.ignore_patterns(*(each.name for each in scans[TRAINING_SCANS:]))
    data = shutil.copytree(real_case("openkbp"), scratch / "openkbp", ignore=left_out)
    trained = asd.train(data, scratch / "head-and-neck", minutes=MINUTES, device="cpu")
    print(mean_scores(trained.model, scans[TRAINING_SCANS:]))


def mean_scores(model, scans):
    """An organ counts in the scans where a clinician drew it. One that the model misses has 0."""
    scores = defaultdict(list)
    for path in scans:
        labels = read_image(path.parents[1] / "labels" / path.name)
        organs = asd.contour(path, model=model).organs
        for name, value in LABELS.items():
            reference, drawn = labels.voxels == value, organs[name].structure
            if reference.any():
                scores[name].append(dice(drawn.full_mask(labels.grid), reference) if drawn else 0)
    return {name: round(float(np.mean(each)), 3) for name, each in scores.items()}
