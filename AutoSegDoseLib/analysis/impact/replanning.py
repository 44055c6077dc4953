"""A plan on each set of contours, and controls, all judged on the reference's."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.anatomy.expressions import real_name
from ...core.anatomy.organs import EXTERNAL, organ_named
from ...core.errors import InputError
from ...core.options import NamePair
from ...core.progress import Progress, part_of, silent
from ...core.status import Status
from ...core.structure import Structure, StructureSet
from ...io.ct import Ct
from ...metrics.criteria import Tolerances
from ...planning.controls import perturbed
from ...planning.planned import Organs, Planned, Setup, Variant
from ...planning.protocol import PTV
from ..dose.changes import PairedGoal, changes, paired_curves, paired_goals
from ..dose.dvh import evaluate_dose
from ..dose.gamma import evaluate_gamma
from ..dose.result import DvhResult
from ..dose.two_doses import side_by_side
from ..geometry.compare import compare_sets
from ..geometry.pairing import warn_of_self_comparison
from ..geometry.result import CompareResult
from ..options.compare import CompareOptions
from ..options.dose import DosesOptions
from ..planning.organs import Matched, targets_in
from ..planning.plan import planner_for
from ..planning.result import Delivery, PlanningSettings, dose_of
from ..result import once_each, warnings_by_side
from ..site import Site
from .borrowing import planned_on
from .findings import all_metrics, gaps, gaps_in_dose, largest_changes, with_near_maximum
from .noise import FALSE_ALARM_RATE, NoiseTest
from .result import (
    Conflicts,
    Conformity,
    Deliveries,
    GammaSummary,
    Gap,
    ImpactChange,
    Noise,
    NotJudged,
    OrganImpact,
    RealNames,
    ReplannedImpact,
    ReplannedSettings,
)

Figures = dict[str, dict[str, ImpactChange]]
"""By structure and metric."""


@dataclass(frozen=True, kw_only=True)
class _Controls:
    first: Planned
    gamma: GammaSummary
    """Of the first."""
    figures: list[DvhResult]


class Replanning:
    """One scan and reference. Its own plan and the controls serve every test set."""

    def __init__(self, ct: Ct, reference: Matched, *, setup: Setup, site: Site) -> None:
        """`ct` has its voxels in memory."""
        self._ct, self._reference, self._setup, self._site = ct, reference, setup, site
        self._protocol, self._settings = setup.protocol, PlanningSettings.of(setup)
        try:
            self._planner = planner_for(ct, reference, setup)
        except InputError as error:
            raise InputError(f"Reference: {error}", code=error.code) from error
        self._targets = targets_in(reference.organs, setup.protocol)
        self._reference_plan: Planned | None = None
        self._controls: dict[tuple[str, ...], _Controls] = {}

    def impact_of(
        self,
        test: Matched,
        tolerances: Tolerances,
        progress: Progress = silent,
        *,
        by_organ: bool = True,
    ) -> ReplannedImpact:
        # The test comes first, so that a refusal of it comes early.
        test_plan = self._plan("test", test.organs, part_of(progress, 0, 0.15))
        reference_plan = self._reference_plan = self._reference_plan or self._plan(
            "reference", self._reference.organs, part_of(progress, 0.15, 0.3)
        )
        own = [n for n in planned_on(self._reference, self._protocol) if n not in test.borrowed]
        controls = self._controls_on(own, reference_plan, part_of(progress, 0.3, 0.7))
        progress(0.7, "Comparing the doses")
        doses = side_by_side(
            replace(dose_of(reference_plan, self._settings), warnings=[]),
            replace(dose_of(test_plan, self._settings), warnings=[]),
            self._judged_on,
            site=self._site,
            options=self._options,
        )
        dvh = self._beside_noise(doses.reference, doses.test, controls)
        largest = largest_changes(dvh, self._protocol.prescription_gy)
        of_organs = {}
        if largest and by_organ:
            alone = self._organs_alone(own, test, test_plan, part_of(progress, 0.72, 1))
            for name, on_plan in alone.items():
                figures = self._beside_noise(doses.reference, on_plan, controls)
                changed = largest_changes(figures, self._protocol.prescription_gy)
                of_organs[name] = OrganImpact(largest_changes=changed, dvh=figures)
        geometry = self._geometry(reference_plan.organs, test_plan.organs, test, tolerances)
        doses_gy, curves = paired_curves(doses.reference, doses.test)
        index = self._protocol.conformity_metric
        return ReplannedImpact(
            largest_changes=largest,
            not_judged=self._unplanned(test, test_plan)
            + gaps_in_dose(dvh, doses.goals, doses.reference),
            geometry={
                name: replace(scores, test=test.real_names.get(name, scores.test))
                for name, scores in geometry.organs.items()
            },
            dvh=dvh,
            goals=doses.goals,
            matches=RealNames(reference=self._reference.real_names, test=test.real_names),
            gamma=GammaSummary.of(doses.gamma),
            conformity=Conformity(
                reference=doses.reference.by_roi[PTV].metrics[index],
                test=doses.test.by_roi[PTV].metrics[index],
                control=controls.figures[0].by_roi[PTV].metrics[index],
            ),
            noise=self._noise(doses.reference, doses.goals, controls),
            by_organ=of_organs,
            conflicts=Conflicts(reference=reference_plan.conflicts, test=test_plan.conflicts),
            targets=self._targets,
            delivery=Deliveries(
                reference=Delivery.of(reference_plan, self._setup),
                test=Delivery.of(test_plan, self._setup),
                control=Delivery.of(controls.first, self._setup),
            ),
            general_warnings=once_each(
                warnings_by_side(self._reference.warnings, test.warnings),
                warnings_by_side(reference_plan.warnings, test_plan.warnings),
                doses.warnings,
                self._idle_targets(test),
                warn_of_self_comparison(
                    (self._reference.organs[name], test.organs.get(name)) for name in own
                ),
            ),
            settings=ReplannedSettings(
                planning=self._settings,
                limits_note=doses.reference.settings.limits_note,
                limit_set=doses.reference.settings.limit_set,
                tolerances=Tolerances.taken_from(tolerances),
            ),
            doses=doses,
            plans={"reference": reference_plan, "test": test_plan, "control": controls.first},
            doses_gy=doses_gy,
            curves=curves,
            test_structures=[s for n, s in test_plan.organs.items() if n not in test.borrowed],
        )

    def _plan(self, side: str, organs: Organs, progress: Progress) -> Planned:
        try:
            return self._planner.plan(organs, part_of(progress, 0, 1, prefix=f"The {side} plan: "))
        except InputError as error:
            raise InputError(f"{side.capitalize()}: {error}", code=error.code) from error

    def _controls_on(self, own: list[str], reference: Planned, progress: Progress) -> _Controls:
        """They change the contours that the test has of its own. A borrowed one cannot differ."""
        if tuple(own) not in self._controls:
            organs, count = self._reference.organs, self._protocol.controls
            changing = {name: organs[name] for name in own}
            variants = [
                Variant(
                    name=f"Planning control {number + 1} of {count}",
                    organs=organs | perturbed(changing, number, count, self._ct.grid),
                    like=reference,
                )
                for number in range(count)
            ]
            plans = self._planner.plan_each(variants, progress)
            first = next(plans)
            gamma = evaluate_gamma(reference.dose_gy, first.dose_gy, self._options)
            self._controls[tuple(own)] = _Controls(
                first=first,
                gamma=GammaSummary.of(gamma),
                figures=[self._figures_of(first), *map(self._figures_of, plans)],
            )
        return self._controls[tuple(own)]

    def _organs_alone(
        self, own: list[str], test: Matched, test_plan: Planned, progress: Progress
    ) -> dict[str, DvhResult]:
        """For each contour that differs, the figures of a plan in which only that one does."""
        assert self._reference_plan
        organs, in_test = self._reference.organs, targets_in(test.organs, self._protocol)
        # The test may draw a PTV that the reference makes from its target.
        partners = {self._targets[ptv]: name for ptv, name in in_test.items()}
        variants = {}
        for name in own:
            partner = test.organs.get(partners.get(name, name))
            if not partner or not _is_same(partner, organs[name]):
                swapped = {n: each for n, each in organs.items() if n != name}
                variants[name] = Variant(
                    name=f"Planning with the test's {name} alone",
                    organs=swapped | ({partner.name: partner} if partner else {}),
                    like=test_plan if name == self._targets[PTV] else self._reference_plan,
                )
        if len(variants) == 1:
            return dict.fromkeys(variants, self._figures_of(test_plan))
        plans = self._planner.plan_each(list(variants.values()), progress)
        return dict(zip(variants, map(self._figures_of, plans), strict=True))

    @cached_property
    def _judged_on(self) -> StructureSet:
        """The reference plan's structures, and all that the protocol derives from them."""
        assert self._reference_plan
        organs = self._reference.organs | self._reference_plan.organs
        judged = self._planner.maker.with_derived(organs, self._protocol.derived)
        return StructureSet(list(judged.values()))

    @cached_property
    def _figures(self) -> dict[str, list[str]]:
        """The metrics of each structure, in the protocol's order."""
        judged, names = self._judged_on, self._site.names
        listed = {}
        for wanted, metrics in self._protocol.figures.items():
            if name := real_name(wanted, judged.names, names):
                listed[name] = metrics
        for name in judged.names:
            listed.setdefault(name, list(organ_named(name, names).figures))
        return {name: with_near_maximum(metrics, judged[name]) for name, metrics in listed.items()}

    @cached_property
    def _options(self) -> DosesOptions:
        metrics = all_metrics(self._figures | {"": [self._protocol.conformity_metric]})
        return DosesOptions(metrics=metrics, prescription_gy=self._protocol.prescription_gy)

    def _figures_of(self, planned: Planned) -> DvhResult:
        dose = dose_of(planned, self._settings)
        return evaluate_dose(dose, self._judged_on, site=self._site, options=self._options)

    @cached_property
    def _noise_test(self) -> NoiseTest:
        count = sum(map(len, self._figures.values()))
        return NoiseTest(figures=count, tolerance_percent=self._protocol.tolerance_percent)

    def _whole(self, structure: str, unit: str, on_reference: DvhResult) -> float:
        """What 100% of a figure is, in its unit."""
        volume_cc = on_reference.by_roi[structure].volume_cc if unit == "cc" else None
        return volume_cc or {"%": 100, "Gy": self._protocol.prescription_gy}.get(unit, 1)

    def _beside_noise(self, reference: DvhResult, test: DvhResult, controls: _Controls) -> Figures:
        of_controls = [changes(reference, each, self._figures) for each in controls.figures]
        found: Figures = {}
        for name, of_structure in changes(reference, test, self._figures).items():
            found[name] = {}
            for metric, change in of_structure.items():
                differences = [each[name][metric].difference for each in of_controls]
                whole = self._whole(name, change.unit, reference)
                found[name][metric] = self._noise_test.judged(change, differences, whole)
        return found

    def _noise(self, reference: DvhResult, goals: list[PairedGoal], controls: _Controls) -> Noise:
        of_controls = [changes(reference, each, self._figures) for each in controls.figures]
        every = [c for dvh in of_controls for of in dvh.values() for c in of.values()]
        return Noise(
            largest_percent=max(abs(each.difference_percent or 0) for each in every),
            controls=len(of_controls),
            false_alarm_rate=FALSE_ALARM_RATE,
            figure_false_alarm_rate=self._noise_test.rate_of_figure,
            tolerance_percent=self._protocol.tolerance_percent,
            gamma=controls.gamma,
            dvh=of_controls[0],
            borderline_goals=self._borderline(reference, goals, controls),
        )

    def _borderline(
        self, reference: DvhResult, goals: list[PairedGoal], controls: _Controls
    ) -> list[PairedGoal]:
        """The goals whose verdict changes by a difference within the noise."""

        def difference(goal: PairedGoal) -> float:
            return (goal.test.value or 0) - (goal.reference.value or 0)

        borderline = []
        in_controls = [paired_goals(reference, each) for each in controls.figures]
        for goal, *of_controls in zip(goals, *in_controls, strict=True):
            if goal.has_changed and goal.structure in reference.by_roi:
                whole = self._whole(goal.structure, goal.unit, reference)
                limit = self._noise_test.limit([difference(each) for each in of_controls], whole)
                if abs(difference(goal)) <= limit:
                    borderline.append(goal)
        return borderline

    def _geometry(
        self, reference: Organs, test: Organs, matched: Matched, tolerances: Tolerances
    ) -> CompareResult:
        """Of the structures that the plans were made on, as far as the test has its own."""
        in_test = [name for name in self._protocol.sources if name in matched.organs]
        shaping = dict.fromkeys([*self._targets.values(), *in_test, *self._protocol.spared])
        compared = [name for name in shaping if name in reference and name not in matched.borrowed]
        # A test that draws the PTV itself need not draw its target.
        drawn = [t.target for ptv, t in self._protocol.targets.items() if ptv in matched.organs]
        compared = [name for name in compared if name in test or name not in drawn]
        pairs = [NamePair(name, name) for name in compared]
        geometry = compare_sets(
            StructureSet([reference[name] for name in compared]),
            StructureSet([test[name] for name in compared if name in test]),
            ct_grid=self._ct.grid,
            names=self._site.names,
            options=CompareOptions.taken_from(tolerances, pairs=pairs),
        )
        # The plan's own warning says what the test lacks.
        organs = {
            name: replace(scores, warnings=[]) if scores.status is Status.ABSENT else scores
            for name, scores in geometry.organs.items()
        }
        return replace(geometry, organs=organs)

    def _idle_targets(self, test: Matched) -> list[str]:
        return [
            f"Both plans are for the reference's {ptv}, so the test's {each.target} shapes neither."
            for ptv, each in self._protocol.targets.items()
            if ptv in test.borrowed and each.target in test.organs
        ]

    def _unplanned(self, test: Matched, test_plan: Planned) -> list[NotJudged]:
        """What the protocol names and a set lacks, and what a set holds and the protocol lacks."""
        protocol, reference = self._protocol, self._reference
        wanted = dict.fromkeys([*protocol.structures, *protocol.derived])
        lacking = [name for name in wanted if name not in self._judged_on.names]
        unspared = [name for name in protocol.spared if name not in test_plan.organs]
        ambiguous = [name for name in reference.ambiguous | test.ambiguous if name != EXTERNAL]
        return [
            *gaps((n for n in unspared if n not in lacking), Gap.NOT_IN_TEST),
            *gaps(test.borrowed, Gap.BORROWED),
            *gaps((name for name in lacking if name not in ambiguous), Gap.NOT_IN_REFERENCE),
            *gaps(ambiguous, Gap.AMBIGUOUS),
            *gaps(dict.fromkeys(reference.unused + test.unused), Gap.NOT_IN_PROTOCOL),
            *gaps(reference.automatic, Gap.AUTOMATIC),
        ]


def _is_same(first: Structure, second: Structure) -> bool:
    """As when two files hold one contour."""
    corners_mm = first.slabs.corners_mm(), second.slabs.corners_mm()
    return corners_mm[0].shape == corners_mm[1].shape and np.allclose(*corners_mm, 0, 1e-3)
