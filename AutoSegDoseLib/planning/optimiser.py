"""Optimising one arc's leaf positions and monitor units directly, from a conformal arc on.

The descent runs on a quick estimate of the dose. After each stage the engine computes the real
dose, and the estimate is corrected to it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.optim.adam import adam

from ..core.arc import Arc
from ..core.progress import Progress, part_of, silent
from ..core.structure import Structure
from ..core.volume import Volume
from .dose.engine import Engine
from .goals import Goal
from .influence import Influence
from .leaves import LeafLimits, conformal, jaws_around, pairs_within
from .objectives import Term
from .planned import Checkpoint, Conflict, Optimised
from .protocol import Protocol
from .sample import Sample
from .steering import Cost, Steered

STAGES = (0.3, 0.65, 1.0)
"""Where each ends, as a share of the iterations."""
FURTHER_ROUNDS, ROUND_SHARE, ROUND_RATE = 3, 0.25, 0.25
"""While a goal is missed and the weights can still change: how often, how long and how boldly."""
LEAF_STEP_MM, WEIGHT_STEP, LEVEL_STEP = 1.0, 0.04, 0.005
WARM_UP_STEPS, ADJUST_EVERY = 10, 4
WEIGHTS = np.log(1 / 20), np.log(5)
"""No sector gets under a twentieth of the even guess, or over five times it."""
ROUGHNESS = 1e-7
"""The cost of a leaf's squared travel in mm, beside objectives whose weights sum to 1."""
LEAST_SLOPE = 1e-12
PEDESTAL = 0.2
"""Of the prescription. The correction is a factor on doses well above this, and a sum below."""
LEAST_OPPOSITION = 0.2
"""A term is named in a conflict if it takes back this share of the goal's push."""
DECIMALS = 2


def optimise_arc(
    engine: Engine,
    sample: Sample,
    structures: dict[str, Structure],
    *,
    target_mm: np.ndarray,
    beam_on: np.ndarray,
    protocol: Protocol,
    goals: Sequence[Goal],
    checkpoints: Sequence[Checkpoint] = (),
    progress: Progress = silent,
) -> Optimised:
    """The dose is the engine's, of the rounded control points.

    `target_mm` is (control point, x or y, point), as the beam sees the PTVs. `beam_on` is
    (sector): False where no monitor units may be given. `checkpoints` are those of a plan for
    much the same PTVs. They spare the engine's work between the stages, and lend no leaves.
    """
    cost = Cost(sample, structures, protocol=protocol, goals=goals)
    descent = _Descent(
        engine, sample, cost, target_mm=target_mm, beam_on=beam_on, protocol=protocol
    )
    steps = np.arange(protocol.iterations)
    # The steps grow at first, and shrink to almost nothing over the second half.
    rates = np.minimum((steps + 1) / WARM_UP_STEPS, 2.02 - 2 * steps / len(steps)).clip(max=1)
    passed: list[Checkpoint] = []
    for stage, (start, end) in enumerate(zip((0, *STAGES), STAGES, strict=False)):
        of_stage = part_of(progress, 0.95 * start, 0.95 * end)
        first, last = round(start * len(rates)), round(end * len(rates))
        descent.run(rates[first:last], part_of(of_stage, 0, 0.6))
        if stage < len(checkpoints):
            passed.append(checkpoints[stage])
        else:
            passed.append(descent.computed(part_of(of_stage, 0.6, 1)))
        descent.correct_to(passed[-1])
    last_one = passed.pop()
    for _ in range(FURTHER_ROUNDS):
        if not cost.can_do_better(descent.missed(last_one)):
            break
        waiting = part_of(progress, 0.95, 0.95)
        descent.run(np.linspace(ROUND_RATE, 0.01, int(ROUND_SHARE * len(rates))), waiting)
        last_one = descent.computed(waiting)
        descent.correct_to(last_one)
    arc, dose_gy = _scaled(last_one, cost.scale(last_one.dose_gy.voxels[sample.indices]))
    return Optimised(
        arc=arc,
        dose_gy=dose_gy,
        conflicts=descent.conflicts(descent.missed(last_one)),
        checkpoints=passed,
    )


