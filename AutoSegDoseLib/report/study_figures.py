"""A cohort's figures: one point a case."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .drawing import literal, picture_of
from .tables import Picture, Record

POINTS, BOXES = "#3b7bb8", "#55616e"
GEOMETRY = {
    "Overlap": {
        "dsc": "DSC",
        "jaccard": "Jaccard",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "surface_dsc": "Surface DSC",
    },
    "Distances": {
        "centre_distance_mm": "Centre (mm)",
        "msd_mm": "Mean (mm)",
        "rms_mm": "RMS (mm)",
        "hd95_mm": "HD95 (mm)",
    },
}
WHISKERS = "Boxes span the quartiles, and whiskers the 5th to the 95th percentile."


def geometry_pictures(results: list[Record]) -> list[Picture]:
    organs = list(dict.fromkeys(o for each in results for o in each["geometry"]))
    pictures = []
    for title, keys in GEOMETRY.items():
        figure = Figure(figsize=(11, 3.4), layout="constrained")
        for axes, (key, label) in zip(figure.subplots(1, len(keys)), keys.items(), strict=True):
            _strips(
                axes,
                {o: [r["geometry"][o][key] for r in results if o in r["geometry"]] for o in organs},
                label,
            )
        pictures.append(picture_of(figure, title, WHISKERS))
    return pictures


def difference_picture(records: list[Record], title: str) -> Picture:
    by_unit: dict[str, dict[str, list[float | None]]] = {"Gy": {}, "%": {}}
    for structure, metrics in (pair for record in records for pair in record["dvh"].items()):
        for metric, each in metrics.items():
            values = by_unit[each["unit"]].setdefault(f"{structure} {metric}", [])
            values.append(None if each["incomplete"] else each["difference"])
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    widths = [len(each) + 1 for each in by_unit.values()]
    for axes, (unit, groups) in zip(
        figure.subplots(1, 2, width_ratios=widths), by_unit.items(), strict=True
    ):
        _strips(axes, groups, f"Test - reference ({unit})")
        axes.axhline(0, color="black", linewidth=0.6)
    return picture_of(figure, title, WHISKERS)


def gamma_picture(records: list[Record]) -> Picture:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.scatter(
        [r["geometry"]["Prostate"]["dsc"] for r in records],
        [r["gamma"]["pass_percent"] for r in records],
        color=POINTS,
    )
    axes.set(xlabel="Prostate DSC", ylabel="Gamma pass rate (%)")
    axes.spines[["top", "right"]].set_visible(False)
    return picture_of(figure, "DSC and gamma")


def _strips(axes: Axes, groups: dict[str, list[float | None]], label: str) -> None:
    labels, line = [], {"color": BOXES}
    for place, (name, given) in enumerate(groups.items()):
        values = [each for each in given if each is not None]
        labels.append(literal(f"{name} (n = {len(values)})"))
        axes.scatter(
            place + np.random.default_rng(0).uniform(-0.2, 0.2, len(values)),
            values,
            14,
            POINTS,
            alpha=0.6,
            linewidths=0,
        )
        if len(values) > 2:
            axes.boxplot(
                values,
                positions=[place],
                widths=0.6,
                whis=(5, 95),
                showfliers=False,
                boxprops=line,
                medianprops={"color": "black"},
            )
    axes.set_xticks(
        range(len(labels)), labels, rotation=40, ha="right", rotation_mode="anchor", fontsize=8
    )
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set(ylabel=label, xlim=(-0.6, max(len(labels), 1) - 0.4))
    axes.spines[["top", "right"]].set_visible(False)
