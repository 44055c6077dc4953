"""Tables for spreadsheets."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from .files import replacing

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """None is an empty cell. Text that a spreadsheet would run gets an apostrophe first."""
    # With the byte-order mark, Excel reads accents right.
    with (
        replacing(path) as temporary,
        temporary.open("w", newline="", encoding="utf-8-sig") as file,
    ):
        csv.writer(file).writerows(map(_inert, row) for row in (header, *rows))


def _inert(cell: object) -> object:
    return (
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell
    )
