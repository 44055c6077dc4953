from dataclasses import replace

import pytest
import torch

from AutoSegDoseLib.core.progress import silent
from AutoSegDoseLib.training.loop import Run
from AutoSegDoseLib.training.recipe import read_recipe


@pytest.mark.parametrize("name", ["di2in-paper", "unet-paper"])
def test_the_papers_recipes_take_adam_s_steps_at_a_constant_rate(name, tmp_path):
    network = torch.nn.Linear(1, 1, bias=False, dtype=torch.float64)
    torch.nn.init.ones_(network.weight)
    schedule = replace(read_recipe(name).regions[0].network_schedule, steps=2)
    gradients = [1, 0]
    Run(network, schedule, tmp_path / "state.pt").optimise(
        lambda step: gradients[step] * network.weight.sum(), None, silent
    )
    # The first step is the rate itself. The second is all momentum, so it shows both betas.
    second = (0.9 / 1.9) / (0.999 / 1.999) ** 0.5
    assert 1 - network.weight.item() == pytest.approx(0.001 * (1 + second), rel=1e-5)
