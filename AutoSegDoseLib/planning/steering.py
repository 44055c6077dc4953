"""The cost of a dose, whose weights follow the goals as a planner's hand would."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..core.anatomy.organs import EXTERNAL
from ..core.structure import Structure
from ..core.volume import Volume
from ..metrics.dose_metrics import DoseFigures
from ..metrics.dvh import Dvh, dvh
from .goals import DoseFigure, Goal
from .objectives import EudTerm, Term, eud_and_shares, sparing_term, target_terms, term_of
from .protocol import PTV, Protocol
from .sample import BODY_PER_PTV, Part, Sample

AIM_INSIDE, PUSH_INSIDE = 0.01, 0.035
"""Shares of a goal's limit. Its weight grows up to the first, and it pushes up to the second."""
HARD_WEIGHT, LEAST_BOLDNESS = 2.0, 0.4
"""A goal that needs this weight halves the leaves' steps."""
LEAST_WEIGHT = 0.002
MOST_WEIGHTS = (30.0, 3.0, 0.5, 0.1)
"""By priority. A goal that is missed at its highest weight conflicts with something."""
STRUGGLE, MOST_YIELD = 0.2, 50.0
"""While a goal is missed at this share of its highest weight, the highest weights of all lower
priorities sink, by up to this factor."""
MOST_MISS = 0.03
"""Of the prescription. A larger miss pushes no harder, so the weights alone decide a conflict."""
GROWTH, DECAY = 0.6, 0.12
"""The most by which the logarithm of a weight changes at a time."""
SHARES_AT_STAKE = (0.02, 0.3)
WINDOW = 0.01
"""Voxels whose dose is about this near to a figure's share in it."""


class Reading:
    """A figure of a structure, read from the sample, and trued up by the structure's whole DVH."""

    def __init__(self, structure: str, figure: DoseFigure, sample: Sample) -> None:
        self.structure, self.figure, self.part = structure, figure, sample.parts[structure]
        self.offset_gy = 0.0

    def in_sample(self, dose_gy: np.ndarray) -> float:
        part = self.part
        if self.figure.share is None:
            return eud_and_shares(dose_gy, part, self.figure.exponent)[0]
        doses_gy = dose_gy[part.places]
        order = np.argsort(doses_gy)
        colder = part.volumes[order].cumsum() - part.volumes[order] / 2
        return float(np.interp(1 - self.figure.share, colder, doses_gy[order]))

    def value_gy(self, dose_gy: np.ndarray) -> float:
        return self.in_sample(dose_gy) + self.offset_gy

    def true_up(self, dose_gy: np.ndarray, curve: Dvh) -> None:
        if curve.covered_cc:
            self.offset_gy = self.figure.in_curve(curve) - self.in_sample(dose_gy)


class Steered(ABC):
    """One goal, and the term that pushes for it."""

    def __init__(self, goal: Goal, term: Term) -> None:
        self.goal, self.term = goal, term
        self._most_weight = self._ceiling = MOST_WEIGHTS[goal.priority - 1]

    @abstractmethod
    def excess(self, dose_gy: np.ndarray) -> float:
        """By what share of its limit the goal is missed. Negative if it is met."""

    @abstractmethod
    def true_up(self, dose_gy: np.ndarray, curve: Dvh, whole: DoseFigures) -> None:
        """`curve` is the structure's, and `whole` is for the dose that `dose_gy` samples."""

    @abstractmethod
    def _aim(self, dose_gy: np.ndarray) -> None:
        """Choose the voxels to push, and the dose to push them to."""

    @property
    def is_exhausted(self) -> bool:
        return self.term.weight >= self._ceiling

    @property
    def can_give_way(self) -> bool:
        return self.term.weight > 1.5 * self._most_weight / MOST_YIELD

    def adjust(self, dose_gy: np.ndarray, *, gives_way: bool) -> bool:
        """Returns whether it struggles, so that lower priorities must give way."""
        ceiling = self._ceiling * float(np.exp(-GROWTH if gives_way else DECAY / 2))
        self._ceiling = min(max(ceiling, self._most_weight / MOST_YIELD), self._most_weight)
        excess = self.excess(dose_gy)
        change = np.clip(GROWTH * (excess / AIM_INSIDE + 1), -DECAY, GROWTH)
        weight = max(self.term.weight * float(np.exp(change)), LEAST_WEIGHT)
        self.term.weight = min(weight, self._ceiling)
        self._aim(dose_gy)
        return excess > 0 and weight > STRUGGLE * self._most_weight


