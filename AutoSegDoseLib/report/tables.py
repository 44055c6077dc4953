"""The parts that a record is shown as, in the terminal, on pages and in the panels alike."""

from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]
UNDEFINED = "-"
SIDES = ("reference", "test")


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[str]]
    text_columns: int = 1
    """The columns after these hold numbers."""
    note: str = ""


@dataclass(frozen=True)
class Picture:
    title: str
    data_url: str
    note: str = ""
    link: str = ""


@dataclass(frozen=True)
class Chapter:
    """It starts a new printed page."""

    title: str
    note: str = ""
    anchor: str = ""


def fixed(value: float | None, decimals: int) -> str:
    return UNDEFINED if value is None else f"{value:z.{decimals}f}"


def warnings_of(record: Record) -> list[str]:
    parts = {**record.get("organs", {}), **record.get("structures", {})}
    own = [f"{name}: {text}" for name, part in parts.items() for text in part.get("warnings", [])]
    return [*record["warnings"], *own]


def with_unit(value: float | None, unit: str) -> str:
    return UNDEFINED if value is None else f"{fixed(value, 2)} {unit:2}"
