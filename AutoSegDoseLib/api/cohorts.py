"""`study`."""

from dataclasses import dataclass, field
from pathlib import Path

from ..core.packages import naming_what_lacks
from ..core.progress import Progress, silent
from ..core.status import Status
from ..workflows.study import PAGE
from ..workflows.study import study as workflow
from ..workflows.study_job import StudyOptions
from .arguments import AnyPath, OneOrMore, listed, optional_path, path
from .results import Result, Scores, scores_of


@dataclass(frozen=True, eq=False)
class StudyResult(Result):
    report: Path
    failed: list[str]
    """The pseudonyms of the cases with a failure or a missed organ."""
    geometry: dict[str, dict[str, dict[str, Scores]]] = field(repr=False)
    """By source, pseudonym and organ."""


@naming_what_lacks()
def study(
    cohort: AnyPath,
    output: AnyPath,
    *,
    tests: OneOrMore = (),
    reference: str | None = None,
    organs: OneOrMore = (),
    replan: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    model: AnyPath | None = None,
    protocol: AnyPath = StudyOptions.protocol,
    machine: AnyPath = StudyOptions.machine,
    densities: AnyPath | None = None,
    limits: AnyPath | None = None,
    aliases: AnyPath | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> StudyResult:
    """Judge contours over a folder of exports or a CSV list. Call it again to resume."""
    planning = path(protocol), path(machine), optional_path(densities), optional_path(limits)
    options = StudyOptions(
        listed(tests),
        reference,
        listed(organs),
        replan,
        optional_path(model),
        *planning,
        optional_path(aliases),
        device,
    )
    record = workflow(path(cohort), path(output), options, jobs, scheduler, progress)
    geometry: dict[str, dict[str, dict[str, Scores]]] = {}
    for name, case in record["cases"].items():
        for source, result in case["sources"].items():
            geometry.setdefault(source, {})[name] = scores_of(result["geometry"] or {})
    failed = [name for name, case in record["cases"].items() if case["status"] != Status.OK]
    return StudyResult(record, path(output) / PAGE, failed, geometry)
