"""The terms of the cost. Each is a weight times the mean square of a miss, relative to a dose.

The optimiser needs only their slopes: how the cost changes with the dose in each sampled voxel.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..core.anatomy.organs import EXTERNAL
from .protocol import PTV, Kind, Objective, Protocol, Target
from .sample import Part, Sample

COLD_WEIGHT, HOT_WEIGHT, EVEN_WEIGHT, FALL_OFF_WEIGHT = 0.6, 0.19, 0.06, 0.07
FALL_OFF_MM, FALL_OFF_TO = 10.0, 0.135
"""The allowed dose sinks to this share of a PTV's over this distance, as in the U-Net paper."""
STRAY_MISS = 0.03
"""Any dose outside the PTVs is pushed on as if it were this share too high."""
BETWEEN_LEVELS_MM = 25.0
"""Inside a PTV with a lower dose, that of a higher one may take this far to sink to nothing."""
EVEN_UP_TO_PERCENT = 110
"""A PTV that may get more than this is meant to be hot inside."""
SPARING_SLOPE = 0.002
"""The cost of an organ's gEUD, as a share of the prescription."""
SERIAL_EXPONENT, SERIAL_SHARE = 4.0, 0.3
"""An organ whose goals are all near-maxima gains less from a dose far below them."""
LEAST_DOSE_GY = 0.01


@dataclass(kw_only=True, eq=False)
class Term:
    """Asks each voxel of a part for a dose."""

    label: str
    part: Part
    level_gy: np.ndarray | float
    unit_gy: float
    weight: float
    misses: tuple[float, float]
    """The lowest and highest miss that count, in `unit_gy`. Beyond them, the slope stays."""

    def add_slope(self, dose_gy: np.ndarray, slope: np.ndarray) -> None:
        miss = ((dose_gy[self.part.places] - self.level_gy) / self.unit_gy).clip(*self.misses)
        slope[self.part.places] += 2 * self.weight / self.unit_gy * self.part.volumes * miss


@dataclass(kw_only=True, eq=False)
class EudTerm(Term):
    """Asks for a part's generalised equivalent uniform dose."""

    exponent: float

    def add_slope(self, dose_gy: np.ndarray, slope: np.ndarray) -> None:
        eud_gy, shares = eud_and_shares(dose_gy, self.part, self.exponent)
        miss = np.clip((eud_gy - self.level_gy) / self.unit_gy, *self.misses)
        slope[self.part.places] += 2 * self.weight / self.unit_gy * miss * shares


def eud_and_shares(dose_gy: np.ndarray, part: Part, exponent: float) -> tuple[float, np.ndarray]:
    """A part's gEUD, and how much of a change in each voxel's dose goes into it."""
    doses_gy = np.maximum(dose_gy[part.places], LEAST_DOSE_GY)
    # Relative to the dose that dominates the sum, no power can overflow.
    scale_gy = doses_gy.max() if exponent > 0 else doses_gy.min()
    powers = part.volumes * (doses_gy / scale_gy) ** exponent
    total = float(powers.sum())
    eud_gy = float(scale_gy) * total ** (1 / exponent)
    return eud_gy, powers * (eud_gy / total) / doses_gy


TOO_LITTLE, TOO_MUCH, EITHER = (-np.inf, 0.0), (0.0, np.inf), (-np.inf, np.inf)


def term_of(objective: Objective, sample: Sample) -> Term:
    part, dose_gy = sample.parts[objective.organ], objective.dose_gy
    misses = {Kind.MIN_DOSE: TOO_LITTLE, Kind.UNIFORM_DOSE: EITHER}.get(objective.kind, TOO_MUCH)
    term = Term(
        label=objective.text,
        part=part,
        level_gy=dose_gy,
        unit_gy=dose_gy,
        weight=objective.weight,
        misses=misses,
    )
    if objective.kind == Kind.FALL_OFF:
        sunk = (sample.distances_mm[PTV][part.places] / objective.distance_mm).clip(max=1)
        term.level_gy = dose_gy - sunk * (dose_gy - objective.low_gy)
    if objective.kind == Kind.MAX_EUD:
        return EudTerm(**vars(term), exponent=objective.exponent)
    return term


def target_terms(protocol: Protocol, sample: Sample) -> list[Term]:
    """What every plan wants, whatever its goals: the dose in each PTV, and a steep fall around."""
    terms = []
    for name, target in protocol.targets.items():
        terms += _terms_of_ptv(name, target, protocol, sample)
    body = sample.parts[EXTERNAL]
    allowed_gy = []
    for name, target in protocol.targets.items():
        sunk = (sample.distances_mm[name][body.places] / FALL_OFF_MM).clip(max=1)
        allowed_gy.append(target.prescription_gy * (1 - sunk * (1 - FALL_OFF_TO)))
    fall_off = Term(
        label="the fall-off around the PTV",
        part=body,
        level_gy=np.max(allowed_gy, axis=0),
        unit_gy=protocol.prescription_gy,
        weight=FALL_OFF_WEIGHT,
        misses=TOO_MUCH,
    )
    # Without this, leaves that pass the PTV by may open, for the little scatter that reaches it.
    stray = replace(fall_off, level_gy=0.0, misses=(0, STRAY_MISS))
    return [*terms, fall_off, stray]


def _terms_of_ptv(name: str, target: Target, protocol: Protocol, sample: Sample) -> list[Term]:
    part, dose_gy = sample.parts[name], target.prescription_gy
    # Near a PTV with a higher dose, this one cannot help getting more than its own.
    ceiling_gy = np.full(len(part.places), dose_gy, np.float32)
    for other_name, other in protocol.targets.items():
        sunk = sample.distances_mm[other_name][part.places] / BETWEEN_LEVELS_MM
        ceiling_gy = np.maximum(ceiling_gy, other.prescription_gy * (1 - sunk))
    wanted: list[tuple[float, tuple[float, float], np.ndarray | float]] = [
        (COLD_WEIGHT, TOO_LITTLE, dose_gy),
        (HOT_WEIGHT, TOO_MUCH, ceiling_gy * target.hottest_percent / 100),
    ]
    if target.hottest_percent <= EVEN_UP_TO_PERCENT:
        wanted += [(EVEN_WEIGHT, TOO_LITTLE, dose_gy), (EVEN_WEIGHT, TOO_MUCH, ceiling_gy)]
    return [
        Term(
            label=f"the prescription of the {name}",
            part=part,
            level_gy=level_gy,
            unit_gy=protocol.prescription_gy,
            weight=weight,
            misses=misses,
        )
        for weight, misses, level_gy in wanted
    ]


def sparing_term(name: str, sample: Sample, protocol: Protocol, *, is_serial: bool) -> Term:
    """A steady push on an organ's dose, however low that already is."""
    most_miss = 1e-3
    slope = protocol.sparing * SPARING_SLOPE * (SERIAL_SHARE if is_serial else 1)
    return EudTerm(
        label=f"the sparing of the {name}",
        part=sample.parts[name],
        level_gy=0.0,
        unit_gy=protocol.prescription_gy,
        weight=slope / (2 * most_miss),
        misses=(0, most_miss),
        exponent=SERIAL_EXPONENT if is_serial else 1,
    )
