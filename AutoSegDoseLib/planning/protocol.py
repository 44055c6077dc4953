"""What a plan is to achieve, and with which arc."""

from dataclasses import dataclass
from pathlib import Path

from ..core.margins import Margin
from ..core.settings_file import entries_of, find_file, read_toml

PROTOCOLS = Path(__file__).with_name("protocols")
LIMITS = Path(__file__).with_name("prostate-limits.toml")
DEFAULT_PROTOCOL = "prostate"
KINDS = ("min_dose", "max_dose", "uniform_dose", "max_eud", "fall_off")
PTV, EXTERNAL = "PTV", "External"


@dataclass(frozen=True)
class Objective:
    kind: str
    organ: str
    dose_gy: float
    weight: float
    exponent: float = 1.0
    low_gy: float = 0.0
    distance_mm: float = 10.0
    """In a fall-off, the allowed dose sinks from `dose_gy` at the PTV to `low_gy` this far away."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"an objective's kind is one of {', '.join(KINDS)}")
        if not (
            0 < self.dose_gy < 1e3
            and 0 < self.weight < 1e9
            and self.distance_mm > 0
            and 1 <= self.exponent <= 50
        ):
            raise ValueError("doses, weights and distances must be above 0, and exponents 1 to 50")

    @property
    def text(self) -> str:
        detail = {
            "max_eud": f" (a = {self.exponent:g})",
            "fall_off": f" to {self.low_gy:g} Gy at {self.distance_mm:g} mm",
        }.get(self.kind, "")
        return f"{self.organ} {self.kind} {self.dose_gy:g} Gy{detail} x {self.weight:g}"


@dataclass(frozen=True)
class Protocol:
    prescription_gy: float
    fractions: int
    margin_mm: float
    posterior_margin_mm: float
    objectives: list[Objective]
    collimator_degrees: float = 30.0
    sector_degrees: float = 4.0
    grid_mm: float = 3.0
    iterations: int = 300
    conformity_percent: float = 95.0

    def __post_init__(self) -> None:
        ranges = {
            "prescription_gy": (0.1, 200),
            "fractions": (1, 100),
            "margin_mm": (0, 30),
            "posterior_margin_mm": (0, 30),
            "collimator_degrees": (0, 359),
            "sector_degrees": (2, 12),
            "grid_mm": (2, 5),
            "iterations": (1, 10_000),
            "conformity_percent": (10, 110),
        }
        for name, (lowest, highest) in ranges.items():
            if not lowest <= getattr(self, name) <= highest:
                raise ValueError(f"{name} must be {lowest} to {highest}")
        if not isinstance(self.fractions, int) or not isinstance(self.iterations, int):
            raise ValueError("fractions and iterations must be whole numbers")
        if not any(
            each.organ == PTV and each.kind in ("min_dose", "uniform_dose")
            for each in self.objectives
        ):
            raise ValueError("no objective asks for dose in the PTV")

    @property
    def margin(self) -> Margin:
        return Margin.of(self.margin_mm, posterior=self.posterior_margin_mm)

    @property
    def organs(self) -> list[str]:
        """Those at risk."""
        named = dict.fromkeys(each.organ for each in self.objectives)
        return [organ for organ in named if organ not in (PTV, EXTERNAL)]


def read_protocol(name_or_path: str | Path = DEFAULT_PROTOCOL) -> Protocol:
    path = find_file(name_or_path, PROTOCOLS, "protocol")
    with entries_of(path, "protocol"):
        entry = read_toml(path)
        entry["objectives"] = [Objective(**each) for each in entry["objectives"]]
        return Protocol(**entry)
