"""The structures that a protocol makes from the drawn ones: the PTVs, and the derived ones."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage

from ..core.anatomy.organs import EXTERNAL
from ..core.combine import intersection
from ..core.derived import derive
from ..core.errors import Code, InputError
from ..core.grid import Box, Grid
from ..core.margins import with_margin
from ..core.outlines.contours import Planes, stack_contours
from ..core.outlines.trace import outline
from ..core.structure import Structure, StructureSet
from ..core.volume import Volume
from .patient import Patient
from .planned import Organs, Setup
from .protocol import PTV, Side, Target

PTV_COLOUR, OTHER_PTV_COLOUR, DERIVED_COLOUR = (255, 130, 220), (190, 150, 255), (255, 150, 90)
LEAST_IN_BODY = 0.98


class StructureMaker:
    """For one patient. What it makes from a structure, it keeps for as long as that lives."""

    def __init__(self, patient: Patient, *, ct_grid: Grid, planes: Planes, setup: Setup) -> None:
        self._patient, self._ct_grid, self._planes = patient, ct_grid, planes
        self._protocol, self._names = setup.protocol, setup.names
        self._ptvs: WeakKeyDictionary[Structure, Organs] = WeakKeyDictionary()
        self._shares: WeakKeyDictionary[Structure, Volume] = WeakKeyDictionary()

    def ptvs_of(self, organs: Organs) -> Organs:
        """One that `organs` hold is taken as it is, but for what lies too near the skin."""
        ptvs = {}
        for name, target in self._protocol.targets.items():
            drawn = organs.get(name) or organs[target.target]
            made = self._ptvs.setdefault(drawn, {})
            if name not in made:
                made[name] = self._ptv(name, target, drawn, has_margin=name in organs)
            ptvs[name] = made[name]
        self._check_side(ptvs[PTV])
        return ptvs

    def share_of(self, structure: Structure) -> Volume:
        """Of each voxel of the dose grid."""
        if structure not in self._shares:
            self._shares[structure] = structure.coverage(self._patient.density.grid)
        return self._shares[structure]

    def with_derived(self, organs: Organs, wanted: Collection[str]) -> Organs:
        """`organs` without the External, and with the protocol's derived structures in `wanted`.

        One is left out if it is empty, or if a structure that it is made from is not drawn.
        """
        formulas = self._protocol.formulas
        needed = set(wanted)
        for name, formula in reversed(formulas.items()):
            if name in needed:
                needed.update(earlier for earlier in formulas if earlier in formula)
        made = dict(organs)
        for name, formula in formulas.items():
            if name in needed and name not in made:
                structure = self._derived(formula, made)
                if structure and (on_slices := self._on_slices(structure)):
                    made[name] = replace(on_slices, name=name, colour=DERIVED_COLOUR)
        return {name: each for name, each in made.items() if name != EXTERNAL}

    def _ptv(self, name: str, target: Target, drawn: Structure, *, has_margin: bool) -> Structure:
        grown = drawn if has_margin else with_margin(name, drawn, target.margin)
        reach = Box.around(drawn.slabs.hull_mm).grown(-0.01 if has_margin else target.margin_mm)
        if target.skin_mm:
            grown = intersection(name, grown, self._under_skin(target.skin_mm, reach))
        ptv = self._on_slices(grown)
        if ptv and self._ct_grid.holds(reach.corners_mm).all():
            ptv = replace(ptv, name=name, colour=PTV_COLOUR if name == PTV else OTHER_PTV_COLOUR)
            share, grid = self.share_of(ptv), self._patient.density.grid
            in_body = share.voxels[self._patient.body[share.window_in(grid)]]
            if in_body.sum() * grid.voxel_cc >= LEAST_IN_BODY * ptv.volume_cc:
                return ptv
        raise InputError(
            f"The {name} reaches out of the body, the scan or the dose grid. "
            f"Check the {drawn.name}, and that it belongs to this CT.",
            code=Code.CANNOT_PLAN,
        )

    def _under_skin(self, skin_mm: float, box: Box) -> Structure:
        """The part of the body in a box that lies at least so deep."""
        grid = self._depth_mm.grid
        lattice = Grid.lattice(1.5).extended_to(box.grown(3).clipped_to(grid.bounds).corners_mm)
        depth_mm = self._depth_mm.resampled(lattice, outside=0)
        return Structure(EXTERNAL, outline(Volume(skin_mm - depth_mm.voxels, lattice)))

    @cached_property
    def _depth_mm(self) -> Volume:
        """Under the skin, and smoothed, because the body's voxels have steps."""
        body, grid = self._patient.body, self._patient.density.grid
        inward_mm = ndimage.distance_transform_edt(body, grid.spacing_mm)
        outward_mm = ndimage.distance_transform_edt(~body, grid.spacing_mm)
        half_mm = grid.spacing_mm[0] / 2
        depth_mm = np.where(body, inward_mm - half_mm, half_mm - outward_mm)
        return Volume(ndimage.gaussian_filter(depth_mm, 1, output=np.float32, mode="nearest"), grid)

    def _check_side(self, ptv: Structure) -> None:
        if not (side := self._protocol.side):
            return
        patient = self._patient
        midline_mm = patient.density.grid.to_patient(ndimage.center_of_mass(patient.body))[0]
        found = Side.LEFT if Box.around(ptv.hull_mm).centre_mm[0] > midline_mm else Side.RIGHT
        if found is not side:
            raise InputError(
                f"The protocol is for the {side} side, but the {PTV} lies on the {found}. "
                "Choose another `protocol`.",
                code=Code.CANNOT_PLAN,
            )

    def _derived(self, formula: str, organs: Organs) -> Structure | None:
        drawn, names = StructureSet(list(organs.values())), self._names
        try:
            structure = derive(formula, drawn, names, self._ct_grid)
        except InputError as error:
            if error.code is not Code.NO_SUCH_STRUCTURE:
                raise
            return None
        return structure or drawn.get(names.find(formula, drawn.names))

    def _on_slices(self, structure: Structure) -> Structure | None:
        """As an RTSTRUCT holds it, so that the exported files give the figures that we report.

        None if it meets no slice.
        """
        if not structure.volume_cc:
            return None
        slabs, planes = structure.slabs, self._planes
        if abs(slabs.axes[0] @ planes.normal) < 1 - 1e-8:
            slabs = outline(structure.mask(self._ct_grid.upright()))
        loops = []
        for height_mm in planes.heights_mm * (slabs.axes[0] @ planes.normal):
            loops += slabs.loops_at(height_mm)
        if not loops:
            return None
        stacked = stack_contours(loops, slabs.exclusive_or, planes)[0]
        return Structure(structure.name, stacked, structure.colour)
