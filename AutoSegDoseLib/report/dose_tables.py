"""Two doses side by side, as tables of text."""

from dataclasses import replace

from .tables import Record, Table, dvh_settings, fixed, gamma_tables, with_unit

SIDES = ("reference", "test")


def dose_comparison_tables(record: Record) -> list[Table]:
    gamma = replace(gamma_tables(record["gamma"])[0], title="Gamma")
    return [gamma, _figures(record), limits_table(record)]


def limits_table(record: Record) -> Table:
    reference, test = (record[side] for side in SIDES)
    rows = [
        [
            a["structure"],
            a["limit"],
            a["verdict"],
            b["verdict"],
            *(with_unit(each["value"], each["unit"]) for each in (a, b)),
        ]
        for a, b in zip(reference["limits"], test["limits"], strict=True)
    ]
    headings = ["Structure", "Limit", "Reference", "Test", "Reference value", "Test value"]
    return Table("Dose limits", headings, rows, 4, reference["settings"]["limits_note"])


def _figures(record: Record) -> Table:
    reference, rows = record["reference"], []
    for name in reference["structures"]:
        entries = [record[side]["structures"][name] for side in SIDES]
        for metric, unit in reference["settings"]["units"].items():
            ours, theirs = (entry["metrics"][metric] for entry in entries)
            if entries[0]["volume_cc"]:
                difference = None if None in (ours, theirs) else theirs - ours
                mark = "*" * any(metric in entry["incomplete"] for entry in entries)
                values = (
                    mark + fixed(each, 2 if unit else 3) for each in (ours, theirs, difference)
                )
                rows.append([name, f"{metric} ({unit})" if unit else metric, *values])
    marked = any(row[2].startswith("*") for row in rows)
    note = dvh_settings(reference) + " * Partly outside a dose grid." * marked
    return Table(
        "DVH", ["Structure", "Metric", "Reference", "Test", "Test - reference"], rows, 2, note
    )
