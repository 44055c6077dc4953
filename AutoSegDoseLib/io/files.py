"""Checks on paths, and writing that never leaves half a file."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import InputError, OutputError


def require(path: Path) -> Path:
    """The input that a path stands for. A disc's DICOMDIR stands for its folder."""
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} does not exist. Check the path.")
    return path.parent if path.name.upper() == "DICOMDIR" and path.is_file() else path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name with the same ending, and move it to `path` on success."""
    temporary = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(
            f"{path} cannot be written: {error.strerror}. Choose another folder."
        ) from error


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def file_stamp(paths: Iterable[Path]) -> str:
    """Changes when one of the files does, or comes or goes."""
    states = (path.stat() if path.exists() else None for path in paths)
    return fingerprint([each and (each.st_size, each.st_mtime_ns) for each in states])
