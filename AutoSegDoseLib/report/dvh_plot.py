"""Cumulative dose-volume histograms."""

import numpy as np
from matplotlib.figure import Figure

from ..core.organs import on_white
from ..core.structure import Structure
from .drawing import hex_colour, literal
from .tables import Record, dvh_settings

MOST_CURVES, LONGEST_NAME = 30, 32
DASHES = ("-", "--", "-.", ":")


def dvh_figure(doses_gy: np.ndarray, curves: dict[Structure, np.ndarray], record: Record) -> Figure:
    """A structure's percentages have one row, or two for a reference dose and a test dose."""
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    axes = figure.subplots()
    lines, colours = [], list[np.ndarray]()
    for structure, percent in list(curves.items())[:MOST_CURVES]:
        colour = np.array(on_white(structure.colour))
        alike = sum(abs(colour - earlier).sum() < 90 for earlier in colours)
        colours.append(colour)
        shade = hex_colour(tuple(colour.tolist()))
        if percent.ndim == 1:
            lines += axes.plot(
                doses_gy, percent, DASHES[alike % len(DASHES)], color=shade, clip_on=False
            )
        else:
            lines += axes.plot(doses_gy, percent[0], color=shade, clip_on=False)
            axes.plot(doses_gy, percent[1], "--", color=shade, clip_on=False)
    pairs = " Solid: reference. Dashed: test." * any(each.ndim > 1 for each in curves.values())
    labels = [_label(structure.name, record) for structure in curves]
    if lines:
        more = f"The first {MOST_CURVES} of {len(curves)}" if len(curves) > MOST_CURVES else None
        figure.legend(
            lines,
            labels[: len(lines)],
            loc="outside right upper",
            frameon=False,
            title=more,
            fontsize=9,
        )
    if prescription_gy := record["settings"]["prescription_gy"]:
        axes.axvline(prescription_gy, color="grey", linestyle=":", linewidth=1)
    axes.set(xlabel="Dose (Gy)", ylabel="Volume (%)", xlim=(0, doses_gy[-1] * 1.02), ylim=(0, 102))
    axes.set_title(
        f"Cumulative DVH.{pairs} {dvh_settings(record)} Research use only.", loc="left", fontsize=10
    )
    axes.grid(color="#e4e8ec")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _label(name: str, record: Record) -> str:
    entry = record["structures"][name]
    outside = (
        f", {entry['outside_percent']:.1f}% outside" if entry["outside_percent"] >= 0.1 else ""
    )
    return literal(f"{name[:LONGEST_NAME]} ({entry['volume_cc']:.1f} cc{outside})")
