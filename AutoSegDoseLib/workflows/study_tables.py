"""A study's record as tidy CSV: one observation a row."""

from pathlib import Path

from ..cohort.summary import DOSES
from ..io.csv_file import write_csv
from .compare import METRICS
from .record import Record

CASES, DVH, PLANS, SUMMARY, CORRELATIONS = CSV_FILES = [
    "cases.csv",
    "dvh.csv",
    "plans.csv",
    "summary.csv",
    "correlations.csv",
]
OF_SUMMARY = ["n", "left_out", "mean", "sd", "median", "lowest", "highest"]


def write_study_tables(folder: Path, record: Record) -> None:
    cases, dvh, plans = [], [], []
    for name, case in record["cases"].items():
        cases += [[name, None, None, "failed", each["cause"]] for each in case["failures"]]
        for source, result in case["sources"].items():
            cases += [[name, source, None, "failed", each["cause"]] for each in result["failures"]]
            cases += [
                [name, source, organ, each["status"], None, *map(each.get, METRICS)]
                for organ, each in (result["geometry"] or {}).items()
            ]
            dvh += [
                [
                    name,
                    source,
                    kind,
                    structure,
                    metric,
                    *map(
                        each.get, ("unit", "reference", "test", "difference", "noise", "incomplete")
                    ),
                ]
                for kind in DOSES
                if result[kind]
                for structure, metrics in result[kind]["dvh"].items()
                for metric, each in metrics.items()
            ]
            if planned := result["replanned"]:
                rates = planned["gamma"]["pass_percent"], planned["noise"]["gamma"]["pass_percent"]
                plans.append([name, source, *rates, *planned["conformity"].values()])
    header = ["case", "source", "organ", "status", "cause", *METRICS]
    write_csv(folder / CASES, header, (row + [None] * (len(header) - len(row)) for row in cases))
    write_csv(
        folder / DVH,
        [
            "case",
            "source",
            "dose",
            "structure",
            "metric",
            "unit",
            "reference",
            "test",
            "difference",
            "noise",
            "incomplete",
        ],
        dvh,
    )
    write_csv(
        folder / PLANS,
        [
            "case",
            "source",
            "gamma_pass_percent",
            "control_gamma_pass_percent",
            *(f"conformity_{side}" for side in ("reference", "test", "control")),
        ],
        plans,
    )
    _write_statistics(folder, record["summary"]["sources"])


def _write_statistics(folder: Path, sources: Record) -> None:
    def cells(figure: Record) -> list[object]:
        return [
            *map(figure.get, OF_SUMMARY),
            *(figure["interval"] or [None] * 2),
            figure.get("p"),
            figure.get("p_holm"),
        ]

    summary, correlations = [], []
    for source, of in sources.items():
        summary += [
            [source, "geometry", organ, key, *cells(each)]
            for organ, figures in of["geometry"].items()
            for key, each in figures.items()
        ]
        summary += [[source, "plans", None, key, *cells(each)] for key, each in of["plans"].items()]
        for kind in DOSES:
            summary += [
                [
                    source,
                    kind,
                    each["structure"],
                    f"{each['metric']} difference ({each['unit']})",
                    *cells(each),
                ]
                for each in of[kind]
            ]
            correlations += [
                [
                    source,
                    kind,
                    *map(each.get, ("x", "y", "n", "left_out", "r")),
                    *(each["interval"] or [None] * 2),
                    each["p"],
                    each["p_holm"],
                ]
                for each in of["correlations"][kind]
            ]
    ends = ["interval_low", "interval_high", "p", "p_holm"]
    write_csv(
        folder / SUMMARY, ["source", "table", "structure", "figure", *OF_SUMMARY, *ends], summary
    )
    write_csv(
        folder / CORRELATIONS,
        ["source", "dose", "x", "y", "n", "left_out", "r", *ends],
        correlations,
    )
