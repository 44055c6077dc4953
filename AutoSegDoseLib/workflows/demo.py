"""`demo`: contour a generated phantom."""

from pathlib import Path

from ..core.progress import Progress, part_of, silent
from .contour import ContourRun, contour
from .phantom import write_phantom

CAVEAT = "The model has trained on phantoms of this kind, so this proves nothing about accuracy."


def demo(output: Path, progress: Progress = silent) -> ContourRun:
    """Write the phantom as a DICOM series to `output/ct`, and its contours to `output`."""
    progress(0, "Generating the phantom")
    write_phantom(output / "ct")
    title = f"Generated phantom. {CAVEAT}"
    return contour(output / "ct", output, progress=part_of(progress, 0.3, 1), title=title)