class ConformityGoal(Steered):
    """It pushes the isodose of Paddick's index back towards the PTV."""

    def __init__(self, goal: Goal, sample: Sample, *, unit_gy: float) -> None:
        self._ptv, self._offset = sample.parts[PTV], 0.0
        self._isodose_gy = goal.limit.metric.amount / 100 * unit_gy
        body = sample.parts[EXTERNAL]
        term = Term(
            label=goal.label,
            part=Part(body.places, body.volumes * np.float32(BODY_PER_PTV)),
            level_gy=self._isodose_gy * (1 - PUSH_INSIDE),
            unit_gy=unit_gy,
            weight=LEAST_WEIGHT,
            misses=(0, MOST_MISS),
        )
        super().__init__(goal, term)

    def excess(self, dose_gy: np.ndarray) -> float:
        return self.goal.limit.bound - self._in_sample(dose_gy) - self._offset

    def true_up(self, dose_gy: np.ndarray, curve: Dvh, whole: DoseFigures) -> None:
        self._offset = (whole.value(self.goal.limit.metric, curve) or 0) - self._in_sample(dose_gy)

    def _aim(self, dose_gy: np.ndarray) -> None:
        """They are always the same: all outside the PTV that get more than the isodose."""

    def _in_sample(self, dose_gy: np.ndarray) -> float:
        covered, spilt = (
            float(part.volumes @ (dose_gy[part.places] >= self._isodose_gy))
            for part in (self._ptv, self.term.part)
        )
        return covered**2 / (covered + spilt) if covered else 0.0


class DoseGoal(Steered):
    def __init__(self, goal: Goal, sample: Sample, *, volume_cc: float, unit_gy: float) -> None:
        figure, self._limit_gy = goal.as_dose(volume_cc, unit_gy)
        self.reading = Reading(goal.structure, figure, sample)
        self._sign = 1 if goal.limit.is_upper else -1
        term = Term(
            label=goal.label,
            part=self.reading.part,
            level_gy=self._limit_gy,
            unit_gy=unit_gy,
            weight=LEAST_WEIGHT,
            misses=(0, MOST_MISS) if goal.limit.is_upper else (-MOST_MISS, 0),
        )
        if figure.share is None:
            term = EudTerm(**vars(term), exponent=figure.exponent)
        super().__init__(goal, term)

    def excess(self, dose_gy: np.ndarray) -> float:
        missed_gy = self._sign * (self.reading.value_gy(dose_gy) - self._limit_gy)
        return missed_gy / max(self._limit_gy, 0.01 * self.term.unit_gy)

    def true_up(self, dose_gy: np.ndarray, curve: Dvh, whole: DoseFigures) -> None:
        self.reading.true_up(dose_gy, curve)

    def _aim(self, dose_gy: np.ndarray) -> None:
        term, reading = self.term, self.reading
        term.level_gy = self._limit_gy * (1 - self._sign * PUSH_INSIDE) - reading.offset_gy
        if (share := reading.figure.share) is not None:
            # The volume that the goal lets pass is that furthest beyond it. The rest is pushed.
            part = reading.part
            beyond_gy = self._sign * (dose_gy[part.places] - reading.in_sample(dose_gy))
            pushed = (1 - beyond_gy / (WINDOW * term.unit_gy)).clip(0, 1)
            at_stake = np.clip(min(share, 1 - share), *SHARES_AT_STAKE)
            term.part = Part(part.places, part.volumes * pushed / np.float32(at_stake))


