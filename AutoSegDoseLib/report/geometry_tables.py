"""Geometric metrics as tables of text."""

from collections import Counter

from .tables import UNDEFINED, Record, Table, fixed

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
NOTES = (
    "Discordance: the share of the test outside the reference. Miss: the reverse.",
    "HD95 is the larger of the two directions'; pooled, that of both together.",
)


def compare_tables(record: Record) -> list[Table]:
    def figures(organ: Record, columns: dict[str, tuple[str, int]]) -> list[str]:
        return [fixed(organ[key], decimals) for key, (_, decimals) in columns.items()]

    organs = dict(sorted(record["organs"].items(), key=lambda pair: not pair[1]["test"]))
    (title, main), *others = GEOMETRY.items()
    rows = [[n, o["test"] or UNDEFINED, o["status"], *figures(o, main)] for n, o in organs.items()]
    headings = ["Reference", "Test", "Status", *(heading for heading, _ in main.values())]
    tables = [Table(title, headings, rows, 3, _compare_note(record))]
    for (title, columns), note in zip(others, NOTES, strict=True):
        rows = [
            [n, *figures(o, columns)]
            for n, o in organs.items()
            if o["test"] and o["dsc"] is not None
        ]
        tables.append(
            Table(
                title, ["Reference", *(heading for heading, _ in columns.values())], rows, 1, note
            )
        )
    return tables


def _compare_note(record: Record) -> str:
    settings = record["settings"]
    counts = Counter(o["status"] for o in record["organs"].values())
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


def geometry_table(record: Record) -> Table:
    columns = GEOMETRY["Summary"]
    rows = [
        [name, each["status"], *(fixed(each[key], n) for key, (_, n) in columns.items())]
        for name, each in record["geometry"].items()
    ]
    return Table(
        "Geometry", ["Structure", "Status", *(title for title, _ in columns.values())], rows, 2
    )
