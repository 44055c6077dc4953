"""Runs in nnunetv2's own environment: `train DATA WORK`, or `predict WORK CT OUT`."""

import json
import os
import sys
import time
from pathlib import Path
from unittest.mock import MagicMock

ORGANS = ["prostate", "urinary_bladder", "rectum", "lung_left", "lung_right", "heart"]
LABELS = Path(__file__).parents[3] / "Resources" / "training" / "labels"
DATASET, CONFIGURATION, EPOCHS, STEPS = "Dataset901_Small", "3d_fullres", 8, 150


def write_data_set(data, raw):
    import SimpleITK as sitk

    label_maps = {
        each.name: each for folder in (data / "labels", LABELS) for each in folder.glob("*.nii.gz")
    }
    scans = [data / "ct" / name for name in sorted(label_maps)]
    for part in ("imagesTr", "labelsTr"):
        (raw / part).mkdir(parents=True, exist_ok=True)
    for index, path in enumerate(scans):
        labelled = label_maps[path.name]
        ct, labels = (sitk.DICOMOrient(sitk.ReadImage(each), "LPS") for each in (path, labelled))
        labels.CopyInformation(ct)
        sitk.WriteImage(ct, raw / "imagesTr" / f"case{index}_0000.nii.gz")
        sitk.WriteImage(labels, raw / "labelsTr" / f"case{index}.nii.gz")
    described = {
        "channel_names": {"0": "CT"},
        "labels": {name: value for value, name in enumerate(["background", *ORGANS])},
        "numTraining": len(scans),
        "file_ending": ".nii.gz",
    }
    (raw / "dataset.json").write_text(json.dumps(described))
    return described


def train(data, work):
    import torch
    from nnunetv2.experiment_planning import plan_and_preprocess_api as api
    from nnunetv2.training.nnUNetTrainer.variants.data_augmentation import nnUNetTrainerNoMirroring

    described = write_data_set(data, work / "raw" / DATASET)
    api.extract_fingerprints([901], num_processes=2, verbose=False)
    api.plan_experiments([901], overwrite_target_spacing=(3.0, 3.0, 3.0))
    path = work / "preprocessed" / DATASET / "nnUNetPlans.json"
    plans = json.loads(path.read_text())
    small = plans["configurations"][CONFIGURATION]
    small.update(patch_size=[64] * 3, batch_size=2)
    small["architecture"]["arch_kwargs"].update(
        n_stages=5,
        features_per_stage=[8, 16, 32, 64, 64],
        kernel_sizes=[[3] * 3] * 5,
        strides=[[1] * 3] + [[2] * 3] * 4,
        n_conv_per_stage=[2] * 5,
        n_conv_per_stage_decoder=[2] * 4,
    )
    path.write_text(json.dumps(plans))
    api.preprocess([901], configurations=[CONFIGURATION], num_processes=[2])
    plans["continue_training"] = False
    os.environ.update(nnUNet_n_proc_DA="0")
    kind = nnUNetTrainerNoMirroring.nnUNetTrainerNoMirroring
    trainer = kind(plans, CONFIGURATION, "all", described, torch.device("cpu"))
    trainer.num_epochs, trainer.num_iterations_per_epoch = EPOCHS, STEPS
    trainer.num_val_iterations_per_epoch, trainer.oversample_foreground_percent = 2, 0.8
    trainer.run_training()


def predict(work, ct, output):
    """Timed from the CT file to the mask file."""
    import torch
    from nnunetv2.imageio.simpleitk_reader_writer import SimpleITKIO
    from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor

    predictor = nnUNetPredictor(device=torch.device("cpu"), allow_tqdm=False)
    (results,) = (work / "results" / DATASET).iterdir()
    start = time.perf_counter()
    predictor.initialize_from_trained_model_folder(str(results), ["all"])
    image, properties = SimpleITKIO().read_images([str(ct)])
    SimpleITKIO().write_seg(
        predictor.predict_single_npy_array(image, properties), str(output), properties
    )
    return {"seconds": time.perf_counter() - start}


if __name__ == "__main__":
    action, paths = sys.argv[1], [Path(each).resolve() for each in sys.argv[2:]]
    work = paths[1] if action == "train" else paths[0]
    os.environ.update(
        {f"nnUNet_{name}": str(work / name) for name in ("raw", "preprocessed", "results")}
    )
    os.environ.update(nnUNet_compile="f", nnUNet_n_proc_DA="2")
    # Looking for a trainer imports them all, and this unused one would need timm.
    sys.modules["dynamic_network_architectures.architectures.primus"] = MagicMock()
    print(json.dumps({"train": train, "predict": predict}[action](*paths)))
