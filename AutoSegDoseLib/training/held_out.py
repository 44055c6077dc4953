"""Scoring a model, from the CT alone, on patients that it has not seen."""

from dataclasses import dataclass

from ..contouring.model import Model
from ..contouring.pipeline import contour_volume
from ..core.progress import Progress, silent
from ..core.structure import Structure
from ..metrics.geometry import Comparison, compare_structures
from .scans import Scan


@dataclass(frozen=True)
class Score:
    scan: Scan
    organ: str
    comparison: Comparison


def score(model: Model, scans: list[Scan], progress: Progress = silent) -> list[Score]:
    scores = []
    for index, scan in enumerate(scans):
        progress(index / len(scans), "Scoring the held-out patients")
        ct, masks = scan.read()
        found = contour_volume(ct, model).organs
        scores += [
            Score(
                scan,
                organ,
                compare_structures(Structure(organ, mask), found[organ].structure, ct.grid),
            )
            for organ, mask in masks.items()
            if organ in found
        ]
    return scores
