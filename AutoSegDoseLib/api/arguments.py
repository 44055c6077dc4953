"""What a script may pass, as the workflows take it."""

import os
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TypeVar

from ..core.dose import Dose
from ..core.structure import StructureSet
from ..io.ct import Ct

Loaded = TypeVar("Loaded", Ct, Dose, StructureSet)
AnyPath = str | PathLike[str]
OneOrMore = str | Iterable[str]


def path(given: AnyPath) -> Path:
    return Path(given).expanduser()


def optional_path(given: AnyPath | None) -> Path | None:
    return None if given is None else path(given)


def site_aliases(given: AnyPath | None) -> Path | None:
    return optional_path(given or os.environ.get("AUTOSEGDOSE_ALIASES") or None)


def site_limits(given: AnyPath | None) -> Path | None:
    return optional_path(given or os.environ.get("AUTOSEGDOSE_LIMITS") or None)


def source(given: AnyPath | Loaded, kind: type[Loaded]) -> Path | Loaded:
    if isinstance(given, kind):
        return given
    if isinstance(given, str | PathLike):
        return path(given)
    hint = " structures_from_masks and dose_from_array take arrays." * hasattr(given, "shape")
    raise TypeError(f"Give a path or a {kind.__name__} here, not a {type(given).__name__}.{hint}")


def optional_source(given: AnyPath | Loaded | None, kind: type[Loaded]) -> Path | Loaded | None:
    return None if given is None else source(given, kind)


def listed(given: OneOrMore) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def assignments(given: Mapping[str, str] | None) -> list[str]:
    return [f"{key}={value}" for key, value in (given or {}).items()]
