"""Rebuild a starter model. A stopped run goes on from its checkpoints."""

import argparse
import json
import time
from pathlib import Path

from AutoSegDoseLib.contouring.model import load_model, save_model
from AutoSegDoseLib.io.images.image import read_image
from AutoSegDoseLib.io.model_folders import BUILT_IN, find_model
from AutoSegDoseLib.tensors.device import choose_device
from AutoSegDoseLib.training.build import RegionTrainer, TrainingSetup, build_model
from AutoSegDoseLib.training.data.scans import Cache, Scan
from AutoSegDoseLib.training.recipe import Recipe, read_recipe
from AutoSegDoseLib.training.result import Credits

HERE = Path(__file__).parent
TOTALSEG_LABELS = {
    "Lung_L": ["lung_upper_lobe_left", "lung_lower_lobe_left"],
    "Lung_R": ["lung_upper_lobe_right", "lung_middle_lobe_right", "lung_lower_lobe_right"],
    "Esophagus": ["esophagus"],
    "Trachea": ["trachea"],
    "Femur_Head_L": ["femur_left"],
    "Femur_Head_R": ["femur_right"],
    "Liver": ["liver"],
    "Kidney_L": ["kidney_left"],
    "Kidney_R": ["kidney_right"],
    "Spleen": ["spleen"],
    "Stomach": ["stomach"],
}


def six_organ_scan(data: Path, name: str, recipe: Recipe) -> Scan:
    """With our own labels if we made some, else with those that come with the data."""
    own = HERE / "labels" / f"{name}.nii.gz"
    labels = own if own.exists() else data / "labels" / own.name
    values = {organ: [value] for value, organ in enumerate(recipe.organs, start=1)}
    ct = [data / "ct" / own.name]
    return Scan(name, name, ct=ct, structures=labels, values=values, absent=frozenset(values))


def whole_set_scan(data: Path, name: str, recipe: Recipe) -> Scan:
    """With the labels of `structures`, which say on which slices each is complete."""
    index = json.loads((HERE / "structures" / "structures.json").read_text("utf-8"))
    if name not in index["scans"]:
        return totalseg_scan(data, name, recipe)
    entry, labels = index["scans"][name], HERE / "structures" / f"{name}.nii.gz"
    grid = read_image(labels).grid
    between_mm = {}
    for organ, (first, last) in entry["labelled"].items():
        # A range that reaches the scan's end goes on beyond it.
        ends = [first - 0.5 if first else -1e4, last + 0.5 if last + 1 < grid.shape[0] else 1e4]
        heights_mm = grid.to_patient([[end, 0, 0] for end in ends])[:, 2]
        between_mm[organ] = (float(heights_mm.min()), float(heights_mm.max()))
    return Scan(
        name,
        entry["patient"],
        ct=[data / "ct" / labels.name],
        structures=labels,
        values={organ: [index["structures"][organ]["value"]] for organ in entry["labelled"]},
        absent=frozenset([*entry["labelled"], *entry["absent"]]),
        drawn_between_mm=between_mm,
    )


def totalseg_scan(data: Path, name: str, recipe: Recipe) -> Scan:
    """Two necks and a lumbar spine. Their own labels have no canal and no bowel bag."""
    folder = data / "labels" / "totalseg"
    named = json.loads((folder / "labels.json").read_text("utf-8"))
    values = {
        organ: [int(value) for value, label in named.items() if label in labels]
        for organ, labels in TOTALSEG_LABELS.items()
    }
    return Scan(
        name,
        name,
        ct=[data / "ct" / f"{name}.nii.gz"],
        structures=folder / f"{name}.nii.gz",
        values=values,
        absent=frozenset(recipe.labels) - {"SpinalCanal", "Bag_Bowel"},
    )


class Log:
    def __init__(self) -> None:
        self._printed_at = 0.0

    def __call__(self, share: float, step: str) -> None:
        if share == 1 or time.monotonic() - self._printed_at > 30:
            self._printed_at = time.monotonic()
            print(f"{time.strftime('%X')} {share:4.0%} {step}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ct/ and labels/")
    parser.add_argument("--recipe", type=Path, default=HERE / "starter.toml")
    parser.add_argument("--output", type=Path, help="default: the built-in model of that name")
    parser.add_argument("--checkpoints", type=Path, default=Path("build/checkpoints"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--only", help="train one part and stop: REGION-agents or REGION-network")
    parser.add_argument("--start", help="a model with the first weights, whose agents are kept")
    given = parser.parse_args()
    recipe = read_recipe(given.recipe)
    public_scan = whole_set_scan if recipe.external else six_organ_scan
    scans = [public_scan(given.data, name, recipe) for name in recipe.scans]
    for scan in scans:
        Cache(given.checkpoints / "cache", recipe).prepare(scan)
    device = choose_device(given.device)
    start = load_model(find_model(given.start), device) if given.start else None
    setup = TrainingSetup(
        training=scans,
        validation=[],
        work=given.checkpoints,
        device=device,
        start=start,
        keep_agents=bool(start),
    )
    if not given.only:
        model = build_model(recipe, setup, Credits(scans=recipe.scans), Log())
        save_model(given.output or BUILT_IN[recipe.name], model)
        return
    name, _, part = given.only.rpartition("-")
    region = next(region for region in recipe.regions if region.name == name)
    trainer = RegionTrainer(recipe, region, setup)
    if part == "agents":
        trainer.agents(Log())
    for design in region.designs if part == "network" else []:
        trainer.network(design, Log())


if __name__ == "__main__":
    main()
