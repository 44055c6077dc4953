"""Reading the inputs that several commands share."""

from dataclasses import dataclass
from pathlib import Path

from ..core.structure import StructureSet
from ..io.ct import Ct, open_ct
from ..io.frames import check_frames
from ..io.structures import open_structures


@dataclass(frozen=True)
class Drawn:
    sets: list[StructureSet]
    ct: Ct | None
    warnings: list[str]


def read_drawn(
    paths: list[Path],
    ct_path: Path | None,
    ignore_frame: bool,
    other_frames: dict[str, str | None] | None = None,
) -> Drawn:
    """Structure sets, and the CT's headers. All must lie in one frame with `other_frames`."""
    sources = {path: open_structures(path) for path in dict.fromkeys(paths)}
    references = [uid for source in sources.values() for uid in source.references]
    ct = open_ct(ct_path, references) if ct_path else None
    sets = {path: source.read(ct) for path, source in sources.items()}
    frames = {str(path): each.frame_uid for path, each in sets.items()} | (other_frames or {})
    warnings = check_frames(
        frames | ({f"the CT {ct.path}": ct.frame_uid} if ct else {}), ignore_frame
    )
    warnings += [warning for each in (ct, *sets.values()) if each for warning in each.warnings]
    return Drawn([sets[path] for path in paths], ct, list(dict.fromkeys(warnings)))
