"""Train the agents and the network from scratch on three phantoms, and try them on a fourth."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support.generated import dice

from AutoSegDoseLib.contouring.agents import search
from AutoSegDoseLib.contouring.model import load_model
from AutoSegDoseLib.contouring.segment import segment
from AutoSegDoseLib.core.errors import Cancelled
from AutoSegDoseLib.core.grid import Box
from AutoSegDoseLib.core.structure import Structure
from AutoSegDoseLib.core.volume import Volume
from AutoSegDoseLib.training import loop
from AutoSegDoseLib.training.anatomy import labelled_landmarks
from AutoSegDoseLib.training.build import build_model
from AutoSegDoseLib.training.phantom import trunk_phantom
from AutoSegDoseLib.training.recipe import Schedule, read_recipe

CPU = torch.device("cpu")
RECIPE = read_recipe(Path(__file__).with_name("tiny.toml"))
PELVIS = Box.around([(-190, -135, -80), (190, 135, 150)])
UNSEEN = trunk_phantom(np.random.default_rng(99), (3, 3.5, 4), PELVIS)


def read_scan(name):
    case = trunk_phantom(np.random.default_rng(int(name)), 4, PELVIS)
    return case.ct, Volume(case.labels, case.grid)


def with_steps(steps):
    schedule = Schedule(steps, batch=2, learning_rate=1e-9)
    region = replace(RECIPE.regions[0], agent_schedules=[schedule] * 2, network_schedule=schedule)
    return replace(RECIPE, regions=[region])


def built(recipe, folder, progress=lambda share, step: None):
    build_model(recipe, read_scan, folder / "model", folder / "checkpoints", CPU, progress)
    model = load_model(folder / "model", CPU)
    return model.description.regions[0], model.networks[0]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return built(RECIPE, tmp_path_factory.mktemp("trained"))


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    return built(with_steps(1), tmp_path_factory.mktemp("untrained"))


def share_of_searches_that_succeed(region, networks):
    ends = search(UNSEEN.ct, region, networks.agents, CPU)
    truth = labelled_landmarks(UNSEEN, list(RECIPE.organs))
    return np.mean(np.linalg.norm(ends - truth[:, None], axis=2) < 15)


def dice_scores(region, networks):
    roi = UNSEEN.box(list(RECIPE.organs)).grown(15)
    segments, _ = segment(UNSEEN.ct, region, networks.di2in, roi, CPU)
    masks = {
        name: Structure(name, each.mask).full_mask(UNSEEN.grid) for name, each in segments.items()
    }
    return [dice(mask, UNSEEN.mask(name)) for name, mask in masks.items()]


def test_the_agents_learn_to_find_the_landmarks(trained, untrained):
    assert share_of_searches_that_succeed(*untrained) < 0.1
    assert share_of_searches_that_succeed(*trained) > 0.7


def test_the_network_learns_to_draw_the_organs(trained, untrained):
    assert max(dice_scores(*untrained)) < 0.2
    assert min(dice_scores(*trained)) > 0.65


def test_the_roi_sizes_come_from_the_training_labels(untrained):
    prostate = untrained[0].organs[0]
    assert prostate.roi_upper_mm == pytest.approx(np.array([23, 19, 21]) + 15, abs=4)


def test_a_stopped_training_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", -1)
    shares = []

    def stop_halfway(share, step):
        if share == 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        built(with_steps(4), tmp_path, stop_halfway)
    built(with_steps(4), tmp_path, lambda share, step: shares.append(share))
    assert shares[:3] == [0.75, 1, 0.25]
