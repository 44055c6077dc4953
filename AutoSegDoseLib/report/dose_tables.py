"""DVH figures, dose limits and gamma as tables of text."""

from dataclasses import replace

from .tables import SIDES, Record, Table, fixed, with_unit


def dvh_tables(record: Record) -> list[Table]:
    units = record["settings"]["units"]
    asked = {name: typed for typed, name in record["matches"].items() if typed != name}
    rows = [
        [
            f"{name} (for {asked[name]})" if name in asked else name,
            entry["status"],
            fixed(entry["volume_cc"], 2),
            *(
                "*" * (metric in entry["incomplete"]) + fixed(value, 2 if units[metric] else 3)
                for metric, value in entry["metrics"].items()
            ),
        ]
        for name, entry in record["structures"].items()
    ]
    headings = [f"{n} ({unit})" if unit and "[" not in n else n for n, unit in units.items()]
    marked = any(entry["incomplete"] for entry in record["structures"].values())
    note = dvh_settings(record) + " * Incomplete." * marked
    limits = [
        [v["structure"], v["organ"], v["limit"], v["verdict"], with_unit(v["value"], v["unit"])]
        for v in record["limits"]
    ]
    limit_headings = ["Structure", "As", "Limit", "Verdict", "Value"]
    return [
        Table("", ["Structure", "Status", "Volume (cc)", *headings], rows, 2, note),
        Table("Dose limits", limit_headings, limits, 4, record["settings"]["limits_note"]),
    ]


def dvh_settings(record: Record) -> str:
    settings = record["settings"]
    caps = "half a slice" if settings["end_caps"] == "half" else "none"
    prescription = "none"
    if settings["prescription_gy"]:
        prescription = f"{settings['prescription_gy']:g} Gy ({settings['prescription_from']})"
    return f"End caps: {caps}. Prescription: {prescription}."


def gamma_tables(record: Record) -> list[Table]:
    def row(name: str, status: str, tally: Record) -> list[str]:
        figures = fixed(tally["pass_percent"], 2), fixed(tally["mean_gamma"], 3)
        return [name, status, str(tally["points"]), *figures]

    rows = [row("All points", record["status"], record)]
    note = gamma_settings(record)
    if check := record.get("cross_check"):
        rows.append(row(f"All points by {check['program']}", "", check))
        note += (
            f" pymedphys searches in steps of 1/{check['interp_fraction']} of the distance. Our "
            f"values lie from {check['most_below']:.3f} below its own to "
            f"{check['most_above']:.3f} above."
        )
    rows += [row(name, each["status"], each) for name, each in record["structures"].items()]
    if any(each["status"] == "incomplete" for each in record["structures"].values()):
        note += " An incomplete structure reaches out of the reference dose."
    return [Table("", ["Region", "Status", "Points", "Pass (%)", "Mean gamma"], rows, 2, note)]


def gamma_settings(record: Record) -> str:
    settings = record["settings"]
    base = f"{settings['base_gy']:.4g} Gy, the {settings['base']}"
    inside = f" Inside {', '.join(settings['rois'])}." if settings["rois"] else ""
    return (
        f"{settings['dose_percent']:g}% {'local' if settings['local'] else 'global'}, "
        f"{settings['distance_mm']:g} mm. Cut-off {settings['cutoff_percent']:g}%. "
        f"100% is {base}. Capped at {settings['cap']:g}.{inside}"
    )


def dose_comparison_tables(record: Record) -> list[Table]:
    gamma = replace(gamma_tables(record["gamma"])[0], title="Gamma")
    limits = paired_limits(record["reference"], record["test"])
    note = record["reference"]["settings"]["limits_note"]
    return [gamma, _figures(record), limits_table("Dose limits", limits, note)]


def paired_limits(reference: Record, test: Record) -> list[Record]:
    """Each limit of one `dvh` record, with its value and verdict in both."""
    theirs = {(each["structure"], each["limit"]): each for each in test["limits"]}
    paired = []
    for ours in reference["limits"]:
        other = theirs.get((ours["structure"], ours["limit"]), {"verdict": "undefined"})
        entry = {key: ours[key] for key in ("structure", "limit", "unit")}
        for side, each in zip(SIDES, (ours, other), strict=True):
            entry[side] = {"value": each.get("value"), "verdict": each["verdict"]}
        paired.append(entry)
    return paired


def limits_table(title: str, paired: list[Record], note: str = "") -> Table:
    rows = [
        [
            each["structure"],
            each["limit"],
            *(each[side]["verdict"] for side in SIDES),
            *(with_unit(each[side]["value"], each["unit"]) for side in SIDES),
        ]
        for each in paired
    ]
    headings = ["Structure", "Limit", "Reference", "Test", "Reference value", "Test value"]
    return Table(title, headings, rows, 4, note)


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
