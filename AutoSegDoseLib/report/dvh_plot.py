"""Cumulative dose-volume histograms."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..core.structure import Structure
from .drawing import hex_colour, literal, save_picture
from .tables import Record, dvh_settings

MOST_CURVES, LONGEST_NAME = 30, 32
DASHES = ("-", "--", "-.", ":")
BRIGHTEST = 175
"""Clinics' colours are chosen for a dark CT. Brighter ones are dimmed to show on white."""
LUMINANCE = np.array([0.3, 0.59, 0.11])


def draw_dvh(
    path: Path, doses_gy: np.ndarray, curves: dict[Structure, np.ndarray], record: Record
) -> None:
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    axes = figure.subplots()
    lines, colours = [], list[np.ndarray]()
    for structure, percent in list(curves.items())[:MOST_CURVES]:
        colour = np.array(structure.colour) * min(1, BRIGHTEST / (structure.colour @ LUMINANCE + 1))
        alike = sum(abs(colour - earlier).sum() < 90 for earlier in colours)
        colours.append(colour)
        shade = hex_colour(tuple(colour.astype(int).tolist()))
        lines += axes.plot(
            doses_gy, percent, DASHES[alike % len(DASHES)], color=shade, clip_on=False
        )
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
        f"Cumulative DVH. {dvh_settings(record)} Research use only.", loc="left", fontsize=10
    )
    axes.grid(color="#e4e8ec")
    axes.spines[["top", "right"]].set_visible(False)
    save_picture(figure, path)


def _label(name: str, record: Record) -> str:
    entry = record["structures"][name]
    outside = (
        f", {entry['outside_percent']:.1f}% outside" if entry["outside_percent"] >= 0.1 else ""
    )
    return literal(f"{name[:LONGEST_NAME]} ({entry['volume_cc']:.1f} cc{outside})")
