"""What the commands show: progress and refusals on stderr, results on stdout."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer
from rich import progress as bars
from rich.console import Console
from rich.table import Column, Table

from ..core.errors import AutoSegDoseError
from ..core.progress import Progress


@contextmanager
def running() -> Iterator[Progress]:
    """Show a progress bar, and turn a refusal into its message and exit code 2."""
    console = Console(stderr=True)
    columns = (
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
    )
    try:
        with bars.Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        ) as bar:
            task = bar.add_task("Starting", total=1)
            yield lambda share, step: bar.update(task, completed=share, description=step)
    except AutoSegDoseError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from error


def show_contours(record: dict[str, Any], output: Path, as_json: bool) -> None:
    of_organs = [
        f"{n}: {text}" for n, organ in record["organs"].items() for text in organ["warnings"]
    ]
    for warning in (*record["warnings"], *of_organs):
        typer.echo(f"Warning: {warning}", err=True)
    if as_json:
        typer.echo(json.dumps(record, indent=2))
        return
    table = Table(
        "Organ", "Status", Column("Volume (cc)", justify="right"), box=None, pad_edge=False
    )
    for name, organ in record["organs"].items():
        table.add_row(
            name, organ["status"], f"{organ['volume_cc']:.1f}" if organ["volume_cc"] else ""
        )
    Console(markup=False, emoji=False).print(table)
    typer.echo()
    for name in record["files"]:
        typer.echo(f"Wrote {output / name}")
