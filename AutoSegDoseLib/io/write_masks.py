"""Writing structures as voxels: Slicer's `.seg.nrrd`, a flat label map, or a folder of masks."""

import re
from pathlib import Path

import numpy as np

from ..core.grid import Grid, Window
from ..core.structure import Structure
from ..core.volume import NOWHERE, Volume
from .image import is_nifti, write_image
from .label_table import Label, nifti_fields, nrrd_fields

NOT_IN_FILE_NAMES = re.compile(r'[<>:"/\\|?*]|^[. -]|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$))')
MAX_STEM_LETTERS = 55
"""At four bytes a letter, this leaves room for the ending in a file name's 255."""


def write_segmentation(path: Path, structures: list[Structure], grid: Grid) -> list[str]:
    """Structures that overlap go into separate layers, so each keeps every voxel."""
    layers = [np.zeros(grid.shape, np.min_scalar_type(len(structures)))]
    labels, windows = [], []
    for value, structure in enumerate(structures, start=1):
        mask = structure.mask(grid)
        window = _window(mask, grid)
        free = (n for n, taken in enumerate(layers) if not taken[window][mask.voxels].any())
        layer = next(free, len(layers))
        if layer == len(layers):
            layers.append(np.zeros(grid.shape, layers[0].dtype))
        layers[layer][window][mask.voxels] = value
        labels.append(Label(structure.name, value, layer, structure.colour))
        windows.append(window)
    voxels = layers[0] if len(layers) == 1 else np.stack(layers, axis=-1)
    write_image(path, voxels, grid, nrrd_fields(labels, windows))
    return _about_empty(labels, windows)


def write_label_map(path: Path, structures: list[Structure], grid: Grid) -> list[str]:
    """Values count from 1. A shared voxel goes to the smaller structure; warnings say who lost."""
    voxels = np.zeros(grid.shape, np.min_scalar_type(len(structures)))
    labels = [Label(each.name, n, 0, each.colour) for n, each in enumerate(structures, start=1)]
    windows, warnings = [NOWHERE] * len(structures), []
    for index in np.argsort([each.volume_cc for each in structures], kind="stable"):
        mask = structures[index].mask(grid)
        windows[index] = _window(mask, grid)
        block = voxels[windows[index]]
        if lost := np.count_nonzero(block[mask.voxels]):
            warnings.append(
                f"{labels[index].name} loses {lost * grid.voxel_cc:.2f} cc ({lost} voxels) to "
                "structures that overlap it. A .seg.nrrd or a folder of masks keeps them."
            )
        block[mask.voxels & (block == 0)] = index + 1
    fields = nifti_fields(labels) if is_nifti(path) else nrrd_fields(labels, windows)
    write_image(path, voxels, grid, fields)
    return warnings + _about_empty(labels, windows)


def mask_file_names(structures: list[Structure]) -> list[str]:
    """Names that are safe and distinct on every system. The true name is kept inside each file."""
    names: dict[str, str] = {}
    for structure in structures:
        stem = NOT_IN_FILE_NAMES.sub("_", structure.name)[:MAX_STEM_LETTERS]
        choice, number = stem, 1
        while choice.casefold() in names:
            number += 1
            choice = f"{stem} ({number})"
        names[choice.casefold()] = f"{choice}.nii.gz"
    return list(names.values())


def _about_empty(labels: list[Label], windows: list[Window]) -> list[str]:
    return [
        f"{label.name} holds no voxel's centre, so its mask is empty."
        for label, window in zip(labels, windows, strict=True)
        if window == NOWHERE
    ]


def _window(mask: Volume, grid: Grid) -> Window:
    return grid.window_of(mask.grid) if mask.voxels.size else NOWHERE
