"""`contour`, `review` and `demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from ..report.tables import review_tables, volume_tables
from .options import STRUCTURES, Aliases, AsJson, Device, IgnoreFrame, ModelName, Output
from .terminal import running, show


def contour(
    ct: Annotated[Path, Argument(help="A DICOM folder, or a NIfTI or NRRD file.")],
    output: Output,
    organ: Annotated[
        list[str] | None, Option(help="Only this organ; repeat for more. Default: all.")
    ] = None,
    model: ModelName = None,
    device: Device = "auto",
    add_to: Annotated[
        Path | None, Option(help="Add the organs to a copy of this RTSTRUCT.")
    ] = None,
    ignore_frame: IgnoreFrame = False,
    as_json: AsJson = False,
) -> None:
    """Contour the organs of a pelvis or thorax CT."""
    with running() as progress:
        from ..workflows.contour import contour as workflow

        run = workflow(ct, output, organ or (), model, device, add_to, ignore_frame, progress)
    show(run.record, volume_tables(run.record["organs"]), as_json, output)
    raise Exit(int(not run.succeeded))


def review(
    ct: Annotated[Path, Argument(help="A DICOM folder, or a NIfTI or NRRD file.")],
    structures: Annotated[Path, Option(help=STRUCTURES)],
    model: ModelName = None,
    device: Device = "auto",
    aliases: Aliases = None,
    ignore_frame: IgnoreFrame = False,
    as_json: AsJson = False,
) -> None:
    """Name the slices on which anyone's contours look implausible. Needs no reference."""
    with running() as progress:
        from ..workflows.review import review as workflow

        record = workflow(ct, structures, model, device, aliases, ignore_frame, progress)
    show(record, review_tables(record), as_json)


def demo(output: Output = Path("autosegdose-demo"), as_json: AsJson = False) -> None:
    """Contour a generated phantom."""
    with running() as progress:
        from ..workflows.demo import CAVEAT
        from ..workflows.demo import demo as workflow

        run = workflow(output, progress)
    show(run.record, volume_tables(run.record["organs"]), as_json, output)
    echo(CAVEAT, err=as_json)
