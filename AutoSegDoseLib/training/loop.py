"""The optimisation loop that agents and networks share, with its checkpoints."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import torch
from torch import nn

from ..core.errors import InputError
from ..core.progress import Progress
from ..io.files import replacing
from .recipe import Schedule

WARM_UP_SHARE = 0.02
FROZEN_NORM_SHARE = 0.2
"""Small batches give noisy statistics, so the last steps use the ones that inference will."""
CHECKPOINT_SECONDS = 60


def optimise(
    network: nn.Module,
    loss_at: Callable[[int], torch.Tensor],
    schedule: Schedule,
    checkpoint: Path | None,
    progress: Progress,
) -> None:
    """Run Adam through the schedule, going on from `checkpoint` if it exists."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    first = _resume(network, optimiser, schedule, checkpoint) if checkpoint else 0
    saved_at, mean_loss = time.monotonic(), None
    for step in range(first, schedule.steps):
        share = (step + 1) / schedule.steps
        rate = min(share / WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * step / schedule.steps)) / 2
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * rate
        network.train(share <= 1 - FROZEN_NORM_SHARE)
        loss = loss_at(step)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        if checkpoint and (share == 1 or time.monotonic() - saved_at > CHECKPOINT_SECONDS):
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            with replacing(checkpoint) as temporary:
                torch.save({**state, "step": step + 1, "schedule": asdict(schedule)}, temporary)
            saved_at = time.monotonic()
        mean_loss = loss.item() if mean_loss is None else 0.98 * mean_loss + 0.02 * loss.item()
        progress(share, f"loss {mean_loss:.4f}")
    network.eval()


def _resume(
    network: nn.Module, optimiser: torch.optim.Optimizer, schedule: Schedule, path: Path
) -> int:
    if not path.exists():
        return 0
    state = torch.load(path, map_location="cpu", weights_only=True)
    if state["schedule"] != asdict(schedule):
        raise InputError(f"{path} was trained on another schedule. Delete it to start afresh.")
    network.load_state_dict(state["network"])
    optimiser.load_state_dict(state["optimiser"])
    return int(state["step"])
