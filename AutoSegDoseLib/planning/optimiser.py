"""Optimising one arc's leaf positions and monitor units directly, from a conformal arc on."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.optim.adam import adam

from ..core.arc import Arc, beam_axes
from ..core.errors import InputError
from ..core.progress import Progress, part_of, silent
from ..core.structure import Structure
from ..core.volume import Volume
from .engine import Engine
from .fluence import FluenceMaps
from .influence import Influence
from .machine import Machine
from .objectives import Cost
from .patient import Patient
from .protocol import PTV, Protocol

START_DEGREES, END_DEGREES = 181.0, 539.0
FIRST_MARGIN_MM, MOST_MARGIN_MM, MAP_MARGIN_MM = 4.0, 10.0, 20.0
LEAF_STEP_MM, WEIGHT_STEP = 0.8, 0.02
MOST_WEIGHT = np.log(3)
"""No sector gets over three times, or under a third of, the first guess."""
ROUGHNESS = 1e-7
"""The cost of a leaf's squared travel in mm, beside objectives whose weights sum to 1."""
DECIMALS = 2
ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.99, "eps": 1e-12, "weight_decay": 0}
ADAM |= {"amsgrad": False, "maximize": False}


def optimise_arc(
    patient: Patient,
    structures: dict[str, Structure],
    protocol: Protocol,
    machine: Machine,
    device: torch.device,
    progress: Progress = silent,
) -> tuple[Arc, Volume]:
    """The arc, and the dose that its control points give. `structures` hold the PTV."""
    target = np.vstack([*structures[PTV].slabs.spread_points_mm(20_000)])
    isocentre = target.mean(axis=0).round(1)
    collimator = protocol.collimator_degrees
    count = int(np.ceil((END_DEGREES - START_DEGREES) / protocol.sector_degrees))
    gantry = np.linspace(START_DEGREES, END_DEGREES, count + 1).round(DECIMALS)
    seen = [
        _seen_from(beam_axes(patient.position, g, collimator), target - isocentre, machine)
        for g in gantry
    ]
    jaws = _jaws(np.array(seen), machine)
    reach_mm = float(abs(np.array(seen)).max()) + MOST_MARGIN_MM
    maps = FluenceMaps(machine, jaws, reach_mm, reach_mm + MAP_MARGIN_MM, device)
    engine = Engine(
        patient, machine, isocentre, gantry, collimator, device, part_of(progress, 0, 0.2)
    )
    cost = Cost(patient, structures, protocol.objectives, device)
    influence = Influence(engine, maps, cost.voxels)
    # Rounding must not push a leaf past its limit.
    travel_mm = (
        machine.leaf_speed_mm_s * np.diff(gantry).min() / machine.gantry_speed_degrees_s - 0.02
    )
    limits = travel_mm, machine.least_gap_mm + 0.02, reach_mm
    first = np.array([_conformal(each, machine.leaf_edges_mm)[:, maps.pairs] for each in seen])
    start = torch.tensor(deliverable(first, *limits), dtype=torch.float32, device=device)
    leaves, units = _descend(
        lambda *beam: influence(maps(*beam)),
        cost,
        start,
        limits,
        protocol,
        part_of(progress, 0.25, 0.85),
    )
    all_leaves = np.zeros((len(gantry), 2, machine.leaf_pairs))
    all_leaves += np.array([[-0.5], [0.5]]) * machine.least_gap_mm
    all_leaves[..., maps.pairs] = leaves
    arc = Arc(
        isocentre,
        patient.position,
        gantry,
        collimator,
        jaws,
        all_leaves.round(DECIMALS),
        (np.r_[0, units.astype(float).cumsum()] / protocol.fractions).round(DECIMALS),
        protocol.fractions,
    )
    return arc, engine.dose_gy(arc, part_of(progress, 0.85, 1))


