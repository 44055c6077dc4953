"""CT to landmarks, to ROIs, to organs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.errors import InputError
from ..core.grid import Box
from ..core.names import built_in_names
from ..core.organs import organ_named
from ..core.progress import Progress, silent
from ..core.structure import Structure
from ..core.volume import Volume
from .agents import search
from .checks import OrganResult, absent, judge_organ, side_warnings
from .description import Description
from .landmarks import KINDS, Landmark, judge_landmarks, landmark_name, organ_centres_mm
from .model import Model
from .roi import first_roi
from .segment import segment


@dataclass(frozen=True)
class Roi:
    organs: list[str]
    first: Box
    """As the landmarks placed it."""
    final: Box


@dataclass(frozen=True)
class Contouring:
    organs: dict[str, OrganResult]
    landmarks: dict[str, Landmark]
    rois: dict[str, Roi]
    """One for each region that the scan shows."""
    warnings: list[str]

    @property
    def structures(self) -> list[Structure]:
        return [organ.structure for organ in self.organs.values() if organ.structure]


def choose_organs(description: Description, names: Sequence[str]) -> list[str]:
    """The model's spelling of each name or alias. No names means every organ."""
    known = description.organ_names
    asked = {name: built_in_names().find(name.strip(), known) for name in names}
    for name, organ in asked.items():
        if organ is None:
            raise InputError(f"The model has no organ '{name}'. Choose from {', '.join(known)}.")
    return [organ for organ in known if organ in asked.values() or not asked]


def contour_volume(
    ct: Volume,
    model: Model,
    organs: Sequence[str] = (),
    female: bool = False,
    progress: Progress = silent,
) -> Contouring:
    """Contour the named organs, or all that the model knows, on a CT in HU."""
    results = {name: absent() for name in choose_organs(model.description, organs)}
    ruled_out = [name for name in results if female and organ_named(name).male_only]
    landmarks: dict[str, Landmark] = {}
    rois, warnings = {}, []
    regions = model.description.regions
    for index, (region, networks) in enumerate(zip(regions, model.networks, strict=True)):
        wanted = [organ for organ in region.organs if organ.name in results]
        if not wanted:
            continue
        progress(index / len(regions), f"Looking for the {region.name}")
        ends_mm = search(ct, region, networks.agents, model.device)
        found = judge_landmarks(region, ends_mm, ct.grid.bounds)
        landmarks |= {landmark.name: landmark for landmark in found}
        if centres_mm := organ_centres_mm(region, found):
            progress((index + 0.3) / len(regions), f"Contouring the {region.name}")
            first = first_roi(region, centres_mm, ct.grid.bounds)
            segments, final = segment(ct, region, networks.di2in, first, model.device)
            rois[region.name] = Roi([organ.name for organ in wanted], first, final)
            results |= {o.name: judge_organ(o, segments[o.name], ct.grid) for o in wanted}
            warnings += side_warnings(segments, ct)
    results |= {name: absent("The header says that the patient is female.") for name in ruled_out}
    # Agents find where an organ would be, even in a patient who has none.
    for name in (
        landmark_name(o, kind) for o in results if not results[o].structure for kind in KINDS
    ):
        landmarks[name] = replace(landmarks[name], position_mm=None)
    if not rois and not organs:
        names = " or ".join(region.name for region in regions)
        warnings.append(f"No {names} was found. If the scan shows one, check its orientation.")
    return Contouring(results, landmarks, rois, warnings)
