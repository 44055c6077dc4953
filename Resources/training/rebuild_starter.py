"""Rebuild the starter model. A stopped run goes on from its checkpoints."""

import argparse
import time
from functools import partial
from pathlib import Path

from AutoSegDoseLib.contouring.device import choose_device
from AutoSegDoseLib.contouring.model import STARTER_MODEL
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.io.image import read_image
from AutoSegDoseLib.training.build import RegionTrainer, build_model
from AutoSegDoseLib.training.recipe import read_recipe

HERE = Path(__file__).parent


def read_scan(data: Path, name: str) -> tuple[Volume, Volume]:
    """Our own labels if we made some, else those that come with the data."""
    ours = HERE / "labels" / f"{name}.nii.gz"
    labels = ours if ours.exists() else data / "labels" / ours.name
    return read_image(data / "ct" / ours.name), read_image(labels)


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
    parser.add_argument("--output", type=Path, default=STARTER_MODEL)
    parser.add_argument("--checkpoints", type=Path, default=Path("build/checkpoints"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--only", help="train one part and stop: REGION-agents or REGION-network")
    given = parser.parse_args()
    recipe, device = read_recipe(given.recipe), choose_device(given.device)
    read = partial(read_scan, given.data)
    if not given.only:
        build_model(recipe, read, given.output, given.checkpoints, device, Log())
        return
    name, _, part = given.only.rpartition("-")
    region = next(region for region in recipe.regions if region.name == name)
    trainer = RegionTrainer(recipe, region, read, given.checkpoints, device)
    {"agents": trainer.agents, "network": trainer.network}[part](Log())


if __name__ == "__main__":
    main()
