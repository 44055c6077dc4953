"""Importing made-up nnU-Net results folders."""

import functools
import hashlib
import http.server
import json
import os
import shutil
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from support.command import record, refusal
from support.generated import dice, in_position
from support.manual import MANUAL, MANUAL_0_3_0, commands, examples
from support.training import phantom

from AutoSegDoseLib.api.models import get_model, import_model
from AutoSegDoseLib.contouring import imported_organs
from AutoSegDoseLib.contouring.model import load_model
from AutoSegDoseLib.contouring.networks.tiles import tile_starts
from AutoSegDoseLib.contouring.pipeline import contour_volume
from AutoSegDoseLib.core.grid import Box
from AutoSegDoseLib.io import public_models
from AutoSegDoseLib.io.images.write_image import write_image
from AutoSegDoseLib.io.model_folders import find_model
from AutoSegDoseLib.tensors.device import CPU
from AutoSegDoseLib.training.phantom import trunk_phantom

unet = pytest.importorskip("dynamic_network_architectures.architectures.unet")
LABELS = [
    "background",
    "gallbladder",
    "lung_upper_lobe_left",
    "lung_lower_lobe_left",
    "lung_middle_lobe_right",
    "heart",
    "prostate",
    "urinary_bladder",
]
OLD_PLAN = {
    "UNet_class_name": "PlainConvUNet",
    "UNet_base_num_features": 2,
    "unet_max_num_features": 3,
    "n_conv_per_stage_encoder": [1, 1],
    "n_conv_per_stage_decoder": [1],
    "conv_kernel_sizes": [[3] * 3] * 2,
    "pool_op_kernel_sizes": [[1] * 3, [2] * 3],
    "patch_size": [32, 48, 40],
    "spacing": [4, 4, 4],
    "normalization_schemes": ["CTNormalization"],
}


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOSEGDOSE_MODELS", str(tmp_path / "store"))


@pytest.fixture
def results(tmp_path):
    folder = tmp_path / "Dataset297_TotalSegmentator" / "nnUNetTrainer__nnUNetPlans__3d_fullres"
    (folder / "fold_0").mkdir(parents=True)
    plans = {
        "dataset_name": "Dataset297_TotalSegmentator",
        "image_reader_writer": "NibabelIOWithReorient",
        "transpose_forward": [1, 0, 2],
        "foreground_intensity_properties_per_channel": {
            "0": {"percentile_00_5": -1000, "percentile_99_5": 300, "mean": 0, "std": 400}
        },
        "configurations": {"base": OLD_PLAN, "3d_fullres": {"inherits_from": "base"}},
    }
    (folder / "plans.json").write_text(json.dumps(plans))
    (folder / "dataset.json").write_text(
        json.dumps({"channel_names": {"0": "CT"}, "labels": {n: i for i, n in enumerate(LABELS)}})
    )
    torch.manual_seed(0)
    layers = {
        "norm_op": torch.nn.InstanceNorm3d,
        "norm_op_kwargs": {"affine": True},
        "nonlin": torch.nn.LeakyReLU,
        "nonlin_kwargs": {},
    }
    network = unet.PlainConvUNet(
        1, 2, [2, 3], torch.nn.Conv3d, 3, [1, 2], 1, len(LABELS), 1, True, **layers
    )
    save_checkpoint(
        folder,
        network_weights=network.state_dict(),
        logging={"dice": [np.float32(0.9), np.float64(1)]},
    )
    return folder, network


def save_checkpoint(folder, **content):
    torch.save(
        {"init_args": {"configuration": "3d_fullres"}, **content},
        folder / "fold_0" / "checkpoint_final.pth",
    )


def test_an_import_keeps_the_network_and_maps_its_labels(results):
    folder, original = results
    imported = record(
        "models", "import", folder.parent, "--name", "theirs", "--label", "gallbladder=Rectum"
    )
    assert imported["labels"]["Lung_L"] == ["lung_upper_lobe_left", "lung_lower_lobe_left"]
    assert imported["labels"]["Rectum"] == ["gallbladder"]
    assert record("models", "list")["models"]["theirs"]["network"] == "nnU-Net"
    tile = torch.randn(8, 8, 8)
    ours = load_model(find_model("theirs"), CPU).networks[0].logits(tile)
    assert torch.allclose(ours, original(tile[None, None])[0], atol=0.02)
    assert "exists" in refusal("models", "import", folder, "--name", "theirs")
    record("models", "remove", "theirs")
    assert list(record("models", "list")["models"]) == ["starter", "starter-unet"]
    assert "no model that can be removed" in refusal("models", "remove", "starter")


def as_format_2(folder):
    """As 0.3.0 imported it: with the organs that have landmarks, and no predictor."""
    entry = json.loads((folder / "model.json").read_text())
    dropped = [organ["name"] for organ in entry.pop("unplaced")]
    (design,) = entry["networks"]
    labels = dict(zip(design["organs"], design["labels"], strict=True))
    design["organs"] = [organ for organ in labels if organ not in dropped]
    design["labels"] = [labels[organ] for organ in design["organs"]]
    del design["predictor"], entry["external"]
    (folder / "model.json").write_text(json.dumps(entry | {"format_version": 2}))


