"""The inputs that several workflows share. Each is a path, or has been read already."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..core.dose import Dose
from ..core.structure import StructureSet
from ..io.ct import Ct, open_ct
from ..io.dose import find_plan, read_dose
from ..io.frames import check_frames
from ..io.structures import open_structures


@dataclass(frozen=True)
class Drawn:
    sets: list[StructureSet]
    ct: Ct | None
    warnings: list[str]


def read_drawn(
    given: list[Path | StructureSet],
    ct: Path | Ct | None,
    ignore_frame: bool,
    other_frames: dict[str, str | None] | None = None,
) -> Drawn:
    """Structure sets, and the CT's headers. All must lie in one frame with `other_frames`."""
    paths = dict.fromkeys(each for each in given if isinstance(each, Path))
    sources = {path: open_structures(path) for path in paths}
    if isinstance(ct, Path):
        references = [uid for source in sources.values() for uid in source.references]
        references += [s.frame_uid for s in given if isinstance(s, StructureSet) and s.frame_uid]
        ct = open_ct(ct, references)
    read = {path: source.read(ct) for path, source in sources.items()}
    sets = [read[each] if isinstance(each, Path) else each for each in given]
    frames = {
        called(each, f"structure set {index + 1}"): sets[index].frame_uid
        for index, each in enumerate(given)
    }
    frames |= (other_frames or {}) | ({f"the CT {ct.path}": ct.frame_uid} if ct else {})
    warnings = check_frames(frames, ignore_frame)
    warnings += [warning for each in (ct, *sets) if each for warning in each.warnings]
    return Drawn(sets, ct, list(dict.fromkeys(warnings)))


def dose_from(given: Path | Dose, gy_per_unit: float | None) -> Dose:
    return given if isinstance(given, Dose) else read_dose(given, gy_per_unit)


def dose_with_plan(given: Path | Dose, gy_per_unit: float | None) -> Dose:
    if isinstance(given, Dose):
        return given
    dose = read_dose(given, gy_per_unit)
    return replace(dose, plan=find_plan(given, dose.plan_uid))


def called(given: object, role: str) -> str:
    """For a message."""
    return str(given) if isinstance(given, Path) else role
