"""`demo`: contour a generated phantom."""

from pathlib import Path

import numpy as np

from ..core.progress import Progress, part_of, silent
from ..io.output_folder import results_in
from ..io.write_ct_series import slice_file_name, write_ct_series
from ..training.phantom import trunk_phantom
from .contour import ContourRun, contour

CAVEAT = "The model has trained on phantoms of this kind, so this proves nothing about accuracy."
SPACING_MM = (1.5, 1.5, 3.0)


def demo(output: Path, progress: Progress = silent) -> ContourRun:
    """Write the phantom as a DICOM series to `output/ct`, and its contours to `output`."""
    progress(0, "Generating the phantom")
    ct = trunk_phantom(np.random.default_rng(2), SPACING_MM).ct
    names = [slice_file_name(index) for index in range(len(ct.voxels))]
    with results_in(output / "ct", names) as folder:
        write_ct_series(ct, folder, "PHANTOM", sex="M")
    title = f"Generated phantom. {CAVEAT}"
    return contour(output / "ct", output, progress=part_of(progress, 0.3, 1), title=title)
