"""The commands. Each imports its workflow when it runs, so that `--help` needs no torch."""

from pathlib import Path
from typing import Annotated

import typer

from .. import __version__
from .terminal import running, show_contours

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # its tracebacks can show variables, and so patient data
)

Output = Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Contour organs on radiotherapy CT. Research software, not a medical device."""


@app.command()
def contour(
    ct: Annotated[Path, typer.Argument(help="A DICOM folder, or a NIfTI or NRRD file.")],
    output: Output,
    organ: Annotated[
        list[str] | None, typer.Option(help="Only this organ; repeat for more. Default: all.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="A model folder. Default: the starter model.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    as_json: AsJson = False,
) -> None:
    """Contour the organs of a pelvis or thorax CT."""
    with running() as progress:
        from ..workflows.contour import contour as workflow

        run = workflow(ct, output, organ or (), model, device, progress)
    show_contours(run.record, output, as_json)
    if not run.succeeded:
        raise typer.Exit(1)


@app.command()
def demo(output: Output = Path("autosegdose-demo"), as_json: AsJson = False) -> None:
    """Contour a generated phantom."""
    with running() as progress:
        from ..workflows.demo import CAVEAT
        from ..workflows.demo import demo as workflow

        run = workflow(output, progress)
    show_contours(run.record, output, as_json)
    typer.echo(CAVEAT, err=as_json)
