"""The TOML files that ship with the library, and those that users put in their place."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import InputError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Correct it.") from error


def lists_of_text(table: object, path: Path) -> dict[str, list[str]]:
    """A table of `NAME = ["text", ...]`. One text may stand without its brackets."""
    if not isinstance(table, dict):
        raise InputError(f"{path} has a value where a [table] belongs. Correct it.")
    lists = {key: value if isinstance(value, list) else [value] for key, value in table.items()}
    for key, values in lists.items():
        if not all(isinstance(value, str) for value in values):
            raise InputError(f"{path}: '{key}' must be a list of texts in quotes.")
    return lists


def find_file(name_or_path: str | Path, built_in: Path, what: str, folder: Path = Path()) -> Path:
    """A user's TOML file, or one of those in the folder `built_in` by its name."""
    known = {path.stem: path for path in sorted(built_in.glob("*.toml"))}
    path = folder / name_or_path
    if not path.is_file() and str(name_or_path) not in known:
        raise InputError(f"{path} is no {what}. Give a TOML file, or one of: {', '.join(known)}.")
    return path if path.is_file() else known[str(name_or_path)]


@contextmanager
def entries_of(path: Path, what: str) -> Iterator[None]:
    """Turn a missing, unknown or senseless entry into a refusal."""
    try:
        yield
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        cause = re.sub(r"\w+\.__init__\(\) ", "it ", cause).replace("keyword argument", "entry")
        raise InputError(f"{path} is not a {what}: {cause}. Correct it.") from error
