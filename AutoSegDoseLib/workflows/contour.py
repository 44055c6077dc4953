"""`contour`: a CT in; contours, a record and a picture out."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import __version__
from ..contouring.device import choose_device
from ..contouring.landmarks import Landmark
from ..contouring.model import STARTER_MODEL, load_model
from ..contouring.pipeline import Contouring, choose_organs, contour_volume
from ..core.grid import Box
from ..core.progress import Progress, part_of, silent
from ..core.status import Status
from ..io.ct import read_ct
from ..io.output_folder import results_in
from ..io.segmentation import write_segmentation
from ..io.write_rtstruct import write_rtstruct
from ..report.preview import draw_preview

RESULT_FORMAT_VERSION = 1
RTSTRUCT, SEGMENTATION = "rtstruct.dcm", "segmentation.seg.nrrd"
PREVIEW, RECORD = "preview.png", "contour.json"
TITLE = "AutoSegDose contours. Research use only; review every slice."


@dataclass(frozen=True)
class ContourRun:
    contouring: Contouring
    record: dict[str, Any]
    """The content of `contour.json`."""

    @property
    def succeeded(self) -> bool:
        """No organ failed, and none that was asked for by name is absent."""
        faults = (
            {Status.FAILED, Status.ABSENT} if self.record["settings"]["organs"] else {Status.FAILED}
        )
        return not any(organ.status in faults for organ in self.contouring.organs.values())


def contour(
    ct_path: Path,
    output: Path,
    organs: Sequence[str] = (),
    model_folder: Path | None = None,
    device: str = "auto",
    progress: Progress = silent,
    title: str = TITLE,
) -> ContourRun:
    """Contour the named organs, or all that the scan shows, and write the results to `output`."""
    model = load_model(model_folder or STARTER_MODEL, choose_device(device))
    asked = choose_organs(model.description, organs) if organs else []
    ct = read_ct(ct_path, part_of(progress, 0, 0.2))
    with results_in(output, [RTSTRUCT, SEGMENTATION, PREVIEW, RECORD]) as folder:
        female = bool(ct.series and ct.series.female)
        result = contour_volume(ct.volume, model, asked, female, part_of(progress, 0.2, 0.75))
        progress(0.75, "Writing the results")
        if ct.series and result.structures:
            write_rtstruct(folder / RTSTRUCT, result.structures, ct.series)
        write_segmentation(folder / SEGMENTATION, result.structures, ct.volume.grid)
        draw_preview(folder / PREVIEW, ct.volume, result, title)
        record = {
            "format_version": RESULT_FORMAT_VERSION,
            **_findings(result),
            "warnings": [*(ct.series.warnings if ct.series else []), *result.warnings],
            "files": sorted([RECORD, *(path.name for path in folder.iterdir())]),
            "settings": {"organs": asked, "device": str(model.device)},
            "model": {"name": model.description.name, "sha256": model.sha256},
            "version": __version__,
        }
        (folder / RECORD).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    progress(1, "Done")
    return ContourRun(result, record)


def _findings(result: Contouring) -> dict[str, Any]:
    return {
        "organs": {
            name: {
                "status": organ.status.value,
                "volume_cc": organ.volume_cc and round(organ.volume_cc, 2),
                "warnings": organ.warnings,
            }
            for name, organ in result.organs.items()
        },
        "landmarks": {name: _landmark(each) for name, each in result.landmarks.items()},
        "rois": {
            n: {"first": _box(r.first), "final": _box(r.final)} for n, r in result.rois.items()
        },
    }


def _landmark(landmark: Landmark) -> dict[str, Any]:
    position = landmark.position_mm
    return {
        "status": (Status.ABSENT if position is None else Status.OK).value,
        "position_mm": None if position is None else position.round(1).tolist(),
        "agreement": round(landmark.agreement, 2),
    }


def _box(box: Box) -> dict[str, list[float]]:
    return {"lower_mm": box.lower_mm.round(1).tolist(), "upper_mm": box.upper_mm.round(1).tolist()}
