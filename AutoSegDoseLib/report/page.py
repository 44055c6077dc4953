"""A result as one HTML page that needs no other file."""

from pathlib import Path

import jinja2

from ..io.files import replacing
from .tables import Record, Table, warnings_of

TEMPLATE = Path(__file__).with_name("page.html")


def write_page(
    path: Path,
    title: str,
    tables: list[Table],
    record: Record,
    scope: str = "",
    to_sign: bool = False,
) -> None:
    template = jinja2.Template(
        TEMPLATE.read_text("utf-8"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    page = template.render(
        title=title,
        scope=scope,
        tables=[table for table in tables if table.rows],
        warnings=warnings_of(record),
        settings={
            key: value for key, value in record["settings"].items() if value not in (None, [])
        },
        version=record["version"],
        to_sign=to_sign,
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")
