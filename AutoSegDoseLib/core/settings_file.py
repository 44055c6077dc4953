"""The TOML files that ship with the library, and those that users put in their place."""

import tomllib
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
