"""A command's result as JSON: what `--json` prints, and what is stored beside the other files."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..report.tables import Record as Record

FORMAT_VERSION = 1
SIGNIFICANT_DIGITS = 6


def stamped(record: Record) -> Record:
    return {"format_version": FORMAT_VERSION, **record, "version": __version__}


def plain(value: Any) -> Any:
    """Dataclasses and arrays as JSON's own types, without digits that mean nothing."""
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each) for each in value]
    if isinstance(value, float | np.floating):
        return round(float(f"{value:.{SIGNIFICANT_DIGITS}g}"), 9) + 0.0
    return value.item() if isinstance(value, np.generic) else value


def store(record: Record, path: Path) -> None:
    """Call this last: it lists the files of the folder in `record`."""
    written = (each.relative_to(path.parent) for each in path.parent.rglob("*") if each.is_file())
    record["files"] = sorted([path.name, *(each.as_posix() for each in written)])
    path.write_text(json.dumps(record, indent=2, allow_nan=False) + "\n", encoding="utf-8")
