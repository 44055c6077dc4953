"""`compare`, `dvh` and `gamma`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..core.dose import Dose
from ..core.errors import InputError
from ..core.packages import naming_what_lacks
from ..core.progress import Progress, silent
from ..core.structure import StructureSet
from ..core.volume import Volume
from ..io.ct import Ct
from ..metrics.gamma import Criteria
from ..workflows.compare import CompareOptions
from ..workflows.compare import compare as compare_workflow
from ..workflows.dvh import DvhOptions
from ..workflows.dvh import dvh as dvh_workflow
from ..workflows.gamma import Regions
from ..workflows.gamma import gamma as gamma_workflow
from .arguments import (
    AnyPath,
    OneOrMore,
    assignments,
    listed,
    optional_path,
    optional_source,
    source,
)
from .results import Figures, Goal, Result, Scores, figures_of, goals_of, scores_of


@dataclass(frozen=True, eq=False)
class CompareResult(Result):
    organs: dict[str, Scores]
    """By the reference's names."""


@dataclass(frozen=True, eq=False)
class DvhResult(Result):
    structures: dict[str, Figures]
    limits: list[Goal]
    doses_gy: np.ndarray = field(repr=False)
    curves: dict[str, np.ndarray] = field(repr=False)
    """The percentage of each structure that receives each of `doses_gy` or more."""


@dataclass(frozen=True, eq=False)
class GammaResult(Result):
    pass_percent: float
    points: int
    mean_gamma: float
    pass_percent_in: dict[str, float | None]
    """Each structure."""
    map: Volume = field(repr=False)
    """On the reference's grid; NaN where a voxel is not a gamma point."""


@naming_what_lacks()
def compare(
    reference: AnyPath | StructureSet,
    test: AnyPath | StructureSet,
    ct: AnyPath | Ct | None = None,
    output: AnyPath | None = None,
    *,
    pairs: Mapping[str, str] | None = None,
    surface_tolerance_mm: float = CompareOptions.surface_tolerance_mm,
    path_tolerance_mm: float = CompareOptions.path_tolerance_mm,
    crop_around: str | None = None,
    crop_mm: float = CompareOptions.crop_mm,
    reference_slices: OneOrMore = (),
    aliases: AnyPath | None = None,
    ignore_frame: bool = False,
    progress: Progress = silent,
) -> CompareResult:
    """Overlap and surface distances. Structures pair by name, or as `pairs` says."""
    options = CompareOptions(
        assignments(pairs),
        surface_tolerance_mm,
        path_tolerance_mm,
        crop_around,
        crop_mm,
        listed(reference_slices),
        optional_path(aliases),
    )
    sets = source(reference, StructureSet), source(test, StructureSet)
    record = compare_workflow(
        *sets, optional_source(ct, Ct), optional_path(output), options, ignore_frame, progress
    )
    return CompareResult(record, scores_of(record["organs"]))


@naming_what_lacks()
def dvh(
    dose: AnyPath | Dose,
    structures: AnyPath | StructureSet,
    output: AnyPath | None = None,
    *,
    rois: OneOrMore = (),
    metrics: OneOrMore = (),
    prescription_gy: float | None = None,
    end_caps: str = DvhOptions.end_caps,
    limits: AnyPath | None = None,
    aliases: AnyPath | None = None,
    ignore_frame: bool = False,
    progress: Progress = silent,
) -> DvhResult:
    """Cumulative curves, metrics such as "D98%" and "V50Gy", and dose limits."""
    files = optional_path(limits), optional_path(aliases)
    run = dvh_workflow(
        source(dose, Dose),
        source(structures, StructureSet),
        optional_path(output),
        DvhOptions(listed(rois), listed(metrics), prescription_gy, end_caps, *files),
        ignore_frame=ignore_frame,
        progress=progress,
    )
    figures = figures_of(run.record["structures"])
    goals = goals_of(run.record["limits"])
    curves = {structure.name: curve for structure, curve in run.curves.items()}
    return DvhResult(run.record, figures, goals, run.doses_gy, curves)


@naming_what_lacks()
def gamma(
    reference: AnyPath | Dose,
    test: AnyPath | Dose,
    output: AnyPath | None = None,
    *,
    dose_percent: float = Criteria.dose_percent,
    distance_mm: float = Criteria.distance_mm,
    cutoff_percent: float = Criteria.cutoff_percent,
    local: bool = False,
    prescription_gy: float | None = None,
    cap: float = Criteria.cap,
    structures: AnyPath | StructureSet | None = None,
    rois: OneOrMore = (),
    aliases: AnyPath | None = None,
    ignore_frame: bool = False,
    progress: Progress = silent,
) -> GammaResult:
    """The gamma index at the reference's voxels, in 2D or 3D, on any two grids."""
    drawn = optional_source(structures, StructureSet)
    if rois and not drawn:
        raise InputError("rois needs structures.")
    run = gamma_workflow(
        source(reference, Dose),
        source(test, Dose),
        optional_path(output),
        Criteria(dose_percent, distance_mm, cutoff_percent, local, prescription_gy, cap),
        Regions(drawn, listed(rois), optional_path(aliases)) if drawn else None,
        ignore_frame=ignore_frame,
        progress=progress,
    )
    record = run.record
    inside = {name: each["pass_percent"] for name, each in record["structures"].items()}
    return GammaResult(
        record,
        record["pass_percent"],
        record["points"],
        record["mean_gamma"],
        inside,
        run.gamma.map,
    )