class Cost:
    """Of the dose at the sample's voxels."""

    def __init__(
        self,
        sample: Sample,
        structures: dict[str, Structure],
        *,
        protocol: Protocol,
        goals: Sequence[Goal],
    ) -> None:
        self._sample, self._structures = sample, structures
        self._prescription_gy = protocol.prescription_gy
        self.steered = [
            self._steered(goal)
            for goal in goals
            if goal.structure in sample.parts
            and goal.structure in structures
            and goal.applies_to(structures[goal.structure].volume_cc)
        ]
        if protocol.objectives:
            drawn = [each for each in protocol.objectives if each.organ in sample.parts]
            self.terms = [term_of(each, sample) for each in drawn]
        else:
            self.terms = target_terms(protocol, sample)
            for name in protocol.spared:
                if name in sample.parts:
                    is_serial = self._is_serial(name)
                    self.terms.append(sparing_term(name, sample, protocol, is_serial=is_serial))
        self.terms += [each.term for each in self.steered]
        self._normalised: Reading | None = None
        if wanted := protocol.normalised_to:
            figure = DoseFigure.of(wanted[0], structures[PTV].volume_cc)
            self._normalised = Reading(PTV, figure, sample)
            self._normalised_gy = wanted[1] / 100 * protocol.prescription_gy

    def _steered(self, goal: Goal) -> Steered:
        if goal.limit.metric.kind == "ci":
            return ConformityGoal(goal, self._sample, unit_gy=self._prescription_gy)
        volume_cc = self._structures[goal.structure].volume_cc
        return DoseGoal(goal, self._sample, volume_cc=volume_cc, unit_gy=self._prescription_gy)

    def _is_serial(self, name: str) -> bool:
        """Whether all its goals are about its hottest part."""
        readings = [each.reading for each in self.steered if isinstance(each, DoseGoal)]
        shares = [each.figure.share for each in readings if each.structure == name]
        return bool(shares) and all(share is not None and share < 0.05 for share in shares)

    def first_scale(self, dose_gy: np.ndarray) -> float:
        """The factor that gives the PTV its prescription on average."""
        return self._prescription_gy / eud_and_shares(dose_gy, self._sample.parts[PTV], 1)[0]

    def scale(self, dose_gy: np.ndarray) -> float:
        """The factor that normalises a dose."""
        return self._normalised_gy / self._normalised.value_gy(dose_gy) if self._normalised else 1.0

    def slope(self, dose_gy: np.ndarray, terms: Sequence[Term] | None = None) -> np.ndarray:
        """Of a normalised dose, for all terms or for some."""
        slope = np.zeros_like(dose_gy)
        for term in self.terms if terms is None else terms:
            term.add_slope(dose_gy, slope)
        if reading := self._normalised:
            # More dose in the voxels that set the normalisation means less everywhere else.
            doses_gy, shares = dose_gy[reading.part.places], reading.part.volumes
            if reading.figure.share is not None:
                apart = (doses_gy - self._normalised_gy + reading.offset_gy) / self._normalised_gy
                shares = shares / (1 + (apart / WINDOW) ** 4)
            slope[reading.part.places] -= (slope @ dose_gy) * shares / (shares @ doses_gy)
        return slope

    def adjust(self, dose_gy: np.ndarray) -> None:
        """The goals are in the order of their priorities."""
        struggling = np.inf
        for each in self.steered:
            if each.adjust(dose_gy, gives_way=each.goal.priority > struggling):
                struggling = min(struggling, each.goal.priority)

    @property
    def boldness(self) -> float:
        """The largest share of a full step. Against a heavy goal, the leaves would overshoot."""
        heaviest = max((each.term.weight for each in self.steered), default=0)
        return max(1 / (1 + heaviest / HARD_WEIGHT), LEAST_BOLDNESS)

    def true_up(self, whole_gy: Volume) -> None:
        """From now on, the sample's figures are those that a report would give for this dose."""
        dose_gy = whole_gy.voxels[self._sample.indices]
        names = dict.fromkeys([PTV, *(each.goal.structure for each in self.steered)])
        curves = {name: dvh(self._structures[name], whole_gy) for name in names}
        if self._normalised:
            self._normalised.true_up(dose_gy, curves[PTV])
        whole = DoseFigures(whole_gy, self._prescription_gy)
        for each in self.steered:
            each.true_up(dose_gy, curves[each.goal.structure], whole)

    def can_do_better(self, missed: list[Steered]) -> bool:
        """Whether a missed goal's weight can still grow, or a lower priority's can still sink.

        A goal of the first priority is always tried again: the engine may just have corrected it.
        """
        highest = min((each.goal.priority for each in missed), default=np.inf)
        if highest == 1:
            return True
        lower = [each for each in self.steered if each.goal.priority > highest]
        return any(not e.is_exhausted for e in missed) or any(e.can_give_way for e in lower)

    def missed(self, dose_gy: np.ndarray) -> list[Steered]:
        return [each for each in self.steered if each.excess(dose_gy) > 0]
