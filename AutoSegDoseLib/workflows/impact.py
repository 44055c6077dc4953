"""`impact`: a CT and two sets of contours in; what their difference does to the dose out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..contouring.device import choose_device
from ..contouring.model import load_model
from ..contouring.pipeline import contour_volume
from ..core.names import site_names
from ..core.progress import Progress, part_of, silent
from ..core.structure import StructureSet
from ..core.volume import Volume
from ..io.ct import Ct
from ..io.dose import find_plan, read_dose
from ..io.model_folders import find_model
from ..io.output_folder import results_in
from ..planning.planner import Setup
from ..report.impact_page import one_dose_pictures, replanning_pictures, write_impact_page
from ..report.tables import Picture
from .compare import CompareOptions
from .dose_differences import one_dose_on_both
from .dvh import DvhOptions
from .impact_analysis import Impact, Replanning
from .inputs import read_drawn
from .plan import PLAN_FILES, PlanOptions, inner_set, planning_organs, write_plan
from .record import Record, store

PAGE, RECORD, SIDES = "report.html", "impact.json", ("reference", "test", "control")
FILES = [*(f"{side}/{name}" for side in SIDES for name in PLAN_FILES), PAGE, RECORD]


@dataclass(frozen=True)
class ImpactOptions:
    planning: PlanOptions = field(default_factory=PlanOptions)
    test_rois: Sequence[str] = ()
    model: str | Path | None = None
    prescription_gy: float | None = None
    gy_per_unit: float | None = None
    """These two are for an existing dose."""


def impact(
    ct_path: Path,
    reference_path: Path,
    output: Path,
    test_path: Path | None = None,
    dose_path: Path | None = None,
    options: ImpactOptions | None = None,
    ignore_frame: bool = False,
    progress: Progress = silent,
    scope: str = "",
) -> Record:
    """Plan on both sets, or with `dose_path` read that dose on both. The test defaults to ours."""
    options = options or ImpactOptions()
    planning, names = options.planning, site_names(options.planning.aliases)
    dose = read_dose(dose_path, options.gy_per_unit) if dose_path else None
    frames = {str(dose_path): dose.frame_uid} if dose else None
    drawn = read_drawn([reference_path, *filter(None, [test_path])], ct_path, ignore_frame, frames)
    assert drawn.ct
    if not dose:
        setup = planning.setup()
        reference, matches = planning_organs(drawn.sets[0], planning.rois, setup, names)
    with results_in(output, FILES) as folder:
        ct = drawn.ct.read_hounsfield(part_of(progress, 0, 0.03))
        test, source = drawn.sets[-1], {"test": "given"}
        if not test_path:
            test, source = _our_contours(drawn.ct, ct, options, part_of(progress, 0.03, 0.1))
        rest, warnings = part_of(progress, 0.1, 0.95), [*drawn.warnings, *test.warnings]
        if dose and dose_path:
            pairing = CompareOptions(_pairs(options), aliases=planning.aliases)
            settings = DvhOptions(
                prescription_gy=options.prescription_gy,
                limits=planning.limits,
                aliases=planning.aliases,
            )
            plan = find_plan(dose_path, dose.plan_uid)
            both = one_dose_on_both(
                dose.volume, drawn.sets[0], test, ct.grid, pairing, settings, plan, rest
            )
            record = _completed(both.record, warnings + dose.warnings, source)
            pictures = one_dose_pictures(
                record, ct, dose.volume, both.doses_gy, both.curves, both.test
            )
        else:
            inherited = [
                text for text in planning.rois if text.partition("=")[2].strip() in test.names
            ]
            organs, called = planning_organs(
                test, [*inherited, *options.test_rois], setup, names, "--test-roi"
            )
            replanning = Replanning(
                ct, drawn.ct.planes, drawn.ct.patient_position, reference, setup, planning.limits
            )
            result = replanning.impact_of(organs, rest)
            record = _completed(result.record, warnings, source)
            record["matches"] = {"reference": matches, "test": called}
            pictures = pictures_of(result, ct)
            write_plans(folder, result, drawn.ct, setup)
        write_impact_page(folder / PAGE, record, pictures, scope)
        store(record, folder / RECORD)
    return record


def write_replanning(output: Path, result: Impact, volume: Volume, ct: Ct, setup: Setup) -> None:
    """For a result that was not made from files."""
    with results_in(output, FILES) as folder:
        write_plans(folder, result, ct, setup)
        write_impact_page(folder / PAGE, result.record, pictures_of(result, volume))
        store(result.record, folder / RECORD)


def write_plans(folder: Path, result: Impact, ct: Ct, setup: Setup) -> None:
    for side, planned in result.plans.items():
        write_plan(folder / side, planned, ct, setup)


def pictures_of(result: Impact, ct: Volume) -> list[Picture]:
    doses, test = result.doses, inner_set(result.plans["test"].organs).structures
    centre_mm = result.plans["reference"].arc.isocentre_mm
    pair = doses.reference_gy, doses.test_gy
    return replanning_pictures(
        result.record, ct, pair, doses.doses_gy, doses.curves, test, centre_mm
    )


def _our_contours(
    ct: Ct, volume: Volume, options: ImpactOptions, progress: Progress
) -> tuple[StructureSet, Record]:
    model = load_model(find_model(options.model), choose_device(options.planning.device))
    found = contour_volume(
        volume, model, female=bool(ct.series and ct.series.female), progress=progress
    )
    source = {"test": model.description.name, "model_sha256": model.sha256}
    return StructureSet(found.structures, warnings=found.all_warnings), source


def _pairs(options: ImpactOptions) -> list[str]:
    """--roi and --test-roi name an organ in each set, which makes a pair."""
    ours, theirs = (
        dict(text.partition("=")[::2] for text in each)
        for each in (options.planning.rois, options.test_rois)
    )
    return [f"{ours.get(organ, organ)}={theirs.get(organ, organ)}" for organ in ours | theirs]


def _completed(record: Record, warnings: list[str], source: Record) -> Record:
    record["warnings"] = list(dict.fromkeys(warnings + record["warnings"]))
    record["settings"] |= source
    return record
