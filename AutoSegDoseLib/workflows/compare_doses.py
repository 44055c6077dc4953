"""Two doses on one set of structures: DVHs side by side, their difference, and gamma."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.dose import Plan
from ..core.progress import Progress, part_of, silent
from ..core.structure import Structure, StructureSet
from ..core.volume import Volume
from ..io.csv_file import write_csv
from ..io.output_folder import results_in
from ..metrics.gamma import Criteria, Gamma
from ..report.dose_tables import dose_comparison_tables
from ..report.tables import SIDES
from .dvh import DvhOptions, evaluate
from .gamma import evaluate_gamma
from .record import Record, stamped, store

FIGURES = "dose-metrics.csv"
LIMITS = "dose-limits.csv"
CURVES = "dose-curves.csv"
GAMMA = "dose-gamma.csv"
PAGE, RECORD = "doses.html", "doses.json"


@dataclass(frozen=True)
class DoseComparison:
    record: Record
    """`reference` and `test` are as from `dvh`, and `gamma` as from `gamma`."""
    reference_gy: Volume
    test_gy: Volume
    gamma: Gamma
    doses_gy: np.ndarray
    curves: dict[Structure, np.ndarray]
    """(2, dose): the percentage of each structure that receives each of `doses_gy` or more."""


def compare_doses(
    reference_gy: Volume,
    test_gy: Volume,
    drawn: StructureSet,
    options: DvhOptions | None = None,
    criteria: Criteria | None = None,
    plan: Plan | None = None,
    progress: Progress = silent,
) -> DoseComparison:
    runs = [
        evaluate(dose, drawn, options, plan, part_of(progress, 0.3 * n, 0.3 * (n + 1)))
        for n, dose in enumerate((reference_gy, test_gy))
    ]
    gamma = evaluate_gamma(reference_gy, test_gy, criteria, drawn, [], part_of(progress, 0.6, 1))
    doses_gy = max((run.doses_gy for run in runs), key=lambda axis: axis[-1])
    curves = {
        structure: np.array(
            [np.interp(doses_gy, run.doses_gy, run.curves[structure]) for run in runs]
        )
        for structure in runs[0].curves
        if structure in runs[1].curves
    }
    warnings = [*drawn.warnings, *runs[0].record["warnings"], *gamma.record["warnings"]]
    record = {
        **{side: run.record for side, run in zip(SIDES, runs, strict=True)},
        "gamma": gamma.record,
        "warnings": warnings,
        "settings": {"limits": runs[0].record["settings"]["limits"]},
    }
    return DoseComparison(stamped(record), reference_gy, test_gy, gamma.gamma, doses_gy, curves)


def write_dose_comparison(output: Path, result: DoseComparison, with_page: bool) -> None:
    with results_in(output, [FIGURES, LIMITS, CURVES, GAMMA, PAGE, RECORD]) as folder:
        _write_tables(folder, result)
        if with_page:
            _write_page(folder / PAGE, result)
        store(result.record, folder / RECORD)


def _write_tables(folder: Path, result: DoseComparison) -> None:
    reference, test, gamma = (result.record[key] for key in (*SIDES, "gamma"))
    rows = [
        [
            name,
            metric,
            unit,
            ours["metrics"][metric],
            theirs["metrics"][metric],
            ours["status"],
            theirs["status"],
        ]
        for (name, ours), theirs in zip(
            reference["structures"].items(), test["structures"].values(), strict=True
        )
        for metric, unit in reference["settings"]["units"].items()
    ]
    write_csv(
        folder / FIGURES,
        ["structure", "metric", "unit", *SIDES, *(f"{s}_status" for s in SIDES)],
        rows,
    )
    keys = ["structure", "organ", "limit", "value", "unit", "verdict"]
    rows = [
        [side, *map(each.get, keys)] for side in SIDES for each in result.record[side]["limits"]
    ]
    write_csv(folder / LIMITS, ["dose", *keys], rows)
    header = [f"{each.name}, {side} (%)" for each in result.curves for side in SIDES]
    columns = np.vstack([result.doses_gy, *(each.round(4) for each in result.curves.values())])
    write_csv(folder / CURVES, ["Dose (Gy)", *header], columns.T.tolist())
    keys = ["status", "points", "pass_percent", "mean_gamma"]
    settings = {key: value for key, value in gamma["settings"].items() if key != "rois"}
    regions = [("All points", gamma), *gamma["structures"].items()]
    rows = [[name, *map(each.get, keys), *settings.values()] for name, each in regions]
    write_csv(folder / GAMMA, ["region", *keys, *settings], rows)


def _write_page(path: Path, result: DoseComparison) -> None:
    from ..report.drawing import picture_of
    from ..report.dvh_plot import figure_of
    from ..report.gamma_picture import gamma_figure
    from ..report.page import write_page

    record = result.record
    curves = figure_of(result.doses_gy, result.curves, record["reference"])
    planes = gamma_figure(result.gamma, result.reference_gy, result.test_gy, record["gamma"])
    pictures = [
        picture_of(curves, "Dose-volume histograms"),
        picture_of(planes, "Difference and gamma"),
    ]
    write_page(path, "Dose comparison", [*dose_comparison_tables(record), *pictures], record)
