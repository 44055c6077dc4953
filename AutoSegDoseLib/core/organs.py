"""What is known of an organ from its name."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

Colour = tuple[int, ...]
"""Red, green and blue, from 0 to 255."""

NO_CODE = "^^"


@dataclass(frozen=True)
class Organ:
    colour: Colour = (170, 170, 170)
    code: str = NO_CODE
    side: str = NO_CODE
    male_only: bool = False


def organ_named(name: str) -> Organ:
    """A name that is not in the table gives a grey organ with no code."""
    return _table().get(name, Organ())


@cache
def _table() -> dict[str, Organ]:
    entries = tomllib.loads(files(__package__).joinpath("organs.toml").read_text("utf-8"))
    return {name: Organ(**{**e, "colour": tuple(e["colour"])}) for name, e in entries.items()}
