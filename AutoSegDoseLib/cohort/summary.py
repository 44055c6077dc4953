"""From the cases' records to the cohort's statistics, for each source of test contours."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

from .statistics import Test, correlation, holm, signed_rank, summarise

Record = dict[str, Any]
DOSES = ("clinical", "replanned")
NOT_FIGURES = ("status", "test", "warnings", "hd_at_mm", "outside_percent")
PLANNED_ORGANS = ("Prostate", "Bladder", "Rectum")
MOST_TO_LOOK_AT = 6


def summarise_cohort(cases: dict[str, Record]) -> Record:
    names = dict.fromkeys(source for case in cases.values() for source in case["sources"])
    lost = sum(not case["sources"] for case in cases.values())
    return {
        "cases": len(cases),
        "failed": sum(case["status"] == "failed" for case in cases.values()),
        "sources": {
            name: _of_source(
                {
                    case: each["sources"][name]
                    for case, each in cases.items()
                    if name in each["sources"]
                },
                lost,
            )
            for name in names
        },
    }


def _of_source(results: dict[str, Record], lost: int) -> Record:
    compared = {case: each for case, each in results.items() if each["geometry"]}
    plans = [each["replanned"] for each in compared.values() if each["replanned"]]
    figures = {
        "gamma_pass_percent": [each["gamma"]["pass_percent"] for each in plans],
        "control_gamma_pass_percent": [each["noise"]["gamma"]["pass_percent"] for each in plans],
        **{
            f"conformity_{side}": [each["conformity"][side] for each in plans]
            for side in ("reference", "test")
        },
    }
    failed = {
        kind: sum(
            each["stage"] == kind for result in compared.values() for each in result["failures"]
        )
        for kind in DOSES
    }
    return {
        "cases": len(compared),
        "failed_cases": lost + len(results) - len(compared),
        "geometry": _geometry(list(compared.values())),
        **{
            kind: _dvh([each[kind] for each in compared.values() if each[kind]], failed[kind])
            for kind in DOSES
        },
        "plans": {
            name: _figure(values, len(values) + failed["replanned"])
            for name, values in figures.items()
            if values
        },
        "correlations": {kind: _correlations(list(compared.values()), kind) for kind in DOSES},
        "to_look_at": sorted(compared, key=lambda case: _concern(compared[case]), reverse=True)[
            :MOST_TO_LOOK_AT
        ],
    }


def _figure(values: list[float], wanted: int) -> Record:
    return asdict(summarise(values)) | {"left_out": wanted - len(values)}


def _geometry(results: list[Record]) -> Record:
    """A missed organ has a DSC of 0, which counts. It has no distances, and is left out there."""
    organs = defaultdict(list)
    for result in results:
        for organ, entry in result["geometry"].items():
            organs[organ].append(entry)
    return {
        organ: {
            key: _figure([each[key] for each in entries if each[key] is not None], len(entries))
            for key in entries[0]
            if key not in NOT_FIGURES
        }
        for organ, entries in organs.items()
    }


def _usable(entry: Record | None) -> bool:
    return entry is not None and entry["difference"] is not None and not entry["incomplete"]


def _dvh(records: list[Record], failed: int) -> list[Record]:
    figures = defaultdict(list)
    for record in records:
        for structure, metrics in record["dvh"].items():
            for metric, entry in metrics.items():
                figures[structure, metric, entry["unit"]].append(entry)
    rows, tests = [], []
    for (structure, metric, unit), entries in figures.items():
        gaps = [each["difference"] for each in entries if _usable(each)]
        missed = sum(
            record["geometry"].get(structure, {}).get("dsc") == 0 and structure not in record["dvh"]
            for record in records
        )
        rows.append(
            {
                "structure": structure,
                "metric": metric,
                "unit": unit,
                **_figure(gaps, len(entries) + failed + missed),
            }
        )
        tests.append(signed_rank(gaps))
    return _with_p_values(rows, tests)


def _correlations(results: list[Record], kind: str) -> list[Record]:
    pairs = defaultdict(list)
    for record, geometry in ((each[kind], each["geometry"]) for each in results if each[kind]):
        dsc = {organ: each["dsc"] for organ, each in geometry.items() if each["dsc"] is not None}
        if record["gamma"] and "Prostate" in dsc:
            rate = record["gamma"]["pass_percent"]
            pairs["Prostate DSC", "Gamma pass rate"].append((dsc["Prostate"], rate))
            pairs["Mean DSC", "Gamma pass rate"].append(
                (np.mean([dsc[o] for o in PLANNED_ORGANS if o in dsc]), rate)
            )
        for structure, metrics in record["dvh"].items():
            organ = (
                "Prostate"
                if structure in ("PTV", "Prostate+3mm") and kind == "replanned"
                else structure
            )
            for metric, entry in metrics.items():
                if organ in dsc and _usable(entry):
                    pairs[f"{organ} DSC", f"{structure} {metric} difference"].append(
                        (dsc[organ], entry["difference"])
                    )
    tests = [correlation(*zip(*each, strict=True)) for each in pairs.values()]
    rows = [
        {
            "x": x,
            "y": y,
            "n": test.n,
            "r": test.r,
            "interval": test.interval,
            "left_out": len(results) - test.n,
        }
        for (x, y), test in zip(pairs, tests, strict=True)
    ]
    return _with_p_values(rows, tests)


def _with_p_values(rows: list[Record], tests: list[Test]) -> list[Record]:
    """One table is one family."""
    corrected = holm([each.p for each in tests])
    return [
        row | {"p": test.p, "p_holm": p}
        for row, test, p in zip(rows, tests, corrected, strict=True)
    ]


def changed_verdicts(result: Record) -> int:
    goals = (goal for kind in DOSES if result[kind] for goal in result[kind]["goals"])
    return sum(
        {goal[side]["verdict"] for side in ("reference", "test")} == {"pass", "fail"}
        for goal in goals
    )


def lowest_dsc(result: Record) -> float:
    return min(
        (each["dsc"] for each in result["geometry"].values() if each["dsc"] is not None),
        default=0.0,
    )


def _concern(result: Record) -> tuple[bool, bool, float]:
    """A missed organ first, then a limit whose verdict changes, then the lowest DSC."""
    return lowest_dsc(result) == 0, bool(changed_verdicts(result)), -lowest_dsc(result)
