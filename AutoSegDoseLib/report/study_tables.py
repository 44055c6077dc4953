"""A study's record as tables of text."""

from functools import cache
from pathlib import Path

from ..core.settings_file import read_toml
from .geometry_tables import GEOMETRY
from .tables import UNDEFINED, Record, Table, fixed

COLUMNS = {key: column for table in GEOMETRY.values() for key, column in table.items()}
DOSES = {"clinical": "The clinical dose on both sets", "replanned": "Plans on both sets"}
PLANS = {
    "gamma_pass_percent": ("Gamma pass rate (%)", 1),
    "control_gamma_pass_percent": ("The same for the control (%)", 1),
    "conformity_reference": ("Paddick's index, reference plan", 3),
    "conformity_test": ("Paddick's index, test plan", 3),
}
SPREAD = ["n", "Left out", "Mean (SD)", "95% CI of the mean", "Median (range)"]


def overview_tables(record: Record) -> list[Table]:
    summary, keys = record["summary"], ("dsc", "surface_dsc", "msd_mm", "hd95_mm")
    rows = [
        [
            source,
            organ,
            str(figures["dsc"]["n"]),
            str(figures["hd95_mm"]["left_out"]),
            *(_mean(figures[k], COLUMNS[k][1]) for k in keys),
        ]
        for source, of in summary["sources"].items()
        for organ, figures in of["geometry"].items()
    ]
    note = (
        f"{summary['cases']} case(s), {summary['failed']} with a failure. Mean (SD). A missed "
        "organ counts with a DSC of 0, and has no distances."
    )
    headings = ["Source", "Organ", "n", "Missed", *(COLUMNS[key][0] for key in keys)]
    return [Table("Summary", headings, rows, 2, note), failures_table(record)]


def dry_run_tables(record: Record) -> list[Table]:
    rows = []
    for name, case in record["cases"].items():
        found = " and ".join(
            key.upper() if key == "ct" else key for key in ("ct", "dose") if case[key]
        )
        rows += [[name, "", "", case["cause"]]] if case["cause"] else []
        for organ, roi in case["reference"].items():
            tests = "; ".join(
                f"{source}: {rois.get(organ, 'none')}" for source, rois in case["tests"].items()
            )
            rows.append([name, found, f"{organ} = {roi}", tests])
    return [Table("", ["Case", "Has", "Reference", "Test"], rows, 4)]


def organ_tables(of: Record) -> list[Table]:
    def published(organ: str, key: str) -> str:
        values = ((paper["name"], paper.get(organ, {}).get(key)) for paper in _published().values())
        return "; ".join(f"{name}: {value}" for name, value in values if value)

    def title(key: str) -> str:
        return COLUMNS[key][0] + " (mm)" * (key.endswith("_mm") and "mm" not in COLUMNS[key][0])

    return [
        Table(
            organ,
            ["Figure", "Published", *SPREAD],
            [[title(k), published(organ, k), *_spread(figures[k], COLUMNS[k][1])] for k in COLUMNS],
            2,
        )
        for organ, figures in of["geometry"].items()
    ]


def dose_tables(of: Record, kind: str) -> list[Table]:
    paper, tests = _published()["unet"], ["p", "p, Holm"]
    rows = [
        [e["structure"], f"{e['metric']} ({e['unit']})", *_spread(e, 2), *_p_values(e)]
        for e in of[kind]
    ]
    note = (
        "Test minus reference, with Wilcoxon's signed-rank test. A difference that is not "
        "significant may still be real."
    )
    tables = [
        Table(
            f"{DOSES[kind]}: DVH differences",
            ["Structure", "Figure", *SPREAD, *tests],
            rows,
            2,
            note,
        )
    ]
    if kind == "replanned":
        rows = [
            [PLANS[k][0], paper.get(k, ""), *_spread(e, PLANS[k][1])]
            for k, e in of["plans"].items()
        ]
        tables.insert(0, Table(DOSES[kind], ["Figure", paper["name"], *SPREAD], rows, 2))
    rows = [
        [
            e["x"],
            e["y"],
            paper.get(e["x"], "") * e["y"].startswith("Gamma"),
            str(e["n"]),
            str(e["left_out"]),
            fixed(e["r"], 2),
            _range(e["interval"], 2),
            *_p_values(e),
        ]
        for e in of["correlations"][kind]
        if e["r"] is not None
    ]
    headings = ["Of", "With", paper["name"], "n", "Left out", "r", "95% CI", *tests]
    return [*tables, Table(f"{DOSES[kind]}: Pearson's correlations", headings, rows, 3)]


def failures_table(record: Record) -> Table:
    rows = []
    for name, case in record["cases"].items():
        rows += [[name, "", each["cause"]] for each in case["failures"]]
        for source, result in case["sources"].items():
            rows += [[name, source, each["cause"]] for each in result["failures"]]
            missed = (
                o
                for o, each in (result["geometry"] or {}).items()
                if each["status"] in ("failed", "absent")
            )
            rows += [[name, source, f"The test has no {organ}."] for organ in missed]
    note = "The full messages are in each case's folder under private."
    return Table("Failures", ["Case", "Source", "Cause"], rows, 3, note)


@cache
def _published() -> Record:
    return read_toml(Path(__file__).with_name("published.toml"))


def _mean(figure: Record, decimals: int) -> str:
    return fixed(figure["mean"], decimals) + (
        f" ({fixed(figure['sd'], decimals)})" if figure["n"] > 1 else ""
    )


def _range(ends: list[float] | None, decimals: int) -> str:
    return " to ".join(fixed(each, decimals) for each in ends) if ends else UNDEFINED


def _spread(figure: Record, decimals: int) -> list[str]:
    whole = (
        f" ({_range([figure['lowest'], figure['highest']], decimals)})" if figure["n"] > 1 else ""
    )
    counts = str(figure["n"]), str(figure["left_out"])
    return [
        *counts,
        _mean(figure, decimals),
        _range(figure["interval"], decimals),
        fixed(figure["median"], decimals) + whole,
    ]


def _p_values(entry: Record) -> list[str]:
    return [
        "< 0.001" if p is not None and p < 0.001 else fixed(p, 3)
        for p in (entry["p"], entry["p_holm"])
    ]
