"""What a plan is to achieve, on which structures, and with which arc. It loads no torch."""

from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.anatomy.expressions import looks_derived
from ..core.anatomy.organs import EXTERNAL
from ..core.errors import InputError
from ..core.settings_file import find_file, from_table, read_toml
from ..metrics.dose_limits import EXAMPLE_LIMITS
from ..metrics.dose_metrics import Metric

if TYPE_CHECKING:
    from ..core.margins import Margin

PROTOCOLS, BUILT_IN_LIMITS = (Path(__file__).with_name(name) for name in ("protocols", "limits"))
DEFAULT_PROTOCOL = "prostate"
PTV = "PTV"
ANATOMY_ENTRIES = ("target", "optional", "reported", "derived", "figures", "limits")
MOST_PRIORITIES, MOST_TARGETS = 4, 6
RANGES = {
    "prescription_gy": (0.1, 200),
    "fractions": (1, 100),
    "margin_mm": (0, 30),
    "posterior_margin_mm": (0, 30),
    "skin_mm": (0, 20),
    "hottest_percent": (102, 200),
    "sparing": (0, 20),
    "collimator_degrees": (0, 359),
    "sector_degrees": (2, 12),
    "grid_mm": (2, 5),
    "iterations": (1, 10_000),
    "conformity_percent": (10, 110),
    "controls": (2, 100),
    "tolerance_percent": (0, 50),
}


class Kind(StrEnum):
    MIN_DOSE = "min_dose"
    MAX_DOSE = "max_dose"
    UNIFORM_DOSE = "uniform_dose"
    MAX_EUD = "max_eud"
    FALL_OFF = "fall_off"


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"


@dataclass(frozen=True, kw_only=True)
class Objective:
    """A term of the cost, with a weight that stays as it is."""

    kind: Kind
    organ: str
    dose_gy: float
    weight: float
    exponent: float = 1.0
    low_gy: float = 0.0
    distance_mm: float = 10.0
    """In a fall-off, the allowed dose sinks from `dose_gy` at the PTV to `low_gy` this far away."""

    def __post_init__(self) -> None:
        if not (0 < self.dose_gy < 1e3 and 0 < self.weight < 1e9 and self.distance_mm > 0):
            raise ValueError("doses, weights and distances must be above 0")
        if not 1 <= self.exponent <= 50:
            raise ValueError("the exponent must be 1 to 50")

    @property
    def text(self) -> str:
        detail = ""
        if self.kind == Kind.MAX_EUD:
            detail = f" (a = {self.exponent:g})"
        elif self.kind == Kind.FALL_OFF:
            detail = f" to {self.low_gy:g} Gy at {self.distance_mm:g} mm"
        return f"{self.organ} {self.kind} {self.dose_gy:g} Gy{detail} x {self.weight:g}"


@dataclass(frozen=True, kw_only=True)
class Target:
    """A PTV, and its dose."""

    target: str
    """The structure that the margins make the PTV of."""
    prescription_gy: float
    margin_mm: float
    posterior_margin_mm: float | None = None
    """None is as `margin_mm`."""
    skin_mm: float = 0.0
    """The PTV is cut back to this far under the skin."""
    hottest_percent: float = 105.0
    """Of its prescription. The optimiser holds the PTV's dose under this."""

    def __post_init__(self) -> None:
        for name, (lowest, highest) in RANGES.items():
            value = getattr(self, name, None)
            if value is not None and not lowest <= value <= highest:
                raise ValueError(f"{name} must be {lowest} to {highest}")
        if not self.target.strip():
            raise ValueError("the target needs a name")

    @property
    def margin(self) -> "Margin":
        from ..core.margins import Margin  # It loads scipy, which the results do without.

        behind_mm = self.margin_mm if self.posterior_margin_mm is None else self.posterior_margin_mm
        return Margin.of(self.margin_mm, posterior=behind_mm)


