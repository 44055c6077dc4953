import json
import shutil

import pytest
import torch

from AutoSegDoseLib.contouring.model import STARTER_MODEL, load_model, save_model
from AutoSegDoseLib.core.errors import ModelError

CPU = torch.device("cpu")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STARTER_MODEL, tmp_path / "model")


def edit_description(folder, change):
    entry = json.loads((folder / "model.json").read_text())
    change(entry)
    (folder / "model.json").write_text(json.dumps(entry), encoding="utf-8-sig")


def test_the_starter_model_is_small_and_credits_its_data():
    description = load_model(STARTER_MODEL, CPU).description
    assert description.organ_names == ["Prostate", "Bladder", "Rectum", "Lung_L", "Lung_R", "Heart"]
    assert all(
        "CC BY" in text or "Apache" in text for text in description.training["scans"].values()
    )
    assert sum(path.stat().st_size for path in STARTER_MODEL.iterdir()) < 30e6


def test_saving_a_loaded_model_changes_nothing(tmp_path):
    model = load_model(STARTER_MODEL, CPU)
    save_model(tmp_path, model.description, model.networks)
    assert load_model(tmp_path, CPU).sha256 == model.sha256


def test_a_later_format_asks_for_an_update(folder):
    edit_description(folder, lambda entry: entry.update(format_version=2))
    with pytest.raises(ModelError, match="Update AutoSegDose"):
        load_model(folder, CPU)


@pytest.mark.parametrize(
    "change",
    [
        {"channels": [10**5] * 5},
        {"spacing_mm": 0.01},
        {"spacing_mm": "3"},
        {"windows_hu": [[0, 0]] * 2},
    ],
)
def test_a_description_that_cannot_work_is_refused(folder, change):
    edit_description(folder, lambda entry: entry["regions"][0]["network"].update(change))
    with pytest.raises(ModelError, match="damaged"):
        load_model(folder, CPU)


def test_a_pickle_is_not_opened(folder):
    torch.save({}, folder / "weights.safetensors")
    with pytest.raises(ModelError, match="damaged"):
        load_model(folder, CPU)