@pytest.mark.parametrize(("position", "version"), [("HFS", 3), ("FFP", 3), ("FFP", 2)])
def test_it_runs_in_the_roi_on_the_axes_that_it_was_trained_on(results, position, version):
    record("models", "import", results[0], "--name", "theirs")
    if version == 2:
        as_format_2(find_model("theirs"))
    model, seen = load_model(find_model("theirs"), CPU), []

    def draws_the_heart(module, given, output):
        """The phantom's heart is its largest piece of 42 HU."""
        seen.append(given[0].shape[2:])
        logits = torch.zeros_like(output) - 9
        logits[:, 0], logits[:, 5] = 0, 4 - 400 * (given[0][:, 0] - 42 / 400).abs()
        return logits

    model.networks[0].folds[0].register_forward_hook(draws_the_heart)
    case = trunk_phantom(
        np.random.default_rng(1), (3, 3.5, 4), Box.around([(-190, -135, 280), (190, 135, 590)])
    )
    case.hu[case.mask("Heart")], case.hu[~case.mask("Heart") & (abs(case.hu - 42) < 12)] = 42, 60
    ct = in_position(case.ct, position)
    found = contour_volume(ct, model, ["Heart"])
    heart = found.organs["Heart"].structure
    assert list(found.rois) == ["thorax"]
    assert set(seen) == {(32, 48, 40)}
    assert dice(heart.full_mask(case.grid), case.mask("Heart")) > 0.8


def test_an_organ_that_outgrows_its_roi_costs_one_more_pass(results):
    record("models", "import", results[0], "--name", "theirs")
    model = load_model(find_model("theirs"), CPU)

    def all_is_heart(module, given, output):
        return torch.zeros_like(output).index_fill(1, torch.tensor([LABELS.index("heart")]), 9)

    model.networks[0].folds[0].register_forward_hook(all_is_heart)
    chest = Box.around([(-190, -135, 280), (190, 135, 590)])
    ct = trunk_phantom(np.random.default_rng(1), 4, chest).ct
    with (
        mock.patch.object(imported_organs, "label_map", wraps=imported_organs.label_map) as passes,
        mock.patch.object(imported_organs, "LARGEST_ROI_SHARE", 1),
    ):
        roi = contour_volume(ct, model, ["Heart"]).rois["thorax"]
    assert passes.call_count == 2
    assert roi.final.size_mm.prod() > roi.first.size_mm.prod()


def test_tiles_are_nnu_net_s_and_those_far_from_the_roi_are_skipped():
    assert tile_starts(110, 64) == [0, 23, 46]
    assert tile_starts(320, 64, slice(146, 176)) == [96, 128, 160]


def test_a_checkpoint_that_holds_code_is_refused_and_not_run(results, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    save_checkpoint(results[0], network_weights=Trap())
    assert "more than weights" in refusal("models", "import", results[0])
    assert not (tmp_path / "ran").exists()


def test_a_plan_cannot_name_what_to_import(results):
    path = results[0] / "plans.json"
    plans = json.loads(path.read_text())
    plans["configurations"]["base"]["architecture"] = {
        "network_class_name": "os.system",
        "arch_kwargs": {},
    }
    path.write_text(json.dumps(plans))
    assert "not a U-Net" in refusal("models", "import", results[0])


def test_a_label_that_is_half_given_or_not_in_the_model_is_named(results):
    assert "lacks its organ" in refusal("models", "import", results[0], "--label", "Heart")
    unknown, lobes = import_model(results[0], labels={"pump": "Heart"}).warnings
    assert "'pump'" in unknown and "Lung_R is made of Lung_RML alone" in lobes


def test_an_old_torch_opens_no_checkpoint(results, monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.5.1")
    assert "Before version 2.6" in refusal("models", "import", results[0])


def test_a_public_model_comes_from_a_server_or_an_archive_and_is_checked(
    results, tmp_path, monkeypatch
):
    name, served = "totalsegmentator-3mm", tmp_path / "served"
    archive = shutil.make_archive(
        served / public_models.public_model(name).archives[0],
        "zip",
        tmp_path,
        results[0].parent.name,
    )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        listing = public_models.LISTING.read_text().replace(
            public_models.public_model(name).address, address
        )
        (tmp_path / "public.toml").write_text(listing)
        monkeypatch.setattr(public_models, "LISTING", tmp_path / "public.toml")
        assert "--archive" in refusal("models", "get", "totalsegmentator")
        (sha256,) = get_model(name).sha256
        server.shutdown()
    record("models", "remove", name)
    assert "not the one given" in refusal(
        "models", "get", name, "--archive", archive, "--sha256", "0"
    )
    assert (
        "Heart" in record("models", "get", name, "--archive", archive, "--sha256", sha256)["labels"]
    )
    record("models", "remove", name)
    os.truncate(archive, 500)
    assert "no whole zip" in refusal("models", "get", name, "--archive", archive)


@pytest.mark.parametrize("release", [MANUAL, MANUAL_0_3_0], ids=["today", "0.3.0"])
def test_the_examples_of_the_manual(results, tmp_path, release):
    name = public_models.public_model("totalsegmentator-3mm").archives[0]
    archive = shutil.make_archive(tmp_path / name, "zip", tmp_path, results[0].parent.name)
    ct = phantom(1, 6).ct
    write_image(tmp_path / "ct.nrrd", ct.voxels, ct.grid)
    values = {
        "RESULTS": results[0],
        "NAME": "theirs",
        "NAME=ORGAN": "gallbladder=Rectum",
        "F": "0",
        "ZIP": archive,
        "HASH": hashlib.sha256(Path(archive).read_bytes()).hexdigest(),
        "CT": tmp_path / "ct.nrrd",
        "OUT": tmp_path / "out",
    }
    for arguments in commands("".join(examples(release / "models.md", "sh"))):
        last = record(*(values.get(word, word) for word in arguments))
    assert find_model("totalsegmentator-3mm").is_dir()
    if release is MANUAL:
        drawn_by = [last["organs"][organ]["model"] for organ in ("Rectum", "Heart")]
        assert drawn_by == ["starter", "totalsegmentator-3mm"]