@dataclass(frozen=True, kw_only=True)
class Protocol(Target):
    """Its fields are the entries of a protocol file. A structure is a name or an expression.

    Those of `Target` describe the main one, which is called PTV.
    """

    description: str = ""
    fractions: int
    more_targets: dict[str, Target] = field(default_factory=dict)
    """By the names of their PTVs."""
    use_drawn_ptv: bool = False
    """A PTV that the contours hold goes before one that is made from the target."""
    side: Side | None = None
    """Of the body. A PTV on the other is refused."""
    normalisation: str = "none"
    """A figure of the PTV that the dose is scaled to, such as "D50% = 100%"."""
    limits: Path = EXAMPLE_LIMITS
    """The goals."""
    priorities: list[list[str]] = field(default_factory=list)
    """The goals to aim for, the most important first: all of a structure's, or "Heart Dmean"."""
    sparing: float = 1.0
    """How hard the organs in `priorities` are spared beyond their goals."""
    objectives: list[Objective] = field(default_factory=list)
    """In place of `priorities`, for those who want to set the weights themselves."""
    optional: list[str] = field(default_factory=list)
    """Organs to spare that a set need not hold."""
    stand_ins: dict[str, list[str]] = field(default_factory=dict)
    """What serves for a structure that is not drawn, the best first."""
    reported: list[str] = field(default_factory=list)
    """Further structures whose dose is reported, where they are drawn."""
    derived: dict[str, str] = field(default_factory=dict)
    """Expressions by name. `impact` judges them all, and the other entries may use the names."""
    figures: dict[str, list[str]] = field(default_factory=dict)
    """The DVH metrics that `impact` compares. Other structures get the catalogue's."""
    arcs: list[tuple[float, float]] = field(default_factory=list)
    """Clockwise from and to, for a patient who lies head first on the back. None is a full arc."""
    collimator_degrees: float = 30.0
    sector_degrees: float = 4.0
    grid_mm: float = 3.0
    iterations: int = 200
    conformity_percent: float = 95.0
    controls: int = 7
    """The plans that the noise is estimated from."""
    tolerance_percent: float = 2.0
    """A change matters clinically above this share of the volume or of the prescription."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_targets()
        self._check_aims()
        for start, end in self.arcs:
            if not (0 <= start <= 360 and 0 <= end <= 360 and (end - start) % 360 >= 20):
                raise ValueError("an arc goes from and to 0 to 360 degrees, over 20 or more")
        try:
            for metrics in self.figures.values():
                for metric in metrics:
                    Metric.named(metric)
        except InputError as error:
            raise ValueError(str(error).rstrip(".")) from error
        _normalised_to(self.normalisation)

    def _check_targets(self) -> None:
        if PTV in self.more_targets or len(self.targets) > MOST_TARGETS:
            raise ValueError(f"more_targets holds up to {MOST_TARGETS - 1}, and none named {PTV}")
        made = {*self.targets, EXTERNAL}
        if taken := made & set(self.derived):
            raise ValueError(f"planning makes the {' and the '.join(sorted(taken))} itself")
        if made & set(self.sources):
            raise ValueError(
                "a PTV is made from its target, which needs another name. For a PTV that is "
                "drawn, set use_drawn_ptv"
            )

    def _check_aims(self) -> None:
        if bool(self.priorities) == bool(self.objectives):
            raise ValueError("it needs either priorities or objectives")
        if len(self.priorities) > MOST_PRIORITIES:
            raise ValueError(f"priorities has at most {MOST_PRIORITIES} levels")
        asking = (Kind.MIN_DOSE, Kind.UNIFORM_DOSE)
        with_dose = {each.organ for each in self.objectives if each.kind in asking}
        for name in self.targets:
            if self.objectives and name not in with_dose:
                raise ValueError(f"no objective asks for dose in the {name}")

    @property
    def targets(self) -> dict[str, Target]:
        """By the names of their PTVs. The main one comes first."""
        main = Target(**{each.name: getattr(self, each.name) for each in fields(Target)})
        return {PTV: main} | self.more_targets

    @property
    def sources(self) -> list[str]:
        """What the PTVs are made from."""
        return list(dict.fromkeys(each.target for each in self.targets.values()))

    @property
    def normalised_to(self) -> tuple[Metric, float] | None:
        """A figure of the PTV, and its value in percent of the prescription."""
        return _normalised_to(self.normalisation)

    @property
    def conformity_metric(self) -> str:
        return f"CI{self.conformity_percent:g}%"

    @property
    def has_example_limits(self) -> bool:
        return self.limits == EXAMPLE_LIMITS or self.limits.parent == BUILT_IN_LIMITS

    @property
    def spared(self) -> list[str]:
        """The structures that the optimiser aims at, but for the targets and the body."""
        named = [each.organ for each in self.objectives]
        named += [structure_and_metric(entry)[0] for level in self.priorities for entry in level]
        others = (*self.sources, *self.targets, EXTERNAL)
        return [name for name in dict.fromkeys(named) if name not in others]

    @property
    def structures(self) -> list[str]:
        """All that a plan reports, but for the PTVs."""
        named = dict.fromkeys([*self.sources, *self.spared, *self.reported])
        return [name for name in named if name not in (*self.targets, EXTERNAL)]

    @property
    def nameable(self) -> list[str]:
        """What a user may name an ROI for."""
        if self.use_drawn_ptv:
            return [*self.targets, *self.structures]
        return [*self.structures, *self.targets]

    @property
    def formulas(self) -> dict[str, str]:
        """The expression of each structure that is derived, in the order in which to make them."""
        unnamed = [name for name in self.structures if name not in self.derived]
        return self.derived | {name: name for name in unnamed if looks_derived(name)}


def structure_and_metric(entry: str) -> tuple[str, Metric | None]:
    """Of an entry of the priorities, such as "Heart" or "Heart Dmean"."""
    structure, _, last_word = entry.strip().rpartition(" ")
    try:
        return (structure, Metric.named(last_word)) if structure else (last_word, None)
    except InputError:
        return entry.strip(), None


def _normalised_to(text: str) -> tuple[Metric, float] | None:
    if text.strip().casefold() == "none":
        return None
    figure, _, value = (part.strip() for part in text.partition("="))
    try:
        metric, percent = Metric.named(figure), float(value.removesuffix("%"))
        is_dose = metric.kind in ("dmean", "dmedian") or (metric.kind, metric.of) == ("d", "%")
        if is_dose and value.endswith("%") and 50 <= percent <= 200:
            return metric, percent
    except (InputError, ValueError):
        pass
    raise ValueError('normalisation must be "none", or like "D95% = 100%" or "Dmean = 100%"')


def built_in_protocols() -> list[str]:
    """The default comes first."""
    names = sorted(path.stem for path in PROTOCOLS.glob("*.toml"))
    return sorted(names, key=lambda name: name != DEFAULT_PROTOCOL)


def read_protocol(name_or_path: str | Path = DEFAULT_PROTOCOL) -> Protocol:
    """One that names no target is for the default's anatomy, and takes what it lacks of that."""
    path = find_file(name_or_path, PROTOCOLS, "protocol")
    entries = read_toml(path)
    if "target" not in entries:
        default = read_toml(PROTOCOLS / f"{DEFAULT_PROTOCOL}.toml")
        entries = {key: default[key] for key in ANATOMY_ENTRIES} | entries
    protocol = from_table(Protocol, entries, path)
    # A copy of a built-in protocol still finds the built-in limits.
    beside, built_in = path.parent / protocol.limits, BUILT_IN_LIMITS / protocol.limits
    return replace(
        protocol, limits=beside if beside.exists() or not built_in.exists() else built_in
    )