def _descend(
    dose_of: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    cost: Cost,
    leaves: torch.Tensor,
    limits: tuple[float, float, float],
    protocol: Protocol,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray]:
    """From the first `leaves` to the last, and each sector's monitor units."""
    weights = leaves.new_zeros(len(leaves) - 1)
    unit = protocol.prescription_gy / cost.mean_in_target(dose_of(leaves, weights.exp()))
    steppers = _Adam(leaves, LEAF_STEP_MM), _Adam(weights, WEIGHT_STEP)
    roughness = ROUGHNESS * sum(each.weight for each in protocol.objectives)
    for step in range(protocol.iterations):
        progress(step / protocol.iterations, "Optimising the arc")
        dose_gy = dose_of(leaves, unit * weights.exp())
        (cost(dose_gy) + roughness * leaves.diff(dim=0).square().mean()).backward()
        with torch.no_grad():
            for each in steppers:
                each.step(min(1, (step + 1) / 10) * min(1, 2.02 - 2 * step / protocol.iterations))
            leaves.copy_(torch.from_numpy(deliverable(leaves.cpu().numpy(), *limits)))
            weights.clamp_(-MOST_WEIGHT, MOST_WEIGHT)
    return leaves.detach().cpu().numpy(), (unit * weights.exp()).detach().cpu().numpy()


class _Adam:
    """torch's own step. Its optimiser class would first take over a second to load a compiler."""

    def __init__(self, values: torch.Tensor, rate: float) -> None:
        self._values, self._rate = values.requires_grad_(), rate
        self._state: Any = (
            [torch.zeros_like(values)],
            [torch.zeros_like(values)],
            [],
            [torch.zeros(())],
        )

    def step(self, share: float) -> None:
        gradient, self._values.grad = self._values.grad, None
        assert gradient is not None
        adam([self._values], [gradient], *self._state, lr=share * self._rate, **ADAM)


def deliverable(
    leaves_mm: np.ndarray, travel_mm: float, gap_mm: float, reach_mm: float
) -> np.ndarray:
    """Positions near these that keep the gap, the reach, and the travel between control points."""
    leaves = leaves_mm.clip(gap_mm - reach_mm, reach_mm - gap_mm)
    lacking = np.maximum(gap_mm - (leaves[:, 1] - leaves[:, 0]), 0) / 2
    leaves[:, 0] -= lacking
    leaves[:, 1] += lacking
    # Both banks are held to their predecessors alike, so the gap between them survives.
    if abs(np.diff(leaves, axis=0)).max() > travel_mm:
        for before, now in pairwise(leaves):
            now.clip(before - travel_mm, before + travel_mm, out=now)
    return leaves


def _seen_from(axes: np.ndarray, offsets_mm: np.ndarray, machine: Machine) -> np.ndarray:
    x, y, towards = axes @ offsets_mm.T
    return np.array([x, y]) * machine.source_axis_mm / (machine.source_axis_mm - towards)


def _jaws(seen_mm: np.ndarray, machine: Machine) -> tuple[float, float]:
    if abs(seen_mm).max() > min(machine.leaf_edges_mm[-1] - 2 * MOST_MARGIN_MM, 100):
        raise InputError(
            "The PTV reaches over 100 mm from its centre, or past the leaves. Check it."
        )
    return float(np.floor(seen_mm[:, 1].min() - FIRST_MARGIN_MM - 2)), float(
        np.ceil(seen_mm[:, 1].max() + FIRST_MARGIN_MM + 2)
    )


def _conformal(seen_mm: np.ndarray, edges_mm: np.ndarray) -> np.ndarray:
    """(bank, pair) around the target. A pair beyond it closes where the nearest part lies."""
    x, y = seen_mm[:, ::4]
    beyond = np.maximum(abs(y - (edges_mm[1:] + edges_mm[:-1])[:, None] / 2) - 1, 0)
    spread = np.sqrt(np.maximum(FIRST_MARGIN_MM**2 - beyond**2, 0))
    counts = beyond <= np.maximum(beyond.min(axis=1, keepdims=True), FIRST_MARGIN_MM)
    return np.array(
        [
            np.where(counts, x - spread, np.inf).min(axis=1),
            np.where(counts, x + spread, -np.inf).max(axis=1),
        ]
    )
