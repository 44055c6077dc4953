"""What the results share. Each holds the JSON of its command as `record`."""

from dataclasses import dataclass, field

from ..core.status import Status
from ..report.tables import Record, warnings_of
from ..workflows.compare import METRICS


@dataclass(frozen=True, eq=False)
class Result:
    record: Record = field(repr=False)

    @property
    def warnings(self) -> list[str]:
        return warnings_of(self.record)


@dataclass(frozen=True)
class Scores:
    """One reference structure against its partner. A figure that is undefined is None."""

    status: Status
    test: str | None
    dsc: float | None
    surface_dsc: float | None
    msd_mm: float | None
    hd95_mm: float | None
    metrics: dict[str, float | None] = field(repr=False)
    """These four and all the others."""


@dataclass(frozen=True)
class Figures:
    """The dose in one structure."""

    status: Status
    volume_cc: float | None
    metrics: dict[str, float | None]


@dataclass(frozen=True)
class Goal:
    """A dose limit, and whether it is met."""

    structure: str
    limit: str
    value: float | None
    verdict: str


def scores_of(organs: Record) -> dict[str, Scores]:
    return {
        name: Scores(
            Status(each["status"]),
            each["test"],
            each["dsc"],
            each["surface_dsc"],
            each["msd_mm"],
            each["hd95_mm"],
            {key: each[key] for key in METRICS},
        )
        for name, each in organs.items()
    }


def figures_of(structures: Record) -> dict[str, Figures]:
    return {
        name: Figures(Status(each["status"]), each["volume_cc"], each["metrics"])
        for name, each in structures.items()
    }


def goals_of(limits: list[Record]) -> list[Goal]:
    return [Goal(e["structure"], e["limit"], e["value"], str(e["verdict"])) for e in limits]
