"""A plan as DICOM files, and an impact as CSV files."""

from pathlib import Path

from ...analysis.impact.result import ImpactResult
from ...core.anatomy.organs import EXTERNAL, default_colour
from ...core.records import to_json
from ...core.structure import Structure
from ...io.csv_file import write_csv
from ...io.ct import Ct
from ...io.dicom.arc_plan import TreatmentMachine, write_arc_plan
from ...io.dicom.new_dicom import why_no_dicom
from ...io.dicom.write_rtstruct import write_rtstruct
from ...io.images.write_masks import write_segmentation
from ...planning.planned import Planned, Setup
from ..dose.files import write_paired_curves
from ..geometry.files import write_scores
from ..tables import SIDES

DOSE, PLAN, STRUCTURES, MASKS = "rtdose.dcm", "rtplan.dcm", "rtstruct.dcm", "structures.seg.nrrd"
PLAN_FILES = [DOSE, PLAN, STRUCTURES, MASKS]
IMPACT_TABLES = METRICS, LIMITS, GEOMETRY, CURVES = [
    f"impact-{name}.csv" for name in ("metrics", "limits", "geometry", "curves")
]
IMPACT_FIGURES = ["impact-dvh.svg", "impact-planes.svg"]
DESCRIPTION = "Research only. Made to judge contours; never deliver it."


def write_plan(
    folder: Path, planned: Planned, *, ct: Ct, setup: Setup, label: str = ""
) -> list[str]:
    """Returns warnings. Without a DICOM CT to refer to, the structures are written as masks.

    `label` tells the files from those of other plans in a viewer's list.
    """
    body = Structure(EXTERNAL, planned.body, default_colour(EXTERNAL, 1), automatic=True)
    structures = [*planned.organs.values(), body]
    cause = why_no_dicom(ct.series) if ct.series else None
    rtstruct, warnings = None, []
    if ct.series and not cause:
        rtstruct = folder / STRUCTURES
        warnings += write_rtstruct(rtstruct, structures, ct.series, label=label)
    else:
        write_segmentation(folder / MASKS, structures, ct.grid)
    if cause:
        warnings.append(f"The structures are written as masks. {cause}")
    machine = setup.machine
    write_arc_plan(
        folder / PLAN,
        folder / DOSE,
        arc=planned.arc,
        dose_gy=planned.dose_gy,
        prescription_gy=setup.protocol.prescription_gy,
        machine=TreatmentMachine(
            name=machine.name,
            source_axis_mm=machine.source_axis_mm,
            energy_mv=machine.energy_mv,
            dose_rate_mu_min=machine.dose_rate_mu_min,
            leaf_edges_mm=machine.leaf_edges_mm,
        ),
        description=DESCRIPTION,
        rtstruct=rtstruct,
        label=label,
    )
    return warnings


def write_impact_tables(folder: Path, result: ImpactResult) -> None:
    """Every DVH figure, every limit, the geometry, and the curves."""
    figures = []
    for name, changes in result.dvh.items():
        for metric, change in changes.items():
            values = change.reference, change.test, change.difference, change.difference_percent
            caveats = change.incomplete, change.noise, change.exceeds_noise
            chances = change.noise_limit, change.p, change.p_report, change.exceeds_tolerance
            figures.append([name, metric, change.unit, *values, *caveats, *chances])
    header = ["structure", "metric", "unit", *SIDES, "difference", "difference_percent"]
    header += ["incomplete", "noise", "exceeds_noise"]
    header += ["noise_limit", "p", "p_report", "exceeds_tolerance"]
    write_csv(folder / METRICS, header, to_json(figures))
    limits = []
    for goal in result.goals:
        verdicts = goal.reference.verdict, goal.test.verdict
        limits.append(
            [
                goal.structure,
                goal.limit,
                goal.unit,
                goal.reference.value,
                goal.test.value,
                *verdicts,
            ]
        )
    header = ["structure", "limit", "unit", *SIDES, "reference_verdict", "test_verdict"]
    write_csv(folder / LIMITS, header, to_json(limits))
    tolerances = to_json(result.settings.tolerances) or {}
    write_scores(folder / GEOMETRY, result.geometry, tolerances, version=result.version)
    write_paired_curves(folder / CURVES, result.doses_gy, result.curves)
