"""Runs in nnunetv2's own environment: `DATA WORK STEPS DEVICE`.

It plans and trains as nnU-Net does by itself, on the first 60 scans of DATA, and prints the mean
DSC of each label in the last 20. Only its mirroring is off, because that would mix up the sides.
STEPS are as many as it takes in the time allowed. The device `bfloat16` is the CPU with the mixed
precision that nnU-Net uses on a GPU, which gets through those steps sooner.
"""

import json
import os
import shutil
import sys
import time
from collections import defaultdict
from pathlib import Path
from unittest.mock import MagicMock

import nibabel
import numpy as np

DATASET, CONFIGURATION, TRAINING_SCANS, EPOCHS = "Dataset902_Learning", "3d_fullres", 60, 10


def write_data_set(data, scans, raw):
    for part in ("imagesTr", "labelsTr"):
        (raw / part).mkdir(parents=True, exist_ok=True)
    for index, path in enumerate(scans):
        shutil.copy(path, raw / "imagesTr" / f"case{index}_0000.nii.gz")
        shutil.copy(data / "labels" / path.name, raw / "labelsTr" / f"case{index}.nii.gz")
    names = json.loads((data / "labels" / "labels.json").read_text())
    described = {
        "channel_names": {"0": "CT"},
        "labels": {"background": 0} | {name: int(value) for value, name in names.items()},
        "numTraining": len(scans),
        "file_ending": ".nii.gz",
        "overwrite_image_reader_writer": "NibabelIO",
    }
    (raw / "dataset.json").write_text(json.dumps(described))
    return described


def in_bfloat16(trainer):
    import torch

    trainer.initialize()
    network = trainer.network.to(memory_format=torch.channels_last_3d)
    forward = torch.autocast("cpu", torch.bfloat16)(network.forward)
    network.forward = lambda image: [each.float() for each in forward(image)]


def train(described, work, steps, device, mixed):
    from nnunetv2.experiment_planning import plan_and_preprocess_api as api
    from nnunetv2.training.nnUNetTrainer.variants.data_augmentation import nnUNetTrainerNoMirroring

    api.extract_fingerprints([902], num_processes=2, verbose=False)
    api.plan_experiments([902])
    api.preprocess([902], configurations=[CONFIGURATION], num_processes=[2])
    plans = json.loads((work / "preprocessed" / DATASET / "nnUNetPlans.json").read_text())
    kind = nnUNetTrainerNoMirroring.nnUNetTrainerNoMirroring
    trainer = kind(plans | {"continue_training": False}, CONFIGURATION, "all", described, device)
    trainer.num_epochs = min(EPOCHS, steps)
    trainer.num_iterations_per_epoch = steps // trainer.num_epochs
    trainer.num_val_iterations_per_epoch = 1
    if mixed:
        in_bfloat16(trainer)
    start = time.perf_counter()
    trainer.run_training()
    return time.perf_counter() - start


def mean_scores(described, work, scans, device):
    from nnunetv2.imageio.nibabel_reader_writer import NibabelIO
    from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor

    predictor = nnUNetPredictor(device=device, allow_tqdm=False)
    (results,) = (work / "results" / DATASET).iterdir()
    predictor.initialize_from_trained_model_folder(str(results), ["all"])
    scores = defaultdict(list)
    for path in scans:
        drawn = predictor.predict_single_npy_array(*NibabelIO().read_images([str(path)])).T
        labels = np.asarray(nibabel.load(path.parents[1] / "labels" / path.name).dataobj)
        for name, value in described["labels"].items():
            test, reference = drawn == value, labels == value
            if value and reference.any():
                scores[name].append(2 * (test & reference).sum() / (test.sum() + reference.sum()))
    return {name: round(float(np.mean(each)), 3) for name, each in scores.items()}


def main(data, work, steps, device_name):
    import torch

    mixed, scans = device_name == "bfloat16", sorted((data / "ct").glob("*.nii.gz"))
    device = torch.device("cpu" if mixed else device_name)
    described = write_data_set(data, scans[:TRAINING_SCANS], work / "raw" / DATASET)
    seconds = train(described, work, steps, device, mixed)
    scores = mean_scores(described, work, scans[TRAINING_SCANS:], device)
    print(json.dumps({"seconds": seconds, "dsc": scores}))


# Looking for a trainer imports them all, and this unused one would need timm.
sys.modules["dynamic_network_architectures.architectures.primus"] = MagicMock()
if __name__ == "__main__":
    data, work = (Path(each).resolve() for each in sys.argv[1:3])
    os.environ.update(
        {f"nnUNet_{name}": str(work / name) for name in ("raw", "preprocessed", "results")},
        nnUNet_compile="f",
    )
    main(data, work, int(sys.argv[3]), sys.argv[4])
