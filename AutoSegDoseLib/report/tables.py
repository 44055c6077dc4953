"""Each command's record as tables of text, for the terminal and for pages alike."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]
UNDEFINED = "-"

# Heading and decimals of each geometric metric, table by table.
GEOMETRY = {
    "Summary": {
        "dsc": ("DSC", 3),
        "surface_dsc": ("Surface DSC", 3),
        "msd_mm": ("Mean (mm)", 2),
        "hd95_mm": ("HD95 (mm)", 2),
        "added_path_mm": ("Added path (mm)", 0),
    },
    "Volume and overlap": {
        "reference_volume_cc": ("Reference (cc)", 2),
        "test_volume_cc": ("Test (cc)", 2),
        "volume_ratio": ("Ratio", 3),
        "jaccard": ("Jaccard", 3),
        "sensitivity": ("Sensitivity", 3),
        "specificity": ("Specificity", 5),
        "discordance_index": ("Discordance", 3),
        "geographical_miss_index": ("Miss", 3),
    },
    "Distances in mm. A boundary is positive where the test reaches farther": {
        "centre_distance_mm": ("Centre", 2),
        "rms_mm": ("RMS", 2),
        "hd_mm": ("HD", 2),
        "hd95_pooled_mm": ("HD95 pooled", 2),
        **{
            f"{side.lower()}_mm": (side, 1)
            for side in ("Superior", "Inferior", "Right", "Left", "Anterior", "Posterior")
        },
    },
}


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    """The columns after these hold numbers."""
    note: str = ""


@dataclass(frozen=True)
class Picture:
    title: str
    data_url: str
    note: str = ""
    link: str = ""


@dataclass(frozen=True)
class Chapter:
    """It starts a new printed page."""

    title: str
    note: str = ""
    anchor: str = ""


def fixed(value: float | None, decimals: int) -> str:
    return UNDEFINED if value is None else f"{round(value, decimals) + 0.0:.{decimals}f}"


def warnings_of(record: Record) -> list[str]:
    parts = {**record.get("organs", {}), **record.get("structures", {})}
    own = [f"{name}: {text}" for name, part in parts.items() for text in part.get("warnings", [])]
    return [*record["warnings"], *own]


def volume_tables(parts: Record) -> list[Table]:
    rows = [[name, part["status"], fixed(part["volume_cc"], 1)] for name, part in parts.items()]
    return [Table("", ["Structure", "Status", "Volume (cc)"], rows, 2)]


def compare_tables(record: Record) -> list[Table]:
    def figures(organ: Record, columns: dict[str, tuple[str, int]]) -> list[str]:
        return [fixed(organ[key], decimals) for key, (_, decimals) in columns.items()]

    organs = dict(sorted(record["organs"].items(), key=lambda pair: not pair[1]["test"]))
    (title, main), *others = GEOMETRY.items()
    rows = [[n, o["test"] or UNDEFINED, o["status"], *figures(o, main)] for n, o in organs.items()]
    headings = ["Reference", "Test", "Status", *(heading for heading, _ in main.values())]
    tables = [Table(title, headings, rows, 3, _compare_note(record))]
    for title, columns in others:
        rows = [
            [n, *figures(o, columns)]
            for n, o in organs.items()
            if o["test"] and o["dsc"] is not None
        ]
        tables.append(
            Table(title, ["Reference", *(heading for heading, _ in columns.values())], rows)
        )
    return tables


def _compare_note(record: Record) -> str:
    settings, counts = record["settings"], Counter(o["status"] for o in record["organs"].values())
    voxel = settings["voxel_mm"] and " x ".join(f"{size:.3g}" for size in settings["voxel_mm"])
    sentences = [
        ", ".join(f"{count} {status}" for status, count in counts.items()),
        f"Grid: {settings['grid']}" + (f", {voxel} mm, whole for specificity" if voxel else ""),
        f"Tolerances: surface DSC {settings['surface_tolerance_mm']:g} mm, "
        f"added path {settings['path_tolerance_mm']:g} mm",
    ]
    if settings["crop_around"]:
        sentences.append(
            f"Inside a {settings['crop_mm']:g} mm cube around {settings['crop_around']}"
        )
    if settings["reference_slices"]:
        sentences.append(f"On the reference's slices: {', '.join(settings['reference_slices'])}")
    if record["unpaired_test"] and settings["pairing"] != "given":
        sentences.append(f"In the test alone: {', '.join(record['unpaired_test'])}")
    return ". ".join(sentences) + "."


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


def with_unit(value: float | None, unit: str) -> str:
    return UNDEFINED if value is None else f"{fixed(value, 2)} {unit:2}"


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

    rows, note = [row("All points", record["status"], record)], gamma_settings(record)
    if check := record.get("cross_check"):
        rows.append(row(f"All points by {check['program']}", "", check))
        note += (
            f" pymedphys searches in steps of 1/{check['interp_fraction']} of the distance. Our "
            f"values lie from {check['most_below']:.3f} below its own to "
            f"{check['most_above']:.3f} above."
        )
    rows += [row(name, each["status"], each) for name, each in record["structures"].items()]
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


def selftest_tables(record: Record) -> list[Table]:
    checks = record["checks"]
    rows = [
        [
            *(check[key] for key in ("case", "figure", "formula")),
            "pass" if check["passed"] else "fail",
            *(fixed(check[key], 4) for key in ("expected", "measured", "tolerance")),
        ]
        for check in checks
    ]
    headings = ["Case", "Figure", "Formula", "Verdict", "Expected", "Measured", "Tolerance"]
    title = f"{sum(check['passed'] for check in checks)} of {len(checks)} checks pass"
    return [Table(title, headings, rows, 4)]


def review_tables(record: Record) -> list[Table]:
    rows = [
        [n, each["organ"], str(len(each["warnings"]))] for n, each in record["structures"].items()
    ]
    return [
        Table(
            "",
            ["Structure", "As", "Warnings"],
            rows,
            2,
            "No warning is no proof that a contour is right.",
        )
    ]


def models_tables(record: Record) -> list[Table]:
    rows = [[n, each["network"], ", ".join(each["organs"])] for n, each in record["models"].items()]
    return [Table("", ["Model", "Network", "Organs"], rows, 3)]


def imported_tables(record: Record) -> list[Table]:
    rows = [[organ, ", ".join(labels)] for organ, labels in record["labels"].items()]
    note = f"Stored as {record['name']} in {record['folder']}."
    return [Table("", ["Organ", "From its labels"], rows, 2, note)]


def training_tables(record: Record) -> list[Table]:
    rows = [
        [
            name,
            case["part"],
            case["cause"] or ", ".join(f"{o} = {n}" for o, n in case["names"].items()),
        ]
        for name, case in record["cases"].items()
    ]
    return [
        Table("", ["Case", "Part", "Names, or why it is left out"], rows, 3),
        held_out_table(record),
    ]


def held_out_table(record: Record) -> Table:
    rows = [
        [
            organ,
            str(s["scans"]),
            str(s["missed"]),
            fixed(s["mean_dsc"], 3),
            fixed(s["lowest_dsc"], 3),
            fixed(s["mean_hd95_mm"], 1),
        ]
        for organ, s in record["scores"].items()
    ]
    headings = ["Organ", "Scans", "Missed", "Mean DSC", "Lowest DSC", "Mean HD95 (mm)"]
    return Table("Held-out patients", headings, rows)


def patients_tables(record: Record) -> list[Table]:
    rows = [
        [
            name,
            case["status"],
            case["cause"]
            or ", ".join(o for o, each in case["organs"].items() if each["volume_cc"]),
        ]
        for name, case in record["cases"].items()
    ]
    return [Table("", ["Case", "Status", "Organs, or the cause"], rows, 3)]
