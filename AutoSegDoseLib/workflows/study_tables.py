"""A study's record as tidy CSV: one observation a row."""

from collections.abc import Iterator
from pathlib import Path

from ..cohort.summary import DOSES
from ..io.csv_file import write_csv
from .compare import METRICS
from .record import Record

Rows = Iterator[Record]
STATISTICS = ["interval_low", "interval_high", "p", "p_holm"]
COLUMNS = {
    "cases": ["case", "source", "organ", "status", "cause", *METRICS],
    "dvh": [
        *("case", "source", "dose", "structure", "metric", "unit"),
        *("reference", "test", "difference", "noise", "incomplete"),
    ],
    "plans": [
        *("case", "source", "gamma_pass_percent", "control_gamma_pass_percent"),
        *("conformity_reference", "conformity_test", "conformity_control"),
    ],
    "summary": [
        *("source", "table", "structure", "figure"),
        *("n", "left_out", "mean", "sd", "median", "lowest", "highest", *STATISTICS),
    ],
    "correlations": ["source", "dose", "x", "y", "n", "left_out", "r", *STATISTICS],
}
CSV_FILES = [f"{name}.csv" for name in COLUMNS]


def write_study_tables(folder: Path, record: Record) -> None:
    cases, sources = record["cases"], record["summary"]["sources"]
    tables = _cases(cases), _dvh(cases), _plans(cases), _summary(sources), _correlations(sources)
    for name, columns, rows in zip(CSV_FILES, COLUMNS.values(), tables, strict=True):
        write_csv(folder / name, columns, ([*map(row.get, columns)] for row in rows))


def _results(cases: Record) -> Iterator[tuple[Record, Record]]:
    """The cells that name a case and a source, and its result."""
    for name, case in cases.items():
        for source, result in case["sources"].items():
            yield {"case": name, "source": source}, result


def _cases(cases: Record) -> Rows:
    for name, case in cases.items():
        yield from ({"case": name, "status": "failed"} | each for each in case["failures"])
        for keys, result in _results({name: case}):
            yield from (keys | {"status": "failed"} | each for each in result["failures"])
            for organ, each in (result["geometry"] or {}).items():
                yield keys | {"organ": organ} | each


def _dvh(cases: Record) -> Rows:
    for keys, result in _results(cases):
        for kind in filter(result.get, DOSES):
            for structure, metrics in result[kind]["dvh"].items():
                for metric, each in metrics.items():
                    yield keys | {"dose": kind, "structure": structure, "metric": metric} | each


def _plans(cases: Record) -> Rows:
    for keys, result in _results(cases):
        if planned := result["replanned"]:
            yield keys | {
                "gamma_pass_percent": planned["gamma"]["pass_percent"],
                "control_gamma_pass_percent": planned["noise"]["gamma"]["pass_percent"],
                **{f"conformity_{side}": each for side, each in planned["conformity"].items()},
            }


def _summary(sources: Record) -> Rows:
    for source, of in sources.items():
        for organ, figures in of["geometry"].items():
            for key, each in figures.items():
                yield _with_interval(
                    each, source=source, table="geometry", structure=organ, figure=key
                )
        for key, each in of["plans"].items():
            yield _with_interval(each, source=source, table="plans", figure=key)
        for kind in DOSES:
            for each in of[kind]:
                figure = f"{each['metric']} difference ({each['unit']})"
                yield _with_interval(each, source=source, table=kind, figure=figure)


def _correlations(sources: Record) -> Rows:
    for source, of in sources.items():
        for kind in DOSES:
            for each in of["correlations"][kind]:
                yield _with_interval(each, source=source, dose=kind)


def _with_interval(statistic: Record, **keys: str) -> Record:
    low, high = statistic["interval"] or (None, None)
    return statistic | keys | {"interval_low": low, "interval_high": high}
