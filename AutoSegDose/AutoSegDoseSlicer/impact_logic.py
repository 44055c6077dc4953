"""What the impact panel's button does."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import contour_logic
from .compare_logic import show_doses
from .frames import Node
from .segmentations import segment_parcels
from .tasks import Task, in_worker
from .volumes import add_dose, ct_parcel, frame_of


@dataclass(frozen=True)
class ImpactSettings:
    rois: list[list[str]] = field(default_factory=lambda: [[], []])
    """Each "ORGAN=NAME", for the reference and for the test."""
    protocol: str = "prostate"
    device: str = "auto"
    output: Path | None = None


def impact(
    ct: Node, reference: Node, test: Node | None, settings: ImpactSettings, owner: Node
) -> Task[tuple[dict[str, Any], list[Node]]]:
    """The record and the two doses, which it shows side by side. No test means our own contours."""
    test = test or (yield from contour_logic.contour(ct, device=settings.device))
    frame, sets = frame_of(ct), []
    for node in (reference, test):
        sets.append((yield from segment_parcels(node, frame)))
    given = settings.rois, settings.protocol, settings.device, settings.output
    record, doses, views = yield from in_worker("planning.impact", ct_parcel(ct), sets, *given)
    names = (f"Plan on {each.GetName()}" for each in (reference, test))
    nodes = [add_dose(dose, name, frame_of(ct)) for dose, name in zip(doses, names, strict=True)]
    yield from show_doses(views, nodes, ct, owner)
    return record, nodes