def _scaled(checkpoint: Checkpoint, factor: float) -> Checkpoint:
    """The dose is proportional to the monitor units, whose sum stays a round number."""
    arc, dose_gy = checkpoint
    total = arc.monitor_units[-1]
    scaled_total = round(total * factor, DECIMALS)
    scaled_gy = Volume(dose_gy.voxels * np.float32(scaled_total / total), dose_gy.grid)
    monitor_units = arc.monitor_units / total * scaled_total
    return Checkpoint(replace(arc, monitor_units=monitor_units), scaled_gy)


class _Descent:
    """A sector's monitor units are an even guess times exp(weight), so they stay positive.

    The weights only share the monitor units out. Their sum has a level with smaller steps, because
    every voxel's dose follows it.
    """

    def __init__(
        self,
        engine: Engine,
        sample: Sample,
        cost: Cost,
        *,
        target_mm: np.ndarray,
        beam_on: np.ndarray,
        protocol: Protocol,
    ) -> None:
        self._engine, self._sample, self._cost, self._protocol = engine, sample, cost, protocol
        machine, edges_mm = engine.machine, engine.machine.leaf_edges_mm
        self._limits = LeafLimits.of(machine, target_mm, np.diff(engine.aim.gantry_degrees).min())
        self._jaws_mm = jaws_around(target_mm, machine)
        self._pairs = pairs_within(self._jaws_mm, machine)
        self._influence = Influence(
            engine,
            sample.voxels,
            beam_on=beam_on,
            jaws_mm=self._jaws_mm,
            reach_mm=self._limits.reach_mm,
        )
        middles_mm = ((edges_mm[1:] + edges_mm[:-1]) / 2)[self._pairs]
        first_mm = np.array([conformal(each, middles_mm) for each in target_mm])
        self._leaves_mm = self._tensor(self._limits.enforced(first_mm))
        self._weights, self._guess = self._tensor(np.zeros(len(beam_on))), self._tensor(beam_on)
        self._level = self._tensor(np.zeros(1))
        self._pedestal_gy = PEDESTAL * protocol.prescription_gy
        self._correction = self._tensor(np.ones(len(sample.voxels)))
        self._guess *= cost.first_scale(self._estimate().cpu().numpy())
        self._steppers = [
            _Adam(self._leaves_mm, LEAF_STEP_MM),
            _Adam(self._weights, WEIGHT_STEP),
            _Adam(self._level, LEVEL_STEP),
        ]
        self._roughness = ROUGHNESS * (sum(each.weight for each in protocol.objectives) or 1)
        self._steps = 0

    def run(self, rates: np.ndarray, progress: Progress) -> None:
        """One step for each of `rates`, which are shares of the full step."""
        for index, rate in enumerate(rates.tolist()):
            progress(index / len(rates), "Optimising the arc")
            estimate = self._estimate()
            dose_gy = estimate.detach().cpu().numpy()
            scale = self._cost.scale(dose_gy)
            dose_gy = dose_gy * np.float32(scale)
            self._steps += 1
            if self._steps >= WARM_UP_STEPS and self._steps % ADJUST_EVERY == 0:
                self._cost.adjust(dose_gy)
            slope = torch.from_numpy(self._cost.slope(dose_gy)).to(estimate.device)
            roughness = self._roughness * self._leaves_mm.diff(dim=0).square().mean()
            # Goals' weights change a thousandfold. Adam would remember a spike, and stand still.
            size = slope.abs().sum().clamp(min=LEAST_SLOPE)
            ((estimate @ slope + roughness) / size).backward()
            with torch.no_grad():
                for each in self._steppers:
                    each.step(min(rate, self._cost.boldness))
                enforced_mm = self._limits.enforced(self._leaves_mm.cpu().numpy())
                self._leaves_mm.copy_(torch.from_numpy(enforced_mm))
                self._weights.clamp_(*WEIGHTS)
                self._guess *= scale

    @torch.no_grad()
    def computed(self, progress: Progress) -> Checkpoint:
        """The arc as it stands, rounded, and the engine's dose."""
        machine, aim, fractions = self._engine.machine, self._engine.aim, self._protocol.fractions
        # The pairs behind the jaws stay closed.
        leaves_mm = np.zeros((len(aim.gantry_degrees), 2, machine.leaf_pairs))
        leaves_mm += np.array([[-0.5], [0.5]]) * machine.least_gap_mm
        leaves_mm[..., self._pairs] = self._leaves_mm.cpu().numpy()
        course_units = self._course_units().cpu().numpy().astype(float)
        arc = Arc(
            isocentre_mm=aim.isocentre_mm,
            patient_position=self._engine.patient.position,
            gantry_degrees=aim.gantry_degrees,
            collimator_degrees=aim.collimator_degrees,
            jaws_mm=self._jaws_mm,
            leaves_mm=leaves_mm.round(DECIMALS),
            monitor_units=(np.r_[0, course_units.cumsum()] / fractions).round(DECIMALS),
            fractions=fractions,
        )
        return Checkpoint(arc, self._engine.dose_gy(arc, progress))

    @torch.no_grad()
    def correct_to(self, checkpoint: Checkpoint) -> None:
        """From now on, the estimate for the checkpoint's arc is the checkpoint's dose."""
        arc, dose_gy = checkpoint
        pairs = pairs_within(arc.jaws_mm, self._engine.machine)
        course_units = self._tensor(np.diff(arc.monitor_units) * arc.fractions)
        leaves_mm = self._tensor(arc.leaves_mm[..., pairs])
        quick_gy = self._influence(leaves_mm, course_units, arc.jaws_mm)
        real_gy = self._tensor(dose_gy.voxels[self._sample.indices])
        self._correction = (real_gy + self._pedestal_gy) / (quick_gy + self._pedestal_gy)
        self._cost.true_up(dose_gy)

    def missed(self, checkpoint: Checkpoint) -> list[Steered]:
        """Once normalised. The cost must have been trued up to this checkpoint."""
        dose_gy = checkpoint.dose_gy.voxels[self._sample.indices]
        return self._cost.missed(dose_gy * np.float32(self._cost.scale(dose_gy)))

    def conflicts(self, missed: list[Steered]) -> list[Conflict]:
        """At the optimum the terms' pushes on the leaves cancel, so some undo a missed goal's."""
        if not missed:
            return []
        terms: dict[str, list[Term]] = {}
        for term in self._cost.terms:
            terms.setdefault(term.label, []).append(term)
        pushes = {label: self._push_of(each) for label, each in terms.items()}
        conflicts = []
        for each in missed:
            own = pushes[each.term.label]
            undone = {label: max(-float(push @ own), 0) for label, push in pushes.items()}
            least = max(LEAST_OPPOSITION * sum(undone.values()), 1e-30)
            against = sorted((n for n in undone if undone[n] >= least), key=lambda n: -undone[n])
            goal = each.goal
            conflicts.append(
                Conflict(
                    structure=goal.structure,
                    limit=goal.limit.text,
                    priority=goal.priority,
                    against=against,
                )
            )
        return conflicts

    def _push_of(self, terms: list[Term]) -> torch.Tensor:
        """Their gradient by the leaves."""
        estimate = self._estimate()
        slope = self._tensor(self._cost.slope(estimate.detach().cpu().numpy(), terms))
        return torch.autograd.grad(estimate @ slope, self._leaves_mm)[0].ravel().double()

    def _course_units(self) -> torch.Tensor:
        """(sector). The weights are smoothed, so that the dose rate does not jump about."""
        weights = torch.cat([self._weights[:1], self._weights, self._weights[-1:]])
        shares = self._guess * ((weights[:-2] + weights[1:-1] + weights[2:]) / 3).exp()
        return shares * (self._guess.sum() / shares.sum()) * self._level.exp()

    def _estimate(self) -> torch.Tensor:
        course_units = self._course_units()
        quick_gy = self._influence(self._leaves_mm, course_units, self._jaws_mm)
        return (quick_gy + self._pedestal_gy) * self._correction - self._pedestal_gy

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._engine.device)


class _Adam:
    """torch's own step. Its optimiser class would first take over a second to load a compiler."""

    def __init__(self, values: torch.Tensor, rate: float) -> None:
        self._values, self._rate = values.requires_grad_(), rate
        self._mean_gradient = torch.zeros_like(values)
        self._mean_square = torch.zeros_like(values)
        self._steps = torch.zeros(())

    def step(self, share: float) -> None:
        """Move the values by `share` of the full rate."""
        gradient, self._values.grad = self._values.grad, None
        assert gradient is not None
        adam(
            params=[self._values],
            grads=[gradient],
            exp_avgs=[self._mean_gradient],
            exp_avg_sqs=[self._mean_square],
            max_exp_avg_sqs=[],
            state_steps=[self._steps],
            lr=share * self._rate,
            beta1=0.9,
            beta2=0.97,
            eps=1e-12,
            weight_decay=0,
            amsgrad=False,
            maximize=False,
        )
