"""The records of `plan` and `impact` as tables of text."""

from collections import Counter
from dataclasses import replace

from .dose_tables import dvh_tables, limits_table
from .geometry_tables import geometry_table
from .tables import SIDES, Record, Table, fixed


def plan_tables(record: Record) -> list[Table]:
    figures, goals = dvh_tables({**record, "limits": record["goals"], "matches": {}})
    sent = record["delivery"]
    note = (
        f"Paddick's index {record['conformity_index']:.3f}. {sent['monitor_units']:.0f} MU a "
        f"fraction in {sent['seconds']:.0f} s. Research only; never deliver this plan."
    )
    return [replace(figures, note=note), goals, _matches({"Name": record["matches"]})]


def impact_tables(record: Record) -> list[Table]:
    """What matters most comes first."""
    tables = [_verdict(record), _changed_goals(record), _dvh(record, notable=True), *_plans(record)]
    return [
        *tables,
        _dvh(record, notable=False),
        limits_table("All goals and limits", record["goals"], record["settings"]["limits_note"]),
        geometry_table(record),
        _matches(record.get("matches") or _partners(record)),
    ]


def newly_missed(record: Record) -> list[Record]:
    return [
        g for g in record["goals"] if [g[side]["verdict"] for side in SIDES] == ["pass", "fail"]
    ]


def _verdict(record: Record) -> Table:
    missed = len(newly_missed(record))
    if not record["noise"]:
        counts = Counter(tuple(g[side]["verdict"] for side in SIDES) for g in record["goals"])
        rows = [
            ["Limits that only the test contours miss", str(missed)],
            ["Limits that only the reference contours miss", str(counts["fail", "pass"])],
            ["Limits that both miss", str(counts["fail", "fail"])],
        ]
        return Table("One dose on both sets", ["Finding", "Count"], rows)
    figures = [each for of in record["dvh"].values() for each in of.values()]
    rows = [
        ["Goals and limits that only the test plan misses", f"{missed} of {len(record['goals'])}"],
        [
            "DVH figures that differ by more than the noise",
            f"{sum(each['exceeds_noise'] for each in figures)} of {len(figures)}",
        ],
    ]
    note = (
        "Both plans are judged on the reference contours. The noise is what re-planning on a "
        "slightly perturbed reference changes: at most "
        f"{record['noise']['largest_percent']:.2f}% of the "
        "volume or of the prescription."
    )
    return Table("Findings", ["Finding", "Count"], rows, note=note)


def _changed_goals(record: Record) -> Table:
    if record["noise"]:
        return limits_table("Missed by the test plan alone", newly_missed(record))
    changed = [g for g in record["goals"] if g["reference"]["verdict"] != g["test"]["verdict"]]
    return limits_table("Limits whose verdict changes", changed)


def _dvh(record: Record, notable: bool) -> Table:
    keys = [*SIDES, "difference", *["noise"] * bool(record["noise"])]
    rows = [
        [
            name,
            f"{metric} ({each['unit']})",
            *("*" * each["incomplete"] + fixed(each[key], 2) for key in keys),
        ]
        for name, figures in record["dvh"].items()
        for metric, each in figures.items()
        if each.get("exceeds_noise", False) == notable
    ]
    title = "Beyond the noise" if notable else "Within the noise" if record["noise"] else "DVH"
    note = "* Partly outside the dose grid." * any(row[2].startswith("*") for row in rows)
    headings = ["Structure", "Figure", "Reference", "Test", "Difference"]
    if record["noise"]:
        headings.append("The control's")
        note = f"The noise is the control's largest difference in any figure. {note}".strip()
    return Table(title, headings, rows, 2, note)


def _plans(record: Record) -> list[Table]:
    if not record["noise"]:
        return []
    rates = {
        "test": record["gamma"]["pass_percent"],
        "control": record["noise"]["gamma"]["pass_percent"],
    }
    rows = [
        [
            side.capitalize(),
            fixed(rates.get(side), 1),
            fixed(index, 3),
            fixed(record["delivery"][side]["monitor_units"], 0),
        ]
        for side, index in record["conformity"].items()
    ]
    settings = record["settings"]
    note = (
        f"Gamma against the reference plan: 3% of {settings['prescription_gy']:g} Gy, 3 mm, "
        f"above 10%. Paddick's index: the {settings['conformity_percent']:g}% isodose on the "
        "reference PTV."
    )
    return [Table("Plans", ["Plan", "Gamma pass (%)", "Paddick's index", "MU"], rows, note=note)]


def _partners(record: Record) -> dict[str, dict[str, str]]:
    return {"test": {name: each["test"] or "-" for name, each in record["geometry"].items()}}


def _matches(columns: dict[str, dict[str, str]]) -> Table:
    organs = dict.fromkeys(organ for each in columns.values() for organ in each)
    rows = [[organ, *(each.get(organ, "-") for each in columns.values())] for organ in organs]
    return Table(
        "Names", ["Organ", *(name.capitalize() for name in columns)], rows, 1 + len(columns)
    )
