"""From a CT and a set of contours to a plan."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from ..core.anatomy.organs import EXTERNAL, organ_named
from ..core.errors import Cancelled
from ..core.grid import Box
from ..core.outlines.contours import Planes
from ..core.progress import Progress, silent
from ..core.threads import in_threads
from ..core.volume import Volume
from .avoidance import Obstacles
from .beams_eye import BeamsEye
from .dose.choice import engine_for
from .dose.engine import Aim
from .goals import goals_of
from .optimiser import optimise_arc
from .patient import holds_contrast, patient_of
from .planned import Organs, Planned, Setup, Variant
from .sample import Sample
from .structures import LEAST_IN_BODY, StructureMaker

PAST_TARGET_MM, PAST_ORGANS_MM = 40.0, 6.0
"""How far the dose grid reaches above and below them."""
MOST_AT_ONCE = 4
"""Plans. Each takes some hundred megabytes."""


class Planner:
    """Plans for one scan. All have the reference's isocentre, and a dose grid that holds it."""

    def __init__(
        self, ct: Volume, reference: Organs, *, planes: Planes, position: str, setup: Setup
    ) -> None:
        """`ct` is in HU, `planes` are its slices, and `position` is DICOM's, such as HFS."""
        self._setup, protocol = setup, setup.protocol
        self._goals = goals_of(protocol, setup.names)
        corners_mm = []
        for name, organ in reference.items():
            if name != EXTERNAL:
                is_target = name in (*protocol.sources, *protocol.targets)
                past_mm = PAST_TARGET_MM if is_target else PAST_ORGANS_MM
                corners_mm.append(Box.around(organ.slabs.hull_mm).grown(past_mm).corners_mm)
        patient = patient_of(
            ct,
            Box.around(corners_mm),
            spacing_mm=protocol.grid_mm,
            densities=setup.densities,
            position=position,
            external=reference.get(EXTERNAL),
        )
        self._warnings = []
        for name, organ in reference.items():
            if organ_named(name, setup.names).may_hold_contrast and holds_contrast(organ, ct):
                patient = patient.with_water_in(organ)
                self._warnings.append(f"{name} holds contrast, which is planned as water.")
        self._patient = patient
        self.maker = StructureMaker(patient, ct_grid=ct.grid, planes=planes, setup=setup)
        ptvs = self.maker.ptvs_of(reference)
        eye = self._eye_on(ptvs)
        around_ptvs = Box.around([each.hull_mm for each in ptvs.values()])
        self._obstacles = Obstacles(ct, patient, ptv=around_ptvs, first=eye)
        aim = Aim(
            isocentre_mm=eye.isocentre_mm,
            gantry_degrees=eye.gantry_degrees,
            collimator_degrees=protocol.collimator_degrees,
        )
        self._engine = engine_for(patient, setup.machine, aim, torch.device(setup.device))

    def plan(
        self, organs: Organs, progress: Progress = silent, *, like: Planned | None = None
    ) -> Planned:
        """`like` is a plan for much the same PTVs, whose corrections by the engine serve again.

        Every plan starts from its own conformal arc. One that started from another's leaves would
        stay nearer to it than its contours warrant, and hide their impact.
        """
        protocol = self._setup.protocol
        ptvs = self.maker.ptvs_of(organs)
        eye = self._eye_on(ptvs, self._engine.aim.isocentre_mm)
        avoidance = self._obstacles.avoided_by(eye)
        organs = self.maker.with_derived(organs | ptvs, protocol.structures)
        named = [each.organ for each in protocol.objectives]
        named += [each.structure for each in self._goals]
        aimed_at = {n: organs[n] for n in (*ptvs, *protocol.spared, *named) if n in organs}
        shares = {name: self.maker.share_of(each) for name, each in aimed_at.items()}
        optimised = optimise_arc(
            self._engine,
            Sample(self._patient, shares, ptvs),
            aimed_at,
            target_mm=eye.target_mm(protocol.collimator_degrees),
            beam_on=avoidance.beam_on,
            protocol=protocol,
            goals=self._goals,
            checkpoints=like.checkpoints if like else (),
            progress=progress,
        )
        unspared = [name for name in protocol.spared if name not in (*organs, *protocol.optional)]
        warnings = [f"No {name} is drawn, so nothing spares it." for name in unspared]
        return Planned(
            **vars(optimised),
            organs=organs,
            body=Volume(self._patient.body, self._patient.density.grid),
            warnings=warnings + self._warnings + avoidance.warnings + self._outside_body(organs),
        )

    def plan_each(self, variants: Sequence[Variant], progress: Progress) -> Iterator[Planned]:
        """In order. One plan's steps are too small to share out, so each core makes its own."""
        is_stopped = threading.Event()

        def unless_stopped(share: float, step: str) -> None:
            if is_stopped.is_set():
                raise Cancelled("Planning was stopped.")

        def plan(variant: Variant) -> Planned:
            return self.plan(variant.organs, unless_stopped, like=variant.like)

        at_once = MOST_AT_ONCE if self._engine.device.type == "cpu" else 1
        threads = torch.get_num_threads()
        torch.set_num_threads(max(threads // at_once, 1))
        plans = in_threads(plan, variants, at_once)
        try:
            for index, variant in enumerate(variants):
                progress(index / len(variants), variant.name)
                yield next(plans)
        finally:
            is_stopped.set()
            plans.close()
            torch.set_num_threads(threads)

    def _outside_body(self, organs: Organs) -> list[str]:
        """Warnings of structures that reach where the dose grid holds zero, and not a dose."""
        body, warnings = Volume(self._patient.body, self._patient.density.grid), []
        for name, organ in organs.items():
            points_mm = np.vstack([*organ.slabs.spread_points_mm(2000)])
            outside = np.mean(body.grid.holds(points_mm) & (body.at(points_mm) == 0))
            if outside > 1 - LEAST_IN_BODY:
                warnings.append(
                    f"{name}: {outside:.0%} of it lies outside the body, and gets no dose."
                )
        return warnings

    def _eye_on(self, ptvs: Organs, isocentre_mm: np.ndarray | None = None) -> BeamsEye:
        return BeamsEye(
            list(ptvs.values()),
            self._patient.position,
            protocol=self._setup.protocol,
            source_axis_mm=self._setup.machine.source_axis_mm,
            isocentre_mm=isocentre_mm,
        )
